/** Why a pod is not running, in the scheduler's or the kubelet's words. Pure. */

import { conditionOf, isFalse, isTrue, wordsOf } from "../../kube/conditions";
import type { ContainerStatus, Live, Termination } from "../../kube/views";

export interface Trouble {
  readonly words: string;
  readonly remedy?: string;
  /** The container whose last log lines tell more, and whether they are those of its previous run. */
  readonly log?: { readonly container: string; readonly previous: boolean };
}

export const RESTART_REMEDY =
  "deal with what makes the container exit (kubectl logs --previous has its whole log), then run pulumi up again.";

const STARTING = ["ContainerCreating", "PodInitializing"];

export function isHealthy(pod: Live<"Pod">): boolean {
  return pod.status?.phase === "Succeeded" || isTrue(conditionOf(pod, "Ready"));
}

/** Undefined where the status gives no reason; the pod's events may. */
export function hasEnded({ status }: Live<"Pod">): boolean {
  return status?.phase === "Succeeded" || status?.phase === "Failed";
}

export function troubleOf(pod: Live<"Pod">): Trouble | undefined {
  const scheduled = conditionOf(pod, "PodScheduled");
  if (isFalse(scheduled)) {
    return { words: wordsOf(scheduled), remedy: "change placement so that a node accepts the pod, or add capacity." };
  }
  const { reason, message, initContainerStatuses = [], containerStatuses = [] } = pod.status ?? {};
  if (reason) return { words: join(reason, message) };
  return [...initContainerStatuses, ...containerStatuses].map(containerTrouble).find((found) => found !== undefined);
}

export function containerTrouble({ name: container, state, lastState }: ContainerStatus): Trouble | undefined {
  const { waiting, terminated } = state ?? {};
  if (waiting?.reason && !STARTING.includes(waiting.reason)) {
    const words = `container ${container}: ${join(waiting.reason, waiting.message)}`;
    if (waiting.reason === "CrashLoopBackOff") {
      const log = { container, previous: true };
      return { words: `${words}; ${exitOf(lastState?.terminated)}`, remedy: RESTART_REMEDY, log };
    }
    const aboutImage = waiting.reason.includes("Image");
    return { words, remedy: aboutImage ? "check the image's name, and that the nodes can pull it." : undefined };
  }
  if (!terminated?.exitCode) return undefined;
  return { words: `container ${container}: ${exitOf(terminated)}`, log: { container, previous: false } };
}

export function exitOf(terminated: Termination | undefined): string {
  return `exit code ${terminated?.exitCode ?? "unknown"} (${terminated?.reason ?? "no reason given"})`;
}

function join(reason: string, message: string | undefined): string {
  return message ? `${reason}: ${message}` : reason;
}

/** The newest of these events, as `reason: message`. */
export function newestEvent(events: readonly Live<"Event">[]): string | undefined {
  const timeOf = (event: Live<"Event">): string =>
    event.series?.lastObservedTime ?? event.lastTimestamp ?? event.eventTime ?? "";
  const newest = events.toSorted((a, b) => timeOf(a).localeCompare(timeOf(b))).at(-1);
  return newest && join(newest.reason ?? "Warning", newest.message);
}

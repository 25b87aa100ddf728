/**
 * Tells from one look at a pod whether its containers stay up. The Ready condition cannot: a container with no readiness
 * probe is Ready from the moment that it starts, also between two crashes. Pure.
 */

import type { ContainerStatus, Live, Termination } from "../../kube/views";
import { containerTrouble, exitOf, RESTART_REMEDY, type Trouble } from "./pod-trouble";

/** Enough for a program to read its flags and configuration, and for the kubelet to notice an exit. */
const FIRST_RUN_MS = 3000;
/** A container must outlive its previous run by this much, times the number of its restarts. */
const MARGIN_MS = 5000;
/** No container has to run longer than this, so that one which has recovered passes well within the default timeout. */
const LONGEST_PROOF_MS = 120_000;
/** A first run that lasted longer than this did not fail at start-up. */
const SHORT_FIRST_RUN_MS = 60_000;
/** After a run this long, the kubelet too forgets a container's earlier crashes. */
const SHORT_LATER_RUN_MS = 600_000;

export interface Instability extends Trouble {
  readonly reason: "just-started" | "restarting";
}

/** `now` is the API server's time. Undefined where every container has shown that it stays up. */
export function instabilityOf(pod: Live<"Pod">, now: number): Instability | undefined {
  const { spec, status } = pod;
  const sidecars = spec?.initContainers?.filter(({ restartPolicy }) => restartPolicy === "Always") ?? [];
  const statuses = [...(status?.containerStatuses ?? []), ...(status?.initContainerStatuses ?? [])];
  const found = [...(spec?.containers ?? []), ...sidecars].flatMap(({ name, readinessProbe, restartPolicy }) => {
    const container = statuses.find((each) => each.name === name);
    if (!container) return [];
    const startedAt = Date.parse(container.state?.running?.startedAt ?? "");
    if (Number.isNaN(startedAt)) return stopped(container, restartPolicy ?? spec?.restartPolicy ?? "Always") ?? [];
    // A start in the future means that the node's clock is ahead. The pod's own age is by the API server's clock.
    const since = startedAt > now + FIRST_RUN_MS ? Date.parse(pod.metadata.creationTimestamp ?? "") : startedAt;
    const restarted = restarting(container, now - startedAt);
    return restarted ?? (readinessProbe || now - since >= FIRST_RUN_MS ? [] : justStarted(name));
  });
  return found.find(({ reason }) => reason === "restarting") ?? found[0];
}

function justStarted(container: string): Instability {
  return { reason: "just-started", words: `container ${container} has only just started, and has no readiness probe` };
}

/** A workload's status lags behind its pods, so it may still count a pod whose container has exited. */
function stopped(container: ContainerStatus, restartPolicy: string): Instability | undefined {
  const { name, state, lastState } = container;
  const exit = state?.terminated ?? lastState?.terminated;
  if (!exit || (exit.exitCode === 0 && restartPolicy !== "Always")) return undefined;
  const log = { container: name, previous: !state?.terminated };
  const trouble = containerTrouble(container) ?? { words: `container ${name}: ${exitOf(exit)}`, log };
  return { remedy: RESTART_REMEDY, ...trouble, reason: "restarting" };
}

function restarting({ name, restartCount, lastState }: ContainerStatus, runningMs: number): Instability | undefined {
  if (!restartCount) return undefined;
  const previous = lastState?.terminated;
  const previousMs = lengthOf(previous);
  if (previousMs >= (restartCount === 1 ? SHORT_FIRST_RUN_MS : SHORT_LATER_RUN_MS)) return undefined;
  const neededMs = Math.min(previousMs + MARGIN_MS * restartCount, LONGEST_PROOF_MS);
  if (runningMs >= neededMs) return undefined;
  const times = restartCount === 1 ? "once" : `${restartCount} times`;
  const last = previous ? `, last after ${previousMs / 1000} s with ${exitOf(previous)}` : "";
  return {
    reason: "restarting",
    words: `container ${name} has restarted ${times}${last}, and has yet to stay up for ${neededMs / 1000} s`,
    remedy: RESTART_REMEDY,
    log: previous && { container: name, previous: true },
  };
}

/** A run that could not start has no start time, or the year 1970. It counts as 0 s, and so does one that left no record. */
function lengthOf(run: Termination | undefined): number {
  const [start, end] = [Date.parse(run?.startedAt ?? ""), Date.parse(run?.finishedAt ?? "")];
  return start > 0 && end > start ? end - start : 0;
}

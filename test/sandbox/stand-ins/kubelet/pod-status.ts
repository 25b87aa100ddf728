// Part of the kubelet stand-in: a pod's phase and conditions, from the state of its containers.

import type { V1PodCondition, V1PodStatus } from "@kubernetes/client-node";
import type { Container } from "./container";

export type ContainerView = Pick<Container, "status" | "restartPolicy">;

const succeeded = ({ status }: ContainerView) => status.state?.terminated?.exitCode === 0;

const failedForGood = (container: ContainerView) =>
  container.status.state?.terminated !== undefined && !succeeded(container) && container.restartPolicy === "Never";

/** An init container that always restarts is a sidecar, which only has to start. */
export const initialized = (container: ContainerView) =>
  container.restartPolicy === "Always" ? container.status.containerID !== undefined : succeeded(container);

function phaseOf(init: ContainerView[], main: ContainerView[], ended: boolean): string {
  if (ended) return main.every(succeeded) ? "Succeeded" : "Failed";
  if (init.some(failedForGood)) return "Failed";
  return main.every(({ status }) => status.containerID) ? "Running" : "Pending";
}

export function podStatus(
  containers: { init: ContainerView[]; main: ContainerView[] },
  ended: boolean,
  previous: V1PodCondition[],
): V1PodStatus {
  const { init, main } = containers;
  const phase = phaseOf(init, main, ended);
  const namesOf = (list: ContainerView[]) => `[${list.map(({ status }) => status.name).join(" ")}]`;

  function condition(type: string, lacking: ContainerView[], reason: string, adjective: string) {
    const status = lacking.length === 0 ? "True" : "False";
    const before = previous.find((earlier) => earlier.type === type && earlier.status === status);
    const message = `containers with ${adjective} status: ${namesOf(lacking)}`;
    // A patch keeps what it leaves out, so a condition that holds must blank the old explanation.
    const explanation = status === "True" ? { reason: "", message: "" } : { reason, message };
    return { type, status, lastTransitionTime: before?.lastTransitionTime ?? new Date(), ...explanation };
  }

  const sidecars = init.filter(({ restartPolicy }) => restartPolicy === "Always");
  const unready = [...sidecars, ...main].filter(({ status }) => !status.ready);
  const endedReason = phase === "Succeeded" ? "PodCompleted" : "PodFailed";
  const unreadyReason = ended ? endedReason : "ContainersNotReady";
  const incomplete = init.filter((container) => !initialized(container));
  return {
    phase,
    conditions: [
      condition("Initialized", incomplete, "ContainersNotInitialized", "incomplete"),
      condition("ContainersReady", unready, unreadyReason, "unready"),
      condition("Ready", unready, unreadyReason, "unready"),
    ],
    initContainerStatuses: init.map(({ status }) => status),
    containerStatuses: main.map(({ status }) => status),
  };
}

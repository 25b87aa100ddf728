import { conditionOf, isFalse, isTrue, wordsOf } from "../../kube/conditions";
import type { KubeObject } from "../../kube/object";
import { failed, NOT_OBSERVED, progressing, ready, type Verdict, waitingOn } from "../../kube/verdict";
import type { Live } from "../../kube/views";

/** The kinds whose controller keeps pods running. */
export const POD_CONTROLLERS = [
  "Deployment",
  "DaemonSet",
  "StatefulSet",
  "ReplicaSet",
  "ReplicationController",
] as const;
export type PodController = Live<(typeof POD_CONTROLLERS)[number]>;

function isObserved({ metadata, status }: PodController): boolean {
  return (status?.observedGeneration ?? 0) >= (metadata.generation ?? 1);
}

function judgeCount(have: number | undefined, want: number, what: string): Verdict {
  const count = have ?? 0;
  return (count >= want ? ready : progressing)(`${count} of ${want} pods ${what}`);
}

export function judgeDeployment(deployment: Live<"Deployment">): Verdict {
  if (!isObserved(deployment)) return NOT_OBSERVED;
  const progress = conditionOf(deployment, "Progressing");
  if (isFalse(progress) && progress.reason === "ProgressDeadlineExceeded") {
    // Kubernetes goes on trying, and keeps this condition while a repaired pod starts. So only our own deadline ends the wait.
    return waitingOn("condition-unmet", wordsOf(progress));
  }
  const refused = conditionOf(deployment, "ReplicaFailure");
  if (isTrue(refused)) {
    return waitingOn("condition-unmet", wordsOf(refused), "relax the quota or policy that refuses its pods.");
  }
  const { spec, status } = deployment;
  const [wanted, updated] = [spec?.replicas ?? 1, status?.updatedReplicas ?? 0];
  if (updated < wanted) return judgeCount(updated, wanted, "updated");
  // The old ReplicaSet's pods count as available too, so they must be gone first.
  const old = (status?.replicas ?? 0) - updated;
  if (old > 0) return progressing(`${old} old ${old === 1 ? "pod is" : "pods are"} still serving`);
  return judgeCount(status?.availableReplicas, wanted, "available");
}

export function wantsNoPods(daemonSet: Live<"DaemonSet">): boolean {
  return isObserved(daemonSet) && !daemonSet.metadata.deletionTimestamp && !daemonSet.status?.desiredNumberScheduled;
}

export function judgeDaemonSet(daemonSet: Live<"DaemonSet">): Verdict {
  if (!isObserved(daemonSet)) return NOT_OBSERVED;
  const { status } = daemonSet;
  const nodes = status?.desiredNumberScheduled ?? 0;
  if (nodes === 0)
    return progressing(
      "it fits no node, so it wants 0 pods",
      'give it a placement that some node accepts. If it is for nodes that come later, annotate it cluster-addons/check: "false".',
    );
  const updated = status?.updatedNumberScheduled ?? 0;
  if (rollsOut(daemonSet) && updated < nodes) return judgeCount(updated, nodes, "updated");
  return judgeCount(status?.numberAvailable, nodes, "available");
}

export function judgeStatefulSet(statefulSet: Live<"StatefulSet">): Verdict {
  if (!isObserved(statefulSet)) return NOT_OBSERVED;
  const { spec, status } = statefulSet;
  const [wanted, updated] = [spec?.replicas ?? 1, status?.updatedReplicas ?? 0];
  const toUpdate = wanted - (spec?.updateStrategy?.rollingUpdate?.partition ?? 0);
  if (rollsOut(statefulSet) && updated < toUpdate) return judgeCount(updated, toUpdate, "updated");
  return judgeCount(status?.availableReplicas, wanted, "available");
}

/** With OnDelete, old pods stay until somebody deletes them. */
function rollsOut({ spec }: Live<"DaemonSet" | "StatefulSet">): boolean {
  return spec?.updateStrategy?.type !== "OnDelete";
}

export function judgeReplicaSet(replicaSet: Live<"ReplicaSet" | "ReplicationController">): Verdict {
  if (!isObserved(replicaSet)) return NOT_OBSERVED;
  return judgeCount(replicaSet.status?.availableReplicas, replicaSet.spec?.replicas ?? 1, "available");
}

export function judgeJob(job: Live<"Job">): Verdict {
  if (isTrue(conditionOf(job, "Complete"))) return ready("complete");
  const failure = [conditionOf(job, "Failed"), conditionOf(job, "FailureTarget")].find(isTrue);
  if (failure) return failed(wordsOf(failure), rerun(job), "condition-unmet");
  if (job.spec?.suspend) return progressing("it is suspended", "remove spec.suspend.");
  return progressing(`${job.status?.succeeded ?? 0} of ${job.spec?.completions ?? 1} completions`);
}

export function judgePod(pod: Live<"Pod">): Verdict {
  const phase = pod.status?.phase ?? "Pending";
  if (phase === "Failed") return failed("it has failed", rerun(pod));
  if (phase === "Succeeded") return ready("complete");
  return isTrue(conditionOf(pod, "Ready")) ? ready("ready") : progressing(`${phase}, not ready`);
}

function rerun({ kind, metadata: { name, namespace } }: KubeObject): string {
  return `deal with the cause. Unless that changes the ${kind}, run kubectl delete ${kind.toLowerCase()} ${name} -n ${namespace}, then pulumi up --refresh.`;
}

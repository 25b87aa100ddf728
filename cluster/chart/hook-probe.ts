/** Whether a hook's object has done its work, and if not, why. */
import { CRD } from "../../kube/kinds";
import { groupKind, type KubeObject } from "../../kube/object";
import { failed, progressing, ready, type Verdict } from "../../kube/verdict";
import { isKind, type Live, viewsOf } from "../../kube/views";
import type { ClusterReader } from "../api/client";
import { diagnosePod, newestWarning, withLog } from "../objects/diagnosis";
import { judge } from "../objects/judges";
import { type Trouble, troubleOf } from "../objects/pod-trouble";
import { judgeJob } from "../objects/workload-judges";
import { selectorOf } from "../objects/workload-pods";

const LOG_LINES = 20;
const RERUN_REMEDY = "deal with the cause, and run the same command again, which runs the hook again.";

/** A Job or a Pod must complete, and a CRD must be established. Any other kind only has to exist. */
export function judgeHook(live: KubeObject): Verdict {
  if (isKind(live, "Job")) {
    const verdict = judgeJob(live);
    return verdict.state === "failed" ? failed(verdict.detail, RERUN_REMEDY) : verdict;
  }
  if (isKind(live, "Pod")) {
    const phase = live.status?.phase ?? "Pending";
    if (phase === "Succeeded") return ready("complete");
    return phase === "Failed" ? failed("it has failed", RERUN_REMEDY) : progressing(phase);
  }
  return groupKind(live) === CRD ? judge(live) : ready("created");
}

/** Returns a probe for one hook. It remembers the last crash, because a Job that gives up may delete its pods, and their logs. */
export function hookProbe(client: ClusterReader): (live: KubeObject, isLastLook: boolean) => Promise<Verdict> {
  let lastCrash: Trouble | undefined;
  async function diagnose(live: Live<"Job" | "Pod">, isOver: boolean): Promise<Trouble | undefined> {
    const pods = await unfinishedPods(client, live);
    const pod = pods.find(troubleOf) ?? pods[0];
    if (!pod) {
      const words = isOver && lastCrash ? lastCrash.words : await newestWarning(client, live);
      return words ? { words } : undefined;
    }
    const trouble = troubleOf(pod);
    if (trouble?.log) {
      // The log of a pod that is being deleted may be gone already.
      if (!lastCrash || !pod.metadata.deletionTimestamp) lastCrash = await withLog(client, pod, trouble, LOG_LINES);
      return { words: lastCrash.words };
    }
    const container = pod.status?.containerStatuses?.find(({ state }) => state?.running)?.name;
    if (trouble || !container) return diagnosePod(client, pod);
    if (isOver && lastCrash) return { words: lastCrash.words };
    const log = isOver ? { container, previous: false } : undefined;
    return withLog(client, pod, { words: "running", log }, LOG_LINES);
  }
  return async (live, isLastLook) => {
    const verdict = judgeHook(live);
    if (verdict.state === "ready" || !isKind(live, "Job", "Pod")) return verdict;
    const trouble = await diagnose(live, isLastLook || verdict.state === "failed");
    if (!trouble) return verdict;
    const detail = `${verdict.detail}\n${trouble.words}`;
    return verdict.state === "failed"
      ? failed(detail, trouble.remedy ?? verdict.remedy)
      : progressing(detail, trouble.remedy ?? verdict.remedy);
  };
}

/** The newest first. */
async function unfinishedPods(client: ClusterReader, live: Live<"Job" | "Pod">): Promise<Live<"Pod">[]> {
  if (isKind(live, "Pod")) return [live];
  const query = { apiVersion: "v1", kind: "Pod", namespace: live.metadata.namespace, labelSelector: selectorOf(live) };
  return viewsOf("Pod", await client.list(query))
    .filter(({ status }) => status?.phase !== "Succeeded")
    .sort((a, b) => (b.metadata.creationTimestamp ?? "").localeCompare(a.metadata.creationTimestamp ?? ""));
}

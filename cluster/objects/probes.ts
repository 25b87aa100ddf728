/** Reads objects, judges them, and explains those that are not ready. */

import { podSpecPath, WEBHOOK_CONFIGURATIONS } from "../../kube/kinds";
import { groupKind, type KubeObject, nameOf, type ObjectRef } from "../../kube/object";
import { ABSENT, about, allOf, progressing, ready, type Verdict, type Waiting, waitingOn } from "../../kube/verdict";
import { isKind, type Live } from "../../kube/views";
import type { ClusterReader } from "../api/client";
import { getAll } from "../api/get-all";
import { diagnoseWorkload, withLog } from "./diagnosis";
import { hasJudge, judge } from "./judges";
import { instabilityOf } from "./restarts";
import { hasReadyEndpoints } from "./services";
import { POD_CONTROLLERS, wantsNoPods } from "./workload-judges";
import { judgeOtherPlatform, runningPodsOf } from "./workload-pods";

/** A diagnosis takes two or three requests. When more workloads than this are stuck, they mostly share a cause. */
const MOST_DIAGNOSED = 8;
/** How many of them are diagnosed in that case. */
const SAMPLE = 3;

type Webhook = NonNullable<Live<"ValidatingWebhookConfiguration">["webhooks"]>[number];

export function isCheckable(object: KubeObject): boolean {
  return hasJudge(object) || WEBHOOK_CONFIGURATIONS.includes(groupKind(object));
}

export async function probeObjects(
  client: ClusterReader,
  refs: readonly ObjectRef[],
  ifAbsent: Verdict = ABSENT,
): Promise<Verdict> {
  const objects = await getAll(client, refs);
  const present = objects.filter((object) => object !== undefined);
  const stuck = stuckWorkloads(present);
  const undiagnosed = new Set(stuck.length > MOST_DIAGNOSED ? stuck.slice(SAMPLE) : []);
  const verdicts = await Promise.all(
    refs.map(async (ref, index) => {
      const object = objects[index];
      if (!object) return about(nameOf(ref), ifAbsent);
      return about(nameOf(ref), undiagnosed.has(object) ? judge(object) : await probeStatus(client, object));
    }),
  );
  const verdict = allOf(verdicts, "ready");
  if (verdict.state !== "ready") return verdict;
  const unstable = await unstableWorkloads(client, present);
  return allOf(
    unstable.map((found) => about(nameOf(found.workload), found.verdict)),
    "ready",
  );
}

export async function probeObject(client: ClusterReader, object: KubeObject | undefined): Promise<Verdict> {
  if (!object) return ABSENT;
  const verdict = await probeStatus(client, object);
  if (verdict.state !== "ready") return verdict;
  const [unstable] = await unstableWorkloads(client, [object]);
  return unstable?.verdict ?? verdict;
}

/** Failed workloads come first, since they end the wait. A DaemonSet that wants no pods may not be stuck. */
function stuckWorkloads(objects: readonly KubeObject[]): KubeObject[] {
  const workloads = objects.filter(
    (object) => podSpecPath(object) && !(isKind(object, "DaemonSet") && wantsNoPods(object)),
  );
  return ["failed", "progressing"].flatMap((state) => workloads.filter((object) => judge(object).state === state));
}

async function probeStatus(client: ClusterReader, object: KubeObject): Promise<Verdict> {
  if (isKind(object, "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")) {
    return allOf(await Promise.all((object.webhooks ?? []).map((webhook) => probeWebhook(client, webhook))), "ready");
  }
  const verdict = (await judgeOtherPlatform(client, object)) ?? judge(object);
  if (verdict.state === "ready" || !podSpecPath(object)) return verdict;
  const trouble = await diagnoseWorkload(client, object);
  if (!trouble) return verdict;
  const detail = `${verdict.detail}; ${trouble.words}`;
  if (verdict.state === "failed") return { ...verdict, detail };
  return { ...verdict, detail, remedy: verdict.remedy ?? trouble.remedy };
}

/** Of objects whose status says ready, the workloads with a container that has not shown that it stays up. */
async function unstableWorkloads(
  client: ClusterReader,
  objects: readonly KubeObject[],
): Promise<{ workload: KubeObject; verdict: Waiting }[]> {
  const controllers = objects.filter((object) => isKind(object, ...POD_CONTROLLERS));
  const barePods = objects.filter((object) => isKind(object, "Pod")).filter((pod) => pod.status?.phase === "Running");
  if (controllers.length + barePods.length === 0) return [];
  // The time is read first, so that a slow list cannot make a container look older than it was.
  const now = await client.serverTime();
  const podsOf = new Map<KubeObject, readonly Live<"Pod">[]>(await runningPodsOf(client, controllers));
  for (const pod of barePods) podsOf.set(pod, [pod]);
  const unstable = objects.flatMap((workload) => {
    const found = (podsOf.get(workload) ?? []).flatMap((pod) => {
      const trouble = instabilityOf(pod, now);
      return trouble ? [{ workload, pod, trouble }] : [];
    });
    return found.find(({ trouble }) => trouble.reason === "restarting") ?? found[0] ?? [];
  });
  const logged = unstable.filter(({ trouble }) => trouble.log).slice(0, SAMPLE);
  return Promise.all(
    unstable.map(async (found) => {
      const { workload, pod, trouble } = found;
      const log = logged.includes(found) ? trouble.log : undefined;
      const { words, remedy } = await withLog(client, pod, { ...trouble, log });
      return { workload, verdict: waitingOn(trouble.reason, words, remedy) };
    }),
  );
}

/** The most that can be known of a webhook without sending it a request. */
async function probeWebhook(client: ClusterReader, { name, clientConfig }: Webhook): Promise<Verdict> {
  const service = clientConfig?.service;
  if (!service) return ready("served outside the cluster");
  if (!clientConfig.caBundle) {
    return progressing(
      `webhook ${name} has no CA bundle yet`,
      "look at the logs of what injects it: cert-manager's cainjector, or the add-on's own Job or controller.",
    );
  }
  return (await hasReadyEndpoints(client, service.namespace, service.name))
    ? ready("ready")
    : progressing(`Service ${service.namespace}/${service.name} has no ready endpoints`);
}

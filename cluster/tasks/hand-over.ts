/**
 * Upgrades a controller whose new release would break the running proxies, in an order in which none of them meets it.
 * A proxy keeps its connection to the old controller after that has left the Service. So a temporary pod of the new release
 * takes the Service over, the proxies are replaced by ones that start from it, and only then is the old controller replaced.
 * Each step can be repeated, so a run that is killed midway is finished by the next.
 */
import * as z from "zod";
import { Failure } from "../../errors/failure";
import { digestOf } from "../../kube/digest";
import { type Fields, listAt, textAt } from "../../kube/fields";
import { FIELD_MANAGER } from "../../kube/marks";
import { type KubeObject, nameOf, type ObjectRef, refTo } from "../../kube/object";
import { about, allOf, failed, progressing, ready, type Verdict } from "../../kube/verdict";
import { isKind, type Live, viewOf, viewsOf } from "../../kube/views";
import { type HandoverPlan, handoverSchema, tagOf } from "../../plan/addon/handover";
import type { Client } from "../api/client";
import { probeObject, probeObjects } from "../objects/probes";
import { selectorOf } from "../objects/workload-pods";
import type { Session } from "../wait/session";
import { defineTask } from "./descriptor";

/** A label of the temporary pod, a part of the Service's selector meanwhile, and an annotation of the new proxies. */
const HANDOVER = "cluster-addons/handover";
/** For every node to follow the Service's endpoints. */
const SETTLING_MS = 5000;
/** No request is sent after the deadline, so a handover that is stuck is undone this long before. */
const UNDOING_MS = 15_000;

export const handOverTask = defineTask({
  role: "action",
  schema: z.object({ do: z.literal("hand-over"), ...handoverSchema.shape }),
  run: (session, task) => handOver(session, task),
  status: "none",
});

export async function handOver(session: Session, plan: HandoverPlan): Promise<void> {
  const { client, wait } = session;
  const subject = `the handover of ${plan.controller}`;
  const [deployment, service] = await wait.retry(subject, () =>
    Promise.all([client.get(deploymentOf(plan)), client.get(serviceOf(plan))]),
  );
  if (!isKind(deployment, "Deployment") || !isKind(service, "Service")) return;
  const isBegun = service.spec?.selector?.[HANDOVER] !== undefined;
  if (tagOf(plan.container.image) === plan.from)
    return wait.retry(subject, () => (isBegun ? endHandover : deleteTemporaryPods)(client, plan));
  if (runsOldRelease(deployment.spec?.template.spec, plan)) {
    wait.report(
      `${plan.container.image} would break the proxies that ${plan.from} started, so they are replaced first.`,
    );
    try {
      await replaceProxies(session, plan, deployment, service);
    } catch (error) {
      if (error instanceof Failure && wait.msLeft() > 0) await wait.retry(subject, () => endHandover(client, plan));
      throw error;
    }
    await wait.retry(subject, () => upgradeController(client, plan));
  } else if (!isBegun) {
    return wait.retry(subject, () => deleteTemporaryPods(client, plan));
  }
  await wait.until(`the new ${plan.controller}`, () => probeController(client, plan, deployment));
  await wait.retry(subject, () => endHandover(client, plan));
}

function deploymentOf({ namespace, controller }: HandoverPlan): ObjectRef {
  return { apiVersion: "apps/v1", kind: "Deployment", namespace, name: controller };
}

function serviceOf({ namespace, controller }: HandoverPlan): ObjectRef {
  return { apiVersion: "v1", kind: "Service", namespace, name: controller };
}

function runsOldRelease(pod: Live<"Pod">["spec"], { container, from }: HandoverPlan): boolean {
  return pod?.containers.some(({ name, image }) => name === container.name && tagOf(image) === from) ?? false;
}

function newContainers(deployment: Live<"Deployment"> | undefined, { container }: HandoverPlan): Fields[] {
  const containers = deployment?.spec?.template.spec?.containers ?? [];
  return containers.map((one) => (one.name === container.name ? { ...one, ...container } : one));
}

async function replaceProxies(
  session: Session,
  plan: HandoverPlan,
  deployment: Live<"Deployment">,
  service: KubeObject,
): Promise<void> {
  const { client, wait } = session;
  const until = (subject: string, probe: () => Promise<Verdict>): Promise<void> =>
    wait.until(subject, async () => {
      const verdict = await probe();
      if (verdict.state === "ready" || wait.msLeft() > UNDOING_MS) return verdict;
      const remedy = verdict.remedy ?? "deal with the cause above. If it is only slow, raise timeoutSeconds.";
      return failed(verdict.detail, `${remedy} Then run pulumi up again. ${plan.from} goes on serving meanwhile.`);
    });

  const id = digestOf(plan.container).slice(0, 10);
  const pod = temporaryPod(deployment, service, plan, id);
  const uid = await wait.retry(nameOf(pod), async () => {
    if (!(await client.get(refTo(pod)))) await client.create(pod);
    return viewOf("Pod", await client.get(refTo(pod)))?.metadata.uid;
  });
  await until(nameOf(pod), () => probeObjects(client, [refTo(pod)]));
  await wait.retry(nameOf(service), () => patchAndRelease(client, refTo(service), selecting(id)));
  let since: number | undefined;
  await until(nameOf(service), async () => {
    if (!(await leadsOnlyTo(client, plan, pod))) return progressing("it still leads to the old controller");
    since ??= wait.msElapsed();
    return wait.msElapsed() - since < SETTLING_MS ? progressing("the nodes are catching up") : ready("");
  });

  const proxies = await wait.retry("the proxies", () => runningProxies(client, plan));
  const restart = { spec: { template: { metadata: { annotations: { [HANDOVER]: uid } } } } };
  for (const proxy of proxies) await wait.retry(nameOf(proxy), () => client.patch(refTo(proxy), restart));
  await until("the new proxies", async () =>
    allOf(await Promise.all(proxies.map((proxy) => probeProxy(client, proxy, uid))), "ready"),
  );
}

/** Its owner is the Service, so that it cannot outlive the add-on. */
function temporaryPod(deployment: Live<"Deployment">, service: KubeObject, plan: HandoverPlan, id: string): KubeObject {
  const { metadata, spec } = deployment.spec?.template ?? {};
  return {
    apiVersion: "v1",
    kind: "Pod",
    metadata: {
      name: `${plan.controller}-handover-${id}`,
      namespace: plan.namespace,
      labels: { ...metadata?.labels, [HANDOVER]: id },
      annotations: { ...metadata?.annotations },
      ownerReferences: [{ apiVersion: "v1", kind: "Service", name: service.metadata.name, uid: service.metadata.uid }],
    },
    spec: { ...spec, containers: newContainers(deployment, plan) },
  };
}

function selecting(id: string | null): Fields {
  return { spec: { selector: { [HANDOVER]: id } } };
}

async function leadsOnlyTo(client: Client, { namespace, controller }: HandoverPlan, pod: KubeObject): Promise<boolean> {
  const labelSelector = `kubernetes.io/service-name=${controller}`;
  const slices = await client.list({
    apiVersion: "discovery.k8s.io/v1",
    kind: "EndpointSlice",
    namespace,
    labelSelector,
  });
  const endpoints = viewsOf("EndpointSlice", slices).flatMap((slice) => slice.endpoints ?? []);
  return endpoints.length > 0 && endpoints.every(({ targetRef }) => targetRef?.name === pod.metadata.name);
}

/** Those of every Gateway, also other people's. A proxy in another namespace names its controller in its arguments. */
async function runningProxies(client: Client, { namespace, controller, proxies }: HandoverPlan): Promise<KubeObject[]> {
  const lists = ["Deployment", "DaemonSet"].map((kind) =>
    client.list({ apiVersion: "apps/v1", kind, labelSelector: proxies }),
  );
  const address = `${controller}.${namespace}.svc`;
  return (await Promise.all(lists))
    .flat()
    .filter(({ metadata, spec }) => metadata.namespace === namespace || JSON.stringify(spec).includes(address))
    .filter(
      (proxy) =>
        (isKind(proxy, "Deployment") && proxy.status?.readyReplicas) ||
        (isKind(proxy, "DaemonSet") && proxy.status?.numberReady),
    );
}

/** An old pod that is still draining its connections must not meet the new release either. */
async function probeProxy(client: Client, proxy: KubeObject, uid: string | undefined): Promise<Verdict> {
  const live = await client.get(refTo(proxy));
  if (!isKind(live, "Deployment", "DaemonSet")) return ready("gone");
  const verdict = await probeObject(client, live);
  if (verdict.state !== "ready") return about(nameOf(live), verdict);
  const old = (await livePodsOf(client, live)).filter(({ metadata }) => metadata.annotations?.[HANDOVER] !== uid);
  return allOf(
    old.map((pod) => progressing(`${nameOf(pod)} has not ended yet`)),
    "ready",
  );
}

async function livePodsOf(client: Client, workload: Live<"Deployment" | "DaemonSet">): Promise<Live<"Pod">[]> {
  const query = { namespace: workload.metadata.namespace, labelSelector: selectorOf(workload) };
  const pods = viewsOf("Pod", await client.list({ apiVersion: "v1", kind: "Pod", ...query }));
  return pods.filter(({ status }) => status?.phase !== "Failed" && status?.phase !== "Succeeded");
}

/**
 * This cannot be left to Pulumi, which would find the Service's selector changed. And with the selector restored first,
 * any proxy that started meanwhile might start from the old controller.
 */
async function upgradeController(client: Client, plan: HandoverPlan): Promise<void> {
  for (const { name, data } of plan.configMaps) {
    const ref = { apiVersion: "v1", kind: "ConfigMap", namespace: plan.namespace, name };
    if (await client.get(ref)) await patchAndRelease(client, ref, { data });
  }
  const containers = newContainers(viewOf("Deployment", await client.get(deploymentOf(plan))), plan);
  await patchAndRelease(client, deploymentOf(plan), { spec: { template: { spec: { containers } } } });
}

async function probeController(client: Client, plan: HandoverPlan, deployment: Live<"Deployment">): Promise<Verdict> {
  const verdict = await probeObjects(client, [deploymentOf(plan)]);
  if (verdict.state !== "ready") return verdict;
  const old = (await livePodsOf(client, deployment)).filter(({ spec }) => runsOldRelease(spec, plan));
  return allOf(
    old.map((pod) => progressing(`${nameOf(pod)} has not ended yet`)),
    "ready",
  );
}

async function endHandover(client: Client, plan: HandoverPlan): Promise<void> {
  await patchAndRelease(client, serviceOf(plan), selecting(null));
  await deleteTemporaryPods(client, plan);
}

async function deleteTemporaryPods(client: Client, { namespace }: HandoverPlan): Promise<void> {
  const pods = await client.list({ apiVersion: "v1", kind: "Pod", namespace, labelSelector: HANDOVER });
  for (const pod of pods) await client.delete(pod);
}

/** A patch holds its fields apart from Pulumi's applies, so a later release that changed one would conflict with it. */
async function patchAndRelease(client: Client, ref: ObjectRef, patch: Fields): Promise<void> {
  await client.patch(ref, patch);
  const live = await client.get(ref);
  const entries = listAt(live, "metadata", "managedFields");
  const others = entries.filter(
    (entry) => textAt(entry, "manager") !== FIELD_MANAGER || textAt(entry, "operation") !== "Update",
  );
  if (others.length === entries.length) return;
  // The API server takes an empty list for no change, and one empty entry for none.
  const managedFields = others.length > 0 ? others : [{}];
  await client.patch(ref, { metadata: { resourceVersion: live?.metadata.resourceVersion, managedFields } });
}

/** k3s gives a Service its addresses by running a DaemonSet whose pods take the same ports on each node. */

import type { EdgeTarget } from "../../edges/descriptor";
import { type KubeObject, nameOf } from "../../kube/object";
import { progressing, type Waiting } from "../../kube/verdict";
import { type Live, viewsOf } from "../../kube/views";
import { SERVICE_LB } from "../../plan/edge/service-lb-tolerations";
import type { ClusterReader } from "../api/client";
import { troubleOf } from "../objects/pod-trouble";
import { proxyServices } from "../objects/services";

const TAINT_REMEDY = `ServiceLB's pod must run on the proxy's node. It tolerates only CriticalAddonsOnly and what the Service's annotation ${SERVICE_LB}/tolerations lists, which an old k3s ignores.`;

function partsOf(
  client: ClusterReader,
  { metadata }: KubeObject,
  apiVersion: string,
  kind: string,
): Promise<KubeObject[]> {
  const labelSelector = `${SERVICE_LB}/svcname=${metadata.name},${SERVICE_LB}/svcnamespace=${metadata.namespace}`;
  return client.list({ apiVersion, kind, labelSelector });
}

/** The DaemonSets behind the edge's Service. There is none outside k3s. */
export async function serviceLbOf(client: ClusterReader, edge: EdgeTarget): Promise<KubeObject[]> {
  const services = await proxyServices(client, edge);
  return (await Promise.all(services.map((service) => partsOf(client, service, "apps/v1", "DaemonSet")))).flat();
}

/** Undefined for a Service that ServiceLB does not serve. */
export async function explainServiceLb(client: ClusterReader, service: KubeObject): Promise<Waiting | undefined> {
  const pods = viewsOf("Pod", await partsOf(client, service, "v1", "Pod"));
  const trouble = pods.map(troubleOf).find((found) => found !== undefined);
  if (!trouble) {
    // A DaemonSet makes no pod at all for a node whose taint it does not tolerate.
    const served = (await partsOf(client, service, "apps/v1", "DaemonSet")).length > 0;
    return served ? progressing(`k3s ServiceLB has ${pods.length} pods for it`, TAINT_REMEDY) : undefined;
  }
  const stuck = `its k3s ServiceLB pod: ${trouble.words}`;
  const holders = await webPortHolders(client);
  if (holders.length === 0) return progressing(stuck, trouble.remedy);
  return progressing(
    `${stuck}; ports 80 and 443 are held by ${holders.join(", ")}`,
    "use the controller that is there (edge.gatewayClass or edge.ingressClass), or start k3s with --disable=traefik.",
  );
}

async function webPortHolders(client: ClusterReader): Promise<string[]> {
  const holders = new Set<string>();
  for await (const page of client.pages({ apiVersion: "v1", kind: "Pod", fieldSelector: "status.phase=Running" })) {
    for (const pod of viewsOf("Pod", page).filter(holdsWebPort)) holders.add(holderName(pod));
  }
  return [...holders];
}

function holdsWebPort(pod: Live<"Pod">): boolean {
  const ports = pod.spec?.containers.flatMap((container) => container.ports ?? []) ?? [];
  return ports.some(({ hostPort }) => hostPort === 80 || hostPort === 443);
}

function holderName(pod: Live<"Pod">): string {
  const label = (key: string): string | undefined => pod.metadata.labels?.[`${SERVICE_LB}/${key}`];
  return label("svcname") ? `Service ${label("svcnamespace")}/${label("svcname")}` : nameOf(pod);
}

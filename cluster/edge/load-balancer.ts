/** Explains why an edge has no address. */

import { azureRemedy } from "../../azure/load-balancer-events";
import type { EdgeTarget } from "../../edges/descriptor";
import { type KubeObject, nameOf } from "../../kube/object";
import { allOf, progressing, type Verdict, type Waiting, waitingOn } from "../../kube/verdict";
import { viewsOf } from "../../kube/views";
import type { ClusterReader } from "../api/client";
import { newestWarning } from "../objects/diagnosis";
import { proxyServices } from "../objects/services";
import { addressesOf } from "./judges";
import { explainServiceLb } from "./service-lb";

export function hasItsAddress(object: KubeObject | undefined, { staticIp }: EdgeTarget): boolean {
  return addressesOf(object).some((address) => staticIp === undefined || address === staticIp);
}

export async function explainNoAddress(client: ClusterReader, target: EdgeTarget): Promise<Waiting> {
  const { addressOf, proxy, staticIp } = target;
  // If we did not install the controller, we do not know its Service. Any load balancer without an address may be it.
  const services = viewsOf("Service", await client.list({ apiVersion: "v1", kind: "Service", ...proxy }));
  const pending = services.filter(
    (service) => service.spec?.type === "LoadBalancer" && !hasItsAddress(service, target),
  );
  const causes = await Promise.all(pending.map((service) => explainService(client, service)));
  const lacks = staticIp ? `does not have the address ${staticIp} yet` : "has no address yet";
  const detail = [`${nameOf(addressOf)} ${lacks}`, ...causes.map((cause) => cause.detail)].join("\n");
  const fallback =
    pending.length > 0
      ? "deal with what the events name. A cluster outside a cloud needs a load balancer such as ServiceLB or MetalLB."
      : "check that the controller is running and publishes its Service's address.";
  const reason = pending.length > 0 ? "load-balancer-pending" : "status-missing";
  return waitingOn(reason, detail, causes.find(({ remedy }) => remedy)?.remedy ?? fallback);
}

/** The cloud holds a deleted Service by a finalizer until its load balancer is gone. */
export async function probeRelease(client: ClusterReader, edge: EdgeTarget): Promise<Verdict> {
  const services = await proxyServices(client, edge);
  const verdicts = services.map(async (service) =>
    progressing(
      `${nameOf(service)}: ${(await newestWarning(client, service)) ?? "still there"}`,
      "deal with what keeps the cloud from deleting it, then run the same command again.",
    ),
  );
  return allOf(await Promise.all(verdicts), "gone");
}

async function explainService(client: ClusterReader, service: KubeObject): Promise<Waiting> {
  const warning = await newestWarning(client, service);
  const events = `${nameOf(service)}: ${warning ?? "pending, with no warning events"}`;
  const k3s = await explainServiceLb(client, service);
  return k3s ? progressing(`${events}; ${k3s.detail}`, k3s.remedy) : progressing(events, azureRemedy(service, warning));
}

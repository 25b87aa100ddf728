/** With its Gateway support on, cert-manager exits at start unless the cluster serves version v1 of the Gateway API. */
import { hasGatewayFlag } from "../../addons/cert-manager";
import { watchesGatewayApi } from "../../addons/table";
import { servedVersions } from "../../kube/crds";
import { CRD, GATEWAY_API, GATEWAY_API_GROUP } from "../../kube/kinds";
import { groupKind, type KubeObject, refTo } from "../../kube/object";
import type { Part, Plan } from "../../plan/stack";
import type { ClusterReader } from "../api/client";
import { decideCrds } from "./crds";

/** The kinds that cert-manager watches. */
const KINDS = ["Gateway", "HTTPRoute"];

export async function inspectGatewayApi(client: ClusterReader, plan: Plan, parts: readonly Part[]): Promise<string[]> {
  // The flag may also come from the user's own manifest or patch.
  const user = parts.find(
    ({ name, objects }) => (watchesGatewayApi(name) && plan.needs.gatewayApi) || hasGatewayFlag(objects),
  );
  if (!user) return [];
  const served = await Promise.all(KINDS.map((kind) => willServe(client, parts, kind)));
  const missing = KINDS.filter((_, index) => !served[index]);
  if (missing.length === 0) return [];
  return [
    `${user.name} needs ${missing.join(" and ")} of ${GATEWAY_API} for its Gateway support, which neither the cluster nor this stack provides.\n` +
      "Fix: install or upgrade to the CRDs of Gateway API v1.0.0 or newer, beforehand or as an add-on. Or do without Gateway support: " +
      "remove addons.cert-manager.gatewayApi and any --enable-gateway-api of your own, and use an Ingress edge or DNS-01.",
  ];
}

/** Whether the kind is served as v1 once the stack's CRDs have been applied. */
async function willServe(client: ClusterReader, parts: readonly Part[], kind: string): Promise<boolean> {
  const servedNow = (await client.isNamespaced({ apiVersion: GATEWAY_API, kind })) !== undefined;
  const definitionIn = ({ objects }: Part): KubeObject | undefined =>
    objects.find(
      (object) => groupKind(object) === CRD && object.metadata.name === `${kind.toLowerCase()}s.${GATEWAY_API_GROUP}`,
    );
  const part = parts.find(definitionIn);
  const wanted = part && definitionIn(part);
  if (!part || !wanted) return servedNow;
  const servedByOurs = servedVersions(wanted).includes("v1");
  if (servedByOurs === servedNow) return servedNow;
  // The stack's CRD is not applied over another owner's, or over a newer one.
  const { apply } = decideCrds(part.name, [{ wanted, live: await client.get(refTo(wanted)) }], part.adopt);
  return apply.length > 0 ? servedByOurs : servedNow;
}

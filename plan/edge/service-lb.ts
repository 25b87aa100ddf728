import { type EdgeSettings, edgeKindOf } from "../../config/edge";
import type { Settings } from "../../config/settings";

/** The prefix of the labels and annotations of k3s's own load balancer. */
export const SERVICE_LB = "svccontroller.k3s.cattle.io";

/** k3s publishes a node's address only if its own pod runs there, and by itself that pod tolerates no custom taint. */
export function withServiceLbTolerations(edge: EdgeSettings, { cluster, addons, placement }: Settings): EdgeSettings {
  const kind = edgeKindOf(edge);
  if (cluster.aks || (kind !== "envoy-gateway" && kind !== "ingress-nginx")) return edge;
  const own = addons[kind];
  const { tolerations } = (typeof own === "object" && own.placement) || placement;
  const custom = tolerations.filter(({ key }) => key !== "CriticalAddonsOnly");
  if (custom.length === 0) return edge;
  const annotation = { [`${SERVICE_LB}/tolerations`]: JSON.stringify(custom) };
  return { ...edge, serviceAnnotations: { ...annotation, ...edge.serviceAnnotations } };
}

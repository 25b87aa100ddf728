import type { Settings } from "../../config/settings";
import type { EdgeEntry } from "../entries";

/** The prefix of the labels and annotations of k3s's own load balancer. */
export const SERVICE_LB = "svccontroller.k3s.cattle.io";

/** k3s publishes a node's address only if its own pod runs there, and by itself that pod tolerates no custom taint. */
export function withServiceLbTolerations(edge: EdgeEntry, { cluster, addons, placement }: Settings): EdgeEntry {
  const { kind, settings } = edge;
  if (cluster.aks || !kind.addon) return edge;
  const own = addons[kind.addon.name];
  const { tolerations } = (typeof own === "object" && own.placement) || placement;
  const custom = tolerations.filter(({ key }) => key !== "CriticalAddonsOnly");
  if (custom.length === 0) return edge;
  const annotation = { [`${SERVICE_LB}/tolerations`]: JSON.stringify(custom) };
  return { ...edge, settings: { ...settings, serviceAnnotations: { ...annotation, ...settings.serviceAnnotations } } };
}

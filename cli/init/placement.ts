/** Where the add-ons can run, from the nodes' taints. Pure. */
import type { Survey } from "../../cluster/survey";
import { formatTaint } from "../../kube/tolerations";
import type { Live } from "../../kube/views";
import type { Section } from "./section";

const CRITICAL = "CriticalAddonsOnly";
/** Kubernetes and its autoscalers set these for a while. Tolerating one would put pods on a node that is going away. */
const PASSING = /^(node\.kubernetes\.io\/|node\.cloudprovider\.|ToBeDeletedBy|karpenter\.sh\/|.*agent-not-ready$)/;
/** Nodes that may vanish, or that cost more. */
const LAST_RESORT = /spot|preempt|gpu|virtual-kubelet/i;

export function placementSection({ nodes, isAutomatic }: Survey): Section {
  const key = "placement";
  if (isAutomatic) return { key, comment: ["No placement: AKS Automatic adds nodes as the add-ons need them."] };
  const linux = nodes.filter(({ metadata }) => (metadata.labels?.["kubernetes.io/os"] ?? "linux") === "linux");
  const system = linux.filter(({ metadata }) => metadata.labels?.["kubernetes.azure.com/mode"] === "system");
  const [best] = (system.length > 0 ? system : linux).map(taintsOf).sort((a, b) => costOf(a) - costOf(b));
  if (!best)
    return { key, comment: ["The cluster has no Linux node yet. Add placement once it has, if those are tainted."] };
  if (system.length > 0) {
    const tolerations = best.filter((taint) => !isCritical(taint));
    const value = { pool: "system", ...(tolerations.length > 0 && { tolerations }) };
    return {
      key,
      value,
      comment: ["This is AKS, so the add-ons run on its system pool. You may name another pool, with its taints."],
    };
  }
  if (best.length === 0) return { key, comment: ["No placement is needed, because some nodes have no taint."] };
  const others = [...new Set(linux.flatMap(taintsOf))].filter((taint) => !best.includes(taint));
  const comment = ["Every node is tainted. The add-ons run on those with these taints."];
  return {
    key,
    value: { tolerations: best },
    comment: [...comment, ...others.map((taint) => `Other nodes have ${taint}.`)],
  };
}

function taintsOf({ spec }: Live<"Node">): string[] {
  const lasting = spec?.taints?.filter(({ key, effect }) => effect !== "PreferNoSchedule" && !PASSING.test(key));
  return (lasting ?? []).map(formatTaint).sort();
}

function isCritical(taint: string): boolean {
  return taint.split(/[=:]/)[0] === CRITICAL;
}

/** Lowest for no taint, then for nodes that are set aside for add-ons, then for the control plane. */
function costOf(taints: readonly string[]): number {
  const costs = taints.map((taint) =>
    isCritical(taint) ? 1 : taint.startsWith("node-role.") ? 2 : LAST_RESORT.test(taint) ? 100 : 10,
  );
  return costs.reduce((sum, cost) => sum + cost, 0);
}

/** AKS's node auto-provisioning, which is Karpenter. It makes a node for any pending pod that one of its NodePools suits. */
import { fieldsAt, listAt, textAt, textsAt } from "../../../kube/fields";
import { groupKind, type KubeObject } from "../../../kube/object";
import { tolerates } from "../../../kube/tolerations";
import { FORBIDDEN, ifAllowed } from "../../api/api-error";
import type { ClusterReader, Query } from "../../api/client";
import type { PlannedPods } from "./planned-pods";

export const KARPENTER_POOLS: Query = { apiVersion: "karpenter.sh/", kind: "NodePool" };
export const NODE_POOL_LABEL = "karpenter.sh/nodepool";

/** Karpenter chooses a node to suit such a label, unless the NodePool fixes it. Its nodes are in no agent pool. */
const CHOSEN_LABELS =
  /^(?!kubernetes\.azure\.com\/agentpool$)([^/]+\.)?(kubernetes\.io|k8s\.io|karpenter\.sh|azure\.com)\//;

/** With those among `objects`, which the stack brings. None where the user may not list them. */
export async function readNodePools(client: ClusterReader, objects: readonly KubeObject[]): Promise<KubeObject[]> {
  const live = await ifAllowed(client.list(KARPENTER_POOLS));
  if (live === FORBIDDEN) return [];
  return [...live, ...objects.filter((object) => groupKind(object) === "NodePool.karpenter.sh")];
}

/** By taints and the node selector. Node affinity, sizes and the pool's limits are taken to fit. */
export function canProvision(pool: KubeObject, { spec }: PlannedPods): boolean {
  const isTolerated = (taint: unknown): boolean => {
    const [key = "", value, effect = ""] = ["key", "value", "effect"].map((field) => textAt(taint, field));
    const tolerations = listAt(spec, "tolerations");
    return effect === "PreferNoSchedule" || tolerations.some((one) => tolerates(one, { key, value, effect }));
  };
  return (
    listAt(pool, "spec", "template", "spec", "taints").every(isTolerated) &&
    Object.entries(fieldsAt(spec, "nodeSelector")).every(([key, value]) => canLabel(pool, key, String(value)))
  );
}

function canLabel(pool: KubeObject, key: string, value: string): boolean {
  const fixed =
    key === NODE_POOL_LABEL ? pool.metadata.name : textAt(pool, "spec", "template", "metadata", "labels", key);
  if (fixed !== undefined) return fixed === value;
  const rules = listAt(pool, "spec", "template", "spec", "requirements").filter((rule) => textAt(rule, "key") === key);
  const allows = (rule: unknown): boolean => {
    const [operator, isListed] = [textAt(rule, "operator"), textsAt(rule, "values").includes(value)];
    return operator === "In" ? isListed : operator !== "DoesNotExist" && !(operator === "NotIn" && isListed);
  };
  return rules.length > 0 ? rules.every(allows) : CHOSEN_LABELS.test(key);
}

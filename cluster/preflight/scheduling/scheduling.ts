/** Will the plan's pods find a node, and room on it? */
import { isSafeguarded } from "../../../azure/policies/policies";
import { safeguardedPodSpec } from "../../../azure/policies/resources";
import { systemTolerationsIn } from "../../../azure/policies/system-pool";
import type { Part, Plan } from "../../../plan/stack";
import type { ReadOnlySession } from "../../wait/session";
import { type Findings, merged } from "../findings";
import { judgeCapacity } from "./capacity";
import { canProvision, readNodePools } from "./node-pools";
import { type PlannedPods, plannedPods } from "./planned-pods";
import { readSnapshot } from "./read-snapshot";
import { judgeScheduling } from "./taints-and-selectors";

export async function inspectScheduling(
  session: ReadOnlySession,
  plan: Plan,
  parts: readonly Part[],
): Promise<Findings> {
  const objects = parts.flatMap((part) => part.objects);
  const pools = plan.policies.safeguards ? await readNodePools(session.client, objects) : [];
  const planned = plannedPods(plan, parts)
    .flatMap((pods) => admitted(pods, plan))
    .filter((pods) => !pools.some((pool) => canProvision(pool, pods)));
  if (planned.length === 0) return merged([]);
  const read = await readSnapshot(session, planned, objects, pools.length > 0);
  if (!read)
    return { refusals: [], warnings: ["Scheduling and capacity are not checked: this user may not list nodes."] };
  const snapshot = { ...read, nodePools: [...new Set(pools.map(({ metadata }) => metadata.name))] };
  return merged([judgeScheduling(snapshot), judgeCapacity(snapshot)]);
}

/** The pods as AKS's policies leave them. The check of the policies reports those that they deny. */
function admitted(pods: PlannedPods, { policies }: Plan): PlannedPods[] {
  if (policies.managedSystem && systemTolerationsIn(pods.spec).length > 0) return [];
  // Safeguards raise the requests in a controller's Deployment, and leave bare pods, such as the solvers, alone.
  const isRaised = pods.life === "lasting" && !pods.custom && isSafeguarded(policies, pods.namespace);
  return [isRaised ? { ...pods, spec: safeguardedPodSpec(pods.spec) } : pods];
}

/** Does some node take each pod of the plan, by taints, selectors and affinity? Pure. */

import { indentedList } from "../../../errors/wording";
import { fieldsAt, listAt } from "../../../kube/fields";
import { absentPlatformOf } from "../../../kube/platforms";
import { covers } from "../../../kube/tolerations";
import type { Live } from "../../../kube/views";
import { type Findings, merged, refuseUnless } from "../findings";
import { apartWarnings } from "./apart";
import { type Obstacle, obstacles } from "./node-fit";
import { NODE_POOL_LABEL } from "./node-pools";
import { type PlannedPods, placedElsewhere } from "./planned-pods";
import { judgeRestarts } from "./restarts";
import { doubtsAbout, runningCount, type Snapshot } from "./snapshot";

/** Pods that fit no node for the same reasons, and so share a message. */
interface Stuck {
  readonly part: string;
  /** How many nodes have which obstacles, as the message lists them. */
  readonly why: string;
  readonly fix: string;
  readonly doubts: readonly string[];
}

export function judgeScheduling(snapshot: Snapshot): Findings {
  const nodes = snapshot.rooms.map(({ node }) => node);
  const warnings = snapshot.planned.flatMap((pods) => apartWarnings(pods, nodes));
  const stuck = new Map<string, Stuck & { readonly names: readonly string[] }>();
  for (const pods of snapshot.planned) {
    const perNode = nodes.map((node) => obstacles(pods.spec, node, pods.life === "daemon"));
    if (perNode.some((found) => found.length === 0)) continue;
    const platform = pods.life === "daemon" && absentPlatformOf(pods.spec, nodes);
    if (platform) {
      warnings.push(`No node has ${platform}, so ${pods.name} will run nowhere until such a node joins.`);
      continue;
    }
    const clearing = perNode.find((found) => found.every(({ transient }) => transient));
    if (clearing) {
      warnings.push(`${pods.name} must wait for a node that has ${clearing.map(({ words }) => words).join(" and ")}.`);
      continue;
    }
    const found: Stuck = {
      part: pods.part,
      why: tally(perNode.map((found) => found.map(({ words }) => words).join(", and "))),
      fix: nodePoolRemedy(pods, snapshot) ?? remedy(pods, perNode.flat(), nodes),
      doubts: [
        ...doubtsAbout(pods, snapshot),
        ...(isSettled(pods, snapshot) ? ["no new pod may be needed"] : []),
        ...(fitsByResources(pods, nodes)
          ? ["the API server may add a toleration for the resource that it asks for"]
          : []),
      ],
    };
    const key = JSON.stringify(found);
    stuck.set(key, { ...found, names: [...(stuck.get(key)?.names ?? []), pods.name] });
  }
  const judged = [...stuck.values()].map(({ part, why, fix, doubts, names }) =>
    refuseUnless(doubts, `${part} cannot be scheduled: no node fits ${names.join(", ")}.\n${why}\nFix: ${fix}`),
  );
  return merged([{ refusals: [], warnings }, ...judged, judgeRestarts(snapshot.restarts)]);
}

/** A cordon or a taint that came later does not stop pods that run already, or have run. */
function isSettled(pods: PlannedPods, snapshot: Snapshot): boolean {
  return snapshot.ranBefore.has(pods) || runningCount(pods, snapshot) >= pods.count;
}

/** The admission plugin ExtendedResourceToleration lets a pod that asks for a GPU past the taint of that name. */
function fitsByResources({ spec, life }: PlannedPods, nodes: readonly Live<"Node">[]): boolean {
  const added = listAt(spec, "containers")
    .flatMap((container) => Object.keys(fieldsAt(container, "resources", "limits")))
    .filter((key) => key.includes("/"))
    .map((key) => ({ key, operator: "Exists", effect: "NoSchedule" }));
  const tolerant = { ...spec, tolerations: [...listAt(spec, "tolerations"), ...added] };
  return added.length > 0 && nodes.some((node) => obstacles(tolerant, node, life === "daemon").length === 0);
}

function tally(reasons: readonly string[]): string {
  if (reasons.length === 0) return "  the cluster has no nodes";
  const counts = new Map<string, number>();
  for (const reason of reasons.toSorted()) counts.set(reason, (counts.get(reason) ?? 0) + 1);
  return indentedList(
    [...counts].map(([reason, count]) => `${count} ${count === 1 ? "node  has" : "nodes have"} ${reason}`),
  );
}

function nodePoolRemedy(pods: PlannedPods, { nodePools = [] }: Snapshot): string | undefined {
  if (nodePools.length === 0 || placedElsewhere(pods)) return undefined;
  const setting = pods.placementSetting;
  return (
    `no NodePool (${nodePools.join(", ")}) would add a node that fits, either. Set ${setting}.pool to any, choose a NodePool ` +
    `with the label ${NODE_POOL_LABEL} under ${setting}.nodeSelector, and tolerate its taints under ${setting}.tolerations.`
  );
}

function remedy(pods: PlannedPods, found: readonly Obstacle[], nodes: readonly Live<"Node">[]): string {
  if (nodes.length === 0) return "add a node. If one is on its way, set preflight to false.";
  const elsewhere = placedElsewhere(pods);
  if (elsewhere) return `change the tolerations or the selector in ${elsewhere}, which places these pods.`;
  const reasons = found.map(({ reason }) => reason);
  const fix = placementRemedy(pods.placementSetting, reasons, nodes);
  const isKeptOut = reasons.includes("taint") || reasons.includes("node-selector");
  const everywhere = ` To run a DaemonSet whatever the placement and the taints, set addons.${pods.part}.daemonSets to everywhere.`;
  return pods.life === "daemon" && isKeptOut && !toleratesAll(pods) ? fix + everywhere : fix;
}

function toleratesAll({ spec }: PlannedPods): boolean {
  return listAt(spec, "tolerations").some((toleration) => covers(toleration, { operator: "Exists" }));
}

function placementRemedy(
  setting: string,
  reasons: readonly Obstacle["reason"][],
  nodes: readonly Live<"Node">[],
): string {
  if (reasons.includes("node-selector"))
    return `choose a ${setting}.pool or ${setting}.nodeSelector that some node has, and tolerate its taints under ${setting}.tolerations. A manifest's own selector wins, and takes a patch to change or to drop its object.`;
  if (reasons.includes("cordoned")) return `uncordon a node, or let ${setting} reach another.`;
  if (reasons.every((reason) => reason === "node-name")) return "correct the manifest's nodeName, or remove it.";
  if (!reasons.includes("taint")) return "label a node as the affinity asks, or change the manifest.";
  const systemPool = nodes.some(({ metadata }) => metadata.labels?.["kubernetes.azure.com/mode"] === "system");
  return `${systemPool ? `set ${setting}.pool to system, or ` : ""}add a toleration under ${setting}.tolerations, written as the taint is above.`;
}

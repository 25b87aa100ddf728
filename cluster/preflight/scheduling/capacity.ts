/** Is there room for the plan's pods on the nodes that fit them? Pure. */

import { indentedList } from "../../../errors/wording";
import { type Findings, merged, refuseUnless } from "../findings";
import { type Amounts, formatAmounts, RESOURCES, type Resource } from "./amounts";
import { obstacles } from "./node-fit";
import type { Leaving, NodeRoom } from "./occupancy";
import { atRisk, type Demand, neededBy, nodesOf, type Shortage, type Space, shortagesOf } from "./packing";
import { type PlannedPods, placedElsewhere } from "./planned-pods";
import { requestsOf } from "./requests";
import { doubtsAbout, runningCount, type Snapshot } from "./snapshot";

const RESOURCE_WORDS: Record<Resource, string> = { cpu: "CPU", memory: "memory", pods: "pod slots" };
const LEAVING_WORDS: Record<Leaving, string> = {
  terminating: "pods that are terminating",
  brief: "other pods that will end",
  preemptible: "the preemption of pods with a lower priority",
  replaced: "its old pods, which a rolling update keeps until the new ones are ready",
};

interface Candidate {
  readonly pods: PlannedPods;
  readonly requests: Amounts;
  /** The nodes that take them now, and those that will once a transient taint has cleared. */
  readonly open: readonly NodeRoom[];
  readonly opening: readonly NodeRoom[];
}

export function judgeCapacity(snapshot: Snapshot): Findings {
  if (snapshot.uncounted) return { refusals: [], warnings: [`Capacity is not checked: ${snapshot.uncounted}.`] };
  // Pods that we cannot recognise are among the cluster's other pods once their resource exists.
  const counted = snapshot.planned.filter((pods) => !(pods.custom && snapshot.ranBefore.has(pods)));
  const all = counted.map((pods) => candidateOf(pods, snapshot.rooms));
  const isReadable = ({ requests }: Candidate): boolean => Number.isFinite(requests.cpu + requests.memory);
  const unreadable = all
    .filter((candidate) => !isReadable(candidate))
    .map(({ pods }) => `Capacity is not checked for ${pods.name}: a request or limit is not a quantity.`);
  // The scheduling check reports the pods that fit no node at all.
  const candidates = all.filter((each) => isReadable(each) && each.open.length + each.opening.length > 0);
  const { refusals, warnings } = judgeCandidates(candidates, snapshot);
  return { refusals, warnings: [...unreadable, ...warnings] };
}

function candidateOf(pods: PlannedPods, rooms: readonly NodeRoom[]): Candidate {
  const open: NodeRoom[] = [];
  const opening: NodeRoom[] = [];
  for (const room of rooms) {
    const found = obstacles(pods.spec, room.node, pods.life === "daemon");
    if (found.length === 0) open.push(room);
    else if (found.every(({ transient }) => transient)) opening.push(room);
  }
  return { pods, requests: requestsOf(pods.spec), open, opening };
}

function judgeCandidates(candidates: readonly Candidate[], snapshot: Snapshot): Findings {
  const missing = demandsNow(candidates, snapshot);
  const risky = atRisk(missing);
  if (risky.length === 0) return { refusals: [], warnings: [] };
  const shortages = concurrentSets(demandsAtBest(candidates, snapshot), snapshot).flatMap(shortagesOf);
  if (shortages.length === 0) {
    const demands = missing.filter(({ pods }) => risky.includes(pods));
    return { refusals: [], warnings: [describeRisk(demands, missing, candidates, snapshot)] };
  }
  const found = shortages
    // A shortage shows again in each later set that has the same pods. It is reported once.
    .filter(({ demands }, index) => !shortages.slice(0, index).some((earlier) => overlap(earlier.demands, demands)))
    .map((shortage) =>
      refuseUnless(
        shortage.demands.flatMap(({ pods }) => doubtsAbout(pods, snapshot)),
        describeShortage(shortage),
      ),
    );
  return merged(found);
}

function overlap(some: readonly Demand[], others: readonly Demand[]): boolean {
  return some.some(({ pods }) => others.some((other) => other.pods === pods));
}

/** Gives every room one Space, which the demands share. */
function spacesBy(
  { rooms }: Snapshot,
  free: (room: NodeRoom) => Amounts,
): (some: readonly NodeRoom[]) => ReadonlySet<Space> {
  const spaces = new Map(rooms.map((room) => [room, { name: room.node.metadata.name, free: free(room) }]));
  return (some) => new Set(some.flatMap((room) => spaces.get(room) ?? []));
}

/** The pods that are not running yet, against what is free if nothing leaves. */
function demandsNow(candidates: readonly Candidate[], snapshot: Snapshot): Demand[] {
  const spacesOf = spacesBy(snapshot, (room) => room.freeNow());
  return candidates
    .map(({ pods, requests, open, opening }): Demand => {
      const rooms = open.length > 0 ? open : opening;
      if (pods.life !== "daemon")
        return { pods, requests, count: pods.count - runningCount(pods, snapshot), nodes: spacesOf(rooms) };
      return { pods, requests, count: 1, nodes: spacesOf(rooms.filter(({ running }) => !running.has(pods))) };
    })
    .filter(({ count, nodes }) => count > 0 && nodes.size > 0);
}

/** All pods as if none were running, since an update may move them, against all the room that can come free. */
function demandsAtBest(candidates: readonly Candidate[], snapshot: Snapshot): Demand[] {
  const spacesOf = spacesBy(snapshot, (room) => room.freeAtBest());
  return candidates.map(({ pods, requests, open, opening }) => {
    const held = snapshot.rooms.filter(({ running }) => running.has(pods));
    const rooms = pods.life === "daemon" ? open : [...open, ...opening, ...held];
    return { pods, requests, count: pods.count, nodes: spacesOf(rooms) };
  });
}

/** The sets of pods that have to run at the same time for `up` to succeed. */
function concurrentSets(demands: readonly Demand[], { ranBefore }: Snapshot): Demand[][] {
  const staying = demands.filter(({ pods }) => pods.life === "lasting" || pods.life === "daemon");
  const turns = demands
    .filter(({ pods }) => pods.life === "brief" && !ranBefore.has(pods))
    .map((brief) => [...staying.filter(({ pods }) => brief.pods.after?.includes(pods.part)), { ...brief, count: 1 }]);
  return [staying, ...turns];
}

function describeShortage({ demands, needed, lacking, nodes }: Shortage): string {
  const parts = distinct(demands.map(({ pods }) => pods.part)).join(" and ");
  const settings = distinct(demands.map(({ pods }) => placedElsewhere(pods) ?? `${pods.placementSetting}.pool`)).join(
    " and ",
  );
  const what = lacking.map((resource) => RESOURCE_WORDS[resource]).join(" or ");
  const where = demands.every(({ pods }) => pods.life === "daemon") ? " on each node" : "";
  const fewer = demands.some(({ count }) => count > 1) ? "ask for fewer replicas, " : "";
  return [
    `${parts} cannot be scheduled: there is not enough ${what} for ${namesOf(demands)}.`,
    `  needed${where}: ${formatAmounts(needed, Math.ceil)}`,
    freeLines("free for this stack", nodes, lacking),
    `Fix: make room on the nodes that fit, add or enlarge one, ${fewer}or choose other nodes with ${settings}.`,
  ].join("\n");
}

function describeRisk(
  risky: readonly Demand[],
  missing: readonly Demand[],
  candidates: readonly Candidate[],
  { ranBefore, doubts }: Snapshot,
): string {
  const nodes = nodesOf(risky);
  const sharing = missing.filter((demand) => [...demand.nodes].some((node) => nodes.has(node)));
  const concerned = candidates.filter(({ pods }) => risky.some((demand) => demand.pods === pods));
  const leaving = concerned.flatMap(({ open }) => open.flatMap((room) => [...room.leaving]));
  const isIdle = ({ pods }: Demand): boolean => pods.life === "occasional" || ranBefore.has(pods);
  const isBrief = (demand: Demand): boolean => demand.pods.life === "brief" && !isIdle(demand);
  const hasChoice = (demand: Demand): boolean => demand.pods.life !== "daemon" && demand.nodes.size > 1;
  const factors = [
    ...distinct(leaving).map((why) => LEAVING_WORDS[why]),
    ...(concerned.some(({ opening }) => opening.length > 0) ? ["nodes that are not ready yet"] : []),
    ...(sharing.some(isBrief) ? ["this stack's pods that end and free their room"] : []),
    ...(sharing.some(isIdle) ? [`the next run of ${namesOf(sharing.filter(isIdle))}`] : []),
    ...(sharing.some(hasChoice) ? ["the node that the scheduler picks for each pod"] : []),
    ...(doubts.length > 0 ? ["any node that an autoscaler adds"] : []),
  ];
  return [
    `There may be no room for ${namesOf(risky)}.`,
    `  needed, with the pods that share these nodes: ${formatAmounts(neededBy(sharing), Math.ceil)}`,
    freeLines("free now", [...nodes], RESOURCES),
    `Going on, because that depends on ${factors.join("; and on ") || "which pods come first"}.`,
  ].join("\n");
}

function freeLines(label: string, nodes: readonly Space[], [scarce = "cpu"]: readonly Resource[]): string {
  const roomiestFirst = nodes.toSorted((a, b) => b.free[scarce] - a.free[scarce]);
  return indentedList(roomiestFirst.map(({ name, free }) => `${label} on ${name}: ${formatAmounts(free, Math.floor)}`));
}

function namesOf(demands: readonly Demand[]): string {
  return demands.map(({ pods }) => pods.name).join(", ");
}

function distinct<T>(items: readonly T[]): T[] {
  return [...new Set(items)];
}

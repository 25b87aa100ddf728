/**
 * Two proofs about pods and nodes: that the pods cannot all be placed, and that they will be, in whatever order and
 * on whichever nodes the scheduler picks. Between the two lies what only the scheduler can decide. Pure.
 */
import {
  type Amounts,
  fitsIn,
  lacking,
  minus,
  NOTHING,
  plus,
  RESOURCES,
  type Resource,
  timesFitting,
  total,
} from "./amounts";
import type { PlannedPods } from "./planned-pods";

export interface Space {
  readonly name: string;
  readonly free: Amounts;
}

export interface Demand {
  readonly pods: PlannedPods;
  /** Of one pod. */
  readonly requests: Amounts;
  /** A DaemonSet has one pod on each of its nodes instead. */
  readonly count: number;
  readonly nodes: ReadonlySet<Space>;
}

export interface Shortage {
  readonly demands: readonly Demand[];
  readonly needed: Amounts;
  readonly lacking: readonly Resource[];
  readonly nodes: readonly Space[];
}

function isDaemon({ pods }: Demand): boolean {
  return pods.life === "daemon";
}

export function neededBy(demands: readonly Demand[]): Amounts {
  return demands.reduce((sum, { requests, count }) => plus(sum, requests, count), NOTHING);
}

export function nodesOf(demands: readonly Demand[]): Set<Space> {
  return new Set(demands.flatMap(({ nodes }) => [...nodes]));
}

function on(node: Space, demands: readonly Demand[]): Demand[] {
  return demands.filter(({ nodes }) => nodes.has(node));
}

/** The other demands, on nodes from which the DaemonSets have taken their share. */
function afterDaemons(demands: readonly Demand[]): Demand[] {
  const daemons = demands.filter(isDaemon);
  const rest = new Map(
    [...nodesOf(daemons)].map((node) => [node, { ...node, free: minus(node.free, neededBy(on(node, daemons))) }]),
  );
  return demands
    .filter((demand) => !isDaemon(demand))
    .map((demand) => ({ ...demand, nodes: new Set([...demand.nodes].map((node) => rest.get(node) ?? node)) }));
}

/** Finds a shortage only if no arrangement holds all these pods at once. */
export function shortagesOf(demands: readonly Demand[]): Shortage[] {
  const others = afterDaemons(demands);
  const plain = [...daemonShortage(demands.filter(isDaemon)), ...others.flatMap(ownShortage)];
  return plain.length > 0 ? plain : sharedShortage(others);
}

/** Reports the first node that is too small for its DaemonSets, with the others that are too small for the same ones. */
function daemonShortage(daemons: readonly Demand[]): Shortage[] {
  const short = [...nodesOf(daemons)].filter((node) => !fitsIn(neededBy(on(node, daemons)), node.free));
  if (!short[0]) return [];
  const demands = on(short[0], daemons);
  const needed = neededBy(demands);
  const nodes = short.filter((node) => on(node, demands).length === demands.length && !fitsIn(needed, node.free));
  return [{ demands, needed, nodes, lacking: lackingOnAny(nodes, () => needed) }];
}

/** A pod cannot be split between nodes. */
function ownShortage(demand: Demand): Shortage[] {
  const { requests, count } = demand;
  const nodes = [...demand.nodes];
  if (nodes.reduce((sum, { free }) => sum + timesFitting(requests, free), 0) >= count) return [];
  const oneTooMany = ({ free }: Space): Amounts => plus(requests, requests, timesFitting(requests, free));
  return [{ demands: [demand], needed: neededBy([demand]), nodes, lacking: lackingOnAny(nodes, oneTooMany) }];
}

function lackingOnAny(nodes: readonly Space[], needed: (node: Space) => Amounts): Resource[] {
  const found = new Set(nodes.flatMap((node) => lacking(needed(node), node.free)));
  return RESOURCES.filter((resource) => found.has(resource));
}

/** Some nodes cannot hold, between them, the pods that have nowhere else to go. */
function sharedShortage(all: readonly Demand[]): Shortage[] {
  const tried = new Set<ReadonlySet<Space>>();
  for (const pool of [...all.map(({ nodes }) => nodes), nodesOf(all)]) {
    if (tried.has(pool)) continue;
    const confined = all.filter(({ nodes }) => [...nodes].every((node) => pool.has(node)));
    for (const { nodes } of confined) if (nodes.size === pool.size) tried.add(nodes);
    const short = lacking(neededBy(confined), total([...pool].map(({ free }) => free)));
    if (short.length === 0) continue;
    const demands = confined.filter(({ requests }) => short.some((resource) => requests[resource] > 0));
    return [{ demands, needed: neededBy(demands), lacking: short, nodes: [...pool] }];
  }
  return [];
}

/** The pods for which some order of arrival and choice of nodes might leave no room. */
export function atRisk(demands: readonly Demand[]): PlannedPods[] {
  const others = afterDaemons(demands);
  const crowded = (node: Space): boolean => {
    const arriving = on(node, demands).filter((demand) => isDaemon(demand) || fitsIn(demand.requests, node.free));
    return !fitsIn(neededBy(arriving), node.free);
  };
  const crowdedNodes = [...nodesOf(demands.filter(isDaemon))].filter(crowded);
  const allPods = neededBy(others).pods;
  // To shut a pod out, its competitors have to fill every one of its nodes.
  const canBeShutOut = (demand: Demand): boolean => {
    const competitors = others.map((other) => (other === demand ? { ...other, count: other.count - 1 } : other));
    const met = new Set<Demand>();
    let spent = 0;
    for (const node of demand.nodes) {
      const here = on(node, competitors);
      for (const competitor of here) met.add(competitor);
      spent += fewestToFill(node, demand.requests, here);
      if (spent >= allPods) return false;
    }
    return spent <= neededBy([...met]).pods;
  };
  return [
    ...demands.filter((demand) => isDaemon(demand) && crowdedNodes.some((node) => demand.nodes.has(node))),
    ...others.filter(canBeShutOut),
  ].map(({ pods }) => pods);
}

/** How many of the competitors' pods it takes, at the least, to leave too little for one with these requests. */
function fewestToFill({ free }: Space, requests: Amounts, competitors: readonly Demand[]): number {
  if (!fitsIn(requests, free)) return 0;
  const byResource = RESOURCES.filter((resource) => requests[resource] > 0).map((resource) => {
    let spare = free[resource] - requests[resource];
    let used = 0;
    for (const competitor of competitors.toSorted((a, b) => b.requests[resource] - a.requests[resource])) {
      const size = competitor.requests[resource];
      if (size * competitor.count > spare) return used + Math.floor(spare / size) + 1;
      spare -= size * competitor.count;
      used += competitor.count;
    }
    return Infinity;
  });
  return Math.min(...byResource);
}

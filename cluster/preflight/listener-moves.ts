/** A host that moves between `https` and `sites`, or between two sites, gets another listener. Apps' routes name the old one. */
import { type KubeObject, nameOf, type ObjectRef, refTo } from "../../kube/object";
import type { EdgePlan } from "../../plan/edge/edge-plan";
import { hostnameCovers } from "../../plan/edge/existing-listeners";
import { attachesTo, hostsOf } from "./edge-users";

export interface ListenerMove {
  readonly host: string;
  readonly from: ObjectRef;
  readonly to: ObjectRef;
}

/** `live` are the edge's objects in the cluster. */
export function listenerMoves(edge: EdgePlan, live: readonly KubeObject[]): ListenerMove[] {
  const gateway = live.find(({ kind }) => kind === "Gateway");
  if (!gateway) return [];
  const holders = (objects: readonly KubeObject[]): Map<string, ObjectRef> =>
    new Map(
      objects
        .filter(({ kind }) => kind === "ListenerSet")
        .flatMap((set) => hostsOf(set).map((host) => [host, refTo(set)])),
    );
  const [before, after] = [holders(live), holders(edge.hostObjects("marker"))];
  const served = new Set(live.flatMap(hostsOf));
  return edge.hosts
    .filter((host) => served.has(host))
    .map((host) => ({ host, from: before.get(host) ?? refTo(gateway), to: after.get(host) ?? refTo(gateway) }))
    .filter(({ from, to }) => nameOf(from) !== nameOf(to));
}

/** `routes` are other people's. */
export function strandedBy(moves: readonly ListenerMove[], routes: readonly KubeObject[]): string[] {
  return moves.flatMap(({ host, from, to }) =>
    routes
      .filter((route) => route.kind !== "ListenerSet" && serves(route, host))
      .filter((route) => attachesTo(route, [from]) && !attachesTo(route, [to]))
      .map((route) => `${nameOf(route)}, for ${host}: add ${nameOf(to)} to its parentRefs`),
  );
}

/** A route that names no host serves every host of its listener. Either name may be a wildcard. */
function serves(route: KubeObject, host: string): boolean {
  const names = hostsOf(route);
  return names.length === 0 || names.some((name) => hostnameCovers(name, host) || hostnameCovers(host, name));
}

/** A host that moves between `https` and `sites`, or between two sites, gets another listener. Apps' routes name the old one. */
import { listAt, textAt } from "../../kube/fields";
import { type KubeObject, nameOf, type ObjectRef, refTo } from "../../kube/object";
import { type EdgePlan, edgeObjects } from "../../plan/edge/edge-plan";
import { hostnameCovers } from "../../plan/edge/existing-listeners";
import { attachesTo, hostsOf } from "./edge-users";

interface Listener {
  /** A Gateway or a ListenerSet. */
  readonly parent: ObjectRef;
  readonly name: string | undefined;
}

export interface ListenerMove {
  readonly host: string;
  readonly from: Listener;
  readonly to: Listener;
}

/** `live` are the edge's objects in the cluster. */
export function listenerMoves(edge: EdgePlan, live: readonly KubeObject[]): ListenerMove[] {
  const [before, after] = [httpsListeners(live), httpsListeners(edgeObjects(edge))];
  const served = new Set(live.flatMap(hostsOf));
  return edge.hosts
    .filter((host) => served.has(host))
    .flatMap((host) => {
      const [from, to] = [before, after].map((listeners) => listeners.get(host) ?? listeners.get(undefined));
      return from && to && (!sharesParent(from, to) || from.name !== to.name) ? [{ host, from, to }] : [];
    });
}

/** `routes` are other people's. */
export function strandedBy(moves: readonly ListenerMove[], routes: readonly KubeObject[]): string[] {
  return moves.flatMap(({ host, from, to }) => {
    const section = sharesParent(from, to) ? `, with sectionName ${to.name},` : "";
    return routes
      .filter((route) => route.kind !== "ListenerSet" && serves(route, host))
      .filter((route) => attachesTo(route, [from.parent], from.name) && !attachesTo(route, [to.parent], to.name))
      .map((route) => `${nameOf(route)}, for ${host}: add ${nameOf(to.parent)}${section} to its parentRefs`);
  });
}

/** By hostname. The default site's has none. */
function httpsListeners(objects: readonly KubeObject[]): Map<string | undefined, Listener> {
  return new Map(
    objects.flatMap((object) =>
      listAt(object, "spec", "listeners")
        .filter((listener) => textAt(listener, "protocol") === "HTTPS")
        .map((listener) => [textAt(listener, "hostname"), { parent: refTo(object), name: textAt(listener, "name") }]),
    ),
  );
}

function sharesParent(one: Listener, other: Listener): boolean {
  return nameOf(one.parent) === nameOf(other.parent);
}

/** A route that names no host serves every host of its listener. Either name may be a wildcard. */
function serves(route: KubeObject, host: string): boolean {
  const names = hostsOf(route);
  return names.length === 0 || names.some((name) => hostnameCovers(name, host) || hostnameCovers(host, name));
}

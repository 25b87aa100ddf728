/** Somebody else's Gateway may have several HTTPS listeners. A route must attach to the one that gets its host's requests. */
import * as z from "zod";
import { type Fields, isFields, listAt, mergeAt, textAt } from "../../kube/fields";
import type { KubeObject, ObjectRef } from "../../kube/object";
import type { Plan } from "../stack";
import type { EdgePlan } from "./edge-plan";

const listenerSchema = z.object({
  name: z.string(),
  protocol: z.string(),
  port: z.number().optional(),
  hostname: z.string().optional(),
  tls: z
    .object({ certificateRefs: z.array(z.object({ name: z.string(), namespace: z.string().optional() })).optional() })
    .optional(),
  allowedRoutes: z
    .object({
      kinds: z.array(z.object({ kind: z.string() })).optional(),
      namespaces: z.object({ from: z.string().optional(), selector: z.unknown().optional() }).optional(),
    })
    .optional(),
});

export type Listener = z.output<typeof listenerSchema>;

export function listenersOf(gateway: KubeObject | undefined): Listener[] {
  return z.array(listenerSchema).parse(listAt(gateway, "spec", "listeners"));
}

/** Of the listeners that share the port of `named`, the one whose hostname fits the host most closely. */
export function listenerServing(host: string, named: Listener, all: readonly Listener[]): Listener | undefined {
  const closeness = ({ hostname }: Listener): number => (hostname === host ? Infinity : (hostname?.length ?? 0));
  return [named, ...all]
    .filter(({ protocol, port }) => protocol === named.protocol && port === named.port)
    .filter(({ hostname }) => hostnameCovers(hostname, host))
    .reduce<Listener | undefined>((best, one) => (best && closeness(best) >= closeness(one) ? best : one), undefined);
}

/** Unlike a certificate's, a listener's or a route's wildcard stands for any number of labels. */
export function hostnameCovers(hostname: string | undefined, host: string): boolean {
  return hostname === undefined || hostname === host || (hostname.startsWith("*.") && host.endsWith(hostname.slice(1)));
}

/** `read` gives nothing for a Gateway that is missing, which the preflight refuses, or whose cluster is not known yet. */
export async function onExistingListeners(
  plan: Plan,
  read: (gateway: ObjectRef) => Promise<KubeObject | undefined>,
): Promise<Plan> {
  const existing = plan.edges.filter(({ kind, sites }) => kind.mustExist === "gateway" && sites.length > 0);
  if (existing.length === 0) return plan;
  const found = existing.map(
    async (edge) => [edge.name, listenersOf(await read(edge.layout.target.addressOf))] as const,
  );
  const listeners = new Map(await Promise.all(found));
  const sites = plan.sites.map((site) => ({
    ...site,
    routesOn: (edge: EdgePlan) => site.routesOn(edge).map((route) => attached(route, edge, listeners.get(edge.name))),
  }));
  return { ...plan, sites };
}

function attached(route: KubeObject, { settings }: EdgePlan, listeners: readonly Listener[] = []): KubeObject {
  const named = listeners.find(({ name }) => name === settings.listeners.https);
  const host = textAt(route, "spec", "hostnames", 0);
  const serving = named && host !== undefined && listenerServing(host, named, listeners);
  if (!serving) return route;
  const moved = (parent: Fields): Fields =>
    parent.sectionName === named.name ? { ...parent, sectionName: serving.name } : parent;
  return mergeAt(route, ["spec"], { parentRefs: listAt(route, "spec", "parentRefs").filter(isFields).map(moved) });
}

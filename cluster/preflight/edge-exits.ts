/** A host leaves an edge only once its DNS has, and an edge goes only once nobody's traffic needs it. */
import { NGINX_CLASS } from "../../addons/ingress-nginx";
import { edgeInMark } from "../../config/entries";
import { hostCovers, sampleOf } from "../../config/hosts";
import { CANARY_PATH } from "../../edges/canary";
import { INGRESS } from "../../edges/ingress-api";
import { ingressNginxEdge } from "../../edges/ingress-nginx";
import { DEFAULT, EDGE_NAMESPACE } from "../../edges/names";
import { indentedList } from "../../errors/wording";
import { GATEWAY_API } from "../../kube/kinds";
import { OWNER_ANNOTATION } from "../../kube/marks";
import { annotationOf, identityOf, type KubeObject, nameOf, refTo } from "../../kube/object";
import type { Plan } from "../../plan/stack";
import { addressesOf } from "../edge/judges";
import { addressesBehind } from "../site/visits";
import type { ReadOnlySession } from "../wait/session";
import { attachesTo, hostsOf, ingressClassOf, listTraffic } from "./edge-users";
import { type Findings, merged } from "./findings";
import { listenerMoves, strandedBy } from "./listener-moves";

const EDGE_KINDS = [
  { apiVersion: GATEWAY_API, kind: "Gateway" },
  { apiVersion: GATEWAY_API, kind: "ListenerSet" },
  { apiVersion: GATEWAY_API, kind: "HTTPRoute" },
  { apiVersion: "apps/v1", kind: "Deployment" },
  INGRESS,
];

export interface Run {
  readonly plan: Plan;
  /** All that the plan has, by `identityOf`. */
  readonly planned: ReadonlyMap<string, KubeObject>;
  /** Whether a live object is this component's. */
  isOurs(object: KubeObject): boolean;
  isLeaving(object: KubeObject): boolean;
}

/** An edge as the cluster has it. */
interface LiveEdge {
  readonly name: string;
  readonly objects: readonly KubeObject[];
  /** An IngressClass whose controller goes with it. */
  readonly lostClass?: string;
}

export async function inspectEdgeExits(session: ReadOnlySession, run: Run): Promise<Findings> {
  const { plan } = run;
  let listed: Promise<KubeObject[]> | undefined;
  const traffic = async (): Promise<KubeObject[]> => {
    listed ??= listTraffic(session.client);
    return (await listed)
      .filter((object) => !run.isLeaving(object))
      .map((object) => run.planned.get(identityOf(object)) ?? object);
  };
  const inspect = async (edge: LiveEdge): Promise<Findings> => {
    const goes = !plan.edges.some(({ name }) => name === edge.name);
    const needs = [
      ...(await hostsStillOn(session, plan, edge)),
      ...(goes ? usersOf(edge, await traffic()).map(nameOf) : []),
    ];
    if (needs.length === 0) return { refusals: [], warnings: [] };
    const problem = `This run would take ${goes ? "away" : "hosts off"} the edge ${edge.name}, which these still need:\n${indentedList(needs)}`;
    const fix =
      "keep that edge, and each of these hosts' sites on it. Point DNS at the new edge and wait for the old records' TTL, and have each " +
      "Ingress or route moved.";
    return unlessAbandoned(plan, edge.name, problem, fix);
  };
  const inspectListeners = async ({ name, objects }: LiveEdge): Promise<Findings> => {
    const moves = plan.edges.filter((edge) => edge.name === name).flatMap((edge) => listenerMoves(edge, objects));
    const stranded =
      moves.length > 0
        ? strandedBy(
            moves,
            (await traffic()).filter((one) => !isStacksOwn(one)),
          )
        : [];
    if (stranded.length === 0) return { refusals: [], warnings: [] };
    const problem = `This run gives hosts another listener on the edge ${name}, and these would no longer serve them:\n${indentedList(stranded)}`;
    return unlessAbandoned(plan, name, problem, "have each route name both parents first.");
  };
  // Taking away the one edge there is, and every site with it, can only be meant.
  const edges = (await liveEdges(session, run)).filter(
    ({ name }) => plan.edges.length > 0 || ![DEFAULT, ingressNginxEdge.name].includes(name),
  );
  const unneeded = plan.settings.abandonEdges.filter((name) => !edges.some((edge) => edge.name === name));
  const warnings = [
    ...unneeded.map(
      (name) =>
        `abandonEdges has ${name}, which is not in the cluster. Remove it, so that it cannot apply to a later edge.`,
    ),
    ...(plan.sites.some((site) => site.edges.length > 1) ? unmovedWarnings(plan, await traffic()) : []),
  ];
  const refusals = edges.flatMap((edge) => refuseHandOver(run, edge));
  return merged([
    ...(await Promise.all([...edges.map(inspect), ...edges.map(inspectListeners)])),
    { refusals, warnings },
  ]);
}

/** Refuses a loss of traffic on an edge, or only warns of it where `abandonEdges` names that edge. */
function unlessAbandoned({ settings }: Plan, edge: string, problem: string, fix: string): Findings {
  if (settings.abandonEdges.includes(edge))
    return { refusals: [], warnings: [`${problem}\nIt goes on, as abandonEdges asks.`] };
  const refusal = `${problem}\nFix: ${fix} To drop their traffic instead, set abandonEdges to [${edge}].`;
  return { refusals: [refusal], warnings: [] };
}

async function liveEdges({ client }: ReadOnlySession, { isOurs, isLeaving }: Run): Promise<LiveEdge[]> {
  const [nginx, ...lists] = await Promise.all([
    client.get(ingressNginxEdge.service.ref),
    ...EDGE_KINDS.map((kind) => client.list({ ...kind, namespace: EDGE_NAMESPACE })),
  ]);
  const edgeOf = (object: KubeObject): string | undefined => edgeInMark(annotationOf(object, OWNER_ANNOTATION) ?? "");
  const ours = lists.flat().filter(isOurs);
  const edges = [...new Set(ours.flatMap((object) => edgeOf(object) ?? []))].map((name) => ({
    name,
    objects: ours.filter((object) => edgeOf(object) === name),
  }));
  if (!nginx || !isLeaving(nginx)) return edges;
  // With no site on it, that edge has no object but its controller's, and so no name.
  const onNginx = edges.find(({ objects }) => objects.some((object) => ingressClassOf(object) === NGINX_CLASS));
  const lost = {
    name: onNginx?.name ?? ingressNginxEdge.name,
    objects: [...(onNginx?.objects ?? []), nginx],
    lostClass: NGINX_CLASS,
  };
  return [...edges.filter((edge) => edge !== onNginx), lost];
}

/** The hosts that the plan takes off this edge, and whose DNS still leads to it, directly or through a proxy. */
async function hostsStillOn(
  { network }: ReadOnlySession,
  { sites }: Plan,
  { name, objects }: LiveEdge,
): Promise<string[]> {
  const served = new Set(objects.flatMap(hostsOf));
  const hosts = sites
    .filter(({ settings }) => !settings.edges.includes(name))
    .flatMap(({ settings }) => settings.hosts.filter((host) => served.has(host)));
  if (hosts.length === 0) return [];
  const own = await addressesBehind(network, objects.flatMap(addressesOf));
  const marker = /cluster-addons-[0-9a-f]{20}\b/.exec(JSON.stringify(objects))?.[0];
  const leadsHere = async (host: string, address: string): Promise<boolean> => {
    if (own.includes(address)) return true;
    const reply = await network.get(address, host, CANARY_PATH);
    return marker !== undefined && "status" in reply && `${reply.location}${reply.body}`.includes(marker);
  };
  const inspect = async (host: string): Promise<string[]> => {
    // This machine's resolver may know the new address while the world still gets the old one, or the other way round.
    const [local, zone] = await Promise.all([network.resolve(sampleOf(host)), network.resolveInZone(sampleOf(host))]);
    if ("error" in local) return [`${host}, which could not be looked up (${local.error})`];
    if ("error" in zone) return [`${host}, which could not be looked up (${zone.error})`];
    const addresses = [...new Set([...local, ...zone.records])];
    const here = await Promise.all(addresses.map((address) => leadsHere(sampleOf(host), address)));
    return addresses
      .filter((_, index) => here[index])
      .map((address) => `${host}, whose DNS record ${address} leads there`);
  };
  return (await Promise.all(hosts.map(inspect))).flat();
}

/** Pulumi deletes last, so a removed site would go on serving its certificate for a host that another site now has. */
function refuseHandOver({ plan, isLeaving }: Run, { name, objects }: LiveEdge): string[] {
  const held = new Set(
    objects.filter((object) => ["ListenerSet", "Ingress"].includes(object.kind) && isLeaving(object)).flatMap(hostsOf),
  );
  return plan.sites
    .filter(({ settings }) => settings.edges.includes(name))
    .flatMap(({ part, settings }) => {
      const hosts = settings.hosts.filter((host) => held.has(host));
      if (hosts.length === 0) return [];
      return (
        `${part} cannot take ${hosts.join(", ")} from a site that this run removes.\n` +
        "Fix: keep that site's name. Or take two steps, between which the hosts are not served: remove it and run pulumi up, then add the hosts here."
      );
    });
}

function usersOf({ objects, lostClass }: LiveEdge, traffic: readonly KubeObject[]): KubeObject[] {
  const parents = objects.map(refTo);
  return traffic.filter(
    (object) => attachesTo(object, parents) || (lostClass !== undefined && ingressClassOf(object) === lostClass),
  );
}

/** The proof knows only the routes in the settings. Others' Ingresses for the same hosts would lose their traffic when DNS moves. */
function unmovedWarnings({ sites }: Plan, traffic: readonly KubeObject[]): string[] {
  return sites.flatMap(({ name, part, edges, settings }) => {
    const isOnSite = (object: KubeObject): boolean =>
      hostsOf(object).some((host) => settings.hosts.some((own) => hostCovers(own, host)));
    const others = traffic.filter((object) => isOnSite(object) && !isStacksOwn(object));
    const users = edges.map((edge) => {
      const parents = [edge.layout.target.addressOf, ...edge.hostObjects("marker", name).map(refTo)];
      const ingressClass = "ingressClass" in edge.layout.attachment ? edge.layout.attachment.ingressClass : undefined;
      return others.filter(
        (object) => attachesTo(object, parents) || (ingressClass && ingressClassOf(object) === ingressClass),
      );
    });
    const hasTwinIn = (object: KubeObject, list: readonly KubeObject[]): boolean =>
      list.some(
        (twin) =>
          twin.metadata.namespace === object.metadata.namespace &&
          hostsOf(twin).some((host) => hostsOf(object).includes(host)),
      );
    const unmoved = [...new Set(users.flat())].filter((object) => !users.every((list) => hasTwinIn(object, list)));
    if (unmoved.length === 0) return [];
    return [
      `These serve hosts of ${part}, but not through each of its edges. Give each a route on the others before DNS moves:\n${indentedList(unmoved.map(nameOf))}`,
    ];
  });
}

/** A site's or an edge's own, which the plan puts on every edge. */
function isStacksOwn(object: KubeObject): boolean {
  const mark = annotationOf(object, OWNER_ANNOTATION) ?? "";
  return edgeInMark(mark) !== undefined || /\/(https|sites\.[^/]+)$/.test(mark);
}

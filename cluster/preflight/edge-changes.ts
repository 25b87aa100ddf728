/** Is the edge that the settings name there, and can one run get from the live edge to it? */

import { ANNOTATIONS, STATIC_IP_ANNOTATION } from "../../config/azure/service-annotations";
import { NOT_KNOWN_YET } from "../../config/azure/values";
import type { EdgeKind } from "../../edges/descriptor";
import { ownGateway } from "../../edges/gateway-api";
import { INGRESS, siteIngress } from "../../edges/ingress-api";
import { DEFAULT } from "../../edges/names";
import { EDGE_KINDS } from "../../edges/table";
import { listAt, textAt, valueAt } from "../../kube/fields";
import { groupBy } from "../../kube/grouping";
import { GATEWAY_API } from "../../kube/kinds";
import { markedStackOf, OWNER_ANNOTATION, type Owner, ownerMark, stackName } from "../../kube/marks";
import { annotationOf, identityOf, type KubeObject, nameOf } from "../../kube/object";
import { type EdgePlan, edgeObjects } from "../../plan/edge/edge-plan";
import type { SitePlan } from "../../plan/site/site-plan";
import { addonsWith, type Plan } from "../../plan/stack";
import type { ClusterReader } from "../api/client";
import { proxyServices } from "../objects/services";
import { inspectExistingGateway } from "./existing-gateway";

type Inspection = (client: ClusterReader, plan: Plan, edge: EdgePlan) => Promise<string[]>;

const MUST_EXIST: Record<EdgeKind["mustExist"], Inspection> = {
  class: missingClass,
  gateway: inspectExistingGateway,
  nothing: async () => [],
};

export async function inspectEdges(client: ClusterReader, plan: Plan): Promise<string[]> {
  const inspect = async (edge: EdgePlan): Promise<string[]> => [
    ...(await refuseSwitch(client, plan, edge)),
    ...(await refuseAddressMove(client, plan.owner, edge)),
    ...(await refuseRouteMove(client, plan, edge)),
    ...(await refuseShadowedRedirects(client, plan, edge)),
    ...(await MUST_EXIST[edge.kind.mustExist](client, plan, edge)),
  ];
  return (await Promise.all(plan.edges.map(inspect))).flat();
}

function sitesOn({ sites }: Plan, edge: EdgePlan): SitePlan[] {
  return sites.filter((site) => site.edges.includes(edge));
}

function hasMark(object: KubeObject | undefined, owner: Owner, part: string): boolean {
  return annotationOf(object, OWNER_ANNOTATION) === ownerMark(owner, part);
}

function classOf(object: KubeObject): string | undefined {
  const name = textAt(object, "spec", "gatewayClassName") ?? textAt(object, "spec", "ingressClassName");
  return name && `${object.kind} class ${name}`;
}

/** Pulumi deletes last, so the old edge would hold the address and the ports while the new one waits for them. */
async function refuseSwitch(client: ClusterReader, plan: Plan, edge: EdgePlan): Promise<string[]> {
  const sites = new Set([DEFAULT, ...sitesOn(plan, edge).map(({ name }) => name)]);
  const refs = [ownGateway(edge.name), ...[...sites].map((site) => siteIngress(edge.name, site))];
  const [dropped, ...live] = await Promise.all([
    droppedController(client, plan),
    ...refs.map((ref) => client.get(ref)),
  ]);
  const planned = edgeObjects(edge).map(classOf);
  const left = live.flatMap((object) => (object && hasMark(object, plan.owner, edge.part) && classOf(object)) || []);
  const from =
    left.find((name) => !planned.includes(name)) ??
    (left.length === 0 && plan.edges.length === 1 && edge.name === DEFAULT && edge.controller && dropped);
  if (!from) return [];
  return [
    `This stack's ${edge.part} is on ${from}, and cannot move to another controller in one run.\n` +
      "Fix: put it back, add the new edge under edges, and name both in each site's edges, which drops no request. Or, with downtime, " +
      `take two steps: remove ${withItsSites(edge)} and run pulumi up, then set the new edge and run it again. The certificate is kept.`,
  ];
}

function withItsSites({ name, part, sites }: EdgePlan): string {
  return [name, ...sites.map((site) => site.name)].every((one) => one === DEFAULT)
    ? "edge and https"
    : `${part} and the sites on it`;
}

/** With no hosts, an edge may have no object of its own. Only the Service in its controller's manifest shows it. */
async function droppedController(client: ClusterReader, { owner, addons }: Plan): Promise<string | undefined> {
  for (const { addon, service } of EDGE_KINDS) {
    if (!addon || service.from !== "manifest" || addons.some(({ name }) => name === addon.name)) continue;
    if (hasMark(await client.get(service.ref), owner, addon.name)) return addon.name;
  }
  return undefined;
}

/** The controller would refuse the new Ingress, since Pulumi deletes the old one for that host and path only afterwards. */
async function refuseRouteMove(client: ClusterReader, plan: Plan, edge: EdgePlan): Promise<string[]> {
  const sites = sitesOn(plan, edge);
  if (sites.length === 0 || !edge.kind.routes.refusesDuplicates) return [];
  const ours: KubeObject[] = [];
  for await (const page of client.pages(INGRESS)) {
    ours.push(...page.filter((ingress) => markedStackOf(ingress) === stackName(plan.owner)));
  }
  const routes = sites.flatMap((site) => site.routesOn(edge));
  const planned = new Set(routes.map(identityOf));
  const servedBy = (ingress: KubeObject): string => {
    const rule = valueAt(ingress, "spec", "rules", 0);
    return [classOf(ingress), textAt(rule, "host"), textAt(rule, "http", "paths", 0, "path")].join(" ");
  };
  const leaving = new Map(ours.filter((old) => !planned.has(identityOf(old))).map((old) => [servedBy(old), old]));
  return routes.flatMap((route) => {
    const old = leaving.get(servedBy(route));
    if (!old) return [];
    const { namespace } = route.metadata;
    return (
      `${nameOf(old)} cannot move to ${old.metadata.namespace === namespace ? "another site" : `the namespace ${namespace}`} in one run.\n` +
      "Fix: take two steps, between which it serves nothing: remove the route and run pulumi up, then add it and run it again."
    );
  });
}

/** Of two routes for one host and path, the older serves. Pulumi would delete it only after the redirect had been proved. */
async function refuseShadowedRedirects(client: ClusterReader, plan: Plan, edge: EdgePlan): Promise<string[]> {
  const redirects = sitesOn(plan, edge)
    .flatMap((site) => site.routesOn(edge))
    .filter((route) => listAt(route, "spec", "rules", 0, "filters").some((one) => valueAt(one, "requestRedirect")));
  if (redirects.length === 0) return [];
  const live = await client.list({ apiVersion: GATEWAY_API, kind: "HTTPRoute" });
  const ours = groupBy(
    live.filter((route) => markedStackOf(route) === stackName(plan.owner)),
    ({ metadata }) => metadata.name,
  );
  return redirects.flatMap((redirect) =>
    (ours.get(redirect.metadata.name) ?? [])
      .filter(({ metadata }) => metadata.namespace !== redirect.metadata.namespace)
      .map(
        (old) =>
          `${nameOf(old)} would come before the redirect that takes its place.\n` +
          `Fix: give that route namespace: ${old.metadata.namespace} beside redirectTo. It then changes in place.`,
      ),
  );
}

async function missingClass(client: ClusterReader, plan: Plan, { part, kind, layout }: EdgePlan): Promise<string[]> {
  if (!layout.class) throw new TypeError(`The edge kind ${kind.name} needs a class, but its layout names none.`);
  const { name, ...query } = layout.class;
  if (addonsWith(plan, query.kind, name).length > 0) return [];
  const names = (await client.list(query)).map(({ metadata }) => metadata.name);
  if (names.includes(name)) return [];
  const fix =
    names.length > 0
      ? `use one of ${names.join(", ")}.`
      : `install its controller first, or set ${part}.controller in its place.`;
  return [`${part}.${kind.selectedBy} is "${name}", but the cluster has no such ${query.kind}.\nFix: ${fix}`];
}

export async function refuseAddressMove(client: ClusterReader, owner: Owner, edge: EdgePlan): Promise<string[]> {
  const { part, settings, controller, layout } = edge;
  const { dnsLabel, publicIp, serviceAnnotations } = settings;
  const wantedIp = serviceAnnotations[ANNOTATIONS.ipName];
  if (wantedIp === NOT_KNOWN_YET) return [];
  // A Service that a controller makes has no mark.
  const ourMarks = [undefined, controller && ownerMark(owner, controller.name)];
  const moving = (await proxyServices(client, layout.target))
    .filter((service) => ourMarks.includes(annotationOf(service, OWNER_ANNOTATION)))
    .filter((service) => annotationOf(service, ANNOTATIONS.ipName) !== wantedIp);

  // No check would know which address to wait for, so the outputs and DNS would keep the one that is about to go.
  if (!publicIp && moving.some((service) => annotationOf(service, STATIC_IP_ANNOTATION))) {
    return [
      `The edge cannot give up the address of ${part}.publicIp while it runs.\n` +
        `Fix: put ${part}.publicIp back, or take two steps: remove ${withItsSites(edge)} and run pulumi up, then set them without publicIp and run it again. The certificate is kept.`,
    ];
  }
  // A label is on one address at a time, and the old address is given up only once the new one works.
  if (dnsLabel !== undefined && moving.some((service) => annotationOf(service, ANNOTATIONS.dnsLabel) === dnsLabel)) {
    return [
      `${part}.publicIp would change the edge's address, but the present one holds the DNS label ${dnsLabel}.\n` +
        `Fix: take two steps: change publicIp in a run without ${part}.dnsLabel and its host, then put those back.`,
    ];
  }
  return [];
}

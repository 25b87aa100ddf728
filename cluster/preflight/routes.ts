/** What a route asks for and an edge on the Gateway API could not give. A controller ignores what it does not support. */

import type { Backend, EdgeRoute } from "../../edges/descriptor";
import { listAt, textAt } from "../../kube/fields";
import { GATEWAY_API } from "../../kube/kinds";
import { nameOf, type ObjectRef } from "../../kube/object";
import { viewOf } from "../../kube/views";
import type { EdgePlan } from "../../plan/edge/edge-plan";
import { serviceOf } from "../../plan/site/named-ports";
import type { SitePlan } from "../../plan/site/site-plan";
import { FORBIDDEN, ifAllowed } from "../api/api-error";
import type { ClusterReader } from "../api/client";
import { type Findings, merged } from "./findings";

/** The Gateway API's names for the optional features that our settings use. */
const FEATURES: readonly { name: string; setting: string; isUsed(route: EdgeRoute): boolean }[] = [
  {
    name: "GRPCRoute",
    setting: "protocol: grpc",
    isUsed: ({ to }) => typeof to !== "string" && to.protocol === "grpc",
  },
  {
    name: "HTTPRouteRequestTimeout",
    setting: "timeoutSeconds",
    isUsed: ({ to }) => typeof to !== "string" && to.timeoutSeconds !== undefined,
  },
  { name: "HTTPRouteResponseHeaderModification", setting: "hsts", isUsed: ({ hsts }) => hsts },
];

export async function inspectRoutes(client: ClusterReader, sites: readonly SitePlan[]): Promise<Findings> {
  const onGateways = sites.filter(({ edges }) => edges.some(isGateway));
  const edges = [...new Set(onGateways.flatMap((site) => site.edges))].filter(
    (edge) => isGateway(edge) && edge.kind.mustExist !== "nothing",
  );
  const ports = onGateways.flatMap(({ part, routes }) =>
    routes.flatMap(({ to }, index) =>
      typeof to !== "string" && typeof to.port === "string" && to.portNumber === undefined
        ? [unknownPort(client, `${part}.routes[${index}].port`, to)]
        : [],
    ),
  );
  const features = edges.map((edge) =>
    inspectFeatures(
      client,
      edge,
      sites.filter((site) => site.edges.includes(edge)),
    ),
  );
  return merged([{ refusals: await Promise.all(ports), warnings: [] }, ...(await Promise.all(features))]);
}

function isGateway({ kind }: EdgePlan): boolean {
  return kind.solvesThrough === "gateway";
}

async function unknownPort(client: ClusterReader, setting: string, backend: Backend): Promise<string> {
  const ref = serviceOf(backend);
  const names = viewOf("Service", await client.get(ref))?.spec?.ports?.flatMap(({ name }) => name ?? []);
  const others = names?.filter((name) => name !== backend.port).join(", ");
  return (
    `${setting} is ${backend.port}, but neither the cluster nor an add-on has ${nameOf(ref)} with a port of that name, and a Gateway needs its number.\n` +
    `Fix: give the number${others ? `, or one of the names ${others}` : ", or create the Service first"}.`
  );
}

async function inspectFeatures(client: ClusterReader, edge: EdgePlan, sites: readonly SitePlan[]): Promise<Findings> {
  const used = FEATURES.flatMap((feature) => {
    const site = sites.find(({ routes }) => routes.some(feature.isUsed));
    return site ? [{ ...feature, part: site.part }] : [];
  });
  if (used.length === 0) return { refusals: [], warnings: [] };
  const supported = await ifAllowed(featuresOf(client, edge));
  if (supported === FORBIDDEN || supported.length === 0) {
    // The proof sees the other features at work.
    const unchecked = used.filter(({ setting }) => setting === "timeoutSeconds");
    const warn = ({ part }: { part: string }): string =>
      `${part} uses timeoutSeconds, and it is not known whether the GatewayClass of ${edge.part} supports that.`;
    return { refusals: [], warnings: unchecked.map(warn) };
  }
  const refusals = used
    .filter(({ name }) => !supported.includes(name))
    .map(
      ({ name, setting, part }) =>
        `${part} uses ${setting}, but the GatewayClass of ${edge.part} does not list ${name} among its features.\n` +
        `Fix: remove ${setting}, or put the site on an edge that has it, such as Envoy Gateway.`,
    );
  return { refusals, warnings: [] };
}

async function featuresOf(client: ClusterReader, { layout }: EdgePlan): Promise<string[]> {
  const classOfGateway = async (): Promise<ObjectRef | undefined> => {
    const name = viewOf("Gateway", await client.get(layout.target.addressOf))?.spec?.gatewayClassName;
    return name ? { apiVersion: GATEWAY_API, kind: "GatewayClass", name } : undefined;
  };
  const ref = layout.class ?? (await classOfGateway());
  const features = listAt(ref && (await client.get(ref)), "status", "supportedFeatures");
  return features.flatMap((feature) => textAt(feature, "name") ?? []);
}

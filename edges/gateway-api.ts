/** Edges on the Gateway API: a Gateway of our own in any class, or a Gateway that is in the cluster already. */

import { digestOf } from "../kube/digest";
import { GATEWAY_API, GATEWAY_API_GROUP } from "../kube/kinds";
import { type KubeObject, namespaceNamed, type ObjectRef, refTo } from "../kube/object";
import { CHALLENGES_PATH, SOLVER_PORT, solverServiceName } from "./challenge-forwarding";
import {
  ANY_ROUTE,
  type EdgeInputs,
  type EdgeKind,
  type EdgeLayout,
  type RouteRules,
  type ServedSite,
  type SiteParent,
} from "./descriptor";
import { forward, gatewayRoute, httpRoute, plainHttpRoutes } from "./gateway-routes";
import { gatewayListeners, listenerFor, listenerSets } from "./listeners";
import { EDGE_NAMESPACE, nameOnEdge, objectNameOf, suffixed } from "./names";
import { teamPolicy } from "./team-policy";

const PORTABLE_ROUTES: RouteRules = {
  ...ANY_ROUTE,
  lacks: { grpcTimeout: "the Gateway API has no timeout for gRPC" },
};

export const gatewayClassEdge = {
  name: "gatewayClass",
  selectedBy: "gatewayClass",
  keys: ["ports", "patches", "serviceAnnotations", "dnsLabel", "publicIp", "allowedRouteNamespaces"],
  addon: undefined,
  solvesThrough: "gateway",
  service: { from: "elsewhere" },
  usesEdgeNamespace: true,
  needsHosts: undefined,
  routes: PORTABLE_ROUTES,
  mustExist: "class",
  layout: (inputs) => gatewayOfClass(inputs.selected, inputs),
  controllerPods: () => [],
} as const satisfies EdgeKind;

export const existingGatewayEdge = {
  name: "gateway",
  selectedBy: "gateway",
  keys: ["listeners"],
  addon: undefined,
  solvesThrough: "gateway",
  service: { from: "elsewhere" },
  usesEdgeNamespace: false,
  needsHosts: undefined,
  routes: PORTABLE_ROUTES,
  mustExist: "gateway",
  layout: (inputs) => {
    const [namespace = "", name = ""] = inputs.selected.split("/");
    return routesOnGateway(namespace, name, inputs);
  },
  controllerPods: () => [],
} as const satisfies EdgeKind;

/** The Gateway that we make for an edge. */
export function ownGateway(edge: string): ObjectRef {
  return { apiVersion: GATEWAY_API, kind: "Gateway", namespace: EDGE_NAMESPACE, name: objectNameOf(edge) };
}

/** `ownListener` gives the listener that a site has to itself for a host, if it has one. */
function routesOnGateway(
  namespace: string,
  name: string,
  { name: edge, settings, sites, team }: EdgeInputs,
  ownListener: (host: string, site: ServedSite) => SiteParent | undefined = () => undefined,
): EdgeLayout {
  const { listeners } = settings;
  const home = team ?? namespace;
  const parent = (sectionName: string): SiteParent => ({
    group: GATEWAY_API_GROUP,
    kind: "Gateway",
    namespace,
    name,
    sectionName,
  });
  const parentsOf = (site: ServedSite): SiteParent[] => {
    const all = site.hosts.flatMap((host) => ownListener(host, site) ?? []);
    return [...new Map(all.map((one) => [digestOf(one), one])).values()];
  };
  const hasHttps = sites.some((site) => parentsOf(site).length === 0);
  return {
    namespace: home,
    steps: [],
    class: undefined,
    target: { addressOf: { apiVersion: GATEWAY_API, kind: "Gateway", namespace, name }, httpListener: listeners.http },
    attachment: { parentRef: { name, namespace, sectionName: hasHttps ? listeners.https : listeners.http } },
    redirects: true,
    hostObjects: ({ name: site, hosts, forwardedHosts }, marker) => [
      ...plainHttpRoutes(
        { namespace: home, name: nameOnEdge("cluster-addons", edge, site) },
        hosts,
        parent(listeners.http),
        marker,
      ),
      ...forwardedHosts.map((host) =>
        httpRoute(namespace, suffixed(solverServiceName(host), edge), {
          parentRefs: [parent(listeners.http)],
          hostnames: [host],
          rules: [forward(CHALLENGES_PATH, { service: solverServiceName(host), port: SOLVER_PORT })],
        }),
      ),
    ],
    routeTo: (routeName, route, site) => [
      gatewayRoute(routeName, route, ownListener(route.host, site) ?? parent(listeners.https), home),
    ],
    parentsOf,
    solver: (podTemplate) => ({
      gatewayHTTPRoute: { parentRefs: [parent(listeners.http)], serviceType: "ClusterIP", podTemplate },
    }),
  };
}

export function gatewayOfClass(className: string, inputs: EdgeInputs): EdgeLayout {
  const gateway = gatewayObject(className, inputs);
  const layout = routesOnGateway(EDGE_NAMESPACE, gateway.metadata.name, inputs, (host, site) =>
    listenerFor(host, site, inputs),
  );
  const gatewayClass = { apiVersion: GATEWAY_API, kind: "GatewayClass", name: className };
  return {
    ...layout,
    steps: [[namespaceNamed(EDGE_NAMESPACE), ...teamPolicy(inputs.name, inputs.settings.teams)], [gateway]],
    class: gatewayClass,
    target: { ...layout.target, addressOf: refTo(gateway), gatewayClass },
    hostObjects: (site, marker) => [...layout.hostObjects(site, marker), ...listenerSets(site, inputs)],
  };
}

/** It carries no cert-manager annotation, which would order a certificate ahead of the gate. */
function gatewayObject(gatewayClassName: string, inputs: EdgeInputs): KubeObject {
  const { serviceAnnotations: annotations } = inputs.settings;
  return {
    apiVersion: GATEWAY_API,
    kind: "Gateway",
    metadata: { name: objectNameOf(inputs.name), namespace: EDGE_NAMESPACE },
    spec: {
      gatewayClassName,
      ...gatewayListeners(inputs),
      ...(Object.keys(annotations).length > 0 ? { infrastructure: { annotations } } : {}),
    },
  };
}

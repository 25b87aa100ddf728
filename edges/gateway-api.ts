/** Edges on the Gateway API: a Gateway of our own in any class, or a Gateway that is in the cluster already. */

import type { Fields } from "../kube/fields";
import { GATEWAY_API, GATEWAY_API_GROUP } from "../kube/kinds";
import { type KubeObject, namespaceNamed, type ObjectRef, refTo } from "../kube/object";
import { CANARY_PATH } from "./canary";
import { ANY_ROUTE, type EdgeInputs, type EdgeKind, type EdgeLayout } from "./descriptor";
import { EDGE_NAMESPACE, nameOnEdge, objectNameOf } from "./names";

const HOSTNAMES_PER_ROUTE = 16;

export const gatewayClassEdge = {
  name: "gatewayClass",
  selectedBy: "gatewayClass",
  keys: ["ports", "patches", "serviceAnnotations", "dnsLabel", "publicIp", "allowedRouteNamespaces"],
  addon: undefined,
  solvesThrough: "gateway",
  service: { from: "elsewhere" },
  usesEdgeNamespace: true,
  needsHosts: undefined,
  routes: ANY_ROUTE,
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
  routes: ANY_ROUTE,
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

function routesOnGateway(namespace: string, name: string, { name: edge, settings, sites }: EdgeInputs): EdgeLayout {
  const { listeners } = settings;
  const parent = (sectionName: string): Fields => ({
    group: GATEWAY_API_GROUP,
    kind: "Gateway",
    namespace,
    name,
    sectionName,
  });
  return {
    namespace,
    steps: [],
    class: undefined,
    target: { addressOf: { apiVersion: GATEWAY_API, kind: "Gateway", namespace, name }, httpListener: listeners.http },
    attachment: { parentRef: { name, namespace, sectionName: sites.length > 0 ? listeners.https : listeners.http } },
    redirects: true,
    hostObjects: ({ name: site, hosts }, marker) =>
      Array.from({ length: Math.ceil(hosts.length / HOSTNAMES_PER_ROUTE) }, (_, index) =>
        httpRoute(namespace, `${nameOnEdge("cluster-addons", edge, site)}-http-${index + 1}`, {
          parentRefs: [parent(listeners.http)],
          // On Envoy Gateway, a solver's route hides every route without hostnames from its host.
          hostnames: hosts.slice(index * HOSTNAMES_PER_ROUTE, (index + 1) * HOSTNAMES_PER_ROUTE),
          rules: [
            // A redirect needs no pod, and its Location carries the marker.
            redirect({ type: "Exact", value: CANARY_PATH }, { hostname: `${marker}.invalid`, statusCode: 302 }),
            // The solver's Exact path beats this prefix.
            redirect({ type: "PathPrefix", value: "/" }, { scheme: "https", port: 443, statusCode: 301 }),
          ],
        }),
      ),
    routeTo: (routeName, route) =>
      httpRoute(route.namespace, routeName, {
        parentRefs: [parent(listeners.https)],
        hostnames: [route.host],
        rules: [
          {
            matches: [{ path: { type: "PathPrefix", value: route.path } }],
            backendRefs: [{ name: route.service, port: route.port }],
          },
        ],
      }),
    solver: (podTemplate) => ({
      gatewayHTTPRoute: { parentRefs: [parent(listeners.http)], serviceType: "ClusterIP", podTemplate },
    }),
  };
}

export function gatewayOfClass(className: string, inputs: EdgeInputs): EdgeLayout {
  const gateway = gatewayObject(className, inputs);
  const layout = routesOnGateway(EDGE_NAMESPACE, gateway.metadata.name, inputs);
  const gatewayClass = { apiVersion: GATEWAY_API, kind: "GatewayClass", name: className };
  return {
    ...layout,
    steps: [[namespaceNamed(EDGE_NAMESPACE)], [gateway]],
    class: gatewayClass,
    target: { ...layout.target, addressOf: refTo(gateway), gatewayClass },
  };
}

/** It carries no cert-manager annotation, which would order a certificate ahead of the gate. */
function gatewayObject(gatewayClassName: string, { name, settings, sites }: EdgeInputs): KubeObject {
  const { listeners, ports, serviceAnnotations: annotations } = settings;
  const allowedRoutes = { namespaces: routeNamespaces(settings.allowedRouteNamespaces) };
  const http = { name: listeners.http, protocol: "HTTP", port: ports.http, allowedRoutes };
  const tls = {
    mode: "Terminate",
    certificateRefs: sites.map(({ secretName }) => ({ kind: "Secret", name: secretName })),
  };
  const https = { name: listeners.https, protocol: "HTTPS", port: ports.https, allowedRoutes, tls };
  return {
    apiVersion: GATEWAY_API,
    kind: "Gateway",
    metadata: { name: objectNameOf(name), namespace: EDGE_NAMESPACE },
    spec: {
      gatewayClassName,
      listeners: sites.length > 0 ? [http, https] : [http],
      ...(Object.keys(annotations).length > 0 ? { infrastructure: { annotations } } : {}),
    },
  };
}

function routeNamespaces(allowed: readonly string[] | undefined): Fields {
  if (!allowed) return { from: "All" };
  const values = [...new Set([EDGE_NAMESPACE, ...allowed])];
  return {
    from: "Selector",
    selector: { matchExpressions: [{ key: "kubernetes.io/metadata.name", operator: "In", values }] },
  };
}

function httpRoute(namespace: string, name: string, spec: Fields): KubeObject {
  return { apiVersion: GATEWAY_API, kind: "HTTPRoute", metadata: { name, namespace }, spec };
}

function redirect(path: Fields, requestRedirect: Fields): Fields {
  return { matches: [{ path }], filters: [{ type: "RequestRedirect", requestRedirect }] };
}

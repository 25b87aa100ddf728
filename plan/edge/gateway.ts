/** An edge on the Gateway API: a Gateway of our own in any class, or one that is already there. */
import type { EdgeSettings } from "../../config/edge";
import type { Fields } from "../../kube/fields";
import { GATEWAY_API, GATEWAY_API_GROUP } from "../../kube/kinds";
import { type KubeObject, refTo } from "../../kube/object";
import { namespacesFor } from "../namespaces";
import { CANARY_PATH, EDGE_NAME, EDGE_NAMESPACE, type Edge, routeName } from "./entrance";

const HOSTNAMES_PER_ROUTE = 16;

/** `secretName` is absent where the stack has no HTTPS. */
export function existingGateway(location: string, settings: EdgeSettings, secretName: string | undefined): Edge {
  const [namespace = "", name = ""] = location.split("/");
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
    target: { addressOf: { apiVersion: GATEWAY_API, kind: "Gateway", namespace, name }, httpListener: listeners.http },
    attachment: { parentRef: { name, namespace, sectionName: secretName ? listeners.https : listeners.http } },
    redirects: true,
    hostObjects: (hosts, marker) =>
      Array.from({ length: Math.ceil(hosts.length / HOSTNAMES_PER_ROUTE) }, (_, index) =>
        httpRoute(namespace, `${EDGE_NAME}-http-${index + 1}`, {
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
    routeTo: (route) =>
      httpRoute(route.namespace, routeName(route), {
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

export function gatewayOfClass(className: string, settings: EdgeSettings, secretName: string | undefined): Edge {
  const edge = existingGateway(`${EDGE_NAMESPACE}/${EDGE_NAME}`, settings, secretName);
  const gateway = gatewayObject(className, settings, secretName);
  return {
    ...edge,
    steps: [namespacesFor([EDGE_NAMESPACE]), [gateway]],
    target: {
      ...edge.target,
      addressOf: refTo(gateway),
      gatewayClass: { apiVersion: GATEWAY_API, kind: "GatewayClass", name: className },
    },
  };
}

/** It carries no cert-manager annotation, which would order a certificate ahead of the gate. */
function gatewayObject(gatewayClassName: string, settings: EdgeSettings, secretName: string | undefined): KubeObject {
  const { listeners, ports, serviceAnnotations: annotations } = settings;
  const allowedRoutes = { namespaces: routeNamespaces(settings.allowedRouteNamespaces) };
  const http = { name: listeners.http, protocol: "HTTP", port: ports.http, allowedRoutes };
  const tls = { mode: "Terminate", certificateRefs: [{ kind: "Secret", name: secretName }] };
  const https = { name: listeners.https, protocol: "HTTPS", port: ports.https, allowedRoutes, tls };
  return {
    apiVersion: GATEWAY_API,
    kind: "Gateway",
    metadata: { name: EDGE_NAME, namespace: EDGE_NAMESPACE },
    spec: {
      gatewayClassName,
      listeners: secretName ? [http, https] : [http],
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

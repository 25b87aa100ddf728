/** The Gateway API's routes: those of a site's `routes`, and those that answer on plain HTTP. */

import type { Fields } from "../kube/fields";
import { GATEWAY_API } from "../kube/kinds";
import type { KubeObject } from "../kube/object";
import { CANARY_PATH } from "./canary";
import type { Backend, EdgeRoute, SiteParent } from "./descriptor";
import { inChunks } from "./listeners";

const HOSTNAMES_PER_ROUTE = 16;

/** One year, for this host alone: its subdomains may be somebody else's. */
const HSTS = {
  type: "ResponseHeaderModifier",
  responseHeaderModifier: { set: [{ name: "Strict-Transport-Security", value: "max-age=31536000" }] },
};

/** A redirect lives in `namespace` unless it names another, and any other route beside its Service. */
export function gatewayRoute(name: string, route: EdgeRoute, parent: SiteParent, namespace: string): KubeObject {
  const { host, path, to } = route;
  const attached = { parentRefs: [parent], hostnames: [host] };
  const filters = route.hsts ? [HSTS] : [];
  if (typeof to === "string") {
    const target = { scheme: "https", hostname: to, port: 443, statusCode: 301 };
    return httpRoute(route.namespace ?? namespace, name, {
      ...attached,
      rules: [redirect(prefix(path), target, filters)],
    });
  }
  if (to.protocol === "grpc") {
    const spec = { ...attached, rules: [{ ...grpcMatch(path), backendRefs: [backendRef(to)] }] };
    return { ...httpRoute(to.namespace, name, spec), kind: "GRPCRoute" };
  }
  const rule = {
    ...forward(path, to),
    ...(filters.length > 0 && { filters }),
    ...(to.timeoutSeconds && { timeouts: { request: `${to.timeoutSeconds}s` } }),
  };
  return httpRoute(to.namespace, name, { ...attached, rules: [rule] });
}

/** The canary, with `marker` in its reply, and the redirect to HTTPS. */
export function plainHttpRoutes(
  { namespace, name }: { readonly namespace: string; readonly name: string },
  hosts: readonly string[],
  listener: SiteParent,
  marker: string,
): KubeObject[] {
  return inChunks(hosts, HOSTNAMES_PER_ROUTE).map((hostnames, index) =>
    httpRoute(namespace, `${name}-http-${index + 1}`, {
      parentRefs: [listener],
      // On Envoy Gateway, a solver's route hides every route without hostnames from its host.
      hostnames,
      rules: [
        // A redirect needs no pod, and its Location carries the marker.
        redirect({ type: "Exact", value: CANARY_PATH }, { hostname: `${marker}.invalid`, statusCode: 302 }),
        // The solver's Exact path beats this prefix.
        redirect(prefix("/"), { scheme: "https", port: 443, statusCode: 301 }),
      ],
    }),
  );
}

type Target = Pick<Backend, "service" | "port" | "portNumber">;

export function forward(path: string, to: Target): Fields {
  return { matches: [{ path: prefix(path) }], backendRefs: [backendRef(to)] };
}

export function httpRoute(namespace: string, name: string, spec: Fields): KubeObject {
  return { apiVersion: GATEWAY_API, kind: "HTTPRoute", metadata: { name, namespace }, spec };
}

/** The preflight refuses a port's name that has no number. */
function backendRef({ service, port, portNumber }: Target): Fields {
  return { name: service, port: portNumber ?? port };
}

function grpcMatch(path: string): Fields {
  const [, service, method] = path.split("/");
  return service ? { matches: [{ method: { type: "Exact", service, ...(method && { method }) } }] } : {};
}

function prefix(value: string): Fields {
  return { type: "PathPrefix", value };
}

function redirect(path: Fields, requestRedirect: Fields, before: readonly Fields[] = []): Fields {
  return { matches: [{ path }], filters: [...before, { type: "RequestRedirect", requestRedirect }] };
}

/** What each kind of route serves, in one shape. */
import { type Fields, fieldsAt, listAt, numberAt, textAt, textsAt, valueAt } from "../../kube/fields";
import { annotationOf } from "../../kube/object";
import { PULUMI_SECRET } from "../secrets";

/**
 * The Gateway, class or entry point that a route attaches to. With no `section` or `port`, it attaches to every
 * listener.
 */
export interface Parent {
  readonly name: string;
  readonly section?: string;
  readonly port?: number;
}

export interface Rule {
  /** Empty for a protocol that has no paths. */
  readonly path: string;
  readonly match: "prefix" | "exact" | "pattern";
  /** The headers, method or query that a request must also have, as JSON. Empty for none. */
  readonly conditions: string;
  /** Where the request goes. Empty where the proxy answers by itself, as with a redirect. */
  readonly backends: string;
}

/** One host and path on one parent. The host `*` is every host. */
export interface Served extends Rule {
  readonly host: string;
  readonly parent: Parent;
}

const EVERY_PATH = { path: "/", match: "prefix", conditions: "" } as const;
const NO_PATH = { ...EVERY_PATH, path: "" } as const;

/**
 * Pulumi hides a whole list if one value in it is secret. Such a list is read as one item, which equals only itself.
 */
function itemsAt(root: unknown, ...path: string[]): readonly unknown[] {
  const isHidden = path.some((_, at) => valueAt(root, ...path.slice(0, at + 1)) === PULUMI_SECRET);
  return isHidden ? [PULUMI_SECRET] : listAt(root, ...path);
}

function orElse<T>(items: readonly T[], fallback: T): readonly T[] {
  return items.length > 0 ? items : [fallback];
}

function hostsAt(root: unknown, ...path: string[]): readonly string[] {
  return orElse(itemsAt(root, ...path).map(String), "*");
}

function jsonOf(parts: Fields): string {
  const present = Object.entries(parts).filter(([, part]) => !/^(\[\]|\{\}|null)$/.test(JSON.stringify(part ?? null)));
  return present.length > 0 ? JSON.stringify(Object.fromEntries(present)) : "";
}

/** The backends as JSON, without those of weight 0, which get no traffic. */
function backendsOf(route: Fields, backends: readonly unknown[]): string {
  const weighted = backends.filter((backend) => valueAt(backend, "weight") !== 0);
  const named = weighted.map((backend) => [
    textAt(backend, "namespace") ?? textAt(route, "metadata", "namespace"),
    textAt(backend, "name") ?? textAt(backend, "destination", "host") ?? backend,
    valueAt(backend, "port"),
  ]);
  return jsonOf({ named });
}

function combine(parents: readonly Parent[], hosts: readonly string[], rules: readonly Rule[]): Served[] {
  return parents.flatMap((parent) =>
    hosts.flatMap((host) => rules.map((rule) => ({ ...rule, parent, host: host.toLowerCase() }))),
  );
}

const HIDDEN_RULE: Rule = { path: PULUMI_SECRET, match: "pattern", conditions: "", backends: PULUMI_SECRET };

function gatewayRoute(readMatch: (match: unknown) => Omit<Rule, "backends">): (route: Fields) => Served[] {
  return (route) => {
    const parents = itemsAt(route, "spec", "parentRefs").map((parent): Parent => {
      const namespace = textAt(parent, "namespace") ?? textAt(route, "metadata", "namespace");
      const name = `${textAt(parent, "kind") ?? "Gateway"} ${namespace}/${textAt(parent, "name") ?? PULUMI_SECRET}`;
      return { name, section: textAt(parent, "sectionName"), port: numberAt(parent, "port") };
    });
    const rules = itemsAt(route, "spec", "rules").flatMap((rule): Rule[] => {
      if (rule === PULUMI_SECRET) return [HIDDEN_RULE];
      const backends = backendsOf(route, listAt(rule, "backendRefs"));
      const answers = (filter: unknown): boolean =>
        /^(RequestRedirect|ExtensionRef)$/.test(textAt(filter, "type") ?? "");
      // A rule with no backend and no filter that answers gives every request an error, so it serves nothing.
      if (!backends && !listAt(rule, "filters").some(answers)) return [];
      return orElse(listAt(rule, "matches"), {}).map((match) => ({ ...readMatch(match), backends }));
    });
    return combine(orElse(parents, { name: "" }), hostsAt(route, "spec", "hostnames"), rules);
  };
}

const httpRoute = gatewayRoute((match) => {
  const { path, headers, queryParams, method } = fieldsAt(match);
  const type = textAt(path, "type") ?? "PathPrefix";
  return {
    path: textAt(path, "value") ?? "/",
    match: type === "PathPrefix" ? "prefix" : type === "Exact" ? "exact" : "pattern",
    conditions: jsonOf({ method, headers, queryParams }),
  };
});

const grpcRoute = gatewayRoute((match) => {
  const [service, method] = [textAt(match, "method", "service"), textAt(match, "method", "method")];
  const isPattern = textAt(match, "method", "type") === "RegularExpression" || (method && !service);
  return {
    path: `/${[service ?? (method && "*"), method].filter(Boolean).join("/")}`,
    match: isPattern ? "pattern" : method ? "exact" : "prefix",
    conditions: jsonOf({ headers: valueAt(match, "headers") }),
  };
});

const streamRoute = gatewayRoute(() => NO_PATH);

function ingress(route: Fields): Served[] {
  const className = textAt(route, "spec", "ingressClassName") ?? annotationOf(route, "kubernetes.io/ingress.class");
  const parents = [{ name: className ? `IngressClass ${className}` : "" }];
  const to = (backend: unknown): string =>
    backendsOf(route, [
      { name: textAt(backend, "service", "name"), port: valueAt(backend, "service", "port", "number") },
    ]);
  const ruled = itemsAt(route, "spec", "rules").flatMap((rule) => {
    if (rule === PULUMI_SECRET) return combine(parents, [PULUMI_SECRET], [HIDDEN_RULE]);
    const rules = listAt(rule, "http", "paths").map(
      (entry): Rule => ({
        path: textAt(entry, "path") ?? "/",
        // Controllers read ImplementationSpecific as a prefix.
        match: textAt(entry, "pathType") === "Exact" ? "exact" : "prefix",
        conditions: "",
        backends: to(valueAt(entry, "backend")),
      }),
    );
    return combine(parents, [textAt(rule, "host") || "*"], rules);
  });
  const fallback = valueAt(route, "spec", "defaultBackend");
  return [...ruled, ...(fallback ? combine(parents, ["*"], [{ ...EVERY_PATH, backends: to(fallback) }]) : [])];
}

/** Traefik's rules are expressions. Their hosts and paths are read, and the rest is not. */
function traefikRoute(route: Fields): Served[] {
  const entryPoints = textsAt(route, "spec", "entryPoints").map((section) => ({ name: "Traefik", section }));
  const parents = orElse<Parent>(entryPoints, { name: "Traefik" });
  return itemsAt(route, "spec", "routes").flatMap((rule) => {
    if (rule === PULUMI_SECRET) return combine(parents, [PULUMI_SECRET], [HIDDEN_RULE]);
    const argumentsOf = (matcher: string): string[] =>
      [...(textAt(rule, "match") ?? "").matchAll(new RegExp(`(?<![!\\w])(?:${matcher})\\(([^)]*)\\)`, "g"))].flatMap(
        ([, list = ""]) => list.split(",").map((item) => item.trim().slice(1, -1)),
      );
    const backends = backendsOf(route, listAt(rule, "services"));
    const paths = (matcher: string, match: Rule["match"]): Rule[] =>
      argumentsOf(matcher).map((path) => ({ path, match, conditions: "", backends }));
    const rules = [...paths("PathPrefix", "prefix"), ...paths("Path", "exact"), ...paths("PathRegexp", "pattern")];
    return combine(
      parents,
      orElse(argumentsOf("Host|HostSNI|HostRegexp"), "*"),
      orElse(rules, { ...EVERY_PATH, backends }),
    );
  });
}

function virtualService(route: Fields): Served[] {
  const parents = orElse(textsAt(route, "spec", "gateways"), "mesh").map((name) => ({
    name: name === "mesh" || name.includes("/") ? name : `${textAt(route, "metadata", "namespace")}/${name}`,
  }));
  const http = itemsAt(route, "spec", "http").flatMap((rule) =>
    orElse(listAt(rule, "match"), {}).map((match): Rule => {
      if (rule === PULUMI_SECRET) return HIDDEN_RULE;
      const { uri, headers, method, queryParams } = fieldsAt(match);
      const [exact, regex] = [textAt(uri, "exact"), textAt(uri, "regex")];
      return {
        path: exact ?? regex ?? textAt(uri, "prefix") ?? "/",
        match: exact ? "exact" : regex ? "pattern" : "prefix",
        conditions: jsonOf({ method, headers, queryParams }),
        backends: backendsOf(route, listAt(rule, "route")),
      };
    }),
  );
  const streams = [...listAt(route, "spec", "tls"), ...listAt(route, "spec", "tcp")].map(
    (rule): Rule => ({ ...NO_PATH, backends: backendsOf(route, listAt(rule, "route")) }),
  );
  return combine(parents, hostsAt(route, "spec", "hosts"), [...http, ...streams]);
}

function openShiftRoute(route: Fields): Served[] {
  const backends = backendsOf(route, [valueAt(route, "spec", "to"), ...listAt(route, "spec", "alternateBackends")]);
  const rule = { ...EVERY_PATH, path: textAt(route, "spec", "path") ?? "/", backends };
  return combine([{ name: "" }], [textAt(route, "spec", "host") ?? "*"], [rule]);
}

function httpProxy(route: Fields): Served[] {
  const rules = [...listAt(route, "spec", "routes"), ...listAt(route, "spec", "includes")].map((rule): Rule => {
    const prefixes = listAt(rule, "conditions").flatMap((condition) => textAt(condition, "prefix") ?? []);
    return {
      ...EVERY_PATH,
      path: prefixes[0] ?? "/",
      backends: backendsOf(route, orElse(listAt(rule, "services"), rule)),
    };
  });
  return combine([{ name: "" }], [textAt(route, "spec", "virtualhost", "fqdn") ?? "*"], rules);
}

export const ROUTE_KINDS: ReadonlyMap<string, (route: Fields) => Served[]> = new Map([
  ["HTTPRoute.gateway.networking.k8s.io", httpRoute],
  ["GRPCRoute.gateway.networking.k8s.io", grpcRoute],
  ["TLSRoute.gateway.networking.k8s.io", streamRoute],
  ["TCPRoute.gateway.networking.k8s.io", streamRoute],
  ["UDPRoute.gateway.networking.k8s.io", streamRoute],
  ["Ingress.networking.k8s.io", ingress],
  ["IngressRoute.traefik.io", traefikRoute],
  ["IngressRouteTCP.traefik.io", traefikRoute],
  ["IngressRouteUDP.traefik.io", traefikRoute],
  ["IngressRoute.traefik.containo.us", traefikRoute],
  ["VirtualService.networking.istio.io", virtualService],
  ["Route.route.openshift.io", openShiftRoute],
  ["HTTPProxy.projectcontour.io", httpProxy],
]);

/** The rules for a site's routes that span several keys. Paths are relative to the site. */
import type { RouteFeature } from "../edges/descriptor";
import { groupBy } from "../kube/grouping";
import { isGiven } from "./draft";
import { edgeKindOf } from "./edge";
import type { Entry } from "./entries";
import { hostCovers, hostOf } from "./hosts";
import type { Problem } from "./problems";
import type { EdgeDrafts, SiteDraft } from "./site-rules";

/** `edges` are those that the site is on. */
export function* routeProblems({ part, settings: site }: Entry<SiteDraft>, edges: EdgeDrafts): Generator<Problem> {
  const hosts = (site.hosts ?? []).map(hostOf);
  const routes = groupBy(site.routes?.flatMap((route) => route ?? []) ?? [], ({ host }) => hostOf(host));
  const taken = new Set<string>();
  if (site.hsts) yield* hstsProblems(site, edges);
  for (const [index, route] of (site.routes ?? []).entries()) {
    if (!route) continue;
    const { namespace, path = "/" } = route;
    for (const problem of [...targetProblems(route, routes), ...featureProblems(route, edges)])
      yield { ...problem, path: ["routes", index, ...problem.path] };
    for (const edge of edges) {
      const allowed = edge.settings?.allowedRouteNamespaces;
      if (allowed && namespace && !allowed.includes(namespace)) {
        yield { path: ["routes", index, "namespace"], fix: `add it to ${edge.part}.allowedRouteNamespaces` };
      }
      const pathProblem = path && edgeKindOf(edge.settings)?.routes.pathProblem(path);
      if (pathProblem) yield { path: ["routes", index, "path"], fix: pathProblem };
    }
    const host = hostOf(route.host);
    if (host === undefined) continue;
    // A missing or bad list of hosts is reported once, and not again for each route.
    if (hosts.length > 0 && !hosts.some((listed) => listed !== undefined && hostCovers(listed, host))) {
      yield { path: ["routes", index, "host"], fix: `add it to ${part}.hosts, so that the certificate covers it` };
    }
    if (path === null) continue;
    const url = `${host}${path}`.replace(/\/$/, "");
    if (taken.has(url)) yield { path: ["routes", index], fix: `remove it: an earlier route already serves ${url}` };
    taken.add(url);
  }
}

type RouteDraft = NonNullable<NonNullable<SiteDraft["routes"]>[number]>;

const BACKEND_KEYS = ["namespace", "service", "port"] as const;

function* targetProblems(route: RouteDraft, routes: RoutesByHost): Generator<Problem> {
  if (!isGiven(route.redirectTo)) {
    for (const key of BACKEND_KEYS.filter((key) => !isGiven(route[key])))
      yield { path: [key], fix: `give the Service's ${key === "service" ? "name" : key}, or set redirectTo` };
    if (route.protocol === "grpc" && !/^\/(\w+(\.\w+)*(\/\w+)?\/?)?$/.test(route.path ?? "/"))
      yield {
        path: ["path"],
        fix: "give /, a gRPC service such as /shop.Orders, or a method such as /shop.Orders/List",
      };
    return;
  }
  for (const key of (["service", "port", "timeoutSeconds", "protocol"] as const).filter((key) => isGiven(route[key])))
    yield { path: [key], fix: "remove it: a route with redirectTo reaches no Service" };
  const fault = chainFault(route, routes);
  if (fault) yield { path: ["redirectTo"], fix: `name another host: this redirect ${fault}` };
}

type RoutesByHost = ReadonlyMap<string | undefined, readonly RouteDraft[]>;

/** Browsers give up after as many. */
const MOST_REDIRECTS = 20;

/** Follows a request for the route's own path, which each host answers with its route of the longest matching path. */
function chainFault(start: RouteDraft, routes: RoutesByHost): string | undefined {
  const prefixOf = (route: RouteDraft): string => `${route.path ?? "/"}/`.replace(/\/+$/, "/");
  const answerOf = (host: string): RouteDraft | undefined =>
    routes
      .get(host)
      ?.filter((route) => prefixOf(start).startsWith(prefixOf(route)))
      .sort((a, b) => prefixOf(b).length - prefixOf(a).length)[0];
  const followed = new Set<RouteDraft>();
  let route: RouteDraft | undefined = start;
  // A loop that this route only leads into is reported for the routes in it.
  while (route?.redirectTo && !followed.has(route)) {
    if (followed.add(route).size > MOST_REDIRECTS) return `starts a chain of more than ${MOST_REDIRECTS}`;
    const next: string | undefined = hostOf(route.redirectTo);
    route = next ? (answerOf(next) ?? answerOf(next.replace(/^[^.]+/, "*"))) : undefined;
    if (route === start) return "leads back to itself";
  }
  return undefined;
}

function* featureProblems(route: RouteDraft, edges: EdgeDrafts): Generator<Problem> {
  const isGrpc = route.protocol === "grpc";
  if (route.redirectTo) yield* lackProblems("redirect", "redirectTo", edges);
  if (isGrpc) yield* lackProblems("grpc", "protocol", edges);
  if (route.timeoutSeconds) yield* lackProblems(isGrpc ? "grpcTimeout" : "timeout", "timeoutSeconds", edges);
}

function* hstsProblems({ routes }: SiteDraft, edges: EdgeDrafts): Generator<Problem> {
  if (routes !== null && !routes?.length)
    yield { path: ["hsts"], fix: "remove it, or add routes: the header is set by the site's own routes" };
  yield* lackProblems("hsts", "hsts", edges);
}

function lackProblems(feature: RouteFeature, key: string, edges: EdgeDrafts): Problem[] {
  return edges.flatMap(({ part, settings }) => {
    const reason = edgeKindOf(settings)?.routes.lacks[feature];
    return reason ? [{ path: [key], fix: `remove it, or use another edge than ${part}: ${reason}` }] : [];
  });
}

/** The rules for a site's routes that span several keys. Paths are relative to the site. */
import { edgeKindOf } from "./edge";
import type { Entry } from "./entries";
import { hostCovers, hostOf } from "./hosts";
import type { Problem } from "./problems";
import type { EdgeDrafts, SiteDraft } from "./site-rules";

/** `edges` are those that the site is on. */
export function* routeProblems({ part, settings: site }: Entry<SiteDraft>, edges: EdgeDrafts): Generator<Problem> {
  const hosts = (site.hosts ?? []).map(hostOf);
  const taken = new Set<string>();
  for (const [index, route] of (site.routes ?? []).entries()) {
    if (!route) continue;
    const { namespace, path = "/" } = route;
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

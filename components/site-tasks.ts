/** What the checks of a site are told, and what its outputs say. */
import * as pulumi from "@pulumi/pulumi";
import type { Proof } from "../cluster/site/proof";
import type { RouteFeatures } from "../cluster/site/route-features";
import type { Site } from "../cluster/site/visits";
import { isWildcard, sampleOf } from "../config/hosts";
import { LETS_ENCRYPT, serviceRoutes } from "../config/https";
import type { EndpointOutput } from "../config/outputs";
import type { EdgeRoute } from "../edges/descriptor";
import { DEFAULT } from "../edges/names";
import { refTo } from "../kube/object";
import type { EdgePlan } from "../plan/edge/edge-plan";
import type { SitePlan } from "../plan/site/site-plan";
import type { SiteEdge } from "./edge";

/** `edges` are the components of `plan.edges`. */
export function visitTo(plan: SitePlan, edges: readonly SiteEdge[]): pulumi.Output<Site> {
  return pulumi.all(edges.map(({ marker }) => marker)).apply(([first = "", ...markers]): Site => {
    const stationOn = (edge: EdgePlan, marker = ""): Omit<Site, "hosts"> => ({
      edge: edge.layout.target,
      hostObjects: edge.hostObjects(marker, plan.name).map(refTo),
      marker,
      probe: edge.settings.probe,
      ...(edge.name !== DEFAULT && { edgePart: edge.part }),
    });
    const alsoOn = plan.edges.slice(1).map((edge, index) => stationOn(edge, markers[index]));
    return {
      ...stationOn(plan.edge, first),
      hosts: [...plan.settings.hosts],
      ...(plan.name !== DEFAULT && { part: plan.part }),
      ...(alsoOn.length > 0 && { alsoOn }),
    };
  });
}

export function proofOf(plan: SitePlan, site: Site): Proof {
  const { secret, order, settings } = plan;
  const acme = order?.issuer.acme;
  const trust = order && !acme ? "issuer" : acme?.server === LETS_ENCRYPT.staging ? "none" : "public";
  const onEdge = (edge: EdgePlan): Pick<Proof, "routes" | "redirects"> => ({
    routes: plan.routesOn(edge).map(refTo),
    redirects: edge.layout.redirects,
  });
  const backends = serviceRoutes(settings.routes).map(({ host, path, namespace, service }) => ({
    host,
    path,
    namespace,
    service,
  }));
  const features = plan.routes.flatMap(featuresOf);
  const alsoOn = plan.edges.slice(1).map(onEdge);
  return {
    site,
    secret,
    ...onEdge(plan.edge),
    backends,
    ...(features.length > 0 && { features }),
    trustBundle: settings.trustBundle,
    trust,
    ...(alsoOn.length > 0 && { alsoOn }),
  };
}

function featuresOf({ host, path, hsts, to }: EdgeRoute): RouteFeatures[] {
  if (typeof to === "string") return [{ host, path, hsts, redirectTo: to }];
  if (to.protocol === "grpc") return [{ host, path, grpc: true }];
  return hsts ? [{ host, path, hsts }] : [];
}

export function endpointOf(
  { settings: { hosts } }: SitePlan,
  state: EndpointOutput["state"],
  verified: boolean,
): EndpointOutput {
  // A wildcard has no URL of its own, so the first real host is preferred.
  const urls = Object.fromEntries(hosts.map((host) => [host, `https://${sampleOf(host)}`]));
  const first = hosts.find((host) => !isWildcard(host)) ?? hosts[0] ?? "";
  return { state, verified, url: `https://${sampleOf(first)}`, urls };
}

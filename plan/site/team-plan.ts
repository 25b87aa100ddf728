/** A site that a team brings to the platform's edge. All of its objects are in the team's namespace. */

import { edgeSchema } from "../../config/edge";
import { httpsSchema } from "../../config/https";
import type { TeamsOutput } from "../../config/outputs";
import type { TeamSiteSettings } from "../../config/team-site";
import { envoyGatewayEdge } from "../../edges/envoy-gateway";
import { ownGateway } from "../../edges/gateway-api";
import { DEFAULT, objectNameOf } from "../../edges/names";
import { EDGE_LABEL } from "../../edges/team-policy";
import { mergeAt } from "../../kube/fields";
import type { Owner } from "../../kube/marks";
import { type KubeObject, type ObjectRef, objectAt } from "../../kube/object";
import { claim } from "../../transforms/annotations";
import { NO_PLACEMENT } from "../../transforms/placement";
import { type EdgePlan, servedSite } from "../edge/edge-plan";
import type { SiteEntry } from "../entries";
import { planIssuer } from "./issuer";
import { portLookup } from "./named-ports";
import { planSite, type SitePlan, siteObjects } from "./site-plan";

export interface TeamPlan {
  readonly owner: Owner;
  readonly settings: TeamSiteSettings;
  readonly site: SitePlan;
  /** What the canary replies with. */
  readonly marker: string;
  /** The canary, the redirect and the site's listeners. */
  readonly hostObjects: readonly KubeObject[];
  /** The platform's Gateway and ClusterIssuer, as its outputs describe them. */
  readonly published: readonly KubeObject[];
}

/** `services` are the live ones whose ports the routes name. */
export function planTeamSite(
  name: string,
  settings: TeamSiteSettings,
  owner: Owner,
  marker: string,
  services: readonly KubeObject[],
): TeamPlan {
  const entry = entryOf(name, settings);
  const edge = edgeFor(entry, settings, owner);
  const issuer = planIssuer({ name, part: entry.part, site: entry }, [entry], [edge], NO_PLACEMENT, owner);
  const planned = planSite(entry, [edge], [issuer], owner, portLookup([], services));
  const acme = settings.issuer ? undefined : settings.teams.issuer?.acme;
  const order = planned.order && {
    ...planned.order,
    issuer: { ...issuer, acme: acme && { server: acme.server, secrets: {} } },
    certificate: mergeAt(planned.order.certificate, ["metadata", "labels"], { [EDGE_LABEL]: settings.edge }),
  };
  const addresses = settings.addresses.map((value) => ({ value }));
  return {
    owner,
    settings,
    site: { ...planned, order, routeNamespaces: [] },
    marker,
    hostObjects: edge.hostObjects(marker),
    published: [
      { ...objectAt(ownGateway(settings.edge)), status: { addresses } },
      ...(order && !settings.issuer ? [publishedIssuer(order.issuerRef, settings.teams)] : []),
    ],
  };
}

export function teamObjects({ site, hostObjects }: TeamPlan): KubeObject[] {
  return [...hostObjects, ...siteObjects(site)];
}

function entryOf(name: string, settings: TeamSiteSettings): SiteEntry {
  const { hosts, routes, hsts, waitForDns, edge, issuer, teams } = settings;
  const issuerRef = issuer
    ? { name: issuer, kind: "Issuer" }
    : { name: teams.issuer?.name, group: teams.issuer?.group };
  const trustBundle = settings.trustBundle ?? (issuer ? undefined : teams.trustBundle);
  const defaults = httpsSchema.parse({ hosts, issuerRef, edges: [edge], secretName: `${objectNameOf(name)}-tls` });
  const part = `site.${name}`;
  return { name, path: [part], part, issuer: name, settings: { ...defaults, routes, hsts, waitForDns, trustBundle } };
}

function edgeFor(site: SiteEntry, { edge: name, namespace, teams }: TeamSiteSettings, owner: Owner): EdgePlan {
  const settings = edgeSchema.parse({ probe: teams.edges[name]?.probe });
  const served = servedSite(site);
  const layout = envoyGatewayEdge.layout({
    name,
    selected: envoyGatewayEdge.name,
    settings,
    sites: [served],
    team: namespace,
    proxies: { placement: NO_PLACEMENT, replicas: 1, ownController: false, servesListenerSets: true },
    canaryPod: () => {
      throw new TypeError("A Gateway's canary needs no pod.");
    },
  });
  const path = name === DEFAULT ? ["edge"] : ["edges", name];
  return {
    name,
    path,
    part: path.join("."),
    kind: envoyGatewayEdge,
    settings,
    // The class, the listeners' status and the proxy are not the team's to read.
    layout: { ...layout, steps: [], class: undefined, target: { addressOf: ownGateway(name) } },
    sites: [served],
    hosts: served.hosts,
    steps: [],
    hostObjects: (marker) => layout.hostObjects(served, marker).map((object) => claim(object, owner, site.part)),
  };
}

/** The platform publishes its issuer only once that is ready. */
function publishedIssuer(ref: ObjectRef, { issuer }: TeamsOutput): KubeObject {
  const { challenge, account, ...api } = issuer?.acme ?? {};
  const solvers = [challenge === "http-01" ? { http01: {} } : { dns01: {} }];
  return {
    ...objectAt(ref),
    spec: challenge ? { acme: { ...api, solvers } } : {},
    status: { conditions: [{ type: "Ready", status: "True" }], acme: { uri: account } },
  };
}

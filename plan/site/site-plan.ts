import { cloudappLabelOf } from "../../config/azure/cloudapp";
import { serviceRoutes } from "../../config/https";
import { solverService } from "../../edges/challenge-forwarding";
import type { EdgeRoute } from "../../edges/descriptor";
import { DEFAULT, objectNameOf, suffixed } from "../../edges/names";
import { digestOf } from "../../kube/digest";
import { CERT_MANAGER_API } from "../../kube/kinds";
import type { Owner } from "../../kube/marks";
import { type KubeObject, type ObjectRef, refTo } from "../../kube/object";
import { claim, leaveWaitingToChecks } from "../../transforms/annotations";
import { type EdgePlan, servedSite } from "../edge/edge-plan";
import { named, type SiteEntry } from "../entries";
import { namespacesFor } from "../namespaces";
import { type IssuerPlan, solvingEdgeOf } from "./issuer";
import type { PortLookup } from "./named-ports";

/** How a site gets its certificate from an issuer. */
export interface Order {
  readonly issuer: IssuerPlan;
  readonly issuerRef: ObjectRef;
  readonly certificate: KubeObject;
  /** Somebody else's Secret, which is copied to the site's before the first order. */
  readonly reusedSecret?: ObjectRef;
}

/** Every object here is as it is applied. */
export interface SitePlan extends Omit<SiteEntry, "issuer"> {
  /** The first of `edges`. Challenges are solved through it, and the DNS records that we advise lead to it. */
  readonly edge: EdgePlan;
  readonly edges: readonly EdgePlan[];
  /** Absent for a bought certificate. */
  readonly order?: Order;
  /** The Secret that holds a bought certificate. */
  readonly boughtFrom?: ObjectRef;
  /** The Secret that the edges serve. */
  readonly secret: ObjectRef;
  readonly routeNamespaces: readonly KubeObject[];
  /** What its edges need beside the routes. */
  readonly support: readonly KubeObject[];
  readonly routes: readonly EdgeRoute[];
  routesOn(edge: EdgePlan): KubeObject[];
}

export function planSite(
  entry: SiteEntry,
  allEdges: readonly EdgePlan[],
  issuers: readonly IssuerPlan[],
  owner: Owner,
  portNumberOf: PortLookup = () => undefined,
): SitePlan {
  const finish = (object: KubeObject): KubeObject => claim(leaveWaitingToChecks(object), owner, entry.part);
  const { issuer, ...site } = entry;
  const { secretName, hsts = false } = entry.settings;
  const routes = entry.settings.routes.map((route): EdgeRoute => {
    const [backend] = serviceRoutes([route]);
    const to = backend ? { ...backend, portNumber: portNumberOf(backend) } : (route.redirectTo ?? "");
    return { host: route.host, path: route.path, hsts, to, ...(!backend && { namespace: route.namespace }) };
  });
  const edge = named(allEdges, solvingEdgeOf(entry));
  const { namespace } = edge.layout;
  const served = servedSite(entry);
  const given = givenCertificate(entry, namespace);
  const { secret: location } = entry.settings.certificate ?? {};
  const order = issuer === undefined ? undefined : orderOf(entry, named(issuers, issuer), namespace);
  return {
    ...site,
    edge,
    edges: entry.settings.edges.map((name) => named(allEdges, name)),
    order: order && { ...order, certificate: finish(order.certificate) },
    boughtFrom: location === undefined ? given && refTo(given) : secretAt(location),
    secret: secretAt(`${namespace}/${secretName}`),
    // A route lives beside its Service, and the app may be deployed only after this stack.
    routeNamespaces: namespacesFor(entry.settings.routes.flatMap(({ namespace }) => namespace ?? [])).map(finish),
    support: [...served.forwardedHosts.map((host) => solverService(host, namespace)), ...(given ? [given] : [])].map(
      finish,
    ),
    routes,
    routesOn: ({ name, layout }) =>
      routes.flatMap((route) =>
        layout.routeTo(suffixed(routeName(route, entry.name), name), route, served).map(finish),
      ),
  };
}

function orderOf({ name, settings }: SiteEntry, issuer: IssuerPlan, namespace: string): Order {
  const issuerRef = issuer.refIn(namespace);
  const certificate = {
    apiVersion: CERT_MANAGER_API,
    kind: "Certificate",
    metadata: {
      name: objectNameOf(name),
      namespace,
      // In the foreground, deleting it would hang on a Challenge's finalizer wherever cert-manager is broken.
      annotations: { "pulumi.com/deletionPropagationPolicy": "background" },
    },
    spec: {
      secretName: settings.secretName,
      dnsNames: [...settings.hosts].sort(),
      // Before 1.18 the default is to keep the key, and to stall on a reused one of another type.
      privateKey: { rotationPolicy: "Always" },
      issuerRef: { name: issuerRef.name, kind: issuerRef.kind, group: issuer.group },
    },
  };
  const reusedSecret = settings.reuseSecret === undefined ? undefined : secretAt(settings.reuseSecret);
  return { issuer, issuerRef, certificate, reusedSecret };
}

/** A certificate in the settings is stored as it was given, and is then treated as any bought one. */
function givenCertificate({ name, settings }: SiteEntry, namespace: string): KubeObject | undefined {
  const { crt, key } = settings.certificate ?? {};
  if (crt === undefined || key === undefined) return undefined;
  const data = { "tls.crt": Buffer.from(crt).toString("base64"), "tls.key": Buffer.from(key).toString("base64") };
  return { apiVersion: "v1", kind: "Secret", metadata: { name: `${objectNameOf(name)}.bought`, namespace }, data };
}

export function certificateRefOf({ name, secret }: SitePlan): ObjectRef {
  return { apiVersion: CERT_MANAGER_API, kind: "Certificate", namespace: secret.namespace, name: objectNameOf(name) };
}

function secretAt(location: string): ObjectRef {
  const [namespace, name = ""] = location.split("/");
  return { apiVersion: "v1", kind: "Secret", namespace, name };
}

/** Named after what it serves, so that a new backend is an update and the order of routes does not matter. */
function routeName({ host: fullHost, path }: EdgeRoute, site: string): string {
  // The region in a cloudapp name is not known to the first preview of a new cluster.
  const host = cloudappLabelOf(fullHost) ?? fullHost;
  const digest = digestOf(site === DEFAULT ? [host, path] : [host, path, site]);
  return `${host.replace("*", "wildcard").replaceAll(".", "-").slice(0, 40)}-${digest.slice(0, 8)}`;
}

/** On all of its edges. */
export function routesOf(site: SitePlan): KubeObject[] {
  return site.edges.flatMap(site.routesOn);
}

export function siteObjects(site: SitePlan): KubeObject[] {
  return [...(site.order ? [site.order.certificate] : []), ...site.routeNamespaces, ...site.support, ...routesOf(site)];
}

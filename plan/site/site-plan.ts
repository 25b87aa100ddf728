import { cloudappLabelOf } from "../../config/azure/cloudapp";
import type { Route } from "../../config/https";
import { objectNameOf, suffixed } from "../../edges/names";
import { digestOf } from "../../kube/digest";
import { CERT_MANAGER_API } from "../../kube/kinds";
import type { Owner } from "../../kube/marks";
import type { KubeObject, ObjectRef } from "../../kube/object";
import { claim, leaveWaitingToChecks } from "../../transforms/annotations";
import type { EdgePlan } from "../edge/edge-plan";
import type { SiteEntry } from "../entries";
import { namespacesFor } from "../namespaces";
import type { IssuerPlan } from "./issuer";

/** Every object here is as it is applied. */
export interface SitePlan extends Omit<SiteEntry, "edge" | "issuer"> {
  readonly edge: EdgePlan;
  readonly issuer: IssuerPlan;
  readonly certificate: KubeObject;
  /** The certificate's Secret, which cert-manager writes. */
  readonly secret: ObjectRef;
  /** Somebody else's Secret, which is copied to `secret` before the first order. */
  readonly reusedSecret?: ObjectRef;
  readonly routeNamespaces: readonly KubeObject[];
  readonly routes: readonly KubeObject[];
}

export function planSite(entry: SiteEntry, edge: EdgePlan, issuer: IssuerPlan, owner: Owner): SitePlan {
  const finish = (object: KubeObject): KubeObject => claim(leaveWaitingToChecks(object), owner, entry.part);
  const { settings } = entry;
  const { routes } = settings;
  return {
    ...entry,
    edge,
    issuer,
    certificate: finish({
      apiVersion: CERT_MANAGER_API,
      kind: "Certificate",
      metadata: {
        name: objectNameOf(entry.name),
        namespace: edge.layout.namespace,
        // In the foreground, deleting it would hang on a Challenge's finalizer wherever cert-manager is broken.
        annotations: { "pulumi.com/deletionPropagationPolicy": "background" },
      },
      spec: {
        secretName: settings.secretName,
        dnsNames: [...settings.hosts].sort(),
        // Before 1.18 the default is to keep the key, and to stall on a reused one of another type.
        privateKey: { rotationPolicy: "Always" },
        issuerRef: { name: issuer.ref.name, kind: issuer.ref.kind, group: issuer.group },
      },
    }),
    secret: secretAt(`${edge.layout.namespace}/${settings.secretName}`),
    reusedSecret: settings.reuseSecret === undefined ? undefined : secretAt(settings.reuseSecret),
    // A route lives beside its Service, and the app may be deployed only after this stack.
    routeNamespaces: namespacesFor(routes.map(({ namespace }) => namespace)).map(finish),
    routes: routes.map((route) => finish(edge.layout.routeTo(suffixed(routeName(route), edge.name), route))),
  };
}

function secretAt(location: string): ObjectRef {
  const [namespace, name = ""] = location.split("/");
  return { apiVersion: "v1", kind: "Secret", namespace, name };
}

/** Named after what it serves, so that a new backend is an update and the order of routes does not matter. */
function routeName({ host: fullHost, path }: Route): string {
  // The region in a cloudapp name is not known to the first preview of a new cluster.
  const host = cloudappLabelOf(fullHost) ?? fullHost;
  return `${host.replace("*", "wildcard").replaceAll(".", "-").slice(0, 40)}-${digestOf([host, path]).slice(0, 8)}`;
}

/** Whether the site's own settings describe its issuer. If not, it shares another site's. */
export function ownsIssuer({ name, issuer }: SitePlan): boolean {
  return issuer.name === name;
}

export function siteObjects(site: SitePlan): KubeObject[] {
  const { issuer, certificate, routeNamespaces, routes } = site;
  const ofIssuer = ownsIssuer(site) ? [...issuer.secrets, ...(issuer.object ? [issuer.object] : [])] : [];
  return [...ofIssuer, certificate, ...routeNamespaces, ...routes];
}

import { certManager } from "../../addons/cert-manager";
import { solvesInAzure } from "../../config/azure/rules";
import { type AcmeSettings, LETS_ENCRYPT } from "../../config/https";
import { objectNameOf } from "../../edges/names";
import { Failure } from "../../errors/failure";
import { sha256 } from "../../kube/digest";
import { type Fields, fieldsAt, mergeAt } from "../../kube/fields";
import { CERT_MANAGER_API } from "../../kube/kinds";
import type { Owner } from "../../kube/marks";
import type { KubeObject, ObjectRef } from "../../kube/object";
import { claim, leaveWaitingToChecks } from "../../transforms/annotations";
import { type Placement, placePodSpec } from "../../transforms/placement";
import type { EdgePlan } from "../edge/edge-plan";
import { named, type SiteEntry } from "../entries";

const CERT_MANAGER_GROUP = "cert-manager.io";

/** An issuer has the name and the part of the site whose settings describe it. Every object here is as it is applied. */
export interface IssuerPlan {
  readonly name: string;
  readonly acme?: AcmeSettings;
  readonly secrets: readonly KubeObject[];
  /** Absent where the user brings the issuer. */
  readonly object?: KubeObject;
  /** For an external issuer, `apiVersion` is `<group>/`: the cluster knows the version. */
  readonly ref: ObjectRef;
  readonly group: string;
}

export function planIssuer(
  site: SiteEntry,
  allSites: readonly SiteEntry[],
  edges: readonly EdgePlan[],
  solverPlacement: Placement,
  owner: Owner,
): IssuerPlan {
  const finish = (object: KubeObject): KubeObject => claim(leaveWaitingToChecks(object), owner, site.part);
  const { acme, issuerRef } = site.settings;
  const object = acme && finish(acmeIssuer(site.name, acme, solversOf(site, allSites, edges, solverPlacement)));
  const wanted = object ? { name: object.metadata.name, kind: object.kind, group: CERT_MANAGER_GROUP } : issuerRef;
  if (!wanted) throw new Failure("bad-input", `${site.part} needs acme or issuerRef.`);
  const { name, kind, group } = wanted;
  return {
    name: site.name,
    acme,
    secrets: acme ? issuerSecrets(acme).map(finish) : [],
    object,
    ref: {
      apiVersion: group === CERT_MANAGER_GROUP ? CERT_MANAGER_API : `${group}/`,
      kind,
      name,
      ...(kind === "ClusterIssuer" ? {} : { namespace: named(edges, site.edge).layout.namespace }),
    },
    group,
  };
}

/** Whether the issuer that this site describes answers its challenges through an edge. */
export function solvesByHttp({ settings }: SiteEntry): boolean {
  return settings.acme !== undefined && settings.acme.dns01 === undefined && !solvesInAzure(settings);
}

/** Where cert-manager solves DNS-01 in Azure, `withAzureSolver` completes the solver later. */
function solversOf(
  site: SiteEntry,
  allSites: readonly SiteEntry[],
  edges: readonly EdgePlan[],
  placement: Placement,
): Fields[] {
  const { acme, azureDns } = site.settings;
  if (azureDns && solvesInAzure(site.settings)) {
    return [{ dns01: { azureDNS: { hostedZoneName: azureDns.zone, resourceGroupName: azureDns.resourceGroup } } }];
  }
  if (acme?.dns01) return [{ dns01: acme.dns01 }];
  // cert-manager makes the solver's pods at run time, so only this template can place them.
  const through = (edge: string): Fields => named(edges, edge).layout.solver({ spec: placePodSpec({}, placement) });
  // cert-manager prefers a solver that lists the host to one with no selector.
  const onOtherEdges = allSites
    .filter(({ issuer, edge }) => issuer === site.name && edge !== site.edge)
    .map(({ edge, settings }) => ({ selector: { dnsNames: settings.hosts }, http01: through(edge) }));
  return [{ http01: through(site.edge) }, ...onOtherEdges];
}

/** cert-manager reissues when the issuer's name changes, and never when only its server does. */
function issuerNameFor(issuer: string, server: string): string {
  const known = Object.entries(LETS_ENCRYPT).find(([, url]) => url === server);
  return `${objectNameOf(issuer)}-${known ? `letsencrypt-${known[0]}` : `acme-${sha256(server).slice(0, 10)}`}`;
}

function acmeIssuer(issuer: string, acme: AcmeSettings, solvers: readonly Fields[]): KubeObject {
  const { server, email, caBundle, externalAccountBinding } = acme;
  const name = issuerNameFor(issuer, server);
  return {
    apiVersion: CERT_MANAGER_API,
    kind: "ClusterIssuer",
    metadata: { name },
    spec: {
      acme: {
        server,
        privateKeySecretRef: { name: `${name}-account` },
        ...(email ? { email } : {}),
        ...(caBundle ? { caBundle: Buffer.from(caBundle).toString("base64") } : {}),
        ...(externalAccountBinding ? { externalAccountBinding } : {}),
        solvers,
      },
    },
  };
}

/** The part of cert-manager's `azureDNS` block that only Azure can tell. */
export interface AzureSolver {
  readonly subscriptionID: string;
  readonly managedIdentity: { readonly clientID: string };
}

export function withAzureSolver(issuer: KubeObject, solver: AzureSolver): KubeObject {
  const planned = fieldsAt(issuer, "spec", "acme", "solvers", 0);
  return mergeAt(issuer, ["spec", "acme"], { solvers: [mergeAt(planned, ["dns01", "azureDNS"], { ...solver })] });
}

/** A ClusterIssuer reads its credentials from cert-manager's own namespace, which does not exist before the first run. */
function issuerSecrets({ secrets }: AcmeSettings): KubeObject[] {
  return Object.entries(secrets).map(([name, values]) => ({
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name, namespace: certManager.namespace },
    data: Object.fromEntries(
      Object.entries(values).map(([key, value]) => [key, Buffer.from(value).toString("base64")]),
    ),
  }));
}

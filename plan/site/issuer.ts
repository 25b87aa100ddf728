import { certManager } from "../../addons/cert-manager";
import { solvesInAzure } from "../../config/azure/rules";
import { type AcmeSettings, LETS_ENCRYPT } from "../../config/https";
import { DEFAULT, objectNameOf } from "../../edges/names";
import { EDGE_LABEL, hasTeams } from "../../edges/team-policy";
import { Failure } from "../../errors/failure";
import { digestOf, sha256 } from "../../kube/digest";
import { type Fields, fieldsAt, listAt, mergeAt, textAt } from "../../kube/fields";
import { CERT_MANAGER_API } from "../../kube/kinds";
import type { Owner } from "../../kube/marks";
import type { KubeObject, ObjectRef } from "../../kube/object";
import { claim, leaveWaitingToChecks } from "../../transforms/annotations";
import { type Placement, placePodSpec } from "../../transforms/placement";
import type { EdgePlan } from "../edge/edge-plan";
import { type Entries, type IssuerEntry, named, type SiteEntry } from "../entries";

const CERT_MANAGER_GROUP = "cert-manager.io";

/** Every object here is as it is applied. */
export interface IssuerPlan {
  readonly name: string;
  readonly part: string;
  readonly acme?: AcmeSettings;
  readonly secrets: readonly KubeObject[];
  /** Absent where the user brings the issuer. */
  readonly object?: KubeObject;
  readonly group: string;
  /** For a Certificate in that namespace. For an external issuer, `apiVersion` is `<group>/`: the cluster knows the version. */
  refIn(namespace: string): ObjectRef;
}

export function planIssuer(
  { name: issuer, part, site }: IssuerEntry,
  allSites: readonly SiteEntry[],
  edges: readonly EdgePlan[],
  solverPlacement: Placement,
  owner: Owner,
): IssuerPlan {
  const finish = (object: KubeObject): KubeObject => claim(leaveWaitingToChecks(object), owner, part);
  const users = allSites.filter((other) => other.issuer === issuer);
  const { issuerRef } = site.settings;
  const acme = sharedAcme(users);
  const object = acme && finish(acmeIssuer(issuer, acme, solversOf(site, users, edges, solverPlacement)));
  const wanted = object ? { name: object.metadata.name, kind: object.kind, group: CERT_MANAGER_GROUP } : issuerRef;
  if (!wanted) throw new Failure("bad-input", `${site.part} needs acme or issuerRef.`);
  const { name, kind, group } = wanted;
  const apiVersion = group === CERT_MANAGER_GROUP ? CERT_MANAGER_API : `${group}/`;
  return {
    name: issuer,
    part,
    acme,
    secrets: acme ? issuerSecrets(acme).map(finish) : [],
    object,
    group,
    refIn: (namespace) => ({ apiVersion, kind, name, ...(kind === "ClusterIssuer" ? {} : { namespace }) }),
  };
}

/** Of the sites that describe one issuer, any may give its roots and its Secrets, as long as none contradicts another. */
function sharedAcme(users: readonly SiteEntry[]): AcmeSettings | undefined {
  const all = users.flatMap(({ settings }) => settings.acme ?? []);
  const [first] = all;
  if (!first) return undefined;
  const caBundle = all.find((acme) => acme.caBundle)?.caBundle;
  const secrets = Object.fromEntries(all.toReversed().flatMap((acme) => Object.entries(acme.secrets)));
  const contradicts = (acme: AcmeSettings): boolean =>
    (acme.caBundle ?? caBundle) !== caBundle || digestOf({ ...secrets, ...acme.secrets }) !== digestOf(secrets);
  const odd = users.find(({ settings }) => settings.acme && contradicts(settings.acme));
  if (!odd) return { ...first, caBundle, secrets };
  throw new Failure(
    "bad-input",
    `${odd.part} shares its issuer with ${users[0]?.part}, but gives it another acme.caBundle or other acme.secrets.`,
    "give those in one site only. For another account, give its Secret another name.",
  );
}

/** Whether the issuer that this site describes answers its challenges through an edge. */
export function solvesByHttp({ settings }: SiteEntry): boolean {
  return settings.acme !== undefined && settings.acme.dns01 === undefined && !solvesInAzure(settings);
}

/** Whether teams' certificates, which the issuer of `https` issues, need cert-manager's Gateway support. */
export function solvesForTeams({ edges, sites }: Entries): boolean {
  return (
    edges.some(({ settings }) => hasTeams(settings.teams)) &&
    sites.some((site) => site.name === DEFAULT && solvesByHttp(site))
  );
}

/** Where cert-manager solves DNS-01 in Azure, `withAzureSolver` completes the solver later. */
function solversOf(
  site: SiteEntry,
  users: readonly SiteEntry[],
  edges: readonly EdgePlan[],
  placement: Placement,
): Fields[] {
  const { acme } = site.settings;
  if (solvesInAzure(site.settings)) return azureSolvers(users);
  if (acme?.dns01) return [{ dns01: acme.dns01 }];
  // cert-manager makes the solver's pods at run time, so only this template can place them.
  const through = (edge: string): Fields => named(edges, edge).layout.solver({ spec: placePodSpec({}, placement) });
  // cert-manager prefers a solver that lists the host to one with no selector.
  const others = [...new Set(users.map(solvingEdgeOf))].filter((edge) => edge !== solvingEdgeOf(site));
  const hostsOn = (edge: string): string[] =>
    users.filter((user) => solvingEdgeOf(user) === edge).flatMap(({ settings }) => settings.hosts);
  const ofTeams = edges.filter(
    ({ name, settings }) => site.name === DEFAULT && hasTeams(settings.teams) && name !== solvingEdgeOf(site),
  );
  return [
    { http01: through(solvingEdgeOf(site)) },
    ...others.map((edge) => ({ selector: { dnsNames: hostsOn(edge) }, http01: through(edge) })),
    ...ofTeams.map(({ name }) => ({ selector: { matchLabels: { [EDGE_LABEL]: name } }, http01: through(name) })),
  ];
}

/** One for each zone. Of several, cert-manager takes the one whose zone fits a host most closely. */
function azureSolvers(users: readonly SiteEntry[]): Fields[] {
  const all = users.flatMap(({ settings }) => settings.azureDns ?? []);
  const zones = all.filter(({ zone }, index) => all.findIndex((other) => other.zone === zone) === index);
  return zones.map(({ zone, resourceGroup }) => ({
    ...(zones.length > 1 && { selector: { dnsZones: [zone] } }),
    dns01: { azureDNS: { hostedZoneName: zone, resourceGroupName: resourceGroup } },
  }));
}

/** The first of its edges. The others forward the challenges to the same pods. */
export function solvingEdgeOf({ settings }: SiteEntry): string {
  return settings.edges[0] ?? DEFAULT;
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

/** The Azure DNS zones in which an issuer solves. */
export function azureZonesOf(issuer: KubeObject): string[] {
  return listAt(issuer, "spec", "acme", "solvers").flatMap((solver) => azureZoneOf(solver) ?? []);
}

function azureZoneOf(solver: unknown): string | undefined {
  return textAt(solver, "dns01", "azureDNS", "hostedZoneName");
}

/** Completes the solver of one zone, by default the first. */
export function withAzureSolver(issuer: KubeObject, solver: AzureSolver, zone = azureZonesOf(issuer)[0]): KubeObject {
  const solvers = listAt(issuer, "spec", "acme", "solvers").map((planned) =>
    azureZoneOf(planned) === zone ? mergeAt(fieldsAt(planned), ["dns01", "azureDNS"], { ...solver }) : planned,
  );
  return mergeAt(issuer, ["spec", "acme"], { solvers });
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

export function issuerObjects({ secrets, object }: IssuerPlan): KubeObject[] {
  return [...secrets, ...(object ? [object] : [])];
}

/** The Azure rules that span several keys. */

import { certManager } from "../../addons/cert-manager";
import { nearest } from "../../errors/wording";
import { isExisting } from "../addons";
import { type Draft, isGiven } from "../draft";
import { type Entry, edgeNamesOf, edgesIn, sitesIn } from "../entries";
import { hostOf } from "../hosts";
import type { Problem } from "../problems";
import type { Settings, SettingsDraft } from "../settings";
import { cloudappHost, cloudappLabelOf, UNKNOWN_REGION } from "./cloudapp";
import { nameInZone, zoneName } from "./sections";
import { ANNOTATIONS } from "./service-annotations";
import { GUID, KUBELET, NOT_KNOWN_YET, sameInAzure } from "./values";

/** Every other Azure setting needs `cluster.aks`. */
export function usesAzure(settings: Settings): boolean {
  const hasZone = sitesIn(settings).some((site) => site.settings.azureDns !== undefined);
  return settings.cluster.aks !== undefined || hasZone || settings.grants.length > 0;
}

/** The part of a site that chooses the solver. Checked settings and drafts both fit. */
type SolverChoice = Draft<{
  azureDns: object;
  acme: { challenge: "http-01" | "dns-01"; dns01: object };
  issuerRef: object;
  certificate: object;
}>;

type SiteDraft = Entry<SettingsDraft["https"]>;

/** Whether the issuer that a site describes answers DNS-01 challenges in the zone of its `azureDns`, as an identity of ours. */
export function solvesInAzure(site: SolverChoice | undefined): boolean {
  return isGiven(site?.azureDns) && site?.acme?.challenge === "dns-01" && !isGiven(site.acme.dns01);
}

function sharesDefaultIssuer(site: SolverChoice | undefined): boolean {
  return ![site?.acme, site?.issuerRef, site?.certificate].some(isGiven);
}

/** As `solvesInAzure`, but also for a site with a zone of its own that uses the issuer of `https`. */
export function solvesInZone(site: SolverChoice | undefined, https: SolverChoice | undefined): boolean {
  return sharesDefaultIssuer(site) ? isGiven(site?.azureDns) && solvesInAzure(https) : solvesInAzure(site);
}

export function azureProblems(settings: SettingsDraft, region: string): Problem[] {
  const [edges, sites] = [edgesIn(settings), sitesIn(settings)];
  return [
    ...(isGiven(settings.cluster?.aks) ? [] : aksOnlyProblems(settings)),
    ...principalProblems(settings),
    ...edges.flatMap((edge) => [...addressProblems(edge), ...sharedAddressProblems(edge, edges)]),
    ...sites.flatMap((site) => [
      ...cloudappProblems(site, edges, region),
      ...zoneProblems(site, sites, settings),
      ...inheritedZoneProblems(site, sites, settings),
      ...solverProblems(site, settings),
    ]),
  ];
}

function* aksOnlyProblems(settings: SettingsDraft): Generator<Problem> {
  const { identities, grants } = settings;
  const paths = [
    ...edgesIn(settings).flatMap(({ path, settings: edge }) =>
      ADDRESS_KEYS.filter((key) => isGiven(edge?.[key])).map((key) => [...path, key]),
    ),
    ...Object.keys(identities ?? {})
      .filter((name) => isGiven(identities?.[name]))
      .map((name) => ["identities", name]),
  ];
  for (const path of paths) yield { path, fix: "set cluster.aks, which it needs" };
  for (const [index, grant] of (grants ?? []).entries()) {
    if (grant?.to?.toLowerCase() !== KUBELET) continue;
    yield { path: ["grants", index, "to"], fix: "set cluster.aks, or give a principal's ID" };
  }
}

function* solverProblems(site: SiteDraft, settings: SettingsDraft): Generator<Problem> {
  if (!solvesInAzure(site.settings)) return;
  const path = [...site.path, "acme", "dns01"];
  if (!isGiven(settings.cluster?.aks)) {
    yield { path, fix: "give cert-manager's dns01 solver block, or set cluster.aks to solve with a workload identity" };
  } else if (isExisting(settings.addons, certManager.name)) {
    yield {
      path,
      fix: "give cert-manager's dns01 solver block: an existing cert-manager is never changed, so it cannot be given an identity",
    };
  }
}

function* principalProblems(settings: SettingsDraft): Generator<Problem> {
  const identities = Object.keys(settings.identities ?? {});
  for (const name of identities.filter((name) => name === KUBELET || GUID.test(name))) {
    yield { path: ["identities", name], fix: "rename it: in a grant, this name means another principal" };
  }
  const names = [KUBELET, ...identities];
  for (const [index, grant] of (settings.grants ?? []).entries()) {
    const to = grant?.to?.toLowerCase();
    if (!to || GUID.test(to)) continue;
    if (!names.includes(to)) {
      const guess = nearest(to, names);
      const fix = guess ? `did you mean ${guess}?` : `use ${names.join(", ")}, or a principal's ID`;
      yield { path: ["grants", index, "to"], fix };
    } else if ((grant?.principalType ?? "ServicePrincipal") !== "ServicePrincipal") {
      yield { path: ["grants", index, "principalType"], fix: "remove it: a managed identity is a ServicePrincipal" };
    }
  }
}

const ADDRESS_KEYS = ["dnsLabel", "publicIp"] as const;

const REPLACED_ANNOTATIONS = {
  dnsLabel: [ANNOTATIONS.dnsLabel],
  publicIp: [ANNOTATIONS.ipName, ANNOTATIONS.ipAddress, ANNOTATIONS.ipGroup],
};

type EdgeDraft = Entry<SettingsDraft["edge"]>;

function* addressProblems({ path, part, settings: edge }: EdgeDraft): Generator<Problem> {
  const annotations = edge?.serviceAnnotations ?? {};
  for (const key of ADDRESS_KEYS) {
    if (!isGiven(edge?.[key])) continue;
    if (edge?.internal || annotations[ANNOTATIONS.internal] === "true") {
      yield { path: [...path, key], fix: "remove it: an internal load balancer has no public IP" };
    }
    for (const annotation of REPLACED_ANNOTATIONS[key].filter((name) => name in annotations)) {
      yield { path: [...path, "serviceAnnotations", annotation], fix: `remove it: ${part}.${key} decides that` };
    }
  }
  if (edge?.publicIp?.existing && !isGiven(edge.publicIp.name)) {
    yield { path: [...path, "publicIp", "name"], fix: "name the public IP that exists" };
  }
}

/** Each edge listens on ports 80 and 443, so two cannot have one address. */
function* sharedAddressProblems(edge: EdgeDraft, all: readonly EdgeDraft[]): Generator<Problem> {
  const nameOf = ({ settings }: EdgeDraft, key: (typeof ADDRESS_KEYS)[number]): string | undefined => {
    const parts =
      key === "dnsLabel" ? [settings?.dnsLabel] : [settings?.publicIp?.resourceGroup, settings?.publicIp?.name];
    return parts.every((part) => part && part !== NOT_KNOWN_YET) ? parts.join("/") : undefined;
  };
  for (const key of ADDRESS_KEYS) {
    const first = all.find((other) => sameInAzure(nameOf(other, key), nameOf(edge, key))) ?? edge;
    if (first !== edge) yield { path: [...edge.path, key], fix: `choose another: ${first.part} has this one` };
  }
}

/** The valid hosts, each with its index in the site's `hosts`. */
function hostsIn({ settings }: SiteDraft): [number, string][] {
  return (settings?.hosts ?? [])
    .map(hostOf)
    .flatMap((host, index): [number, string][] => (host ? [[index, host]] : []));
}

/** A public IP has one cloudapp name, in the cluster's region. A wait for any other cloudapp name could only time out. */
function* cloudappProblems(site: SiteDraft, edges: readonly EdgeDraft[], region: string): Generator<Problem> {
  const labelled = edges.flatMap(({ name, part, settings }) =>
    settings?.dnsLabel && edgeNamesOf(site.settings ?? null).includes(name)
      ? [{ part, own: cloudappHost(settings.dnsLabel, region) }]
      : [],
  );
  const [first] = labelled;
  if (!first || region === UNKNOWN_REGION) return;
  for (const [index, host] of hostsIn(site)) {
    if (cloudappLabelOf(host) === undefined || labelled.some(({ own }) => own === host)) continue;
    yield {
      path: [...site.path, "hosts", index],
      fix: `use ${first.own}, the name that ${first.part}.dnsLabel gives in the cluster's region`,
    };
  }
}

function zoneOf({ settings }: SiteDraft): string | undefined {
  const zone = settings?.azureDns?.zone;
  return zone ? zoneName(zone) : undefined;
}

function* zoneProblems(site: SiteDraft, all: readonly SiteDraft[], { https }: SettingsDraft): Generator<Problem> {
  const zone = zoneOf(site);
  if (!zone || zone === NOT_KNOWN_YET) return;
  const hosts = hostsIn(site);
  const outside = hosts.filter(([, host]) => nameInZone(host, zone) === undefined);
  if (hosts.length > 0 && outside.length === hosts.length) {
    yield {
      path: [...site.path, "azureDns", "zone"],
      fix: `name the zone that holds ${site.part}.hosts: none of them is in this one`,
    };
  } else if (solvesInZone(site.settings, https)) {
    const fix = `remove it, or use http-01: cert-manager may write to the zone ${zone} alone`;
    for (const [index] of outside) yield { path: [...site.path, "hosts", index], fix };
  }
  const first = all.find((other) => zoneOf(other) === zone) ?? site;
  for (const key of ["resourceGroup", "subscriptionId"] as const) {
    const values = [first, site].map(({ settings }) => settings?.azureDns?.[key]);
    const isComparable = !values.some((value) => value === null || value === NOT_KNOWN_YET);
    if (!isComparable || values[0]?.toLowerCase() === values[1]?.toLowerCase()) continue;
    yield {
      path: [...site.path, "azureDns", key],
      fix: `write it as ${first.part}.azureDns does, which names the same zone`,
    };
  }
}

/** A site with no issuer and no zone of its own can be issued only in the zones of the issuer that it shares. */
function* inheritedZoneProblems(
  site: SiteDraft,
  all: readonly SiteDraft[],
  { https }: SettingsDraft,
): Generator<Problem> {
  if (!sharesDefaultIssuer(site.settings) || isGiven(site.settings?.azureDns) || !solvesInAzure(https)) return;
  const sharing = all.filter(({ settings }) => settings === https || sharesDefaultIssuer(settings));
  const zones = [...new Set(sharing.flatMap((other) => zoneOf(other) ?? []))];
  if (zones.length === 0 || zones.includes(NOT_KNOWN_YET)) return;
  for (const [index, host] of hostsIn(site)) {
    if (zones.some((zone) => nameInZone(host, zone) !== undefined)) continue;
    yield {
      path: [...site.path, "hosts", index],
      fix: `give ${site.part} its own azureDns or acme: the issuer of https can prove only names in ${zones.join(", ")}`,
    };
  }
}

/** The Azure rules that span several keys. */

import { certManager } from "../../addons/cert-manager";
import { nearest } from "../../errors/wording";
import { isExisting } from "../addons";
import { type Draft, isGiven } from "../draft";
import { hostOf } from "../hosts";
import type { Problem } from "../problems";
import type { Settings, SettingsDraft } from "../settings";
import { cloudappHost, cloudappLabelOf, UNKNOWN_REGION } from "./cloudapp";
import { nameInZone, zoneName } from "./sections";
import { ANNOTATIONS } from "./service-annotations";
import { GUID, KUBELET, NOT_KNOWN_YET } from "./values";

/** Every other Azure setting needs `cluster.aks`. */
export function usesAzure({ cluster, https, grants }: Settings): boolean {
  return cluster.aks !== undefined || https?.azureDns !== undefined || grants.length > 0;
}

/** The part of `https` that chooses the solver. Checked settings and drafts both fit. */
type SolverChoice = Draft<{ azureDns: object; acme: { challenge: "http-01" | "dns-01"; dns01: object } }>;

/** Whether cert-manager answers DNS-01 challenges in the zone of `https.azureDns`, as an identity of ours. */
export function solvesInAzure(https: SolverChoice | undefined): boolean {
  return isGiven(https?.azureDns) && https?.acme?.challenge === "dns-01" && !isGiven(https.acme.dns01);
}

export function azureProblems(settings: SettingsDraft, region: string): Problem[] {
  return [
    ...(isGiven(settings.cluster?.aks) ? [] : aksOnlyProblems(settings)),
    ...principalProblems(settings),
    ...addressProblems(settings),
    ...cloudappProblems(settings, region),
    ...zoneProblems(settings),
    ...solverProblems(settings),
    ...defaultOnlyProblems(settings),
  ];
}

function* aksOnlyProblems({ edge, identities, grants }: SettingsDraft): Generator<Problem> {
  const paths = [
    ...ADDRESS_KEYS.filter((key) => isGiven(edge?.[key])).map((key) => ["edge", key]),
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

function* defaultOnlyProblems({ edges, sites }: SettingsDraft): Generator<Problem> {
  for (const [name, edge] of Object.entries(edges ?? {})) {
    for (const key of ADDRESS_KEYS.filter((key) => isGiven(edge?.[key]))) {
      yield {
        path: ["edges", name, key],
        fix: "give Azure's annotation under serviceAnnotations: only the default edge takes this key",
      };
    }
  }
  for (const [name, site] of Object.entries(sites ?? {})) {
    if (isGiven(site?.azureDns))
      yield { path: ["sites", name, "azureDns"], fix: "create the records yourself: only https takes this key" };
  }
}

function* solverProblems(settings: SettingsDraft): Generator<Problem> {
  if (!solvesInAzure(settings.https)) return;
  const path = ["https", "acme", "dns01"];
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

function* addressProblems({ edge }: SettingsDraft): Generator<Problem> {
  const annotations = edge?.serviceAnnotations ?? {};
  for (const key of ADDRESS_KEYS) {
    if (!isGiven(edge?.[key])) continue;
    if (edge?.internal || annotations[ANNOTATIONS.internal] === "true") {
      yield { path: ["edge", key], fix: "remove it: an internal load balancer has no public IP" };
    }
    for (const annotation of REPLACED_ANNOTATIONS[key].filter((name) => name in annotations)) {
      yield { path: ["edge", "serviceAnnotations", annotation], fix: `remove it: edge.${key} decides that` };
    }
  }
  if (edge?.publicIp?.existing && !isGiven(edge.publicIp.name)) {
    yield { path: ["edge", "publicIp", "name"], fix: "name the public IP that exists" };
  }
}

/** The valid hosts, each with its index in `https.hosts`. */
function hostsIn({ https }: SettingsDraft): [number, string][] {
  return (https?.hosts ?? []).map(hostOf).flatMap((host, index): [number, string][] => (host ? [[index, host]] : []));
}

/** A public IP has one cloudapp name, in the cluster's region. A wait for any other cloudapp name could only time out. */
function* cloudappProblems(settings: SettingsDraft, region: string): Generator<Problem> {
  const label = settings.edge?.dnsLabel;
  if (!label || region === UNKNOWN_REGION) return;
  const own = cloudappHost(label, region);
  for (const [index, host] of hostsIn(settings)) {
    if (cloudappLabelOf(host) === undefined || host === own) continue;
    yield {
      path: ["https", "hosts", index],
      fix: `use ${own}, the name that edge.dnsLabel gives in the cluster's region`,
    };
  }
}

function* zoneProblems(settings: SettingsDraft): Generator<Problem> {
  const zone = settings.https?.azureDns?.zone;
  if (!zone || zone === NOT_KNOWN_YET) return;
  const hosts = hostsIn(settings);
  const outside = hosts.filter(([, host]) => nameInZone(host, zoneName(zone)) === undefined);
  if (hosts.length > 0 && outside.length === hosts.length) {
    yield {
      path: ["https", "azureDns", "zone"],
      fix: "name the zone that holds https.hosts: none of them is in this one",
    };
  } else if (solvesInAzure(settings.https)) {
    const fix = `remove it, or use http-01: cert-manager may write to the zone ${zone} alone`;
    for (const [index] of outside) yield { path: ["https", "hosts", index], fix };
  }
}

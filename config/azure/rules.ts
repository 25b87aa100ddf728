/** The Azure rules that span several keys. They work on checked and unchecked settings alike. */

import { nearest } from "../../errors/wording";
import { fieldsAt, listAt, textAt, textsAt, valueAt } from "../../kube/fields";
import { readHost } from "../hosts";
import type { Problem } from "../problems";
import { cloudappHost, cloudappLabelOf, UNKNOWN_REGION } from "./cloudapp";
import { KUBELET } from "./grants";
import { nameInZone, zoneName } from "./sections";
import { ANNOTATIONS } from "./service-annotations";
import { GUID, NOT_KNOWN_YET } from "./values";

/** Every other Azure setting needs `cluster.aks`. */
export function usesAzure(settings: unknown): boolean {
  const named = valueAt(settings, "cluster", "aks") ?? valueAt(settings, "https", "azureDns");
  return named !== undefined || listAt(settings, "grants").length > 0;
}

/** Whether cert-manager answers DNS-01 challenges in the zone of `https.azureDns`, as an identity of ours. */
export function solvesInAzure(https: unknown): boolean {
  const ownSolver = valueAt(https, "acme", "dns01") !== undefined;
  return valueAt(https, "azureDns") !== undefined && textAt(https, "acme", "challenge") === "dns-01" && !ownSolver;
}

export function azureProblems(settings: unknown, region: string): Problem[] {
  return [
    ...(valueAt(settings, "cluster", "aks") === undefined ? aksOnlyProblems(settings) : []),
    ...principalProblems(settings),
    ...addressProblems(valueAt(settings, "edge")),
    ...cloudappProblems(settings, region),
    ...zoneProblems(settings),
    ...solverProblems(settings),
  ];
}

function* aksOnlyProblems(settings: unknown): Generator<Problem> {
  const identities = Object.keys(fieldsAt(settings, "identities")).map((name) => ["identities", name]);
  for (const path of [["edge", "dnsLabel"], ["edge", "publicIp"], ...identities]) {
    if (valueAt(settings, ...path) !== undefined) yield { path, fix: "set cluster.aks, which it needs" };
  }
  for (const [index, grant] of listAt(settings, "grants").entries()) {
    if (textAt(grant, "to")?.toLowerCase() !== KUBELET) continue;
    yield { path: ["grants", index, "to"], fix: "set cluster.aks, or give a principal's ID" };
  }
}

function* solverProblems(settings: unknown): Generator<Problem> {
  if (!solvesInAzure(valueAt(settings, "https"))) return;
  const path = ["https", "acme", "dns01"];
  if (valueAt(settings, "cluster", "aks") === undefined) {
    yield { path, fix: "give cert-manager's dns01 solver block, or set cluster.aks to solve with a workload identity" };
  } else if (valueAt(settings, "addons", "cert-manager", "existing") === true) {
    yield {
      path,
      fix: "give cert-manager's dns01 solver block: an existing cert-manager is never changed, so it cannot be given an identity",
    };
  }
}

function* principalProblems(settings: unknown): Generator<Problem> {
  const identities = Object.keys(fieldsAt(settings, "identities"));
  for (const name of identities.filter((name) => name === KUBELET || GUID.test(name))) {
    yield { path: ["identities", name], fix: "rename it: in a grant, this name means another principal" };
  }
  const names = [KUBELET, ...identities];
  for (const [index, grant] of listAt(settings, "grants").entries()) {
    const to = textAt(grant, "to")?.toLowerCase();
    if (!to || GUID.test(to)) continue;
    if (!names.includes(to)) {
      const guess = nearest(to, names);
      const fix = guess ? `did you mean ${guess}?` : `use ${names.join(", ")}, or a principal's ID`;
      yield { path: ["grants", index, "to"], fix };
    } else if ((textAt(grant, "principalType") ?? "ServicePrincipal") !== "ServicePrincipal") {
      yield { path: ["grants", index, "principalType"], fix: "remove it: a managed identity is a ServicePrincipal" };
    }
  }
}

const REPLACED_ANNOTATIONS = {
  dnsLabel: [ANNOTATIONS.dnsLabel],
  publicIp: [ANNOTATIONS.ipName, ANNOTATIONS.ipAddress, ANNOTATIONS.ipGroup],
};

function* addressProblems(edge: unknown): Generator<Problem> {
  const annotations = fieldsAt(edge, "serviceAnnotations");
  for (const [key, replaced] of Object.entries(REPLACED_ANNOTATIONS)) {
    if (valueAt(edge, key) === undefined) continue;
    if (annotations[ANNOTATIONS.internal] === "true") {
      yield { path: ["edge", key], fix: "remove it: an internal load balancer has no public IP" };
    }
    for (const annotation of replaced.filter((name) => name in annotations)) {
      yield { path: ["edge", "serviceAnnotations", annotation], fix: `remove it: edge.${key} decides that` };
    }
  }
  if (valueAt(edge, "publicIp", "existing") === true && valueAt(edge, "publicIp", "name") === undefined) {
    yield { path: ["edge", "publicIp", "name"], fix: "name the public IP that exists" };
  }
}

function hostsIn(settings: unknown): [number, string][] {
  return textsAt(settings, "https", "hosts").flatMap((text, index): [number, string][] => {
    const read = readHost(text);
    return "host" in read ? [[index, read.host]] : [];
  });
}

/** An address has one label, in the cluster's region. The wait for any other such name could only time out. */
function* cloudappProblems(settings: unknown, region: string): Generator<Problem> {
  const label = textAt(settings, "edge", "dnsLabel");
  if (label === undefined || region === UNKNOWN_REGION) return;
  const own = cloudappHost(label, region);
  for (const [index, host] of hostsIn(settings)) {
    if (cloudappLabelOf(host) === undefined || host === own) continue;
    yield {
      path: ["https", "hosts", index],
      fix: `use ${own}, the name that edge.dnsLabel gives in the cluster's region`,
    };
  }
}

function* zoneProblems(settings: unknown): Generator<Problem> {
  const zone = textAt(settings, "https", "azureDns", "zone");
  if (!zone || zone === NOT_KNOWN_YET) return;
  const hosts = hostsIn(settings);
  const outside = hosts.filter(([, host]) => nameInZone(host, zoneName(zone)) === undefined);
  if (hosts.length > 0 && outside.length === hosts.length) {
    yield {
      path: ["https", "azureDns", "zone"],
      fix: "name the zone that holds https.hosts: none of them is in this one",
    };
  } else if (solvesInAzure(valueAt(settings, "https"))) {
    const fix = `remove it, or use http-01: cert-manager may write to the zone ${zone} alone`;
    for (const [index] of outside) yield { path: ["https", "hosts", index], fix };
  }
}

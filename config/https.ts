import * as z from "zod";
import { listAt, textAt, textsAt, valueAt } from "../kube/fields";
import { solvesInAzure } from "./azure/rules";
import { azureDnsSchema } from "./azure/sections";
import { edgeKindOf } from "./edge";
import { hostCovers, hostSchema, isWildcard, readHost } from "./hosts";
import type { Problem } from "./problems";
import {
  anyMap,
  anyText,
  certificates,
  flag,
  listOf,
  mapOf,
  matching,
  namespacedName,
  objectName,
  port,
  section,
  shortName,
  textWhere,
  urlOf,
} from "./values";

export const LETS_ENCRYPT = {
  production: "https://acme-v02.api.letsencrypt.org/directory",
  staging: "https://acme-staging-v02.api.letsencrypt.org/directory",
} as const;

/** Let's Encrypt's limit for one certificate. */
const MOST_HOSTS = 100;

export function isLetsEncrypt(directory: string): boolean {
  return Object.values<string>(LETS_ENCRYPT).includes(directory);
}

function directoryOf(server: string): string {
  return server === "production" || server === "staging" ? LETS_ENCRYPT[server] : server;
}

const secretKey = matching(/^[-.\w]+$/, "give a key of letters, digits, hyphens, dots and underscores");

const acmeSchema = section({
  server: textWhere(
    (server) => urlOf(directoryOf(server))?.protocol === "https:" && !/\.letsencrypt\.org\/?$/.test(server),
    "use production, staging, or the https URL of an ACME directory",
  ).transform(directoryOf),
  email: matching(/^[^\s@,<>:]+@[^\s@,<>]+\.[^\s@,<>.]+$/, "give one mail address, or leave it out").optional(),
  caBundle: certificates.optional(),
  externalAccountBinding: section({
    keyID: anyText,
    keySecretRef: section({ name: objectName, key: secretKey }),
  }).optional(),
  challenge: z.enum(["http-01", "dns-01"], "use http-01 or dns-01").optional(),
  dns01: anyMap.optional(),
  secrets: mapOf(objectName, mapOf(secretKey, anyText)).default({}),
});

const routeSchema = section({
  // Optional to the type checker, as are the hosts below: edge.dnsLabel gives a default. Without one, it is refused.
  host: hostSchema.prefault(""),
  path: matching(
    /^(?!\/\.well-known\/acme-challenge)(?!.*\/\.{1,2}(\/|$))(?!.*\/\/)\/[-\w/.~]{0,1023}$/,
    "give a plain path prefix such as /api, outside /.well-known/acme-challenge",
  )
    .transform((path) => path.replace(/(.)\/$/, "$1"))
    .default("/"),
  namespace: shortName,
  service: shortName,
  port,
});

export const httpsSchema = section({
  hosts: listOf(hostSchema)
    .transform((hosts) => [...new Set(hosts)])
    .refine(({ length }) => length >= 1 && length <= MOST_HOSTS, `list from 1 to ${MOST_HOSTS} hosts`)
    .prefault([]),
  acme: acmeSchema.optional(),
  issuerRef: section({
    name: objectName,
    kind: matching(/^[A-Z][A-Za-z0-9]*$/, "use ClusterIssuer, Issuer, or an external issuer's kind").default(
      "ClusterIssuer",
    ),
    group: objectName.default("cert-manager.io"),
  }).optional(),
  secretName: objectName.default("cluster-addons-tls"),
  reuseSecret: namespacedName.optional(),
  trustBundle: certificates.optional(),
  azureDns: azureDnsSchema.optional(),
  waitForDns: flag.default(true),
  routes: listOf(routeSchema).default([]),
});

export type HttpsSettings = z.output<typeof httpsSchema>;
export type AcmeSettings = z.output<typeof acmeSchema>;
export type Route = z.output<typeof routeSchema>;

function hostAt(root: unknown, ...path: readonly PropertyKey[]): string | undefined {
  const read = readHost(textAt(root, ...path) ?? "");
  return "host" in read ? read.host : undefined;
}

/** The rules that span several keys. */
export function httpsProblems(settings: unknown): Problem[] {
  const https = valueAt(settings, "https");
  if (https === undefined) return [];
  const hosts = listAt(https, "hosts").map((host) => hostAt(host));
  return [...issuerProblems(https, hosts), ...routeProblems(settings, hosts)].map(({ path, fix }) => ({
    path: ["https", ...path],
    fix,
  }));
}

function* issuerProblems(https: unknown, hosts: readonly (string | undefined)[]): Generator<Problem> {
  const acme = valueAt(https, "acme");
  if ((acme === undefined) === (valueAt(https, "issuerRef") === undefined)) {
    yield { path: [], fix: "give either acme or issuerRef" };
  }
  if (acme === undefined) return;
  const dns01 = valueAt(acme, "dns01") !== undefined;
  const challenge = textAt(acme, "challenge") ?? (dns01 ? "dns-01" : "http-01");
  if (challenge === "dns-01" && !dns01 && !solvesInAzure(https))
    yield { path: ["acme", "dns01"], fix: "give cert-manager's dns01 solver block, or set https.azureDns" };
  if (challenge === "http-01" && dns01) yield { path: ["acme", "challenge"], fix: "use dns-01, or remove acme.dns01" };

  const letsEncrypt = isLetsEncrypt(directoryOf(textAt(acme, "server") ?? ""));
  if (letsEncrypt && /@example\.(com|net|org)$/i.test(textAt(acme, "email") ?? "")) {
    yield { path: ["acme", "email"], fix: "give a real address, or leave it out: Let's Encrypt refuses this domain" };
  }
  for (const [index, host] of hosts.entries()) {
    if (host === undefined) continue;
    if (isWildcard(host) && challenge === "http-01") {
      const way = valueAt(https, "azureDns") === undefined ? "https.acme.dns01" : "https.acme.challenge to dns-01";
      yield { path: ["hosts", index], fix: `set ${way}, or list each host: HTTP-01 cannot prove a wildcard` };
    }
    const wildcard = hosts.find((other) => other !== undefined && other !== host && hostCovers(other, host));
    if (letsEncrypt && wildcard) {
      yield { path: ["hosts", index], fix: `remove it: Let's Encrypt refuses a name that ${wildcard} already covers` };
    }
  }
}

function* routeProblems(settings: unknown, hosts: readonly (string | undefined)[]): Generator<Problem> {
  const limited = valueAt(settings, "edge", "allowedRouteNamespaces") !== undefined;
  const allowed = textsAt(settings, "edge", "allowedRouteNamespaces");
  const kind = edgeKindOf(valueAt(settings, "edge"));
  const taken = new Set<string>();
  for (const [index, route] of listAt(settings, "https", "routes").entries()) {
    const namespace = textAt(route, "namespace");
    if (limited && namespace && !allowed.includes(namespace)) {
      yield { path: ["routes", index, "namespace"], fix: "add it to edge.allowedRouteNamespaces" };
    }
    const pathProblem = kind?.routes.pathProblem(textAt(route, "path") ?? "/");
    if (pathProblem) yield { path: ["routes", index, "path"], fix: pathProblem };
    const host = hostAt(route, "host");
    if (host === undefined) continue;
    // With no list of hosts, that is the one problem.
    if (hosts.length > 0 && !hosts.some((listed) => listed !== undefined && hostCovers(listed, host))) {
      yield { path: ["routes", index, "host"], fix: "add it to https.hosts, so that the certificate covers it" };
    }
    const url = `${host}${textAt(route, "path") ?? "/"}`.replace(/\/$/, "");
    if (taken.has(url)) yield { path: ["routes", index], fix: `remove it: an earlier route already serves ${url}` };
    taken.add(url);
  }
}

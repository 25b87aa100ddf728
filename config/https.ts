import * as z from "zod";
import { solvesInAzure } from "./azure/rules";
import { azureDnsSchema } from "./azure/sections";
import { isGiven } from "./draft";
import { edgeKindOf } from "./edge";
import { hostCovers, hostOf, hostSchema, isWildcard } from "./hosts";
import type { Problem } from "./problems";
import type { SettingsDraft } from "./settings";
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
  // The type makes this optional, like `hosts` below, because edge.dnsLabel gives a default. With no label, the empty value is refused.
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

type HttpsDraft = NonNullable<SettingsDraft["https"]>;

/** The rules that span several keys. */
export function httpsProblems(settings: SettingsDraft): Problem[] {
  const { https } = settings;
  if (!https) return [];
  const hosts = (https.hosts ?? []).map(hostOf);
  return [...issuerProblems(https, hosts), ...routeProblems(settings, hosts)].map(({ path, fix }) => ({
    path: ["https", ...path],
    fix,
  }));
}

function* issuerProblems(https: HttpsDraft, hosts: readonly (string | undefined)[]): Generator<Problem> {
  const acme = https.acme;
  if (isGiven(acme) === isGiven(https.issuerRef)) {
    yield { path: [], fix: "give either acme or issuerRef" };
  }
  if (!acme) return;
  const dns01 = isGiven(acme.dns01);
  const byDefault = dns01 ? "dns-01" : "http-01";
  const challenge = isGiven(acme.challenge) ? acme.challenge : byDefault;
  if (challenge === "dns-01" && !dns01 && !solvesInAzure(https))
    yield { path: ["acme", "dns01"], fix: "give cert-manager's dns01 solver block, or set https.azureDns" };
  if (challenge === "http-01" && dns01) yield { path: ["acme", "challenge"], fix: "use dns-01, or remove acme.dns01" };

  const letsEncrypt = isLetsEncrypt(directoryOf(acme.server ?? ""));
  if (letsEncrypt && /@example\.(com|net|org)$/i.test(acme.email ?? "")) {
    yield { path: ["acme", "email"], fix: "give a real address, or leave it out: Let's Encrypt refuses this domain" };
  }
  for (const [index, host] of hosts.entries()) {
    if (host === undefined) continue;
    if (isWildcard(host) && challenge === "http-01") {
      const way = isGiven(https.azureDns) ? "https.acme.challenge to dns-01" : "https.acme.dns01";
      yield { path: ["hosts", index], fix: `set ${way}, or list each host: HTTP-01 cannot prove a wildcard` };
    }
    const wildcard = hosts.find((other) => other !== undefined && other !== host && hostCovers(other, host));
    if (letsEncrypt && wildcard) {
      yield { path: ["hosts", index], fix: `remove it: Let's Encrypt refuses a name that ${wildcard} already covers` };
    }
  }
}

function* routeProblems({ edge, https }: SettingsDraft, hosts: readonly (string | undefined)[]): Generator<Problem> {
  const allowed = edge?.allowedRouteNamespaces;
  const kind = edgeKindOf(edge);
  const taken = new Set<string>();
  for (const [index, route] of (https?.routes ?? []).entries()) {
    if (!route) continue;
    const { namespace, path = "/" } = route;
    if (allowed && namespace && !allowed.includes(namespace)) {
      yield { path: ["routes", index, "namespace"], fix: "add it to edge.allowedRouteNamespaces" };
    }
    const pathProblem = path && kind?.routes.pathProblem(path);
    if (pathProblem) yield { path: ["routes", index, "path"], fix: pathProblem };
    const host = hostOf(route.host);
    if (host === undefined) continue;
    // A missing or bad list of hosts is reported once, and not again for each route.
    if (hosts.length > 0 && !hosts.some((listed) => listed !== undefined && hostCovers(listed, host))) {
      yield { path: ["routes", index, "host"], fix: "add it to https.hosts, so that the certificate covers it" };
    }
    if (path === null) continue;
    const url = `${host}${path}`.replace(/\/$/, "");
    if (taken.has(url)) yield { path: ["routes", index], fix: `remove it: an earlier route already serves ${url}` };
    taken.add(url);
  }
}

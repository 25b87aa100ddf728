import * as z from "zod";
import type { Backend } from "../edges/descriptor";
import { DEFAULT } from "../edges/names";
import { azureDnsSchema } from "./azure/sections";
import { entryName } from "./entries";
import { hostSchema, isWildcard } from "./hosts";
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
  seconds,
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

export function directoryOf(server: string): string {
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

const portName = matching(
  /^(?=.*[a-z])[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/,
  "give a port's number with no quotes around it, or its name",
);

const routeSchema = section({
  // The type makes this optional, like `hosts` below, because edge.dnsLabel gives a default. With no label, the empty value is refused.
  host: hostSchema.prefault(""),
  path: matching(
    /^(?!\/\.well-known\/acme-challenge)(?!.*\/\.{1,2}(\/|$))(?!.*\/\/)\/[-\w/.~]{0,1023}$/,
    "give a plain path prefix such as /api, outside /.well-known/acme-challenge",
  )
    .transform((path) => path.replace(/(.)\/$/, "$1"))
    .default("/"),
  namespace: shortName.optional(),
  service: shortName.optional(),
  port: z.union([port, portName], "give a port's number from 1 to 65535, or its name").optional(),
  redirectTo: hostSchema.refine((host) => !isWildcard(host), "give one host, not a wildcard").optional(),
  timeoutSeconds: seconds.optional(),
  protocol: z.enum(["http", "grpc", "websocket"], "use http, grpc or websocket").optional(),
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
  certificate: section({
    secret: namespacedName.optional(),
    crt: anyText.optional(),
    key: anyText.optional(),
  }).optional(),
  edges: listOf(entryName)
    .transform((names) => [...new Set(names)])
    .refine(({ length }) => length >= 1, "name at least one edge, or leave it out for the default one")
    .default([DEFAULT]),
  secretName: objectName.default("cluster-addons-tls"),
  reuseSecret: namespacedName.optional(),
  trustBundle: certificates.optional(),
  azureDns: azureDnsSchema.optional(),
  waitForDns: flag.default(true),
  hsts: flag.optional(),
  routes: listOf(routeSchema).default([]),
});

export type HttpsSettings = z.output<typeof httpsSchema>;
export type AcmeSettings = z.output<typeof acmeSchema>;
export type Route = z.output<typeof routeSchema>;

/** Those that lead to a Service. The settings' check has shown that each of the others is a redirect. */
export function serviceRoutes(routes: readonly Route[]): (Route & Pick<Backend, "namespace" | "service" | "port">)[] {
  return routes.flatMap(({ namespace, service, port, ...route }) =>
    namespace && service && port ? [{ ...route, namespace, service, port }] : [],
  );
}

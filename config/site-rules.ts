/** The rules for sites that span several keys. */
import { DEFAULT, objectNameOf } from "../edges/names";
import { isWithin } from "../edges/team-policy";
import { nearest } from "../errors/wording";
import { solvesInAzure } from "./azure/rules";
import { isGiven } from "./draft";
import { edgeKindOf } from "./edge";
import { type Entry, edgeNamesOf, edgesIn, sitesIn } from "./entries";
import { hostCovers, hostOf, isWildcard, privateEndingOf } from "./hosts";
import { directoryOf, isLetsEncrypt } from "./https";
import type { Problem } from "./problems";
import { routeProblems } from "./route-rules";
import type { SettingsDraft } from "./settings";

export type SiteDraft = NonNullable<SettingsDraft["https"]>;
export type EdgeDrafts = readonly Entry<SettingsDraft["edge"]>[];

/** One task holds them all, in the environment of one process. */
const MOST_SITES = 300;
const CERTIFICATE_KEYS = ["acme", "issuerRef", "certificate"] as const;

export function siteProblems(settings: SettingsDraft): Problem[] {
  const sites = sitesIn(settings).flatMap(({ settings: site, ...entry }) =>
    site ? [{ ...entry, settings: site }] : [],
  );
  if (sites.length > MOST_SITES) {
    return [{ path: ["sites"], fix: `keep at most ${MOST_SITES} in one stack; a site may have 100 hosts` }];
  }
  const allEdges = edgesIn(settings);
  const ownProblems = (site: Entry<SiteDraft>): Problem[] => {
    const edges = allEdges.filter(({ name }) => edgeNamesOf(site.settings).includes(name));
    return [
      ...certificateProblems(site, settings.https),
      ...acmeProblems(site, settings.https, edges),
      ...edgeChoiceProblems(site.settings, settings, edges),
      ...routeProblems(site, edges),
    ].map(({ path, fix }) => ({ path: [...site.path, ...path], fix }));
  };
  return [
    ...(isGiven(settings.sites?.[DEFAULT])
      ? [{ path: ["sites", DEFAULT], fix: "move it to https, which is the site called default" }]
      : []),
    ...sites.flatMap(ownProblems),
    ...sharingProblems(sites),
    ...wildcardProblems(sites, allEdges),
  ];
}

function* certificateProblems(
  { name, settings: site }: Entry<SiteDraft>,
  https: SettingsDraft["https"],
): Generator<Problem> {
  const given = CERTIFICATE_KEYS.filter((key) => isGiven(site[key]));
  const inherits = name !== DEFAULT && (https === null || isGiven(https?.acme) || isGiven(https?.issuerRef));
  if (given.length > 1 || (given.length === 0 && !inherits)) {
    const none = name === DEFAULT || given.length > 1 ? "" : "; https has no issuer to share";
    yield { path: [], fix: `give either acme or issuerRef, or a bought certificate${none}` };
  }
  const { certificate } = site;
  if (!certificate) return;
  const keys = (["secret", "crt", "key"] as const).filter((key) => isGiven(certificate[key])).join();
  if (keys !== "secret" && keys !== "crt,key")
    yield { path: ["certificate"], fix: "give either secret, or crt and key" };
  if (isGiven(site.reuseSecret))
    yield { path: ["reuseSecret"], fix: "remove it: no certificate is ordered for this site" };
}

function* acmeProblems(
  { part, settings: site }: Entry<SiteDraft>,
  https: SettingsDraft["https"],
  edges: EdgeDrafts,
): Generator<Problem> {
  const isOwn = CERTIFICATE_KEYS.some((key) => isGiven(site[key]));
  const issuing = isOwn ? site : https;
  const acme = issuing?.acme;
  if (!acme) return;
  const dns01 = isGiven(acme.dns01);
  const byDefault = dns01 ? "dns-01" : "http-01";
  const challenge = isGiven(acme.challenge) ? acme.challenge : byDefault;
  const letsEncrypt = isLetsEncrypt(directoryOf(acme.server ?? ""));
  if (isOwn && challenge === "dns-01" && !dns01 && !solvesInAzure(site)) {
    yield { path: ["acme", "dns01"], fix: `give cert-manager's dns01 solver block, or set ${part}.azureDns` };
  }
  if (isOwn && challenge === "http-01" && dns01)
    yield { path: ["acme", "challenge"], fix: "use dns-01, or remove acme.dns01" };
  if (isOwn && letsEncrypt && isRefusedContact(acme.email ?? "")) {
    yield { path: ["acme", "email"], fix: "give a real address, or leave it out: Let's Encrypt refuses this domain" };
  }
  const way = isGiven(site.azureDns) ? `${part}.acme.challenge to dns-01` : `${part}.acme.dns01`;
  if (letsEncrypt && challenge === "http-01" && edges.length > 0 && edges.every((edge) => edge.settings?.internal)) {
    yield { path: [], fix: `set ${way}, or use another issuer: Let's Encrypt cannot reach an internal edge` };
  }
  const hosts = (site.hosts ?? []).map(hostOf);
  for (const [index, host] of hosts.entries()) {
    if (host === undefined) continue;
    if (isWildcard(host) && challenge === "http-01") {
      yield { path: ["hosts", index], fix: `set ${way}, or list each host: HTTP-01 cannot prove a wildcard` };
    }
    const ending = privateEndingOf(host);
    if (letsEncrypt && ending) {
      yield {
        path: ["hosts", index],
        fix: `use another issuer, or a public name: Let's Encrypt issues for no name under ${ending}`,
      };
    }
    const wildcard = hosts.find((other) => other !== undefined && other !== host && hostCovers(other, host));
    if (letsEncrypt && wildcard) {
      yield { path: ["hosts", index], fix: `remove it: Let's Encrypt refuses a name that ${wildcard} already covers` };
    }
  }
}

function* edgeChoiceProblems(site: SiteDraft, settings: SettingsDraft, edges: EdgeDrafts): Generator<Problem> {
  const known = [DEFAULT, ...Object.keys(settings.edges ?? {})];
  for (const [index, name] of (site.edges ?? []).entries()) {
    if (name === null || settings.edges === null || known.includes(name)) continue;
    const guess = nearest(name, known);
    yield {
      path: ["edges", index],
      fix: guess ? `did you mean ${guess}?` : `add it to edges, or name one of ${known.join(", ")}`,
    };
  }
  // A certificate's Secret lives beside an existing Gateway, and for every other edge in our own namespace.
  const homes = edges.map((edge) =>
    edgeKindOf(edge.settings)?.usesEdgeNamespace ? "" : edge.settings?.gateway?.split("/")[0],
  );
  if (new Set(homes.filter(isGiven)).size > 1) {
    yield {
      path: ["edges"],
      fix: "name edges that read their certificates from one namespace. An existing Gateway reads them from its own, so use its gatewayClass for the move",
    };
  }
}

function* sharingProblems(sites: readonly Entry<SiteDraft>[]): Generator<Problem> {
  const holders = new Map<string, string>();
  const takenBy = (key: string, part: string): string | undefined => {
    const holder = holders.get(key) ?? part;
    holders.set(key, holder);
    return holder === part ? undefined : holder;
  };
  for (const { name, path, part, settings } of sites) {
    for (const [index, host] of (settings.hosts ?? []).map(hostOf).entries()) {
      const holder = host && takenBy(`host ${host}`, part);
      if (holder) yield { path: [...path, "hosts", index], fix: `remove it: ${holder} has this host` };
    }
    const holder = takenBy(`Secret ${settings.secretName ?? `${objectNameOf(name)}-tls`}`, part);
    if (holder) yield { path: [...path, "secretName"], fix: `choose another: ${holder} has this Secret` };
    // Once defaults are filled in, the plan cannot tell this name from none.
    else if (name !== DEFAULT && settings.secretName === `${objectNameOf(DEFAULT)}-tls`) {
      yield {
        path: [...path, "secretName"],
        fix: "remove it: only https can have this name. To start from the certificate in that Secret, set reuseSecret",
      };
    }
  }
}

/** On a Gateway of ours, `https` has the listener with no host name, and any listener that names a host comes first. */
function* wildcardProblems(sites: readonly Entry<SiteDraft>[], edges: EdgeDrafts): Generator<Problem> {
  const https = sites.find(({ name }) => name === DEFAULT)?.settings;
  const gateways = edges
    .filter(({ name }) => https && edgeNamesOf(https).includes(name))
    .filter(({ settings }) => edgeKindOf(settings)?.solvesThrough === "gateway" && !isGiven(settings?.gateway));
  const ofHttps = (https?.hosts ?? []).flatMap((host) => hostOf(host) ?? []);
  for (const { name, path, settings } of sites) {
    if (name === DEFAULT || !gateways.some((edge) => edgeNamesOf(settings).includes(edge.name))) continue;
    for (const [index, host = ""] of (settings.hosts ?? []).map(hostOf).entries()) {
      const taken = isWildcard(host) && ofHttps.find((other) => other !== host && isWithin(other, host));
      if (taken)
        yield {
          path: [...path, "hosts", index],
          fix: `move ${taken} from https to a site: this wildcard would take it`,
        };
    }
  }
}

function isRefusedContact(email: string): boolean {
  return /@example\.(com|net|org)$/i.test(email) || privateEndingOf(email.toLowerCase()) !== undefined;
}

/** The edges, issuers and sites that the settings describe, each under its name. The rest of the plan reads only these lists. */

import { type EdgeSettings, edgeKindOf, edgeSchema } from "../config/edge";
import { type Entry, edgesIn, sitesIn } from "../config/entries";
import type { HttpsSettings } from "../config/https";
import type { Settings } from "../config/settings";
import type { EdgeKind } from "../edges/descriptor";
import { DEFAULT, objectNameOf } from "../edges/names";
import { digestOf } from "../kube/digest";

export interface EdgeEntry extends Entry<EdgeSettings> {
  readonly kind: EdgeKind;
}

export interface SiteEntry extends Entry<HttpsSettings> {
  /** The name of its issuer. Undefined for a bought certificate. */
  readonly issuer: string | undefined;
}

/** The default one is a part of `https`. */
export interface IssuerEntry {
  readonly name: string;
  readonly part: string;
  /** The first site that describes it. */
  readonly site: SiteEntry;
}

export interface Entries {
  readonly edges: readonly EdgeEntry[];
  readonly issuers: readonly IssuerEntry[];
  readonly sites: readonly SiteEntry[];
}

export function entriesOf(settings: Settings): Entries {
  const sites = sitesIn(settings).map((site) => siteEntry(site, settings.https));
  const issuers = sites
    .filter((site, index) => sites.findIndex(({ issuer }) => issuer === site.issuer) === index)
    .flatMap((site) =>
      site.issuer
        ? [{ name: site.issuer, part: site.issuer === DEFAULT ? site.part : `issuers.${site.issuer}`, site }]
        : [],
    );
  return { edges: edgesIn(settings).map(edgeEntry), issuers, sites };
}

function edgeEntry({ settings = edgeSchema.parse({}), ...entry }: Entry<EdgeSettings | undefined>): EdgeEntry {
  const kind = edgeKindOf(settings);
  if (!kind) throw new TypeError(`The controller ${settings.controller} passed the settings' check, but has no kind.`);
  return { ...entry, kind, settings };
}

function siteEntry(entry: Entry<HttpsSettings>, https: HttpsSettings | undefined): SiteEntry {
  const { name, settings } = entry;
  // The schema's default is the name for the site called `default`.
  const isUnnamed = settings.secretName === `${objectNameOf(DEFAULT)}-tls`;
  const secretName = isUnnamed ? `${objectNameOf(name)}-tls` : settings.secretName;
  const issuer = settings.certificate ? undefined : issuerNameOf(settings, https);
  const trustBundle = settings.trustBundle ?? (issuer === DEFAULT ? https?.trustBundle : undefined);
  return { ...entry, settings: { ...settings, secretName, trustBundle }, issuer };
}

/**
 * Sites that describe the same issuer share it, and so one account with the CA. Its name comes from that description and
 * from no site, because cert-manager orders every certificate anew whose issuer has another name.
 */
function issuerNameOf(site: HttpsSettings, https: HttpsSettings | undefined): string {
  const describe = ({ acme, issuerRef }: HttpsSettings): string =>
    digestOf([acme && { ...acme, caBundle: undefined, secrets: undefined }, issuerRef]);
  const isDefault = (!site.acme && !site.issuerRef) || (https && describe(https) === describe(site));
  return isDefault ? DEFAULT : describe(site).slice(0, 8);
}

/** For a name that one entry has for another. The settings' check has refused any that leads nowhere. */
export function named<T extends { readonly name: string }>(list: readonly T[], name: string): T {
  const found = list.find((entry) => entry.name === name);
  if (!found) throw new TypeError(`The plan has no entry called ${name}.`);
  return found;
}

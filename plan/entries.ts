/** The edges and sites that the settings describe, each under its name. The rest of the plan reads only these lists. */

import { type EdgeSettings, edgeKindOf, edgeSchema } from "../config/edge";
import type { HttpsSettings } from "../config/https";
import type { Settings } from "../config/settings";
import type { EdgeKind } from "../edges/descriptor";
import { DEFAULT, objectNameOf } from "../edges/names";

export interface EdgeEntry {
  readonly name: string;
  /** The path of its settings, such as `edge`. It also names it in owner marks, resource names and messages. */
  readonly part: string;
  readonly kind: EdgeKind;
  readonly settings: EdgeSettings;
}

export interface SiteEntry {
  readonly name: string;
  /** As an edge's, such as `https`. */
  readonly part: string;
  readonly settings: HttpsSettings;
  /** The name of the edge that serves it. */
  readonly edge: string;
  /** The name of the site whose settings describe its issuer: its own, or `default`. */
  readonly issuer: string;
}

export interface Entries {
  readonly edges: readonly EdgeEntry[];
  readonly sites: readonly SiteEntry[];
}

export function entriesOf({ edge, https }: Settings): Entries {
  const settings = edge ?? (https && edgeSchema.parse({}));
  return {
    edges: settings ? [edgeEntry(DEFAULT, settings)] : [],
    sites: https ? [siteEntry(DEFAULT, https, DEFAULT)] : [],
  };
}

// No add-on's name has a dot, so these parts cannot clash with an add-on.
const EDGES = "edges.";
const SITES = "sites.";

export function edgeEntry(name: string, settings: EdgeSettings): EdgeEntry {
  const kind = edgeKindOf(settings);
  if (!kind) throw new TypeError(`The controller ${settings.controller} passed the settings' check, but has no kind.`);
  return { name, part: name === DEFAULT ? "edge" : EDGES + name, kind, settings };
}

export function siteEntry(name: string, settings: HttpsSettings, edge: string): SiteEntry {
  // The schema's default is the name for the site called `default`.
  const isUnnamed = settings.secretName === `${objectNameOf(DEFAULT)}-tls`;
  return {
    name,
    part: name === DEFAULT ? "https" : SITES + name,
    settings: isUnnamed ? { ...settings, secretName: `${objectNameOf(name)}-tls` } : settings,
    edge,
    issuer: settings.acme || settings.issuerRef ? name : DEFAULT,
  };
}

/** Whether an owner mark is an edge's. */
export function isEdgeMark(mark: string): boolean {
  const part = mark.slice(mark.lastIndexOf("/") + 1);
  return part === "edge" || part.startsWith(EDGES);
}

/** For a name that one entry has for another. The settings' check has refused any that leads nowhere. */
export function named<T extends { readonly name: string }>(list: readonly T[], name: string): T {
  const found = list.find((entry) => entry.name === name);
  if (!found) throw new TypeError(`The plan has no entry called ${name}.`);
  return found;
}

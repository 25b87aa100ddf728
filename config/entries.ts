/** The edges and sites that the settings name. Checked settings and drafts both fit. */
import { DEFAULT } from "../edges/names";
import { isGiven } from "./draft";
import { matching } from "./values";

export interface Entry<Settings> {
  readonly name: string;
  /** Of its settings. */
  readonly path: readonly string[];
  /** The path as text, such as `edge` or `sites.shop`. It also names the entry in owner marks, resource names and messages. */
  readonly part: string;
  readonly settings: Settings;
}

type Named<Settings> = Readonly<Record<string, Settings | undefined>> | null | undefined;
type OnEdges = { readonly edges?: readonly (string | null)[] | null } | null;

/** It is a part of object names and label values, which have at most 63 characters. */
export const entryName = matching(
  /^[a-z0-9]([-a-z0-9]{0,38}[a-z0-9])?$/,
  "use at most 40 small letters, digits and hyphens",
);

function entry<Settings>(single: string, plural: string, name: string, settings: Settings): Entry<Settings> {
  const path = name === DEFAULT ? [single] : [plural, name];
  return { name, path, part: path.join("."), settings };
}

/** Sorted, because Pulumi hands maps over sorted and a stack file does not. */
function namedIn<Settings>(map: Named<Settings>): [string, Settings][] {
  return Object.entries(map ?? {})
    .flatMap(([name, settings]): [string, Settings][] =>
      settings === undefined || name === DEFAULT ? [] : [[name, settings]],
    )
    .sort(([a], [b]) => (a < b ? -1 : 1));
}

/** The default site comes first. */
export function sitesIn<Site>({
  https,
  sites,
}: {
  readonly https?: Site;
  readonly sites?: Named<Site>;
}): Entry<Site>[] {
  const first: [string, Site][] = https === undefined ? [] : [[DEFAULT, https]];
  return [...first, ...namedIn(sites)].map(([name, settings]) => entry("https", "sites", name, settings));
}

export function edgeNamesOf(site: OnEdges): string[] {
  return site?.edges === undefined ? [DEFAULT] : (site.edges ?? []).flatMap((name) => name ?? []);
}

export interface EdgesAndSites<Edge> {
  readonly edge?: Edge;
  readonly edges?: Named<Edge>;
  readonly https?: OnEdges;
  readonly sites?: Named<OnEdges>;
}

/** Without `edge`, the default edge exists only while a site is on it. Its settings are then undefined. */
export function edgesIn<Edge>(settings: EdgesAndSites<Edge>): Entry<Edge | undefined>[] {
  const hasDefault =
    isGiven(settings.edge) || sitesIn(settings).some((site) => edgeNamesOf(site.settings).includes(DEFAULT));
  const first: [string, Edge | undefined][] = hasDefault ? [[DEFAULT, settings.edge]] : [];
  return [...first, ...namedIn(settings.edges)].map(([name, own]) => entry("edge", "edges", name, own));
}

/** The name of the edge that an owner mark is of, if it is an edge's. No add-on's name has a dot. */
export function edgeInMark(mark: string): string | undefined {
  const part = mark.slice(mark.lastIndexOf("/") + 1);
  return part === "edge" ? DEFAULT : /^edges\.(.+)$/.exec(part)?.[1];
}

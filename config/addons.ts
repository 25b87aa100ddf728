import * as z from "zod";
import { BUILT_INS, OWN_SETTINGS } from "../addons/table";
import { nearest } from "../errors/wording";
import { DAEMON_SET_MODES, NO_PLACEMENT } from "../transforms/placement";
import { CHART_SETTINGS, chartProblems } from "./charts";
import { type Draft, isGiven } from "./draft";
import { type IdentityIds, identityUseProblems } from "./identity-references";
import { patchSchema } from "./patches";
import { placementSchema } from "./placement";
import { podsOfSchema } from "./pods-of";
import type { Problem } from "./problems";
import type { SettingsDraft } from "./settings";
import { flag, listOf, mapOf, matching, seconds, section, shortName, textWhere, urlOf, wholeNumber } from "./values";

export function isUrl(manifest: string): boolean {
  return /^[a-z][a-z0-9+.-]+:\/\//i.test(manifest);
}

function isManifestLocation(text: string): boolean {
  if (!isUrl(text)) return text.trim() !== "";
  const url = urlOf(text);
  return url !== undefined && /^https?:$/.test(url.protocol) && !url.username && !url.password;
}

const addonSchema = section({
  manifest: textWhere(
    isManifestLocation,
    "give a file, a folder, or an https URL with no password in it; a chart goes in chart",
  ).optional(),
  kustomize: matching(/\S/, "give the folder that holds a kustomization.yaml").optional(),
  ...CHART_SETTINGS,
  sha256: matching(/^[0-9a-f]{64}$/i, "give the 64 hexadecimal digits that sha256sum prints")
    .transform((digest) => digest.toLowerCase())
    .optional(),
  version: matching(/^\w[-.+\w]*$/, "give the release's tag as text, such as v1.21.2").optional(),
  namespace: shortName.optional(),
  dependsOn: listOf(shortName).optional(),
  identity: shortName.optional(),
  placement: z
    .union([z.literal(false).transform(() => NO_PLACEMENT), placementSchema], "give a placement, or false for none")
    .optional(),
  daemonSets: z.enum(DAEMON_SET_MODES, "use placed, tolerate or everywhere").optional(),
  podsOf: listOf(podsOfSchema).optional(),
  timeoutSeconds: seconds.optional(),
  patches: listOf(patchSchema).optional(),
  replicas: wholeNumber(1, 100, "a number of pods").optional(),
  existing: flag.optional(),
  adopt: flag.optional(),
  formerly: listOf(shortName).optional(),
  sharedFields: z.enum(["refuse", "leave", "take"], "use refuse, leave or take").optional(),
  ...OWN_SETTINGS,
});

export type AddonSettings = z.output<typeof addonSchema> & {
  /** The IDs of its `identity`. No user writes them: they are filled in from Azure. */
  readonly identityIds?: IdentityIds;
};

/** What to do when the manifest changes a field that a controller holds. */
export type SharedFields = NonNullable<AddonSettings["sharedFields"]>;

/** The keys that change what is installed. */
const CHANGING_KEYS: readonly string[] = [
  "adopt",
  "daemonSets",
  "formerly",
  "identity",
  "patches",
  "podsOf",
  "replicas",
  "sharedFields",
  ...Object.keys(OWN_SETTINGS),
];

const SOURCE_KEYS = ["manifest", "chart", "kustomize"] as const;
const PIN = "cluster-addons pin";

/** These name the other parts of a stack, in owner marks and resource names. */
const RESERVED_NAMES = ["cluster", "edge", "https"];

const REQUIRING = [...BUILT_INS.values()].filter(({ requires }) => requires.length > 0).map(({ name }) => name);
const NEEDED_FIX = `remove this line: the edge, ${["https", ...REQUIRING].join(" or ")} settings need it`;

export const addonsSchema = mapOf(
  shortName,
  z.union([z.boolean(), addonSchema], "use true, false, or a map such as { manifest: ./file.yaml }"),
);

type AddonDraft = NonNullable<Draft<z.input<typeof addonSchema>>>;
/** The add-ons that the settings list and do not turn off. `true` is an entry with no keys. */
type Listed = ReadonlyMap<string, AddonDraft>;

/** Whether each add-on is off, on or existing. Checked settings and drafts both fit. */
export type AddonModes = Draft<Record<string, boolean | { existing?: boolean }>>;

export function isExisting(addons: AddonModes | undefined, name: string): boolean {
  const entry = addons?.[name];
  return typeof entry === "object" && entry?.existing === true;
}

/** The rules that span several keys. `needed` are the add-ons that the edge, HTTPS and other add-ons bring along. */
export function addonProblems(settings: SettingsDraft, needed: readonly string[]): Problem[] {
  const { addons } = settings;
  const listed = new Map<string, AddonDraft>();
  for (const [name, entry] of Object.entries(addons ?? {})) if (entry) listed.set(name, entry === true ? {} : entry);
  // An entry that the schema refused counts too, so that a dependency on it is not reported as well.
  const meant = Object.keys(addons ?? {}).filter((name) => addons?.[name] === null || listed.has(name));
  const installed = [...new Set([...meant, ...needed])];
  return [
    ...needed.filter((name) => addons?.[name] === false).map((name) => ({ path: ["addons", name], fix: NEEDED_FIX })),
    ...[...listed].flatMap(([name, entry]) =>
      [
        ...sourceProblems(name, entry),
        ...keyProblems(name, entry),
        ...dependencyProblems(name, listed, installed),
        ...formerNameProblems(name, listed, installed),
      ].map(({ path, fix }) => ({ path: ["addons", name, ...path], fix })),
    ),
    ...identityUseProblems(settings),
  ];
}

function* sourceProblems(name: string, entry: AddonDraft): Generator<Problem> {
  const { manifest, sha256, version, namespace } = entry;
  const builtIn = BUILT_INS.get(name);
  const sources = SOURCE_KEYS.filter((key) => isGiven(entry[key]));
  if (RESERVED_NAMES.includes(name)) yield { path: [], fix: `rename it: ${name} names another part of the stack` };
  if (sources.length > 1) yield { path: [], fix: `keep only one of ${sources.join(", ")}` };
  if (!builtIn && sources.length === 0) {
    const names = [...BUILT_INS.keys()];
    const guess = nearest(name, names);
    yield {
      path: [],
      fix: guess ? `did you mean ${guess}?` : `give its manifest, chart or kustomize; built in are ${names.join(", ")}`,
    };
  }
  if (manifest && isUrl(manifest) && !isGiven(sha256)) {
    yield { path: ["sha256"], fix: `give the file's sha256: every download is pinned. ${PIN} prints it` };
  }
  if (isGiven(entry.kustomize) && isGiven(sha256))
    yield { path: ["sha256"], fix: "remove it: a kustomization has none" };
  yield* chartProblems(name, entry);
  if (builtIn && version && !builtIn.pins.has(version) && sources.length === 0 && !isGiven(sha256)) {
    const pinned = [...builtIn.pins.keys()].join(" or ");
    yield { path: ["version"], fix: `use ${pinned}, or also give that release's sha256, which ${PIN} prints` };
  }
  if (builtIn && isGiven(namespace) && namespace !== builtIn.namespace) {
    yield { path: ["namespace"], fix: `remove it: ${name}'s manifest fixes the namespace as ${builtIn.namespace}` };
  }
}

function* keyProblems(name: string, entry: AddonDraft): Generator<Problem> {
  const has = (key: string): boolean => Object.entries(entry).some(([own, value]) => own === key && isGiven(value));
  for (const key of Object.keys(OWN_SETTINGS).filter(has)) {
    const takers = [...BUILT_INS.values()].filter(({ ownSettings }) => key in ownSettings).map((taker) => taker.name);
    if (!takers.includes(name)) yield { path: [key], fix: `remove it: only ${takers.join(" or ")} takes it` };
  }
  if (isGiven(entry.replicas) && !BUILT_INS.has(name)) {
    yield { path: ["replicas"], fix: "set them with a patch: only for a built-in do we know that more are safe" };
  }
  for (const key of entry.existing ? CHANGING_KEYS.filter(has) : []) {
    yield { path: [key], fix: "remove it: an existing add-on is never changed" };
  }
}

function* dependencyProblems(name: string, listed: Listed, installed: readonly string[]): Generator<Problem> {
  const dependenciesOf = (addon: string): readonly Draft<string>[] => listed.get(addon)?.dependsOn ?? [];
  for (const [index, dependency] of dependenciesOf(name).entries()) {
    if (dependency === null) continue;
    const path = ["dependsOn", index];
    if (!installed.includes(dependency)) {
      yield { path, fix: `list it under addons, or name one of ${installed.join(", ")}` };
    }
    const reached = new Set([dependency]);
    for (const next of reached) for (const further of dependenciesOf(next)) if (further) reached.add(further);
    if (reached.has(name)) yield { path, fix: `remove it: ${name} would wait for itself` };
  }
}

function* formerNameProblems(name: string, listed: Listed, installed: readonly string[]): Generator<Problem> {
  for (const [index, former] of (listed.get(name)?.formerly ?? []).entries()) {
    if (former === null) continue;
    const path = ["formerly", index];
    const rival = installed.find((other) => other < name && listed.get(other)?.formerly?.includes(former));
    if (installed.includes(former) || RESERVED_NAMES.includes(former)) {
      yield { path, fix: `remove it: ${former} is still a part of this stack` };
    } else if (rival) {
      yield { path, fix: `keep it here or under addons.${rival}.formerly: an add-on has one successor` };
    }
  }
}

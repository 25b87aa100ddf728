import * as z from "zod";
import { BUILT_INS, OWN_SETTINGS } from "../addons/table";
import { nearest } from "../errors/wording";
import { fieldsAt, isFields, textAt, textsAt, valueAt } from "../kube/fields";
import { NO_PLACEMENT } from "../transforms/placement";
import { patchSchema } from "./patches";
import { placementSchema } from "./placement";
import type { Problem } from "./problems";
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
  manifest: textWhere(isManifestLocation, "give a file, a folder, or an https URL with no password in it").optional(),
  sha256: matching(/^[0-9a-f]{64}$/i, "give the 64 hexadecimal digits that sha256sum prints")
    .transform((digest) => digest.toLowerCase())
    .optional(),
  version: matching(/^\w[-.+\w]*$/, "give the release's tag as text, such as v1.21.2").optional(),
  namespace: shortName.optional(),
  dependsOn: listOf(shortName).optional(),
  placement: z
    .union([z.literal(false).transform(() => NO_PLACEMENT), placementSchema], "give a placement, or false for none")
    .optional(),
  timeoutSeconds: seconds.optional(),
  patches: listOf(patchSchema).optional(),
  replicas: wholeNumber(1, 100, "a number of pods").optional(),
  existing: flag.optional(),
  adopt: flag.optional(),
  formerly: listOf(shortName).optional(),
  ...OWN_SETTINGS,
});

export type AddonSettings = z.output<typeof addonSchema>;

/** The keys that change what is installed. */
const CHANGING_KEYS = ["adopt", "formerly", "patches", "replicas", ...Object.keys(OWN_SETTINGS)];

/** These name the other parts of a stack, in owner marks and resource names. */
const RESERVED_NAMES = ["cluster", "edge", "https"];

const REQUIRING = [...BUILT_INS.values()].filter(({ requires }) => requires.length > 0).map(({ name }) => name);
const NEEDED_FIX = `remove this line: the edge, ${["https", ...REQUIRING].join(" or ")} settings need it`;

export const addonsSchema = mapOf(
  shortName,
  z.union([z.boolean(), addonSchema], "use true, false, or a map such as { manifest: ./file.yaml }"),
);

/** The rules that span several keys. `needed` are the add-ons that the edge, HTTPS and HNC bring along. */
export function addonProblems(settings: unknown, needed: readonly string[]): Problem[] {
  const entries = fieldsAt(settings, "addons");
  const listed = Object.keys(entries).filter((name) => entries[name] === true || isFields(entries[name]));
  const installed = [...new Set([...listed, ...needed])];
  return [
    ...needed.filter((name) => entries[name] === false).map((name) => ({ path: ["addons", name], fix: NEEDED_FIX })),
    ...listed.flatMap((name) =>
      [
        ...sourceProblems(name, entries[name]),
        ...keyProblems(name, entries[name]),
        ...dependencyProblems(name, entries, installed),
        ...formerNameProblems(name, entries, installed),
      ].map(({ path, fix }) => ({
        path: ["addons", name, ...path],
        fix,
      })),
    ),
  ];
}

function* sourceProblems(name: string, entry: unknown): Generator<Problem> {
  const has = (key: string): boolean => valueAt(entry, key) !== undefined;
  const builtIn = BUILT_INS.get(name);
  const version = textAt(entry, "version");
  if (RESERVED_NAMES.includes(name)) yield { path: [], fix: `rename it: ${name} names another part of the stack` };
  if (!builtIn && !has("manifest")) {
    const names = [...BUILT_INS.keys()];
    const guess = nearest(name, names);
    yield { path: [], fix: guess ? `did you mean ${guess}?` : `give its manifest; built in are ${names.join(", ")}` };
  }
  if (isUrl(textAt(entry, "manifest") ?? "") && !has("sha256")) {
    yield { path: ["sha256"], fix: "give the file's sha256: every download is pinned" };
  }
  if (builtIn && version && !builtIn.pins.has(version) && !has("manifest") && !has("sha256")) {
    const pinned = [...builtIn.pins.keys()].join(" or ");
    yield { path: ["version"], fix: `use ${pinned}, or also give that release's sha256` };
  }
  if (builtIn && has("namespace") && textAt(entry, "namespace") !== builtIn.namespace) {
    yield { path: ["namespace"], fix: `remove it: ${name}'s manifest fixes the namespace as ${builtIn.namespace}` };
  }
}

function* keyProblems(name: string, entry: unknown): Generator<Problem> {
  const has = (key: string): boolean => valueAt(entry, key) !== undefined;
  for (const key of Object.keys(OWN_SETTINGS).filter(has)) {
    const takers = [...BUILT_INS.values()].filter(({ ownSettings }) => key in ownSettings).map((taker) => taker.name);
    if (!takers.includes(name)) yield { path: [key], fix: `remove it: only ${takers.join(" or ")} takes it` };
  }
  if (has("replicas") && !BUILT_INS.has(name)) {
    yield { path: ["replicas"], fix: "set them with a patch: only for a built-in do we know that more are safe" };
  }
  for (const key of valueAt(entry, "existing") === true ? CHANGING_KEYS.filter(has) : []) {
    yield { path: [key], fix: "remove it: an existing add-on is never changed" };
  }
}

function* dependencyProblems(name: string, entries: unknown, installed: readonly string[]): Generator<Problem> {
  for (const [index, dependency] of textsAt(entries, name, "dependsOn").entries()) {
    const path = ["dependsOn", index];
    if (!installed.includes(dependency)) {
      yield { path, fix: `list it under addons, or name one of ${installed.join(", ")}` };
    }
    const reached = new Set([dependency]);
    for (const next of reached) for (const further of textsAt(entries, next, "dependsOn")) reached.add(further);
    if (reached.has(name)) yield { path, fix: `remove it: ${name} would wait for itself` };
  }
}

function* formerNameProblems(name: string, entries: unknown, installed: readonly string[]): Generator<Problem> {
  for (const [index, former] of textsAt(entries, name, "formerly").entries()) {
    const path = ["formerly", index];
    const rival = installed.find((other) => other < name && textsAt(entries, other, "formerly").includes(former));
    if (installed.includes(former) || RESERVED_NAMES.includes(former)) {
      yield { path, fix: `remove it: ${former} is still a part of this stack` };
    } else if (rival) {
      yield { path, fix: `keep it here or under addons.${rival}.formerly: an add-on has one successor` };
    }
  }
}

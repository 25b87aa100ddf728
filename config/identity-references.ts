/** How an add-on's settings name an identity: with `identity`, and with references to its IDs in values and patches. */
import { nearest } from "../errors/wording";
import { type Fields, isFields } from "../kube/fields";
import type { Problem } from "./problems";
import type { SettingsDraft } from "./settings";

export const ID_NAMES = ["clientId", "principalId", "tenantId"] as const;

/** What Azure gives a managed identity when it is made. */
export type IdentityIds = Readonly<Record<(typeof ID_NAMES)[number], string>>;

/** A second dollar sign before it makes it plain text. */
const REFERENCE = /\$(\$?)\{identities\.([^.{}\s]*)\.?([^{}\s]*)\}/g;

const TAKES_REFERENCES = /^addons\.[^.]+\.(values|secretValues|patches\.\d+\.patch)(\.|$)/;

export interface Reference {
  readonly path: readonly (string | number)[];
  readonly text: string;
  readonly identity: string;
  readonly id: string;
}

/** In every text and key, at any depth. */
export function referencesIn(value: unknown, path: Reference["path"] = []): Reference[] {
  if (Array.isArray(value)) return value.flatMap((item, index) => referencesIn(item, [...path, index]));
  if (isFields(value)) {
    return Object.entries(value).flatMap(([key, item]) => [
      ...referencesIn(key, path),
      ...referencesIn(item, [...path, key]),
    ]);
  }
  if (typeof value !== "string") return [];
  return [...value.matchAll(REFERENCE)].flatMap(([text, escaped, identity = "", id = ""]) =>
    escaped ? [] : [{ path, text, identity, id }],
  );
}

/** Also true of a reference that is escaped, since `expandReferences` changes that too. */
export function mentionsIdentities(fields: Fields): boolean {
  return JSON.stringify(fields).search(REFERENCE) >= 0;
}

/** Undefined for a good reference. `identities` are the names under that setting. */
export function fixFor({ identity, id }: Reference, identities: readonly string[]): string | undefined {
  if (!identities.includes(identity)) return unknownIdentityFix(identity, identities);
  return ID_NAMES.some((name) => name === id) ? undefined : `end it in one of .${ID_NAMES.join(", .")}`;
}

function unknownIdentityFix(identity: string, identities: readonly string[]): string {
  const guess = nearest(identity, identities);
  return guess ? `did you mean ${guess}?` : "list that identity under identities";
}

/** Every reference must have passed `fixFor`. */
export function expandReferences(fields: Fields, idsOf: (identity: string) => IdentityIds): Fields {
  const inText = (text: string): string =>
    text.replace(REFERENCE, (whole, escaped: string, identity: string, id: string) => {
      if (escaped) return whole.slice(1);
      const name = ID_NAMES.find((known) => known === id);
      if (!name) throw new TypeError(`${whole} passed the settings' check, but names no ID.`);
      return idsOf(identity)[name];
    });
  const within = (value: unknown): unknown => {
    if (typeof value === "string") return inText(value);
    if (Array.isArray(value)) return value.map(within);
    return isFields(value) ? expandReferences(value, idsOf) : value;
  };
  return Object.fromEntries(Object.entries(fields).map(([key, value]) => [inText(key), within(value)]));
}

export function* identityUseProblems(settings: SettingsDraft): Generator<Problem> {
  // A section that the schema refused has been reported, and its names are not known.
  if (settings.identities === null) return;
  const identities = Object.keys(settings.identities ?? {});
  const users = new Map<string, string>();
  for (const [name, entry] of Object.entries(settings.addons ?? {})) {
    const identity = typeof entry === "object" ? entry?.identity : undefined;
    if (!identity) continue;
    const path = ["addons", name, "identity"];
    const other = users.get(identity);
    if (!identities.includes(identity)) yield { path, fix: unknownIdentityFix(identity, identities) };
    else if (other) yield { path, fix: `give it an identity of its own: ${other} has this one's ServiceAccount` };
    else users.set(identity, name);
  }
  for (const reference of referencesIn(settings)) {
    const fix = TAKES_REFERENCES.test(reference.path.join("."))
      ? fixFor(reference, identities)
      : "remove it: only an add-on's values and patches can refer to an identity";
    if (fix) yield { path: reference.path, complaint: `holds ${reference.text}`, fix };
  }
}

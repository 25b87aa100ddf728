/** Which identities each add-on uses, and its settings once their IDs are filled in. */
import type { AddonSettings } from "../../config/addons";
import {
  expandReferences,
  fixFor,
  type IdentityIds,
  mentionsIdentities,
  referencesIn,
} from "../../config/identity-references";
import { formatPath } from "../../config/problems";
import type { Settings } from "../../config/settings";
import { allOrRefuse, Failure } from "../../errors/failure";
import { mergeValues, valuesOf } from "../../sources/chart/values";
import type { Store } from "../../sources/store";
import { placeholderIds } from "./placeholders";

export interface IdentityUses {
  /** By add-on: its `identity`, and those that it refers to. */
  readonly byAddon: ReadonlyMap<string, readonly string[]>;
  /** Each that any add-on uses. */
  readonly identities: readonly string[];
  /** The settings to plan with. An identity that `known` lacks gets placeholders. */
  settingsWith(known: ReadonlyMap<string, IdentityIds>): Settings;
}

export async function identityUsesOf(settings: Settings, store: Store): Promise<IdentityUses> {
  const listed = Object.entries(settings.addons).flatMap(([name, entry]) =>
    typeof entry === "object" ? [{ name, entry }] : [],
  );
  const addons = await allOrRefuse(
    listed.map(async ({ name, entry }) => ({
      name,
      entry: await withValuesFilesRead(name, entry, Object.keys(settings.identities), store),
    })),
  );
  const byAddon = new Map(addons.map(({ name, entry }) => [name, identitiesUsedBy(entry)]));
  return {
    byAddon,
    identities: [...new Set([...byAddon.values()].flat())],
    settingsWith(known) {
      const idsOf = (identity: string): IdentityIds => known.get(identity) ?? placeholderIds(identity);
      const filled = Object.fromEntries(addons.map(({ name, entry }) => [name, withIds(entry, idsOf)]));
      return { ...settings, addons: { ...settings.addons, ...filled } };
    },
  };
}

/** Values files that hold a reference become part of `values`, where it can be filled in. Helm gets the same either way. */
async function withValuesFilesRead(
  addon: string,
  entry: AddonSettings,
  identities: readonly string[],
  store: Store,
): Promise<AddonSettings> {
  const { plain: inFiles } = await valuesOf(addon, { valuesFiles: entry.valuesFiles }, store);
  for (const reference of referencesIn(inFiles)) {
    const fix = fixFor(reference, identities);
    const where = `${formatPath(reference.path)} in addons.${addon}.valuesFiles`;
    if (fix) throw new Failure("bad-input", `${where} holds ${reference.text}. Nothing was changed.`, fix);
  }
  if (!mentionsIdentities(inFiles)) return entry;
  return { ...entry, valuesFiles: [], values: mergeValues(inFiles, entry.values ?? {}) };
}

function identitiesUsedBy({ identity, values, secretValues, patches = [] }: AddonSettings): string[] {
  const references = referencesIn([values, secretValues, patches.map(({ patch }) => patch)]);
  return [...new Set([...(identity ? [identity] : []), ...references.map((reference) => reference.identity)])];
}

function withIds(entry: AddonSettings, idsOf: (identity: string) => IdentityIds): AddonSettings {
  const { identity, values, secretValues, patches } = entry;
  return {
    ...entry,
    ...(identity && { identityIds: idsOf(identity) }),
    ...(values && { values: expandReferences(values, idsOf) }),
    ...(secretValues && { secretValues: expandReferences(secretValues, idsOf) }),
    ...(patches && { patches: patches.map((one) => ({ ...one, patch: expandReferences(one.patch, idsOf) })) }),
  };
}

/** Where an add-on's objects come from, whatever the kind of source. */

import * as z from "zod";
import type { AddonSettings } from "../config/addons";
import { Failure, messageOf } from "../errors/failure";
import type { KubeObject } from "../kube/object";
import type { SourceKind } from "./descriptor";
import { isSkippedHook } from "./helm-hooks";
import type { ManifestObject } from "./manifest";
import { withoutRepeatedKeys } from "./repeats/repeats";
import type { Store } from "./store";
import { SOURCE_KINDS } from "./table";
import { builtInRelease } from "./url";

/** A source is stored in the state, and the runner reads the CRDs from it again. */
export const sourceSchema = z.union(SOURCE_KINDS.map(({ schema }) => schema));

export type Source = z.output<typeof sourceSchema>;

const KINDS: readonly SourceKind<Source>[] = SOURCE_KINDS;

/** A built-in whose settings name no source uses its upstream release. */
export function sourceOf(addon: string, settings: AddonSettings): Source {
  const [named] = KINDS.flatMap((kind) => kind.fromSettings(addon, settings) ?? []);
  const source = named ?? (settings.manifest === undefined ? builtInRelease(addon, settings) : undefined);
  if (!source) throw new Failure("bad-input", `addons.${addon} needs a manifest file, or a URL and its sha256.`);
  return source;
}

function kindOf(source: Source): SourceKind<Source> {
  const kind = KINDS.find(({ schema }) => schema.safeParse(source).success);
  if (!kind) throw new TypeError(`The source of ${source.addon} is of no known kind.`);
  return kind;
}

/** What a task may store of this source. */
export function sourceForState(source: Source): Source {
  return kindOf(source).forState(source);
}

export interface LoadedSource {
  /** The objects to install. */
  readonly manifest: ManifestObject[];
  /** Helm's delete, rollback and test hooks. */
  readonly skippedHooks: readonly KubeObject[];
}

export async function loadManifest(source: Source, store: Store): Promise<ManifestObject[]> {
  return (await loadSource(source, store)).manifest;
}

export async function loadSource(source: Source, store: Store): Promise<LoadedSource> {
  try {
    const objects = await kindOf(source).load(source, store);
    const manifest = withoutRepeatedKeys(objects.filter(({ object }) => !isSkippedHook(object)));
    const skippedHooks = objects.map(({ object }) => object).filter(isSkippedHook);
    if (manifest.length > 0) return { manifest, skippedHooks };
    const but = skippedHooks.length > 0 ? " but Helm's delete, rollback or test hooks" : "";
    throw new Failure("bad-input", `addons.${source.addon}.manifest holds no Kubernetes objects${but}.`);
  } catch (error) {
    if (!(error instanceof Error && "syscall" in error)) throw error;
    throw new Failure(
      "bad-input",
      `Cannot get the manifest of ${source.addon}: ${messageOf(error)}.`,
      kindOf(source).fixForFileError(source),
    );
  }
}

import type * as z from "zod";
import type { AddonSettings } from "../config/addons";
import type { ManifestObject } from "./manifest";
import type { Store } from "./store";

/** What every kind of source has. */
export interface CommonSource {
  readonly addon: string;
  readonly version?: string;
}

/** One kind of place that an add-on's objects come from. Every part is required. */
export interface SourceKind<Source extends CommonSource> {
  /**
   * The form in which tasks store it. It must go on accepting what earlier releases stored, and must require a key
   * that no other kind has, because that is how a stored source finds its kind again.
   */
  readonly schema: z.ZodType<Source>;
  /** The source that an add-on's settings name, or undefined if they name another kind. */
  fromSettings(addon: string, settings: AddonSettings): Source | undefined;
  load(source: Source, store: Store): Promise<ManifestObject[]>;
  /** The fix for a file system error during `load`, if there is a likely one. */
  fixForFileError(source: Source): string | undefined;
  /** The source without anything that must stay out of the state. The runner loads from this form. */
  forState(source: Source): Source;
}

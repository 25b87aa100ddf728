/** A manifest in a file, or in a folder of files, on this machine. */

import { stat } from "node:fs/promises";
import { join, resolve } from "node:path";
import * as z from "zod";
import { isUrl } from "../config/addons";
import { Failure } from "../errors/failure";
import type { SourceKind } from "./descriptor";
import { LARGEST_MANIFEST_BYTES } from "./download";
import { filesUnder } from "./folder";
import { type ManifestObject, notAManifest, readManifest } from "./manifest";
import { readBounded, type Store, tooLarge, verify } from "./store";

const schema = z.object({
  addon: z.string(),
  version: z.string().optional(),
  path: z.string(),
  sha256: z.string().optional(),
});

type LocalSource = z.output<typeof schema>;

export const localKind: SourceKind<LocalSource> = {
  schema,
  fromSettings: (addon, { manifest, version, sha256 }) =>
    manifest === undefined || isUrl(manifest) ? undefined : { addon, version, path: manifest, sha256 },
  load: localObjects,
  fixForFileError: ({ addon }) => `check addons.${addon}.manifest; a relative path starts at the project's folder.`,
  forState: (source) => source,
};

async function localObjects(source: LocalSource, store: Store): Promise<ManifestObject[]> {
  const path = resolve(store.folder, source.path);
  if (!(await stat(path)).isDirectory()) {
    const bytes = await readBounded(path);
    if (source.sha256) verify(bytes, source.sha256, source.path);
    return readManifest(bytes, source.path);
  }
  if (source.sha256) {
    throw new Failure(
      "bad-input",
      `addons.${source.addon}.sha256 is set, but ${source.path} is a folder.`,
      "remove it.",
    );
  }
  const visible = await filesUnder(path, source.path);
  // The shortest path is the outermost chart or kustomization.
  for (const name of visible.toSorted((a, b) => a.length - b.length)) {
    const misplaced = notAManifest(join(source.path, name));
    if (misplaced) throw misplaced;
  }
  const names = visible.filter((name) => /\.(ya?ml|json)$/i.test(name)).sort();
  const sizes = await Promise.all(names.map(async (name) => (await stat(join(path, name))).size));
  if (sizes.reduce((total, size) => total + size, 0) > LARGEST_MANIFEST_BYTES) throw tooLarge(source.path);
  const objects: ManifestObject[][] = [];
  for (const name of names) {
    objects.push(readManifest(await readBounded(join(path, name)), join(source.path, name)));
  }
  return objects.flat();
}

/** A manifest at a URL, pinned by its checksum. It is read from the mirror folder, else the cache, else a download. */

import { randomUUID } from "node:crypto";
import { mkdir, rename, rm, writeFile } from "node:fs/promises";
import { join, posix } from "node:path";
import * as z from "zod";
import { BUILT_INS } from "../addons/table";
import { type AddonSettings, isUrl } from "../config/addons";
import { codeOf } from "../errors/failure";
import { sha256 } from "../kube/digest";
import type { SourceKind } from "./descriptor";
import { download, withoutQuery } from "./download";
import { readManifest } from "./manifest";
import { readBounded, type Store, verify } from "./store";

const schema = z.object({ addon: z.string(), version: z.string().optional(), url: z.string(), sha256: z.string() });

type UrlSource = z.output<typeof schema>;

export const urlKind: SourceKind<UrlSource> = {
  schema,
  fromSettings: (addon, { manifest, version, sha256: pin }) =>
    manifest !== undefined && isUrl(manifest) && pin !== undefined
      ? { addon, version, url: manifest, sha256: pin }
      : undefined,
  load: async (source, store) => readManifest(await pinnedBytes(source, store), withoutQuery(source.url)),
  fixForFileError: () => undefined,
  // The runner needs no query: planning has just found the file in the mirror, or put it in the cache.
  forState: (source) => ({ ...source, url: withoutQuery(source.url) }),
};

/** The upstream release of a built-in, if the add-on is one and that release has a checksum. */
export function builtInRelease(addon: string, settings: AddonSettings): UrlSource | undefined {
  const builtIn = BUILT_INS.get(addon);
  if (!builtIn) return undefined;
  const version = settings.version ?? builtIn.defaultVersion;
  const pin = settings.sha256 ?? builtIn.pins.get(version);
  return pin ? { addon, version, url: builtIn.url(version), sha256: pin } : undefined;
}

async function pinnedBytes(source: UrlSource, store: Store): Promise<Uint8Array> {
  const inMirror = [source.addon, source.version ?? source.sha256, posix.basename(new URL(source.url).pathname)];
  if (store.mirror) {
    const path = join(store.mirror, ...inMirror);
    const mirrored = await readIfPresent(path);
    if (mirrored) return verify(mirrored, source.sha256, path);
    store.report(`${path} is not in the CLUSTER_ADDONS_MANIFESTS mirror. Using the cache or a download.`);
  }
  const cachePath = join(store.cache, source.sha256);
  const cached = await readIfPresent(cachePath);
  if (cached && sha256(cached) === source.sha256) return cached;
  if (cached) store.report(`${cachePath} is damaged. Downloading it again.`);

  const remedy = `check the URL, or save the file as <folder>/${inMirror.join("/")} and set CLUSTER_ADDONS_MANIFESTS=<folder>.`;
  const bytes = verify(await download(source.url, remedy, store), source.sha256, withoutQuery(source.url));
  await mkdir(store.cache, { recursive: true });
  await writeAtomically(cachePath, bytes);
  return bytes;
}

async function readIfPresent(path: string): Promise<Uint8Array | undefined> {
  try {
    return await readBounded(path);
  } catch (error) {
    if (codeOf(error) === "ENOENT") return undefined;
    throw error;
  }
}

async function writeAtomically(path: string, bytes: Uint8Array): Promise<void> {
  const partial = `${path}.${randomUUID()}.partial`;
  try {
    await writeFile(partial, bytes);
    await rename(partial, path);
  } finally {
    await rm(partial, { force: true });
  }
}

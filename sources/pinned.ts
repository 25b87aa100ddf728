/** A remote file that is pinned by its checksum. It is read from the mirror folder, else the cache, else a download. */

import { randomUUID } from "node:crypto";
import { mkdir, rename, rm, writeFile } from "node:fs/promises";
import { join, posix, resolve } from "node:path";
import { codeOf } from "../errors/failure";
import { sha256 } from "../kube/digest";
import { readBounded, type Store, verify } from "./store";

export interface PinnedFile {
  readonly addon: string;
  readonly version?: string | undefined;
  readonly sha256: string;
  /** The file's name in the mirror. */
  readonly name: string;
  readonly cacheKey: string;
  /** Returns verified bytes. `orMirror` ends the fix for a download that fails. */
  download(orMirror: string): Promise<Uint8Array>;
}

export async function readPinned(file: PinnedFile, store: Store): Promise<{ path: string; bytes: Uint8Array }> {
  const inMirror = [file.addon, file.version ?? file.sha256, file.name];
  if (store.mirror) {
    const path = join(store.mirror, ...inMirror);
    const mirrored = await readIfPresent(path);
    if (mirrored) return { path: resolve(path), bytes: verify(mirrored, file.sha256, path) };
    store.report(`${path} is not in the CLUSTER_ADDONS_MANIFESTS mirror. Using the cache or a download.`);
  }
  const path = resolve(store.cache, file.cacheKey);
  const cached = await readIfPresent(path);
  if (cached && sha256(cached) === file.sha256) return { path, bytes: cached };
  if (cached) store.report(`${path} is damaged. Downloading it again.`);

  const bytes = await file.download(
    `, or save the file as <folder>/${inMirror.join("/")} and set CLUSTER_ADDONS_MANIFESTS=<folder>.`,
  );
  await mkdir(store.cache, { recursive: true });
  await writeAtomically(path, bytes);
  return { path, bytes };
}

export function fileNameOf(url: string): string {
  return posix.basename(new URL(url).pathname);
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

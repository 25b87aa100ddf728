/** A remote file that is pinned by its checksum. It is read from the mirror folder, else the cache, else a download. */

import { join, posix, resolve } from "node:path";
import { codeOf } from "../errors/failure";
import { sha256 } from "../kube/digest";
import { cachePaths, isUnwritable, keepInCache } from "./cache";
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
    const mirrored = await readIfPresent(path, (error) => codeOf(error) === "ENOENT");
    if (mirrored) return { path: resolve(path), bytes: verify(mirrored, file.sha256, path) };
    store.report(`${path} is not in the CLUSTER_ADDONS_MANIFESTS mirror. Using the cache or a download.`);
  }
  for (const path of await cachePaths(file.cacheKey, store)) {
    const cached = await readIfPresent(path, isUnwritable);
    if (cached && sha256(cached) === file.sha256) return { path, bytes: cached };
    if (cached) store.report(`${path} is damaged. Downloading it again.`);
  }

  const bytes = await file.download(
    `, or save the file as <folder>/${inMirror.join("/")} and set CLUSTER_ADDONS_MANIFESTS=<folder>.`,
  );
  return { path: await keepInCache(file.cacheKey, bytes, store), bytes };
}

export function fileNameOf(url: string): string {
  return posix.basename(new URL(url).pathname);
}

async function readIfPresent(path: string, isAbsence: (error: unknown) => boolean): Promise<Uint8Array | undefined> {
  try {
    return await readBounded(path);
  } catch (error) {
    if (isAbsence(error)) return undefined;
    throw error;
  }
}

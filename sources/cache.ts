/** The folder of downloaded files. Where the home folder cannot be written, a private temporary one takes its place. */

import { randomUUID } from "node:crypto";
import { lstat, mkdir, rename, rm, writeFile } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { codeOf, Failure, messageOf } from "../errors/failure";
import type { Store } from "./store";

/** Containers give a user with no home such folders as `/nonexistent` and `/dev/null`. */
const UNWRITABLE = ["EACCES", "EPERM", "EROFS", "ENOENT", "ENOTDIR"];

/** Where the file may be, in the order in which to look. */
export async function cachePaths(key: string, { cache, spareCache }: Store): Promise<string[]> {
  const spare = spareCache && (await isPrivate(spareCache)) ? [spareCache] : [];
  return [cache, ...spare].map((folder) => resolve(folder, key));
}

/** Returns the file's path. Helm and the runner read it from there, so a run cannot do without it. */
export async function keepInCache(key: string, bytes: Uint8Array, store: Store): Promise<string> {
  const { cache, spareCache } = store;
  try {
    return await writeAtomically(resolve(cache, key), bytes);
  } catch (error) {
    if (!spareCache || !isUnwritable(error)) throw error;
  }
  const refusal = (why: string): Failure =>
    new Failure(
      "bad-input",
      `Cannot keep downloads in ${cache}, which cannot be written, nor in ${spareCache}: ${why}.`,
      "set XDG_CACHE_HOME to a folder that you can write.",
    );
  try {
    await mkdir(spareCache, { recursive: true, mode: 0o700 });
    if (!(await isPrivate(spareCache))) throw refusal("it is not a folder that only you can write");
    store.report(`${cache} cannot be written, so downloads are kept in ${spareCache}. XDG_CACHE_HOME moves them.`);
    return await writeAtomically(resolve(spareCache, key), bytes);
  } catch (error) {
    throw isUnwritable(error) ? refusal(messageOf(error)) : error;
  }
}

export function isUnwritable(error: unknown): boolean {
  return UNWRITABLE.includes(codeOf(error) ?? "");
}

/** Anybody may make a folder of that name, and could then swap a chart between our check of it and Helm's read. */
async function isPrivate(folder: string): Promise<boolean> {
  try {
    const found = await lstat(folder);
    // Windows has no such IDs, and a temporary folder for each user.
    const uid = process.getuid?.();
    return found.isDirectory() && (uid === undefined || (found.uid === uid && (found.mode & 0o022) === 0));
  } catch (error) {
    if (isUnwritable(error)) return false;
    throw error;
  }
}

async function writeAtomically(path: string, bytes: Uint8Array): Promise<string> {
  await mkdir(dirname(path), { recursive: true });
  const partial = `${path}.${randomUUID()}.partial`;
  try {
    await writeFile(partial, bytes);
    await rename(partial, path);
    return path;
  } finally {
    await rm(partial, { force: true });
  }
}

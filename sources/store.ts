/** Gets a source's objects: from the user's files, the mirror folder, the cache or a download. */

import { randomUUID } from "node:crypto";
import { mkdir, readdir, readFile, rename, rm, stat, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join, posix, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf, Failure, messageOf } from "../errors/failure";
import { sha256 } from "../kube/digest";
import type { KubeObject } from "../kube/object";
import { type DownloadOptions, download, LARGEST_MANIFEST_BYTES } from "./download";
import { isSkippedHook } from "./helm-hooks";
import { type ManifestObject, readManifest } from "./manifest";
import { type Source, type UrlSource, withoutQuery } from "./source";

export interface Store extends DownloadOptions {
  /** Where relative paths start. */
  readonly folder: string;
  readonly cache: string;
  readonly mirror?: string;
}

export function storeAt(folder: string, report: (line: string) => void): Store {
  const cache = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "cluster-addons", "manifests");
  return { folder, cache, mirror: process.env.CLUSTER_ADDONS_MANIFESTS || undefined, clock: { sleep }, report };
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
    const objects =
      "url" in source
        ? readManifest(await pinnedBytes(source, store), withoutQuery(source.url))
        : await localObjects(source, store);
    const manifest = objects.filter(({ object }) => !isSkippedHook(object));
    const skippedHooks = objects.map(({ object }) => object).filter(isSkippedHook);
    if (manifest.length > 0) return { manifest, skippedHooks };
    const but = skippedHooks.length > 0 ? " but Helm's delete, rollback or test hooks" : "";
    throw new Failure("bad-input", `addons.${source.addon}.manifest holds no Kubernetes objects${but}.`);
  } catch (error) {
    if (!(error instanceof Error && "syscall" in error)) throw error;
    throw new Failure(
      "bad-input",
      `Cannot get the manifest of ${source.addon}: ${messageOf(error)}.`,
      "path" in source
        ? `check addons.${source.addon}.manifest; a relative path starts at the project's folder.`
        : undefined,
    );
  }
}

async function localObjects(source: Exclude<Source, UrlSource>, store: Store): Promise<ManifestObject[]> {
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
  const entries = await readdir(path, { recursive: true });
  // Hidden files are editors' and version control's.
  const names = entries.filter((name) => /\.(ya?ml|json)$/i.test(name) && !/(^|[\\/])\./.test(name)).sort();
  const sizes = await Promise.all(names.map(async (name) => (await stat(join(path, name))).size));
  if (sizes.reduce((total, size) => total + size, 0) > LARGEST_MANIFEST_BYTES) throw tooLarge(source.path);
  const objects: ManifestObject[][] = [];
  for (const name of names) {
    if (/(^|[\\/])(kustomization|Chart)\.ya?ml$/.test(name)) {
      throw new Failure(
        "bad-input",
        `${source.path} holds ${name}, which we do not expand.`,
        "render it, and name the result.",
      );
    }
    objects.push(readManifest(await readBounded(join(path, name)), join(source.path, name)));
  }
  return objects.flat();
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

function verify(bytes: Uint8Array, expected: string, origin: string): Uint8Array {
  const actual = sha256(bytes);
  if (actual === expected) return bytes;
  const converted = sha256(new TextDecoder().decode(bytes).replaceAll("\r\n", "\n")) === expected;
  throw new Failure(
    "bad-input",
    `${origin} has the wrong checksum.\n  expected sha256 ${expected}\n  found    sha256 ${actual} (${bytes.length} bytes)`,
    converted
      ? "restore the original bytes: an editor or Git's autocrlf changed its line ends or added a byte order mark."
      : "get the file again. Change the pin only if you trust the new content.",
  );
}

async function readBounded(path: string): Promise<Uint8Array> {
  const found = await stat(path);
  // Reading a pipe or a device might never end.
  if (!found.isFile()) throw new Failure("bad-input", `${path} is not a plain file.`);
  if (found.size > LARGEST_MANIFEST_BYTES) throw tooLarge(path);
  return readFile(path);
}

function tooLarge(path: string): Failure {
  return new Failure("bad-input", `${path} is larger than 32 MiB, the limit for a manifest.`);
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

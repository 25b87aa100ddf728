/** The folders that sources are read from, and the checked reads that all kinds of source share. */

import { readFile, stat } from "node:fs/promises";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Failure } from "../errors/failure";
import { sha256 } from "../kube/digest";
import { type DownloadOptions, LARGEST_MANIFEST_BYTES } from "./download";

export interface Store extends DownloadOptions {
  /** Where relative paths start. */
  readonly folder: string;
  readonly cache: string;
  /** Used where `cache` cannot be written. */
  readonly spareCache?: string;
  readonly mirror?: string;
  /** The logins for charts, as the environment has them. */
  readonly logins?: string;
}

export function storeAt(folder: string, report: (line: string) => void): Store {
  const cache = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "cluster-addons", "manifests");
  const spareCache = join(tmpdir(), `cluster-addons-cache-${process.getuid?.() ?? "user"}`);
  const { CLUSTER_ADDONS_MANIFESTS: mirror, CLUSTER_ADDONS_CHART_LOGINS: logins } = process.env;
  return { folder, cache, spareCache, mirror: mirror || undefined, logins, clock: { sleep }, report };
}

const GET_IT_AGAIN = "get the file again. Change the pin only if you trust the new content.";

export function verify(bytes: Uint8Array, expected: string, origin: string, remedy = GET_IT_AGAIN): Uint8Array {
  const actual = sha256(bytes);
  if (actual === expected) return bytes;
  const converted = sha256(new TextDecoder().decode(bytes).replaceAll("\r\n", "\n")) === expected;
  throw new Failure(
    "bad-input",
    `${origin} has the wrong checksum.\n  expected sha256 ${expected}\n  found    sha256 ${actual} (${bytes.length} bytes)`,
    converted
      ? "restore the original bytes: an editor or Git's autocrlf changed its line ends or added a byte order mark."
      : remedy,
  );
}

export async function readBounded(path: string): Promise<Uint8Array> {
  const found = await stat(path);
  // Reading a pipe or a device might never end.
  if (!found.isFile()) throw new Failure("bad-input", `${path} is not a plain file.`);
  if (found.size > LARGEST_MANIFEST_BYTES) throw tooLarge(path);
  return readFile(path);
}

export function tooLarge(path: string): Failure {
  return new Failure("bad-input", `${path} is larger than 32 MiB, the limit for a manifest or a chart.`);
}

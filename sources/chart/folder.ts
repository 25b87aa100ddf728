/** A chart in a folder. It has no pin, because helm package gives other bytes each time. */

import { readdir, readFile, realpath, stat } from "node:fs/promises";
import { join } from "node:path";
import { Failure } from "../../errors/failure";
import { digestOf, sha256 } from "../../kube/digest";
import { LARGEST_MANIFEST_BYTES } from "../download";
import { readBounded } from "../store";
import { readHelmignore } from "./helmignore";

const MOST_ENTRIES = 10_000;

/** The same for every checkout: times, modes and line ends do not count. `shown` names the folder in messages. */
export async function folderDigest(folder: string, shown: string): Promise<string> {
  const files: [string, string][] = [];
  for (const path of await chartFiles(folder, shown)) {
    const bytes = await readFile(join(folder, path));
    // Git's autocrlf converts the files that have no zero byte.
    const content = bytes.includes(0)
      ? bytes
      : Buffer.from(bytes.toString("latin1").replaceAll("\r\n", "\n"), "latin1");
    files.push([path.normalize("NFC"), sha256(content)]);
  }
  return digestOf(files.sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** The relative paths of the files that Helm would load. Like Helm, it follows links. */
export async function chartFiles(folder: string, shown: string): Promise<string[]> {
  const top = await readdir(folder);
  if (!top.includes("Chart.yaml")) {
    const key = top.some((name) => /^kustomization(\.ya?ml)?$/i.test(name)) ? "kustomize" : "manifest";
    const fix = `name the folder that holds one. If this is no chart, use the key ${key} in place of chart.`;
    throw new Failure("bad-input", `${shown} has no Chart.yaml.`, fix);
  }
  const rules = top.includes(".helmignore") ? await readBounded(join(folder, ".helmignore")) : undefined;
  const ignores = readHelmignore(new TextDecoder().decode(rules));
  const refuse = (problem: string): Failure =>
    new Failure("bad-input", `${shown} ${problem}.`, "remove what the chart does not need, or list it in .helmignore.");
  const files: string[] = [];
  let [entries, bytes] = [0, 0];

  async function visit(prefix: string, parents: readonly string[]): Promise<void> {
    const real = await realpath(join(folder, prefix));
    if (parents.includes(real)) throw refuse(`has a link, ${prefix}, to a folder that contains it`);
    for (const name of await readdir(real)) {
      const path = `${prefix}${name}`;
      // An editor's lock file is a link to nothing, so the rules come before stat.
      if (name === ".git" || ignores(path, false)) continue;
      const found = await stat(join(real, name));
      if (ignores(path, found.isDirectory())) continue;
      if (++entries > MOST_ENTRIES) throw refuse(`has more than ${MOST_ENTRIES} files, the limit for a chart`);
      if (found.isDirectory()) {
        await visit(`${path}/`, [...parents, real]);
        continue;
      }
      if (!found.isFile()) throw refuse(`holds ${path}, which is not a plain file`);
      bytes += found.size;
      if (bytes > LARGEST_MANIFEST_BYTES) throw refuse("is larger than 32 MiB, the limit for a chart");
      files.push(path);
    }
  }

  await visit("", []);
  return files;
}

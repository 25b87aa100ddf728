/** Lists a folder of manifests. Node's own recursive listing follows links in circles. */

import { readdir, realpath, stat } from "node:fs/promises";
import { join } from "node:path";
import { codeOf, Failure } from "../errors/failure";

/** Links can multiply a few folders into billions of paths, also with no circle. */
const MOST_ENTRIES = 10_000;

/** The relative paths of all that is neither a folder nor hidden. It follows links. `shown` names the folder in messages. */
export async function filesUnder(folder: string, shown: string): Promise<string[]> {
  const files: string[] = [];
  let entries = 0;
  const loop = (path: string): Failure =>
    new Failure("bad-input", `${join(shown, path)} is a link that leads in a circle.`, "remove that link.");

  async function isFolder(path: string): Promise<boolean> {
    try {
      return (await stat(join(folder, path))).isDirectory();
    } catch (error) {
      if (codeOf(error) === "ELOOP") throw loop(path);
      // A link to nothing matters only if it is named as a manifest, and is then reported when it is read.
      if (codeOf(error) === "ENOENT") return false;
      throw error;
    }
  }

  async function visit(prefix: string, parents: readonly string[]): Promise<void> {
    const real = await realpath(join(folder, prefix));
    if (parents.includes(real)) throw loop(prefix);
    // Hidden files belong to editors and version control.
    for (const name of (await readdir(real)).filter((one) => !one.startsWith("."))) {
      if (++entries > MOST_ENTRIES) {
        const problem = `${shown} has more than ${MOST_ENTRIES} files and folders, with those behind its links.`;
        throw new Failure("bad-input", problem, "name the folder that holds only the manifests.");
      }
      const path = join(prefix, name);
      if (await isFolder(path)) await visit(path, [...parents, real]);
      else files.push(path);
    }
  }

  await visit("", []);
  return files;
}

/** The one write to a user's kubeconfig: renewed OIDC tokens, which kubectl saves in the same way. */

import { access, constants, readFile, realpath, rename, rm, stat, writeFile } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { dump, loadAll } from "js-yaml";
import { codeOf } from "../../errors/failure";
import { type Fields, fieldsAt, isFields, listAt, mergeAt, textAt } from "../../kube/fields";
import { decodeText } from "../../kube/text";
import { isUnwritable } from "../../sources/cache";
import { LoginError } from "./api-error";

/** A renewal is over by then, so an older lock is that of a process that was killed. */
const LOCK_LASTS_MS = 40_000;
const LOCK_POLL_MS = 50;
const PROVIDER = ["user", "auth-provider", "config"];

/** `change` gets the user's auth provider as the file has it now. It is not called if its result could not be saved. */
export async function updateAuthProvider(
  file: string,
  user: string,
  change: (config: Fields) => Promise<Fields>,
): Promise<Fields> {
  const path = await realpath(file);
  const isWanted = (entry: unknown): entry is Fields => isFields(entry) && textAt(entry, "name") === user;
  const read = async (): Promise<Fields> => fieldsAt(loadAll(decodeText(await readFile(path), file))[0]);
  // kubectl's own lock is `.lock`, and it fails at once where it finds that.
  const lock = `${path}.cluster-addons-lock`;
  await takeLock(path, lock);
  try {
    const before = fieldsAt(listAt(await read(), "users").find(isWanted), ...PROVIDER);
    const after = await change(before);
    if (after === before) return after;
    // Another program may have changed the file meanwhile.
    const config = await read();
    const users = listAt(config, "users").map((entry) => (isWanted(entry) ? mergeAt(entry, PROVIDER, after) : entry));
    const partial = `${lock}.partial`;
    await writeFile(partial, dump({ ...config, users }, { lineWidth: -1 }), { mode: (await stat(path)).mode });
    await rename(partial, path);
    return after;
  } finally {
    await rm(lock, { force: true });
  }
}

async function takeLock(path: string, lock: string): Promise<void> {
  for (;;) {
    try {
      await access(path, constants.W_OK);
      return await writeFile(lock, "", { flag: "wx" });
    } catch (error) {
      if (isUnwritable(error)) {
        throw new LoginError(
          `its OIDC token has expired, and a new one cannot be saved in ${path}`,
          "copy the kubeconfig to a folder that you can write, and point KUBECONFIG at the copy.",
        );
      }
      if (codeOf(error) !== "EEXIST") throw error;
    }
    if ((await ageOf(lock)) > LOCK_LASTS_MS) await rm(lock, { force: true });
    else await sleep(LOCK_POLL_MS);
  }
}

async function ageOf(lock: string): Promise<number> {
  try {
    return Date.now() - (await stat(lock)).mtimeMs;
  } catch (error) {
    if (codeOf(error) === "ENOENT") return 0;
    throw error;
  }
}

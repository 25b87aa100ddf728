/** Reads the files of settings that a stack's `extends` names. */
import { realpath } from "node:fs/promises";
import { isAbsolute, posix, resolve } from "node:path";
import { Failure } from "../errors/failure";
import { nearest } from "../errors/wording";
import { type Fields, fieldsAt, isFields, textAt } from "../kube/fields";
import { isUrl } from "./addons";
import { asMeant } from "./as-meant";
import type { Layer } from "./layers";
import { formatPath } from "./problems";
import { readPulumiFile } from "./pulumi-file";
import { isEncrypted, leavesOf } from "./secret-settings";
import { SETTING_NAMES } from "./settings";

const MOST_FILES = 50;

/** The files first, each after those that it extends, and last the stack's own settings. `folder` holds Pulumi.yaml. */
export async function layersOf(own: Fields, folder: string): Promise<Layer[]> {
  const layers: Layer[] = [];
  const read = new Set<string>();
  async function add(
    { extends: listed, ...settings }: Fields,
    file: string | undefined,
    chain: readonly string[],
  ): Promise<void> {
    for (const next of pathsIn(listed, file)) {
      const parsed = await readPulumiFile(resolve(folder, next), next).catch((error: unknown) => {
        if (error instanceof Failure) error.message = `${file ?? "The stack"} extends ${next}. ${error.message}`;
        throw error;
      });
      const real = await realpath(resolve(folder, next));
      if (chain.includes(real))
        throw new Failure("bad-input", `${file} extends ${next}, which leads back to it.`, "remove one of the two.");
      // A base that two files share counts once, so that it cannot undo what the first of them has set.
      if (read.has(real)) continue;
      if (read.add(real).size > MOST_FILES)
        throw new Failure("bad-input", `The stack extends more than ${MOST_FILES} files.`, "join some of them.");
      await add(withPathsFrom(next, asMeant(checked(parsed.value, next), parsed.spelled)), next, [...chain, real]);
    }
    layers.push({ file, settings });
  }
  await add(own, undefined, []);
  return layers;
}

function pathsIn(listed: unknown, file: string | undefined): string[] {
  const paths: unknown[] = Array.isArray(listed) ? listed : listed === undefined || listed === null ? [] : [listed];
  return paths.map((path) => {
    if (typeof path === "string" && /\S/.test(path) && !isUrl(path)) return from(file, path);
    throw new Failure(
      "bad-input",
      `extends${file ? ` in ${file}` : ""} must list files, by paths that are not secret.`,
      "write it as [./platform.yaml]. A URL is not downloaded.",
    );
  });
}

/** A path in a file is relative to that file. It stays relative, to the project, since the state may hold it. */
function from(file: string | undefined, path: string): string {
  if (file === undefined || isAbsolute(path)) return path;
  const joined = posix.join(posix.dirname(file.replaceAll("\\", "/")), path);
  return isAbsolute(joined) || joined.startsWith("../") ? joined : `./${joined}`;
}

function withPathsFrom(file: string, settings: Fields): Fields {
  if (!isFields(settings.addons)) return settings;
  const moved = (path: unknown): unknown =>
    typeof path === "string" && path && !isUrl(path) ? from(file, path) : path;
  const addons = Object.entries(settings.addons).map(([name, addon]) => {
    if (!isFields(addon)) return [name, addon];
    // Its repo may be in another file, so a chart is a path only if it looks like one.
    const isPath = (key: string): boolean => key !== "chart" || /^\.|\/|\.tgz$/.test(textAt(addon, key) ?? "");
    const paths = ["manifest", "kustomize", "chart", "valuesFiles"]
      .filter((key) => addon[key] !== undefined && isPath(key))
      .map((key) => [key, Array.isArray(addon[key]) ? addon[key].map(moved) : moved(addon[key])]);
    return [name, { ...addon, ...Object.fromEntries(paths) }];
  });
  return { ...settings, addons: Object.fromEntries(addons) };
}

function checked(value: unknown, file: string): Fields {
  const refusal = (problem: string, fix: string): Failure =>
    new Failure("bad-input", `${file} ${problem}. Nothing was changed.`, fix);
  // An empty file, as a failed command leaves it, would remove all that the real one deploys.
  if (!isFields(value))
    throw refusal("holds no map of settings", "write settings such as placement at its top, or {} for none.");
  const known = [...SETTING_NAMES, "extends"];
  for (const key of Object.keys(value).filter((key) => !known.includes(key))) {
    if (key === "config" || key.startsWith("cluster-addons:"))
      throw refusal(
        "is written like a stack file",
        "write the settings at its top, with no config: and no cluster-addons: before them.",
      );
    const guess = nearest(key, known);
    throw refusal(
      `has ${key}, which is not a setting`,
      guess ? `did you mean ${guess}?` : `use one of ${known.join(", ")}.`,
    );
  }
  const secret = leavesOf(fieldsAt(value)).find((leaf) => isEncrypted(leaf.value));
  if (!secret) return value;
  throw refusal(
    `has the secret ${formatPath(secret.path)}, and Pulumi decrypts only a stack's own file`,
    "remove it there, and give it to each stack with pulumi config set --secret --path.",
  );
}

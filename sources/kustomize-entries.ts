/** Kustomize downloads a remote entry with no pin, and has no flag against that. So we look for one before it runs. */
import { existsSync } from "node:fs";
import { realpath, stat } from "node:fs/promises";
import { join, relative, resolve } from "node:path";
import { Failure } from "../errors/failure";
import { isFields, listAt, textAt } from "../kube/fields";
import { decodeText } from "../kube/text";
import { readYaml } from "../kube/yaml";
import { readBounded } from "./store";

const FILE_NAMES = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
const URL_START = /^(git::|[a-z][a-z0-9+.-]*:\/\/|https?:)/i;
const GIT_SHORTHAND = /^([a-z][-a-z0-9]*@|github\.com[/:])/i;

/** The fields whose entries may be folders with kustomizations of their own. */
const BASES = ["resources", "bases", "components"];
/** The same, but what these yield configures plugins, which name files too. An entry may also be YAML text. */
const PLUGINS = ["generators", "transformers", "validators"];
/** Where a kustomization, or a built-in plugin's configuration, names a file. */
const FILES = [
  ...["crds", "configurations", "patchesStrategicMerge", "path", "paths", "targetFilePath"],
  ...["patches", "patchesJson6902", "replacements", "openapi"].map((field) => `${field}.path`),
  ...["", "configMapGenerator.", "secretGenerator."].flatMap((at) => [`${at}files`, `${at}envs`, `${at}env`]),
];

export function kustomizationIn(folder: string): string | undefined {
  return FILE_NAMES.map((name) => join(folder, name)).find((path) => existsSync(path));
}

/** Follows the tree of kustomizations. Kustomize itself reports what is missing or malformed. */
export async function refuseRemoteEntries(top: string, project: string): Promise<void> {
  const seen = new Set<string>();
  const shown = (file: string): string => relative(project, file);
  const read = async (file: string): Promise<unknown[]> =>
    documentsIn(decodeText(await readBounded(file), shown(file)), shown(file));

  async function visitFolder(path: string, yieldsPlugins: boolean): Promise<void> {
    const folder = await realpath(path);
    const file = kustomizationIn(folder);
    if (!file || seen.has(`${yieldsPlugins} ${folder}`)) return;
    seen.add(`${yieldsPlugins} ${folder}`);
    for (const kustomization of await read(file)) {
      refuseCharts(kustomization, shown(file));
      refuseRemote(entriesAt(kustomization, [...BASES, ...PLUGINS, ...FILES]), folder, shown(file));
      for (const entry of entriesAt(kustomization, BASES)) await visitEntry(entry, folder, file, yieldsPlugins);
      for (const entry of entriesAt(kustomization, PLUGINS)) await visitEntry(entry, folder, file, true);
    }
  }

  async function visitEntry(entry: string, folder: string, file: string, isPlugin: boolean): Promise<void> {
    const path = resolve(folder, entry);
    const exists = existsSync(path);
    if (exists && (await stat(path)).isDirectory()) return visitFolder(path, isPlugin);
    if (!isPlugin) return;
    for (const plugin of exists ? await read(path) : documentsIn(entry, shown(file))) {
      refuseRemote(entriesAt(plugin, FILES), folder, shown(exists ? path : file));
    }
  }

  await visitFolder(top, false);
}

function documentsIn(text: string, file: string): unknown[] {
  return readYaml(text, file).flatMap(({ value }) =>
    textAt(value, "kind")?.endsWith("List") ? listAt(value, "items") : value,
  );
}

/** The values at a path, through any lists. Kustomize takes a field's name in any case. */
function valuesAt(value: unknown, [key, ...rest]: readonly string[]): unknown[] {
  if (Array.isArray(value)) return value.flatMap((item) => valuesAt(item, key === undefined ? [] : [key, ...rest]));
  if (key === undefined) return value === null ? [] : [value];
  const fields = Object.entries(isFields(value) ? value : {});
  return fields.flatMap(([name, item]) => (name.toLowerCase() === key.toLowerCase() ? valuesAt(item, rest) : []));
}

function entriesAt(document: unknown, paths: readonly string[]): string[] {
  return paths.flatMap((path) =>
    valuesAt(document, path.split("."))
      .filter((entry) => typeof entry === "string")
      // A generator's file may be given as key=path.
      .map((entry) => (path.endsWith("files") ? entry.replace(/^[^=:]*=/, "") : entry)),
  );
}

function refuseRemote(entries: readonly string[], folder: string, file: string): void {
  const isRemote = (entry: string): boolean =>
    URL_START.test(entry) || (GIT_SHORTHAND.test(entry) && !existsSync(resolve(folder, entry)));
  const remote = entries.find(isRemote);
  if (remote === undefined) return;
  throw new Failure(
    "bad-input",
    `${file} has a remote entry, which kustomize would download with no pin: ${remote.replace(/(?<=\/\/)[^/]*@|\?.*/gs, "")}`,
    "save a copy in the project and name that, or install it as an add-on of its own, with manifest and sha256.",
  );
}

function refuseCharts(kustomization: unknown, file: string): void {
  const field = ["helmCharts", "helmChartInflationGenerator"].find((key) => valuesAt(kustomization, [key]).length > 0);
  if (field === undefined) return;
  throw new Failure(
    "bad-input",
    `${file} has ${field}, for which kustomize would download a chart with no pin, and mistake its hooks for objects.`,
    "install the chart as an add-on of its own, with chart, and change its objects with patches.",
  );
}

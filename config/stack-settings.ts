/** A stack's settings as the program and the commands both use them: as they were meant, and over the files that they extend. */
import type { Fields } from "../kube/fields";
import { asMeant } from "./as-meant";
import { layersOf } from "./extends";
import { type Layer, mergeLayers, namingFiles } from "./layers";
import { SETTING_NAMES } from "./settings";
import { NAMESPACE } from "./stack-config";

export interface StackSettings {
  readonly settings: Fields;
  /** The files that the stack extends. */
  readonly beneath: readonly Layer[];
  /** Runs `work`, and makes its error name the file of each setting that the error is about. */
  explaining<T>(work: () => Promise<T>): Promise<T>;
}

/** `spelledConfig` is the `config` of the stack's file, as it is spelled there. */
export async function stackSettings(given: Fields, spelledConfig: Fields, folder: string): Promise<StackSettings> {
  const spelled = Object.fromEntries(SETTING_NAMES.map((name) => [name, spelledConfig[NAMESPACE + name]]));
  const own = asMeant(given, spelled);
  if (own.extends === undefined) return { settings: own, beneath: [], explaining: (work) => work() };
  const emptied = SETTING_NAMES.filter((name) => spelled[name] === null || spelled[name] === "");
  const layers = await layersOf({ ...Object.fromEntries(emptied.map((name) => [name, null])), ...own }, folder);
  return {
    settings: mergeLayers(layers),
    beneath: layers.slice(0, -1),
    explaining: (work) =>
      work().catch((error: unknown) => {
        if (error instanceof Error) error.message = namingFiles(error.message, layers);
        throw error;
      }),
  };
}

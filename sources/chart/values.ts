/** The values that an add-on's settings give its chart. */
import { resolve } from "node:path";
import type { AddonSettings } from "../../config/addons";
import { allOrRefuse, codeOf, Failure, messageOf } from "../../errors/failure";
import { type Fields, isFields } from "../../kube/fields";
import { decodeText } from "../../kube/text";
import { readYaml } from "../../kube/yaml";
import { readBounded, type Store } from "../store";
import type { ChartValues } from "./chart";

export async function valuesOf(addon: string, settings: AddonSettings, store: Store): Promise<ChartValues> {
  const files = await allOrRefuse((settings.valuesFiles ?? []).map((file) => readValuesFile(addon, file, store)));
  return { plain: mergeValues(...files, settings.values ?? {}), secret: settings.secretValues ?? {} };
}

/** As Helm merges its -f files: maps merge, and all else replaces. A null stays, because it tells Helm to drop a default. */
export function mergeValues(...layers: Fields[]): Fields {
  const merged = new Map<string, unknown>();
  for (const [key, value] of layers.flatMap((layer) => Object.entries(layer))) {
    const earlier = merged.get(key);
    merged.set(key, isFields(earlier) && isFields(value) ? mergeValues(earlier, value) : value);
  }
  return Object.fromEntries(merged);
}

/** Helm and kubectl share one YAML parser. */
export function parseValues(bytes: Uint8Array, file: string): Fields {
  const documents = readYaml(decodeText(bytes, file), file).map(({ value, origin }) => {
    if (isFields(value)) return value;
    throw new Failure("bad-input", `${origin} is not a map of values.`, "write each value as key: value.");
  });
  return mergeValues(...documents);
}

async function readValuesFile(addon: string, file: string, store: Store): Promise<Fields> {
  try {
    return parseValues(await readBounded(resolve(store.folder, file)), file);
  } catch (error) {
    if (!codeOf(error)) throw error;
    throw new Failure(
      "bad-input",
      `Cannot read a values file of ${addon}: ${messageOf(error)}.`,
      `check addons.${addon}.valuesFiles; each is a file on this machine, and a relative path starts at the project's folder.`,
    );
  }
}

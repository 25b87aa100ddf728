/** Merges files of settings beneath a stack's own, and remembers which file set what. Pure. */
import { type Fields, fieldsAt, isFields } from "../kube/fields";
import { valuesAsMap } from "./charts";
import { formatPath } from "./problems";

type Path = readonly (string | number)[];

export interface Layer {
  /** Undefined for the stack's own settings. */
  readonly file?: string;
  readonly settings: Fields;
}

/** Later layers win. Maps merge at any depth, any other value replaces, and null removes. */
export function mergeLayers(layers: readonly Layer[]): Fields {
  return fieldsAt(layers.reduce<unknown>((below, { settings }) => merge(below, settings, []), {}));
}

function merge(below: unknown, above: unknown, path: Path): unknown {
  const joinsValues = below !== undefined && isValues(path) && path.length === 3;
  const [base, own] = [below, above].map((value) => (joinsValues ? (valuesAsMap(value) ?? value) : value));
  if (!isFields(own)) return own;
  const merged = new Map(Object.entries(fieldsAt(base)));
  for (const [key, value] of Object.entries(own)) {
    // Among a chart's values, a null with nothing beneath it is for Helm, which then removes the chart's default.
    if (value === null && (merged.has(key) || !isValues(path))) merged.delete(key);
    else merged.set(key, merge(merged.get(key), value, [...path, key]));
  }
  return Object.fromEntries(merged);
}

function isValues([section, , key]: Path): boolean {
  return section === "addons" && (key === "values" || key === "secretValues");
}

/** After each setting that a message names, adds the file that set it, unless that is the stack's own. */
export function namingFiles(message: string, layers: readonly Layer[]): string {
  if (layers.every(({ file }) => file === undefined)) return message;
  const origins = originsOf(layers);
  const fileOf = (setting: string): string | undefined => {
    const parent = setting.replace(/(\.[^.]*|\[\d+\])$/, "");
    // A missing setting belongs in the file that has the map around it.
    return origins.has(setting) ? origins.get(setting) : parent === setting ? undefined : fileOf(parent);
  };
  // A single word is a setting only where it starts an item of a list.
  const inLine = (line: string): string =>
    line.replace(/(?<=^ {2})\w+(?= is )|(?<![-\w./"])\w+(?:\.[-\w/]+|\[\d+\])+/g, (setting) => {
      const file = fileOf(setting);
      return file ? `${setting} (in ${file})` : setting;
    });
  // A fix may hold a command to copy.
  return message.replace(/^(?! *Fix: ).+$/gm, inLine);
}

/** By each setting's path. A map that several layers add to has no one file. */
function originsOf(layers: readonly Layer[]): Map<string, string | undefined> {
  const origins = new Map<string, string | undefined>();
  const visit = (value: unknown, path: Path, file: string | undefined, inList: boolean): void => {
    const setting = formatPath(path);
    origins.set(setting, isFields(value) && !inList && origins.has(setting) ? undefined : file);
    if (Array.isArray(value)) for (const [index, item] of value.entries()) visit(item, [...path, index], file, true);
    for (const [key, item] of Object.entries(fieldsAt(value))) visit(item, [...path, key], file, inList);
  };
  for (const { file, settings } of layers) visit(settings, [], file, false);
  return origins;
}

import { isDeepStrictEqual } from "node:util";
import { type Fields, isFields, textAt, valueAt } from "../kube/fields";
import { Hidden } from "./secrets";

export interface FieldChange {
  /** Such as `spec.containers[web].image`. */
  readonly path: string;
  /** Undefined where the field is absent. */
  readonly before: unknown;
  readonly after: unknown;
}

/** The fields that differ. List items that have names are matched by them, so an insertion is one change. */
export function fieldChanges(before: unknown, after: unknown, path = ""): FieldChange[] {
  if (isDeepStrictEqual(before, after)) return [];
  const [oldMap, newMap] = [mapOf(before), mapOf(after)];
  if (oldMap && newMap) {
    return keysOf(oldMap, newMap).flatMap((key) =>
      fieldChanges(valueAt(before, key), valueAt(after, key), pathTo(path, key)),
    );
  }
  const whole = [{ path, before, after }];
  if (!Array.isArray(before) || !Array.isArray(after) || ![...before, ...after].every(mapOf)) return whole;
  const named = [before, after].every(hasNames);
  const [oldItems, newItems] = [itemsOf(before, named), itemsOf(after, named)];
  const changed = keysOf(oldItems, newItems).flatMap((key) => {
    const [was, is] = [valueAt(oldItems, key), valueAt(newItems, key)];
    return was && is ? fieldChanges(was, is, `${path}[${key}]`) : [{ path: `${path}[${key}]`, before: was, after: is }];
  });
  // The order alone may have changed.
  return changed.length > 0 ? changed : whole;
}

export function pathTo(parent: string, key: string): string {
  return parent + (/^[-\w]+$/.test(key) ? `${parent && "."}${key}` : `["${key}"]`);
}

/** An absent map is an empty one. */
function mapOf(value: unknown = {}): Fields | undefined {
  return isFields(value) && !(value instanceof Hidden) ? value : undefined;
}

function keysOf(before: Fields, after: Fields): string[] {
  return [...new Set([...Object.keys(before), ...Object.keys(after)])];
}

function hasNames(list: readonly unknown[]): boolean {
  return new Set(list.flatMap((item) => textAt(item, "name") ?? [])).size === list.length;
}

function itemsOf(list: readonly unknown[], named: boolean): Fields {
  return Object.fromEntries(list.map((item, index) => [named ? textAt(item, "name") : index, item]));
}

/** Reads `metadata.managedFields`, in which the API server records who last wrote each field of an object. */
import { type Fields, fieldsAt, isFields, listAt, textAt, valueAt } from "./fields";
import { FIELD_MANAGER } from "./marks";
import type { KubeObject } from "./object";

export interface Manager {
  readonly name: string;
  readonly role: "us" | "person" | "controller";
  /** Such as `scale`. Absent for a write to the object itself. */
  readonly subresource?: string;
  /** Of its last write that changed something. */
  readonly time?: string;
}

/** A manager, with the part of its field set that lies at one place in the object. */
export interface Holding {
  readonly manager: Manager;
  readonly fields: Fields;
}

/** The names under which command-line tools, desktop clients and browsers write. Any other manager is a controller. */
const PEOPLES_TOOLS =
  /^(kubectl|helm$|oc$|k9s|kubecolor|(open|free)?lens$|node-fetch$|headlamp|dashboard$|Mozilla$|curl$|PostmanRuntime$)/i;

function roleOf(name: string): Manager["role"] {
  if (name === FIELD_MANAGER) return "us";
  return PEOPLES_TOOLS.test(name) ? "person" : "controller";
}

export function holdingsOf(object: KubeObject): Holding[] {
  return listAt(object, "metadata", "managedFields").map((entry) => {
    const name = textAt(entry, "manager") ?? "";
    const manager = {
      name,
      role: roleOf(name),
      subresource: textAt(entry, "subresource"),
      time: textAt(entry, "time"),
    };
    return { manager, fields: fieldsAt(entry, "fieldsV1") };
  });
}

function narrow(holdings: readonly Holding[], find: (fields: Fields) => unknown): Holding[] {
  return holdings.flatMap(({ manager, fields }) => {
    const inner = find(fields);
    return isFields(inner) ? [{ manager, fields: inner }] : [];
  });
}

/** Those who hold the field `name` of a map, or something inside it. */
export function holdingField(holdings: readonly Holding[], name: string): Holding[] {
  return narrow(holdings, (fields) => valueAt(fields, `f:${name}`));
}

/** The fields that identify an item, where the API server merges this list item by item. None for any other list. */
export function listKeys(holdings: readonly Holding[]): string[] {
  const step = holdings.flatMap(({ fields }) => Object.keys(fields)).find((key) => key.startsWith("k:"));
  return step ? Object.keys(JSON.parse(step.slice("k:".length))) : [];
}

/** Those who hold an item of such a list, or something inside it. */
export function holdingItem(holdings: readonly Holding[], keys: readonly string[], item: unknown): Holding[] {
  const isItem = (step: string): boolean => {
    const identity: unknown = step.startsWith("k:") && JSON.parse(step.slice("k:".length));
    return isFields(identity) && keys.every((key) => valueAt(identity, key) === valueAt(item, key));
  };
  return narrow(holdings, (fields) => Object.entries(fields).find(([step]) => isItem(step))?.[1]);
}

/** Whether the value here is held as a whole, as a scalar, a selector or a list of rules is. */
export function isAtomic(holdings: readonly Holding[]): boolean {
  return holdings.length > 0 && holdings.every(({ fields }) => Object.keys(fields).length === 0);
}

/** Lists whose items the API server tells apart by a key, and the way to fold items that share one. */
import { fieldsAt, listAt, textAt, valueAt } from "../../kube/fields";
import { podSpecPath } from "../../kube/kinds";
import type { KubeObject } from "../../kube/object";

/** A list without its repeats, and one note for each thing that was done to it. */
export interface Folded {
  readonly items: readonly unknown[];
  readonly notes: readonly string[];
}

export type Path = readonly (string | number)[];

export interface KeyedList {
  readonly path: Path;
  /** How the warning names the list. */
  readonly label: string;
  fold(items: readonly unknown[]): Folded;
}

export function replaceAt(root: unknown, [step, ...rest]: Path, value: unknown): unknown {
  if (step === undefined) return value;
  const inner = replaceAt(valueAt(root, step), rest, value);
  return typeof step === "number" ? listAt(root).with(step, inner) : { ...fieldsAt(root), [step]: inner };
}

export function containersOf(object: KubeObject): { path: Path; name: string }[] {
  const pod = podSpecPath(object);
  if (!pod) return [];
  return ["initContainers", "containers"].flatMap((list) =>
    listAt(object, ...pod, list).map((one, index) => ({
      path: [...pod, list, index],
      name: textAt(one, "name") ?? "",
    })),
  );
}

/** The items that share a key become one, in the first one's place. An item with no key is left for the API server to judge. */
export function folding(
  keyOf: (item: unknown) => string | undefined,
  join: (earlier: unknown, later: unknown) => unknown = (_, later) => later,
): KeyedList["fold"] {
  return (items) => {
    const byKey = new Map<string | number, unknown>();
    const repeated = new Set<string | number>();
    for (const [index, item] of items.entries()) {
      const key = keyOf(item) ?? index;
      if (byKey.has(key)) repeated.add(key);
      byKey.set(key, byKey.has(key) ? join(byKey.get(key), item) : item);
    }
    const notes = [...repeated].map((key) => `lists ${key || "an empty name"} more than once. It is applied once.`);
    return { items: [...byKey.values()], notes };
  };
}

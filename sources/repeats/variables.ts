/** A variable that a container sets twice. The last value wins, but `$(NAME)` between the two means the earlier one. */
import { fieldsAt, textAt, valueAt } from "../../kube/fields";
import type { Folded } from "./lists";

/** As the kubelet reads a value: `$$` is one dollar, and so starts no reference. */
const REFERENCE = /\$\$|\$\(([^)]*)\)/g;
/** Values that refer to each other can double in length at each step. */
const LONGEST_INLINED = 4096;

export function foldVariables(variables: readonly unknown[]): Folded {
  const names = variables.map((variable) => textAt(variable, "name"));
  const lastIndex = new Map(names.map((name, index) => [name, index]));
  const used = referredTo(variables);
  /** What a reference becomes, while it means a value that a later one overrides. */
  const standIns = new Map<string, string>();
  const items: unknown[] = [];
  const notes = new Set<string>();
  for (const [index, given] of variables.entries()) {
    const name = names[index];
    const variable = withReferences(given, standIns);
    if (name === undefined || lastIndex.get(name) === index) {
      items.push(variable);
      if (name !== undefined && standIns.delete(name) && isOptional(variable)) notes.add(lostDefault(name));
      continue;
    }
    notes.add(`sets ${name} more than once. The last value is used, as with kubectl apply.`);
    const text = plainTextOf(variable);
    const spare = spareName(`${name}_EARLIER_${index + 1}`, lastIndex);
    standIns.set(name, text ?? `$(${spare})`);
    if (text !== undefined || !used.has(index)) continue;
    items.push({ ...fieldsAt(variable), name: spare });
    notes.add(`refers to an earlier value of ${name}, which is kept as ${spare}.`);
  }
  return { items, notes: [...notes] };
}

/** The indexes of the variables whose values a later variable refers to. */
function referredTo(variables: readonly unknown[]): Set<number | undefined> {
  const latest = new Map<string | undefined, number>();
  const read = new Set<number | undefined>();
  for (const [index, variable] of variables.entries()) {
    for (const [, name] of (textAt(variable, "value") ?? "").matchAll(REFERENCE)) if (name) read.add(latest.get(name));
    latest.set(textAt(variable, "name"), index);
  }
  return read;
}

function withReferences(variable: unknown, standIns: ReadonlyMap<string, string>): unknown {
  const value = textAt(variable, "value");
  if (value === undefined || standIns.size === 0) return variable;
  return { ...fieldsAt(variable), value: value.replace(REFERENCE, (whole, name = "") => standIns.get(name) ?? whole) };
}

/** A value that means the same wherever it stands. */
function plainTextOf(variable: unknown): string | undefined {
  const value = valueAt(variable, "value") ?? "";
  const isPlain = typeof value === "string" && !value.includes("$") && value.length <= LONGEST_INLINED;
  return isPlain && valueAt(variable, "valueFrom") === undefined ? value : undefined;
}

function spareName(wanted: string, taken: ReadonlyMap<string | undefined, number>): string {
  return taken.has(wanted) ? spareName(`${wanted}_`, taken) : wanted;
}

function isOptional(variable: unknown): boolean {
  return Object.values(fieldsAt(variable, "valueFrom")).some((source) => valueAt(source, "optional") === true);
}

/** The kubelet skips an optional variable whose key is missing, and one item cannot say "or else". */
function lostDefault(name: string): string {
  return `takes the last value of ${name} from an optional key. While that key is missing, ${name} is unset, and does not have its earlier value.`;
}

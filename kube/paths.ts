/** Paths into an object that may lead through lists, written as `spec.nodeSets[0].podTemplate`. */
import { type Fields, isFields, listAt, valueAt } from "./fields";

export type FieldPath = readonly (string | number)[];

/** The paths in `root` that have a value. In the pattern, `[]` stands for each item of a list. */
export function pathsMatching(root: unknown, pattern: string): FieldPath[] {
  let paths: FieldPath[] = [[]];
  for (const step of pattern.match(/\[\]|[^.[\]]+/g) ?? []) {
    paths = paths.flatMap((path): FieldPath[] =>
      step === "[]" ? listAt(root, ...path).map((_, index) => [...path, index]) : [[...path, step]],
    );
  }
  return paths.filter((path) => valueAt(root, ...path) !== undefined);
}

/** A copy of `root` with `value` at `path`. Missing maps are created. A list's item must be there. */
export function withValueAt<T extends Fields>(root: T, path: FieldPath, value: unknown): T {
  const within = (holder: unknown, [step, ...rest]: FieldPath): unknown => {
    if (step === undefined) return value;
    if (typeof step === "number") return listAt(holder).with(step, within(valueAt(holder, step), rest));
    return { ...(isFields(holder) ? holder : {}), [step]: within(valueAt(holder, step), rest) };
  };
  const [key, ...rest] = path;
  return key === undefined ? root : { ...root, [key]: within(valueAt(root, key), rest) };
}

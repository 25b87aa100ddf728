/** Lets the rules that span several keys read typed values even when some settings are bad, so that one run reports all. */

import type * as z from "zod";
import { isFields } from "../kube/fields";
import { type Problem, problemsOf } from "./problems";

/**
 * Settings as they were written, before defaults. A value is `undefined` if it was not given, and `null` if the schema
 * refused it. A refused value has been reported already, so a rule may count it as given but cannot read it.
 */
export type Draft<T> =
  | null
  | (T extends readonly (infer Item)[]
      ? readonly Draft<Item>[]
      : T extends object
        ? { readonly [Key in keyof T]?: Draft<T[Key]> }
        : T);

export interface Parsed<Schema extends z.ZodType> {
  /** Undefined if there are problems. */
  readonly value: z.output<Schema> | undefined;
  readonly problems: readonly Problem[];
  readonly draft: Draft<z.input<Schema>>;
}

/** The draft has its type because the schema has checked every value that is left in it. */
export function parseWithDraft<Schema extends z.ZodType>(schema: Schema, input: unknown): Parsed<Schema>;
export function parseWithDraft(schema: z.ZodType, input: unknown): Parsed<z.ZodType> {
  const { data, error } = schema.safeParse(input);
  const problems = problemsOf(error?.issues ?? []);
  return {
    value: data,
    problems,
    draft: withoutRefused(
      input,
      problems.map(({ path }) => path),
    ),
  };
}

function withoutRefused(value: unknown, refused: readonly Problem["path"][]): unknown {
  if (refused.length === 0) return value;
  if (refused.some((path) => path.length === 0)) return null;
  const child = (key: PropertyKey, item: unknown): unknown =>
    withoutRefused(
      item,
      refused.filter(([first]) => first === key).map((path) => path.slice(1)),
    );
  if (Array.isArray(value)) return value.map((item, index) => child(index, item));
  if (!isFields(value)) return value;
  // In YAML, a key with nothing after its colon is null. The rules take that as not given.
  const entries = Object.entries(value);
  return Object.fromEntries(
    entries.map(([key, item]) => [key, item === null || item === undefined ? undefined : child(key, item)]),
  );
}

export function isGiven(value: unknown): boolean {
  return value !== undefined;
}

/** The building blocks that all settings share, a built-in add-on's own included. Every message is the fix. */
import * as z from "zod";

export function textWhere(accepts: (text: string) => boolean, fix: string): z.ZodType<string, string> {
  return z.custom<string>((value) => typeof value === "string" && accepts(value), fix);
}

export function matching(pattern: RegExp, fix: string): z.ZodType<string, string> {
  return textWhere((text) => pattern.test(text), fix);
}

export function wholeNumber(min: number, max: number, what: string): z.ZodType<number, number> {
  const accepts = (value: unknown): boolean =>
    typeof value === "number" && Number.isInteger(value) && value >= min && value <= max;
  return z.custom<number>(accepts, `give ${what} from ${min} to ${max}`);
}

export function listOf<Item extends z.ZodType>(item: Item): z.ZodArray<Item> {
  return z.array(item, "give a list, written as [a, b] or with a dash before each item");
}

const DNS_LABEL = /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/;

export const flag = z.boolean("use true or false");
export const shortName = matching(DNS_LABEL, "give a name of at most 63 lower-case letters, digits and hyphens");

/** Finds secret values in other text. */

export const PLACEHOLDER = "[secret]";
/** A shorter text is found only as a whole word, because it would turn up by chance inside others. */
export const DISTINCT_LENGTH = 8;

export type Pattern = string | RegExp;

/** A regular expression's source that matches this text. */
export function literally(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

/** The longest first, so that a text is blanked before any part of it is. */
export function patternsFor(texts: readonly string[]): Pattern[] {
  return [...new Set(texts)]
    .filter(Boolean)
    .sort((a, b) => b.length - a.length)
    .map((text) =>
      text.length >= DISTINCT_LENGTH ? text : new RegExp(`(?<![A-Za-z0-9])${literally(text)}(?![A-Za-z0-9])`, "g"),
    );
}

export function holdsAny(text: string, patterns: readonly Pattern[]): boolean {
  return patterns.some((pattern) => (typeof pattern === "string" ? text.includes(pattern) : text.search(pattern) >= 0));
}

export function blank(text: string, patterns: readonly Pattern[]): string {
  return patterns.reduce<string>((rest, pattern) => rest.replaceAll(pattern, PLACEHOLDER), text);
}

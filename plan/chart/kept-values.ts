/** Puts earlier values in the place of drawn ones, and keeps every copy of a value equal to it. */
import { sha256 } from "../../kube/digest";
import { type Generated, partsOf } from "./draws";
import { isSecretData } from "./object-values";
import { earlierParts } from "./random-parts";

/** A shorter value would turn up by chance inside others. */
const DISTINCT_LENGTH = 6;

/** The ways in which templates copy a value. */
const FORMS: readonly ((text: string) => string)[] = [
  (text) => text,
  (text) => Buffer.from(text, "latin1").toString("base64"),
  (text) => Buffer.from(`${text}\n`, "latin1").toString("base64"),
  (text) => sha256(Buffer.from(text, "latin1")),
  (text) => new URLSearchParams({ "": text }).toString().slice(1),
  (text) => JSON.stringify(text).slice(1, -1),
];

/** One drawn part of a value. */
export interface Part {
  readonly of: Generated;
  readonly drawn: string;
  /** What the earlier object has in its place. */
  readonly earlier?: string;
}

export function partsWithEarlier(value: Generated, earlier: string | undefined): Part[] {
  const found = earlier === undefined ? [] : earlierParts(value.text, value.spans, earlier);
  return partsOf(value).map((drawn, at) => ({ of: value, drawn, earlier: found[at] }));
}

/**
 * The text that each part keeps. A part that has no earlier text, and is no copy of one that has, is left out.
 * One that `isDerived` is kept only as a copy.
 */
export function keep(parts: readonly Part[], isDerived?: (part: Part) => boolean): Map<Part, string> {
  const earlierOf = (part: Part): string | undefined => (isDerived?.(part) ? undefined : part.earlier);
  const replacements = new Map<string, string>();
  const kept = new Map<Part, string>();
  const rank = (part: Part): number =>
    earlierOf(part) === undefined ? 2 : isSecretData(part.of.object, part.of.path) ? 0 : 1;
  // An original is most likely in a Secret, and shorter than a text that has a copy of it.
  for (const part of parts.toSorted((a, b) => rank(a) - rank(b) || a.drawn.length - b.drawn.length)) {
    const [drawn, earlier] = [part.drawn, earlierOf(part)];
    const copies = [...replacements].filter(
      ([from]) => from === drawn || (from.length >= DISTINCT_LENGTH && drawn.includes(from)),
    );
    const agrees = copies.every(([, to]) => earlier?.includes(to));
    const text = agrees ? earlier : copies.reduce((all, [from, to]) => all.replaceAll(from, () => to), drawn);
    if (text === undefined) continue;
    kept.set(part, text);
    for (const form of FORMS) if (!replacements.has(form(drawn))) replacements.set(form(drawn), form(text));
  }
  return kept;
}

export function textWith({ text, spans }: Generated, parts: readonly string[]): string {
  return spans.reduceRight((all, { start, end }, at) => all.slice(0, start) + parts[at] + all.slice(end), text);
}

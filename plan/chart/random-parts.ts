/** Splits a generated text into what the chart fixed and what it drew, and finds the drawn parts in an earlier text. */
import { literally } from "../secret-text";

/** Where a text has a drawn part. */
export interface Span {
  readonly start: number;
  readonly end: number;
}

/** Two draws may agree on fewer characters by chance. */
const SHORTEST_FIXED = 4;
/** Between two drawn parts, they may agree on a whole group of a UUID. */
const SHORTEST_GAP = 8;
const LONGEST_CONTEXT = 64;
const WORD = /^[A-Za-z0-9]*$/;
const WORD_CHARACTER = /[A-Za-z0-9]/;
export const PEM_BLOCK = /-----BEGIN ([A-Z ]+)-----[^-]+-----END \1-----/g;
const BCRYPT = /\$2[aby]\$\d\d\$[./A-Za-z0-9]{53}/;
/** A PEM block, a password's hash, or the rest of a line. */
const PIECE = new RegExp(`${PEM_BLOCK.source}|${BCRYPT.source}|\\n|(?:(?!-----BEGIN |${BCRYPT.source}).|\\r)+|.`, "g");
/** A date with or without a time, a time, Go's monotonic reading, or a run of digits as `unixEpoch` and `date` give. */
export const CLOCK_READING =
  /\d{4}-\d\d-\d\d(?:[T _]\d\d[:-]?\d\d(?:[:-]?\d\d)?(?:\.\d+)?)?|\b\d\d:\d\d:\d\d(?:\.\d+)?|m=\+[\d.]+|\b[12]\d{9}\b|\b20\d\d[01]\d[0-3]\d[-T]?\d{4,6}\b/g;

export function isPasswordHash(text: string): boolean {
  return BCRYPT.exec(text)?.[0] === text;
}

/** The parts of `first` that `second` has drawn otherwise. A PEM block is one part, and so is a hash. */
export function drawnSpans(first: string, second: string): Span[] {
  const [ours, theirs] = [[...first.matchAll(PIECE)], [...second.matchAll(PIECE)]];
  if (ours.length !== theirs.length) return differences(first, second);
  return ours.flatMap(({ 0: line, index }, at) =>
    differences(line, theirs[at]?.[0] ?? "").map(({ start, end }) => ({ start: start + index, end: end + index })),
  );
}

function differences(first: string, second: string): Span[] {
  if (first === second) return [];
  if (first.startsWith("-----BEGIN ") || isPasswordHash(first)) return [{ start: 0, end: first.length }];
  const spans: Span[] = [];
  for (const found of first.length === second.length ? unequalPlaces(first, second) : [middle(first, second)]) {
    const last = spans.at(-1);
    if (last && found.end <= last.end) continue;
    let { start, end } = found;
    while (WORD_CHARACTER.test(first.charAt(start - 1))) start--;
    while (WORD_CHARACTER.test(first.charAt(end))) end++;
    if (start < SHORTEST_FIXED) start = 0;
    if (first.length - end < SHORTEST_FIXED) end = first.length;
    if (last && start - last.end < SHORTEST_GAP) start = spans.pop()?.start ?? start;
    spans.push({ start, end });
  }
  return spans.map((span) => withEdgeSigns(first, span));
}

/** Where signs are drawn too, both draws may start or end with the same ones. */
function withEdgeSigns(text: string, { start, end }: Span): Span {
  if (WORD.test(text.slice(start, end))) return { start, end };
  const before = /[^A-Za-z0-9]*$/.exec(text.slice(Math.max(0, start - 2), start))?.[0] ?? "";
  const after = /^[^A-Za-z0-9]*/.exec(text.slice(end, end + 2))?.[0] ?? "";
  return { start: start - before.length, end: end + after.length };
}

function unequalPlaces(first: string, second: string): Span[] {
  return first.split("").flatMap((character, at) => (character === second[at] ? [] : [{ start: at, end: at + 1 }]));
}

function middle(first: string, second: string): Span {
  let [start, tail] = [0, 0];
  while (first[start] === second[start]) start++;
  while (start + tail < first.length && first.at(-1 - tail) === second.at(-1 - tail)) tail++;
  return { start, end: first.length - tail };
}

/** What `earlier` has in the place of each span of `text`. The fixed parts may have changed since. */
export function earlierParts(text: string, spans: readonly Span[], earlier: string): (string | undefined)[] {
  const fixed = [0, ...spans.map(({ end }) => end)].map((from, at) => text.slice(from, spans[at]?.start));
  const drawn = spans.map(({ start, end }) => text.slice(start, end));
  // A text that is drawn whole keeps its earlier value, whatever that looked like.
  if (fixed.join("") === "") return spans.length === 1 ? [earlier || undefined] : blocksOf(drawn, earlier);
  const blocks = blocksOf(drawn, earlier);
  const between = partsBetween(fixed, earlier);
  return drawn.map((part, at) => {
    if (part.startsWith("-----BEGIN ")) return blocks[at];
    const whole = between?.[at];
    if (whole?.length === part.length) return whole;
    // A longer part may hold fixed text that the chart has dropped since, so a part of the drawn length comes first.
    return (
      nextTo(fixed[at] ?? "", part, fixed[at + 1] ?? "", earlier) ??
      (/^\W*\S+\W*$/.test(whole ?? "") ? whole : undefined)
    );
  });
}

/** PEM blocks correspond in their order. */
function blocksOf(drawn: readonly string[], earlier: string): (string | undefined)[] {
  const blocks = earlier.match(PEM_BLOCK) ?? [];
  const fits = blocks.length === drawn.filter((part) => part.startsWith("-----BEGIN ")).length;
  return drawn.map((part) => (fits && part.startsWith("-----BEGIN ") ? blocks.shift() : undefined));
}

function partsBetween([head = "", ...rest]: readonly string[], text: string): string[] | undefined {
  if (!text.startsWith(head)) return undefined;
  let from = head.length;
  const parts: string[] = [];
  for (const [at, fixed] of rest.entries()) {
    const to = at === rest.length - 1 ? text.length - fixed.length : text.indexOf(fixed, from + 1);
    if (to <= from || !text.startsWith(fixed, to)) return undefined;
    parts.push(text.slice(from, to));
    from = to + fixed.length;
  }
  return parts;
}

/** The one part of `text` that is as long as `part`, and has the same text before it, or else after it. */
function nextTo(before: string, part: string, after: string, text: string): string | undefined {
  const body = WORD.test(part) ? `(?<![A-Za-z0-9])[A-Za-z0-9]{${part.length}}(?![A-Za-z0-9])` : `.{${part.length}}`;
  const patterns: string[] = [];
  for (let length = LONGEST_CONTEXT; length >= SHORTEST_FIXED; length /= 2) {
    if (before.trim()) patterns.push(`(?<=${literally(before.slice(-length))})${body}`);
    if (after.trim()) patterns.push(`${body}(?=${literally(after.slice(0, length))})`);
  }
  const matches = patterns.map((pattern) => new Set(text.match(new RegExp(pattern, "g"))));
  return [...(matches.find(({ size }) => size === 1) ?? [])][0];
}

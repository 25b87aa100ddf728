/** Fits a review into one comment. */

export interface Section {
  readonly heading: string;
  /** Each entry is valid Markdown on its own, so that any can be left out. */
  readonly entries: readonly string[];
}

/** GitHub takes 65,536 characters. The rest is room for what a workflow adds. */
export const LONGEST_COMMENT_BYTES = 60_000;

const CUT = "Some of this review is left out to fit a comment. `pulumi preview --diff` shows everything.";

/**
 * The `urgent` sections get space first. The other `sections` share the rest evenly, so that no add-on crowds out
 * another.
 */
export function commentOf(opening: string, urgent: readonly Section[], sections: readonly Section[]): string {
  const whole = join([opening, ...[...urgent, ...sections].map((section) => textOf(section))]);
  if (sizeOf(whole) <= LONGEST_COMMENT_BYTES) return whole;
  const room = LONGEST_COMMENT_BYTES - sizeOf(join([opening, CUT]));
  const top = share(urgent, room * 0.8);
  return join([opening, ...top, ...share(sections, room - sizeOf(join(top))), CUT]);
}

const SMALLEST_SHARE = 1500;

function share(sections: readonly Section[], room: number): string[] {
  const shown = sections.slice(0, Math.floor(room / SMALLEST_SHARE));
  const texts = new Map<Section, string>();
  let left = room;
  // Smallest section first, so that the space it does not need goes to the larger ones.
  for (const section of shown.toSorted((a, b) => textOf(a).length - textOf(b).length)) {
    const text = textOf(section, left / (shown.length - texts.size));
    texts.set(section, text);
    left -= sizeOf(join([text, ""]));
  }
  return shown.flatMap((section) => texts.get(section) || []);
}

function textOf({ heading, entries }: Section, room = Number.POSITIVE_INFINITY): string {
  const lines = [`### ${heading}`, ""];
  const more = (count: number): string => `- and ${count} more`;
  let left = room - sizeOf(join([...lines, more(entries.length)]));
  if (left < 0) return "";
  for (const [index, entry] of entries.entries()) {
    left -= sizeOf(entry) + 1;
    if (left < 0) return [...lines, more(entries.length - index)].join("\n");
    lines.push(entry);
  }
  return lines.join("\n");
}

function join(blocks: readonly string[]): string {
  return `${blocks.join("\n\n")}\n`;
}

function sizeOf(text: string): number {
  return Buffer.byteLength(text);
}

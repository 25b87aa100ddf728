/** What a part of the preflight found. Each refusal is a whole message, with its fix. */
export interface Findings {
  readonly refusals: readonly string[];
  readonly warnings: readonly string[];
}

/** A false refusal is worse than a missed one, so any doubt makes it a warning. Each doubt follows "because". */
export function refuseUnless(doubts: readonly string[], problem: string): Findings {
  if (doubts.length === 0) return { refusals: [problem], warnings: [] };
  return { refusals: [], warnings: [`${problem}\nGoing on, because ${[...new Set(doubts)].join(", and ")}.`] };
}

export function merged(all: readonly Findings[]): Findings {
  return { refusals: all.flatMap(({ refusals }) => refusals), warnings: all.flatMap(({ warnings }) => warnings) };
}

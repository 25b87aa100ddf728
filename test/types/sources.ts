// Run by `npm run typecheck`, which fails if any line under a @ts-expect-error compiles.
import { localKind } from "../../sources/local";
import type { Source } from "../../sources/source";

const { forState, ...withoutForState } = localKind;

export const complete: typeof localKind = { ...withoutForState, forState };
// @ts-expect-error: a kind must say what may go in the state
export const incomplete: typeof localKind = withoutForState;

// @ts-expect-error: a URL is always pinned
export const unpinned: Source = { addon: "app", url: "https://example.org/app.yaml" };

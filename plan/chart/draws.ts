/** What a chart generates is what differs when it is rendered twice. */
import { isDeepStrictEqual } from "node:util";
import type { KubeObject } from "../../kube/object";
import type { Rendering } from "../../sources/chart/chart";
import { counterparts, type ObjectValue, valuesOf } from "./object-values";
import { CLOCK_READING, drawnSpans, type Span } from "./random-parts";

/** The same request, rendered twice. */
export interface Draws {
  readonly first: Rendering;
  readonly second: Rendering;
}

/** A value of the first draw that was made at random, wholly or in part. */
export interface Generated extends ObjectValue {
  readonly object: KubeObject;
  /** The text of the second draw. */
  readonly other: string;
  readonly spans: readonly Span[];
}

export function generatedIn({ first, second }: Draws): Generated[] {
  return [...counterparts(first, second)].flatMap(([object, twin]) => {
    if (isDeepStrictEqual(object, twin)) return [];
    const others = valuesOf(twin);
    const known = new Set([...others.values()].flatMap(({ text }) => wordsOf(text)));
    return [...valuesOf(object).values()].flatMap((value): Generated[] => {
      const other = others.get(value.place)?.text;
      if (other === undefined || other === value.text) return [];
      // Helm's `keys` lists a map in any order, which moves words and draws none.
      const isMoved = ({ start, end }: Span): boolean => {
        const words = wordsOf(value.text.slice(start, end));
        return words.length > 0 && words.every((word) => known.has(word));
      };
      // A drawn number may look like a reading of the clock, but the other draw does not start as it does.
      const readings = [...value.text.matchAll(CLOCK_READING)].filter(
        ([reading]) => /\D/.test(reading) || other.includes(reading.slice(0, -4)),
      );
      const isTime = ({ start, end }: Span): boolean =>
        readings.some(({ 0: reading, index }) => start < index + reading.length && index < end);
      const spans = drawnSpans(value.text, other).filter((span) => !isMoved(span) && !isTime(span));
      return spans.length > 0 ? [{ ...value, object, other, spans }] : [];
    });
  });
}

export function withoutClock(text: string): string {
  return text.replace(CLOCK_READING, "");
}

export function wordsOf(text: string): string[] {
  return text.match(/[A-Za-z0-9]+/g) ?? [];
}

export function partsOf({ text, spans }: Generated): string[] {
  return spans.map(({ start, end }) => text.slice(start, end));
}

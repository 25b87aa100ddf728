/** Tells a render that has really changed from one that has only been drawn again. */
import { isDeepStrictEqual } from "node:util";
import type { KubeObject } from "../../kube/object";
import type { Rendering } from "../../sources/chart/chart";
import { type Draws, generatedIn, withoutClock, wordsOf } from "./draws";
import { partsWithEarlier, textWith } from "./kept-values";
import { allOf, counterparts, type ObjectValue, valuesOf } from "./object-values";
import { RENEWED_ANNOTATION } from "./restarts";

/** Whether a render of the same inputs equals the earlier one, but for what the chart draws or reads from the clock. */
export function differsOnlyByChance(draws: Draws, earlier: Rendering): boolean {
  const pairs = counterparts(draws.first, earlier);
  if (pairs.size !== allOf(draws.first).length || pairs.size !== allOf(earlier).length) return false;
  const generated = generatedIn(draws);
  return [...pairs].every(([object, before]) => {
    if (isDeepStrictEqual(object, before)) return true;
    if (!isDeepStrictEqual(emptyPlaces(object), emptyPlaces(before))) return false;
    const [ours, theirs] = [valuesOf(object), valuesOf(before)];
    const drawn = generated.filter((value) => value.object === object);
    for (const value of drawn) {
      const text = theirs.get(value.place)?.text;
      const parts = partsWithEarlier(value, text).map((part) => part.earlier ?? part.drawn);
      if (text === undefined || withoutClock(textWith(value, parts)) !== withoutClock(text)) return false;
      ours.delete(value.place);
      theirs.delete(value.place);
    }
    return isDeepStrictEqual(steadyValues(object, ours), steadyValues(before, theirs));
  });
}

function steadyValues(object: KubeObject, values: ReadonlyMap<string, ObjectValue>): Map<string, string> {
  const steady = [...values.values()]
    .filter(({ path }) => path.at(-1) !== RENEWED_ANNOTATION)
    .map(({ path, place, text }): [string, string] => {
      // The inputs are the same, so a schedule differs only by the clock, and a checksum only if something else does.
      const isSchedule = object.kind === "CronJob" && path.join(".") === "spec.schedule";
      const isDigest = path.includes("annotations") && wordsOf(text).some((word) => /^[0-9a-f]{32,}$/.test(word));
      return [place, isSchedule || isDigest ? "" : withoutClock(text)];
    });
  return new Map(steady);
}

/** An empty map has no value to compare, and may still have a meaning, as a selector does. */
function emptyPlaces(value: unknown, place = ""): string[] {
  if (typeof value !== "object" || value === null || place.endsWith(".annotations")) return [];
  const entries = Object.entries(value);
  return entries.length === 0 ? [place] : entries.flatMap(([key, item]) => emptyPlaces(item, `${place}.${key}`)).sort();
}

/** Keeps what a chart generates the same from one revision to the next. */
import { isDeepStrictEqual } from "node:util";
import { formatPath } from "../../config/problems";
import { type KubeObject, nameOf } from "../../kube/object";
import type { Rendering, Revision } from "../../sources/chart/chart";
import type { ManifestObject } from "../../sources/manifest";
import { datesOf, type Pki, pkiIn, reasonToRenew } from "./certificates";
import { type Draws, type Generated, generatedIn, partsOf, withoutClock, wordsOf } from "./draws";
import { keep, type Part, partsWithEarlier, textWith } from "./kept-values";
import {
  allOf,
  counterparts,
  hookEventsOf,
  isConfig,
  isSecretData,
  namesakeOf,
  type ObjectValue,
  valuesOf,
  withText,
} from "./object-values";
import { hasSameData, RENEWED_ANNOTATION, usedBy, withRenewalMark } from "./restarts";

export { expiryWarning } from "./certificates";
export type { Draws } from "./draws";

export interface CarriedOver {
  readonly rendering: Rendering;
  readonly certificates?: Revision["certificates"];
  readonly warnings: string[];
}

type EarlierOf = (object: KubeObject) => KubeObject | undefined;
type Kept = ReadonlyMap<Part, string>;

/** The first draw, with the generated values of `earlier`: a revision's objects, a Helm release's, or live ones. */
export function carryOver(
  draws: Draws,
  earlier: readonly KubeObject[],
  { namespace, now }: { namespace: string; now: Date },
): CarriedOver {
  const earlierOf: EarlierOf = (object) => namesakeOf(object, earlier, namespace);
  const objects = allOf(draws.first).map(({ object }) => object);
  const parts = drawnParts(generatedIn(draws), earlierOf);
  const pki = certificateParts(parts);
  const checksums = parts.filter(isChecksum);
  const keptPki = keep(pki);
  const reason = pki.length > 0 ? reasonToRenew(pkiChoice(pki, keptPki, objects), now) : undefined;
  const plain = parts.filter((part) => !pki.includes(part));
  const values = keep(plain.filter((part) => !checksums.includes(part)));
  const kept = new Map([...values, ...(reason ? [] : keptPki)]);
  for (const part of steadyChecksums(parts, kept, objects, earlierOf)) kept.set(part, part.earlier ?? part.drawn);

  const renewed = reason ? pki.map(({ of }) => of.object).filter(isConfig) : [];
  const finish = (items: readonly ManifestObject[]): ManifestObject[] =>
    items.map((item) => ({
      ...item,
      object: withRenewalMark(withKept(item.object, parts, kept), earlierOf(item.object), renewed, now),
    }));
  const { crds, objects: ordinary, hooks } = draws.first;
  const renewable = pki.filter(({ of }) => hookEventsOf(of.object)?.includes("upgrade") ?? true);
  const certificates = datesOf(pkiIn(renewable.map((part) => kept.get(part) ?? part.drawn)).certificates);
  const replaced = reason && pki.some((part) => part.earlier !== undefined);
  return {
    rendering: { crds: finish(crds), objects: finish(ordinary), hooks: finish(hooks) },
    ...(certificates && { certificates }),
    warnings: [
      ...(replaced ? [`The chart's certificates are renewed, because ${reason}. The pods that use them restart.`] : []),
      ...lostValues(plain, kept, earlierOf),
    ],
  };
}

function drawnParts(generated: readonly Generated[], earlierOf: EarlierOf): Part[] {
  // An object with a drawn name is a new object, and whatever names it must follow.
  const names = generated.filter(({ path }) => path.join(".") === "metadata.name").flatMap(partsOf);
  const earlierValues = new Map(
    [...new Set(generated.map(({ object }) => object))].map((object) => {
      const before = earlierOf(object);
      return [object, before && valuesOf(before)];
    }),
  );
  return generated
    .flatMap((value) => partsWithEarlier(value, earlierValues.get(value.object)?.get(value.place)?.text))
    .map((part) => {
      const isNew = names.some((name) => part.drawn.includes(name)) || asksForRestart(part);
      return isNew ? { ...part, earlier: undefined } : part;
    });
}

/** Charts put a random annotation on pods so that every upgrade restarts them. */
function asksForRestart(part: Part): boolean {
  return part.of.path.slice(-4, -1).join(".") === "template.metadata.annotations" && !isChecksum(part);
}

function isChecksum({ of, drawn }: Part): boolean {
  if (isConfig(of.object) && of.path[0] !== "metadata") return false;
  return (
    /checksum|hash|sha\d|digest/i.test(of.place) || (of.path.includes("annotations") && /^[0-9a-f]{32,}$/.test(drawn))
  );
}

/** The certificates and their keys. A key without a certificate is like a password. */
function certificateParts(parts: readonly Part[]): Part[] {
  const { certificates } = pkiIn(parts.map(({ drawn }) => drawn));
  return parts.filter(({ drawn }) => {
    const own = pkiIn([drawn]);
    return own.certificates.length > 0 || own.keys.some((key) => certificates.some((one) => one.checkPrivateKey(key)));
  });
}

function pkiChoice(
  parts: readonly Part[],
  kept: Kept,
  objects: readonly KubeObject[],
): Record<"drawn" | "drawnAgain" | "kept" | "supplied", Pki> {
  const values = [...new Set(parts.map(({ of }) => of))];
  const texts = objects.filter(isConfig).flatMap((object) => [...valuesOf(object).values()].map(({ text }) => text));
  return {
    drawn: pkiIn(parts.map(({ drawn }) => drawn)),
    drawnAgain: pkiIn(values.map(({ other }) => other)),
    kept: pkiIn(parts.flatMap((part) => kept.get(part) ?? [])),
    supplied: pkiIn(texts.filter((text) => !values.some((value) => value.text === text))),
  };
}

function withKept(object: KubeObject, parts: readonly Part[], kept: Kept): KubeObject {
  const own = parts.filter(({ of }) => of.object === object);
  return [...new Set(own.filter((part) => kept.has(part)).map(({ of }) => of))].reduce((result, value) => {
    const texts = own.filter(({ of }) => of === value).map((part) => kept.get(part) ?? part.drawn);
    return withText(result, value.path, textWith(value, texts));
  }, object);
}

/**
 * A checksum of a drawn value differs in every render, and nothing says what it covers. We take that to be the Secrets
 * and ConfigMaps that its object uses, and those with a drawn value that no object is seen to use.
 */
function steadyChecksums(
  parts: readonly Part[],
  kept: Kept,
  objects: readonly KubeObject[],
  earlierOf: EarlierOf,
): Part[] {
  const checksums = parts.filter(isChecksum);
  if (checksums.length === 0) return [];
  const configs = objects.filter(isConfig);
  const drawn = configs.filter((config) => parts.some(({ of }) => of.object === config));
  const used = new Set(objects.flatMap((object) => usedBy(object, drawn)));
  const isSame = (config: KubeObject): boolean => hasSameData(withKept(config, parts, kept), earlierOf(config));
  return checksums.filter(({ of }) => {
    const own = usedBy(of.object, configs);
    const others = own.some((config) => drawn.includes(config)) ? drawn.filter((config) => !used.has(config)) : drawn;
    return [...own, ...others].every(isSame);
  });
}

function lostValues(parts: readonly Part[], kept: Kept, earlierOf: EarlierOf): string[] {
  const lost = parts.filter((part) => !kept.has(part) && isSecretData(part.of.object, part.of.path));
  return [...new Set(lost.map(({ of }) => of))]
    .filter(({ object, place }) => {
      const before = earlierOf(object);
      return before && valuesOf(before).get(place)?.text;
    })
    .map(
      ({ object, path }) =>
        `${formatPath(path)} of ${nameOf(object)} gets a new generated value, because the earlier one cannot be found in its changed text. To choose the value, give it in secretValues.`,
    );
}

/** Whether a render of the same inputs equals the earlier one, but for what the chart draws or reads from the clock. */
export function differsOnlyByChance(draws: Draws, earlier: Rendering): boolean {
  const pairs = counterparts(draws.first, earlier);
  if (pairs.size !== allOf(draws.first).length || pairs.size !== allOf(earlier).length) return false;
  const generated = generatedIn(draws);
  return [...pairs].every(([object, before]) => {
    if (isDeepStrictEqual(object, before)) return true;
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

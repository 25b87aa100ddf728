/** Keeps what a chart generates the same from one revision to the next. */
import { formatPath } from "../../config/problems";
import { type KubeObject, nameOf } from "../../kube/object";
import type { Rendering, Revision } from "../../sources/chart/chart";
import type { ManifestObject } from "../../sources/manifest";
import { type Draws, type Generated, generatedIn, partsOf } from "./draws";
import { keep, type Part, partsWithEarlier, textWith } from "./kept-values";
import { allOf, isConfig, isSecretData, namesakeOf, valuesOf, withText } from "./object-values";
import { fittingHashes } from "./password-hashes";
import { carryCertificates } from "./renewal";
import { hasSameData, usedBy, withRenewalMark } from "./restarts";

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
  const pki = carryCertificates(parts, objects, now);
  const plain = parts.filter((part) => !pki.parts.includes(part));
  const kept = new Map([...keep(plain, isChecksum), ...pki.kept]);
  for (const [part, text] of fittingHashes(plain, kept, objects)) kept.set(part, text);
  const isSame = (config: KubeObject): boolean => hasSameData(withKept(config, parts, kept), earlierOf(config));
  for (const [part, text] of steadyChecksums(parts, objects, isSame)) if (!kept.has(part)) kept.set(part, text);

  const finish = (items: readonly ManifestObject[]): ManifestObject[] =>
    items.map((item) => ({
      ...item,
      object: withRenewalMark(withKept(item.object, parts, kept), earlierOf(item.object), pki.renewed, now),
    }));
  const { first } = draws;
  const lost = plain.filter((part) => !kept.has(part));
  return {
    rendering: { crds: finish(first.crds), objects: finish(first.objects), hooks: finish(first.hooks) },
    ...(pki.dates && { certificates: pki.dates }),
    warnings: [...pki.warnings, ...lostWarnings(lost, earlierOf)],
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
      const isNew =
        names.some((name) => part.drawn.includes(name) || name.includes(part.drawn)) || asksForRestart(part);
      return isNew ? { ...part, earlier: undefined } : part;
    });
}

/** Charts put a random annotation on pods so that every upgrade restarts them. */
function asksForRestart(part: Part): boolean {
  return part.of.path.slice(-4, -1).join(".") === "template.metadata.annotations" && !isChecksum(part);
}

function isChecksum({ of, drawn }: Part): boolean {
  if (isConfig(of.object) && of.path[0] !== "metadata") return false;
  const isNamedSo = /(checksum|hash|sha\d+|digest)[^"]*"(,"value")?\]$/i.test(of.place);
  return /^[0-9a-f]{8,}$/.test(drawn) && (isNamedSo || (of.path.includes("annotations") && drawn.length >= 32));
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
  objects: readonly KubeObject[],
  isSame: (config: KubeObject) => boolean,
): [Part, string][] {
  const checksums = parts.filter(isChecksum);
  if (checksums.length === 0) return [];
  const configs = objects.filter(isConfig);
  const drawn = configs.filter((config) => parts.some(({ of }) => of.object === config));
  const used = new Set(objects.flatMap((object) => usedBy(object, drawn)));
  return checksums.flatMap((part) => {
    const own = usedBy(part.of.object, configs);
    const others = own.some((config) => drawn.includes(config)) ? drawn.filter((config) => !used.has(config)) : drawn;
    return part.earlier !== undefined && [...own, ...others].every(isSame) ? [[part, part.earlier]] : [];
  });
}

function lostWarnings(lost: readonly Part[], earlierOf: EarlierOf): string[] {
  return [...new Set(lost.map(({ of }) => of))]
    .filter(({ object, path, place }) => {
      const before = isSecretData(object, path) ? earlierOf(object) : undefined;
      return before && valuesOf(before).get(place)?.text;
    })
    .map(
      ({ object, path }) =>
        `${formatPath(path)} of ${nameOf(object)} gets a new generated value, because the earlier one cannot be found in its changed text. To choose the value, give it in secretValues.`,
    );
}

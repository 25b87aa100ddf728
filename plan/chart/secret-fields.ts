/** Finds the fields of a chart's objects that hold a secret value or a generated one, or something made from those. */
import { isDeepStrictEqual } from "node:util";
import { formatPath } from "../../config/problems";
import { type Leaf, leavesOf } from "../../config/secret-settings";
import { Failure } from "../../errors/failure";
import { type Fields, isFields } from "../../kube/fields";
import type { KubeObject } from "../../kube/object";
import type { Rendering, SecretField } from "../../sources/chart/chart";
import { isSecretObject } from "../../sources/secret-objects";
import { quotedInRefusal } from "../secret-landings";
import { DISTINCT_LENGTH, holdsAny, patternsFor } from "../secret-text";
import { isOnlyCertificates } from "./certificates";
import { type Draws, generatedIn, withoutClock } from "./draws";
import { allOf, counterparts, isSecretData, type ObjectValue, valuesOf } from "./object-values";

/** Each character is followed by its decoy. Hexadecimal stays hexadecimal, and no number gains a leading zero. */
const CYCLES = ["abcdefa", "ghijklmnopqrstuvwxyzg", "ABCDEFA", "GHIJKLMNOPQRSTUVWXYZG", "1234567891", "01"];
const MOVE_IT = "if it is no secret, move it to values. Many charts can also read it from a Secret that exists.";

/** Other values of the same shape, which are likely to pass the chart's schema and to take the same branches. */
export function decoysFor(secret: Fields): Fields {
  return Object.fromEntries(Object.entries(secret).map(([key, value]) => [key, decoyFor(value)]));
}

function decoyFor(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(decoyFor);
  if (isFields(value)) return decoysFor(value);
  if (typeof value === "number") return value > 1 ? value - 1 : value + 1;
  if (typeof value !== "string") return value;
  const shifted = value.replace(/^[a-z]+:\/\/|-----[A-Z ]+-----|[A-Za-z0-9]/g, (found) => {
    const cycle = found.length === 1 ? CYCLES.find((characters) => characters.includes(found)) : undefined;
    return cycle?.charAt(cycle.indexOf(found) + 1) ?? found;
  });
  return shifted === value && value !== "" ? `${value}x` : shifted;
}

/**
 * `final` is the first draw after the carry-over. `decoyed` was rendered with `decoysFor(secret)`. Without it, values
 * are found only by their text. Generated data of Secrets is left out: it is always secret, and no digest gives it away.
 */
export function secretFieldsOf(
  final: Rendering,
  draws: Draws,
  decoyed: Rendering | undefined,
  secret: Fields,
): SecretField[] {
  const secrets = leavesOf(secret).filter(({ value }) => /^(string|number)$/.test(typeof value) && value !== "");
  const generated = generatedIn(draws);
  const drawnAs = counterparts(final, draws.first);
  const decoys = decoyed && counterparts(draws.first, decoyed);
  return allOf(final).flatMap(({ object }) => {
    const drawn = drawnAs.get(object) ?? object;
    const decoy = decoys?.get(drawn);
    const random = new Set(generated.filter((value) => value.object === drawn).map(({ place }) => place));
    if (random.size === 0 && (secrets.length === 0 || isDeepStrictEqual(drawn, decoy))) return [];
    const values = [...valuesOf(object).values()];
    const given = secrets.length > 0 ? values.filter(madeFromSecret(drawn, decoy, random, secrets)) : [];
    refuseExposed(object, given, decoy, secrets);
    const isDrawn = ({ path, place, text }: ObjectValue): boolean =>
      random.has(place) && !isSecretData(object, path) && !isOnlyCertificates(text);
    return values
      .filter((value) => !namesObject(value) && (given.includes(value) || isDrawn(value)))
      .map(({ path, value }) => ({ of: { kind: object.kind, name: object.metadata.name }, path, value }));
  });
}

/** `random` are the places that differ in every render, where the decoy tells nothing. */
function madeFromSecret(
  drawn: KubeObject,
  decoy: KubeObject | undefined,
  random: ReadonlySet<string>,
  secrets: readonly Leaf[],
): (value: ObjectValue) => boolean {
  const [ours, theirs] = [valuesOf(drawn), decoy && valuesOf(decoy)];
  return ({ path, place, text }) => {
    const other = theirs?.get(place)?.text;
    if (!ours.has(place) || other === ours.get(place)?.text) return false;
    if (secrets.some((leaf) => shows(text, leaf))) return true;
    // A digest cannot be found by its text.
    if (!theirs) return !isSecretObject(drawn) && path.includes("annotations") && /[0-9a-f]{32}/.test(text);
    return !random.has(place) && (other === undefined || withoutClock(other) !== withoutClock(text));
  };
}

function namesObject({ path }: ObjectValue): boolean {
  return /^(apiVersion|kind|metadata\.(name|generateName|namespace))$/.test(path.join("."));
}

function shows(text: string, { value }: Leaf): boolean {
  const bytes = Buffer.from(String(value).trim());
  const given = bytes.toString("latin1");
  const encoded = bytes.length >= DISTINCT_LENGTH ? [bytes.toString("base64")] : [];
  return holdsAny(text, patternsFor([given, JSON.stringify(given).slice(1, -1), ...encoded]));
}

/** The keys that Pulumi stores in clear. */
function keysOf(object: KubeObject): string[] {
  const paths = leavesOf(object).filter(({ path }) => !isSecretData(object, path));
  return [...new Set(paths.flatMap(({ path }) => path.filter((step) => typeof step === "string")))];
}

/** `given` are the object's values that were made from a secret one. */
function refuseExposed(
  object: KubeObject,
  given: readonly ObjectValue[],
  decoy: KubeObject | undefined,
  secrets: readonly Leaf[],
): void {
  // Without a decoy, a short value may be in a name by chance.
  const telling = secrets.filter(({ value }) => decoy || String(value).length >= DISTINCT_LENGTH);
  const shownIn = (texts: readonly string[]): Leaf | undefined =>
    telling.find((leaf) => texts.some((text) => shows(text, leaf)));
  const refusal = (leaf: Leaf | undefined, problem: string, fix = MOVE_IT): Failure => {
    const setting = leaf ? formatPath(["secretValues", ...leaf.path]) : "A value under secretValues";
    return new Failure("bad-input", `${setting} cannot stay secret: ${problem}. Nothing was changed.`, fix);
  };
  const inClear = (place: string): string => `the chart puts it in ${place}, which Pulumi stores in clear`;

  const names = given.filter(namesObject).map(({ text }) => text);
  // Charts end a name with a digest of their values, so that a change makes a new object.
  const [stem, decoyStem] = [object, decoy].map((one) => one?.metadata.name.replace(/\b[0-9a-f]{5,}\b/g, ""));
  const isDigest = stem === decoyStem && object.metadata.namespace === decoy?.metadata.namespace;
  if (shownIn(names) || (decoy && names.length > 0 && !isDigest))
    throw refusal(shownIn(names), inClear(`the name of a ${object.kind}`));
  const decoyKeys = new Set(decoy && keysOf(decoy));
  const inKey = shownIn(keysOf(object).filter((key) => !decoyKeys.has(key)));
  if (inKey) throw refusal(inKey, inClear(`a map's key in a ${object.kind}`));
  for (const { path, value, text } of given.filter((one) => !isSecretData(object, one.path))) {
    const [leaf, place] = [shownIn([text]), `${formatPath(path)} of a ${object.kind}`];
    if (!leaf) continue;
    // The provider drops the secret mark from all of a Secret's other fields.
    if (isSecretObject(object)) throw refusal(leaf, inClear(place));
    const quoted = quotedInRefusal(object.kind, path, value);
    if (quoted)
      throw refusal(
        leaf,
        `in ${place} it ${quoted.problem}, and the API server's refusal would show it`,
        `give another value. Or, ${MOVE_IT}`,
      );
  }
}

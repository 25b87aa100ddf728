/** Finds the fields of a chart's objects that hold a secret value or a generated one, or something made from those. */
import { isDeepStrictEqual } from "node:util";
import { formatPath } from "../../config/problems";
import { type Leaf, leavesOf } from "../../config/secret-settings";
import { Failure } from "../../errors/failure";
import { type Fields, isFields } from "../../kube/fields";
import type { KubeObject } from "../../kube/object";
import type { Rendering, SecretField } from "../../sources/chart/chart";
import { isOnlyCertificates } from "./certificates";
import { type Draws, generatedIn, withoutClock } from "./draws";
import { allOf, counterparts, isSecretData, type ObjectValue, valuesOf } from "./object-values";

/** A shorter text is found only as a whole word, because it would turn up by chance inside others. */
const DISTINCT_LENGTH = 8;
/** Each character is followed by its decoy. Hexadecimal stays hexadecimal, and no number gains a leading zero. */
const CYCLES = ["abcdefa", "ghijklmnopqrstuvwxyzg", "ABCDEFA", "GHIJKLMNOPQRSTUVWXYZG", "1234567891", "01"];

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
 * are found only by their text. A Secret's data is left out, because it is always secret.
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
    const places = new Set(generated.filter((value) => value.object === drawn).map(({ place }) => place));
    if (places.size === 0 && (secrets.length === 0 || isDeepStrictEqual(drawn, decoy))) return [];
    const [ours, theirs] = [valuesOf(drawn), decoy && valuesOf(decoy)];
    const fromSecret = ({ place, text }: ObjectValue): boolean => {
      const own = ours.get(place);
      if (!own || secrets.length === 0) return false;
      if (!theirs || places.has(place)) return secrets.some((leaf) => shows(text, leaf));
      const other = theirs.get(place)?.text;
      if (other === own.text) return false;
      return (
        other === undefined || withoutClock(other) !== withoutClock(text) || secrets.some((leaf) => shows(text, leaf))
      );
    };
    const values = [...valuesOf(object).values()];
    refuseExposed(object, values.filter(fromSecret), values, decoy, secrets);
    return values
      .filter((value) => !isSecretData(object, value.path) && !namesObject(value))
      .filter((value) => fromSecret(value) || (places.has(value.place) && !isOnlyCertificates(value.text)))
      .map(({ path, value }) => ({ of: { kind: object.kind, name: object.metadata.name }, path, value }));
  });
}

function namesObject({ path }: ObjectValue): boolean {
  return /^(apiVersion|kind|metadata\.(name|generateName|namespace))$/.test(path.join("."));
}

function shows(text: string, { value }: Leaf): boolean {
  const bytes = Buffer.from(String(value).trim());
  const given = bytes.toString("latin1");
  if (given.length >= DISTINCT_LENGTH) return [given, bytes.toString("base64")].some((form) => text.includes(form));
  const literal = given.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  return new RegExp(`(?<![A-Za-z0-9])${literal}(?![A-Za-z0-9])`).test(text);
}

/** Pulumi encrypts neither a resource's name nor a map's keys. */
function refuseExposed(
  object: KubeObject,
  found: readonly ObjectValue[],
  values: readonly ObjectValue[],
  decoy: KubeObject | undefined,
  secrets: readonly Leaf[],
): void {
  const keysOf = (all: readonly { path: ObjectValue["path"] }[]): string[] =>
    all
      .filter(({ path }) => !isSecretData(object, path))
      .flatMap(({ path }) => path.filter((step) => typeof step === "string"));
  const decoyKeys = new Set(decoy && keysOf(leavesOf(decoy)));
  const keys = [...new Set(keysOf(values))].filter((key) => !decoyKeys.has(key));
  const names = found.filter(namesObject).map(({ text }) => text);
  // Without a decoy, a short value may be in a name by chance.
  const telling = secrets.filter(({ value }) => decoy || String(value).length >= DISTINCT_LENGTH);
  const inName = telling.find((leaf) => names.some((name) => shows(name, leaf)));
  const leaf = inName ?? telling.find((one) => keys.some((key) => shows(key, one)));
  if (!leaf && !(decoy && names.length > 0)) return;
  const setting = leaf ? formatPath(["secretValues", ...leaf.path]) : "A value of secretValues";
  throw new Failure(
    "bad-input",
    `${setting} cannot stay secret: the chart puts it in ${leaf && !inName ? "a map's key in" : "the name of"} a ${object.kind}, which Pulumi stores in clear. Nothing was changed.`,
    "if it is no secret, move it to values. Otherwise look for a value of the chart that takes the name of an existing Secret.",
  );
}

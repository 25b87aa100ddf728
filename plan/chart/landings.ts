/** Where a chart's secret fields are once patches, placement and `imageRegistry` have moved or changed them. */
import { leavesOf, type Path } from "../../config/secret-settings";
import { type Fields, textAt, valueAt } from "../../kube/fields";
import type { Revision, SecretField } from "../../sources/chart/chart";
import { isSecretObject } from "../../sources/secret-objects";
import { blank, DISTINCT_LENGTH, holdsAny, type Pattern, patternsFor } from "../secret-text";
import { allOf, isSecretData, valuesOf } from "./object-values";

/** A list's items move when a patch is merged. */
function withoutPositions(path: Path): string {
  return JSON.stringify(path.map((step) => (typeof step === "number" ? 0 : step)));
}

export class ChartLandings {
  private readonly texts: readonly Pattern[];

  constructor(private readonly fields: readonly SecretField[]) {
    this.texts = patternsFor(fields.map(({ value }) => String(value)));
  }

  fieldsOf(object: Fields): SecretField[] {
    return this.fields.filter(({ of }) => of.kind === object.kind && of.name === textAt(object, "metadata", "name"));
  }

  /** Tells which values of this object are secret. `object` may have values that are not known yet. */
  testFor(object: Fields): (value: unknown, path: Path) => boolean {
    const own = this.fieldsOf(object);
    const changed = own.filter((field) => !isStillIn(object, field.path, field.value));
    return (value, path) =>
      typeof value !== "object" &&
      value !== undefined &&
      own.some(
        (field) =>
          withoutPositions(field.path) === withoutPositions(path) && (field.value === value || changed.includes(field)),
      );
  }

  isInValue(root: unknown): boolean {
    return leavesOf(root).some(({ value }) => holdsAny(String(value), this.texts));
  }
}

/** For a message from the API server or a hook's log: blanks a revision's secret fields and its Secrets' data. */
export function withoutSecretsOf(revision: Revision, message: string): string {
  const data = allOf(revision).flatMap(({ object }) => {
    if (!isSecretObject(object)) return [];
    const isGiven = new ChartLandings(revision.secretFields).testFor(object);
    return [...valuesOf(object).values()]
      .filter(
        ({ path, value, text }) =>
          isSecretData(object, path) && (text.length >= DISTINCT_LENGTH || isGiven(value, path)),
      )
      .flatMap(({ value, text }) => [String(value), Buffer.from(text, "latin1").toString()]);
  });
  const texts = [...data, ...revision.secretFields.map(({ value }) => String(value))];
  return blank(message, patternsFor(texts.flatMap((text) => [text.trim(), JSON.stringify(text).slice(1, -1)])));
}

function isStillIn(holder: unknown, [step, ...rest]: Path, value: unknown): boolean {
  if (step === undefined) return holder === value;
  if (typeof step === "string") return isStillIn(valueAt(holder, step), rest, value);
  return Array.isArray(holder) && holder.some((item) => isStillIn(item, rest, value));
}

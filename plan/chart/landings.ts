/** Where a chart's secret fields are once patches, placement and `imageRegistry` have moved or changed them. */
import { leavesOf, type Path } from "../../config/secret-settings";
import { type Fields, textAt, valueAt } from "../../kube/fields";
import type { SecretField } from "../../sources/chart/chart";

/** A shorter text would turn up by chance inside others. */
const DISTINCT_LENGTH = 8;

/** A list's items move when a patch is merged. */
function withoutPositions(path: Path): string {
  return JSON.stringify(path.map((step) => (typeof step === "number" ? 0 : step)));
}

export class ChartLandings {
  constructor(private readonly fields: readonly SecretField[]) {}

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
    const texts = this.fields.map(({ value }) => String(value)).filter(({ length }) => length >= DISTINCT_LENGTH);
    return leavesOf(root).some(({ value }) => texts.some((text) => String(value).includes(text)));
  }
}

function isStillIn(holder: unknown, [step, ...rest]: Path, value: unknown): boolean {
  if (step === undefined) return holder === value;
  if (typeof step === "string") return isStillIn(valueAt(holder, step), rest, value);
  return Array.isArray(holder) && holder.some((item) => isStillIn(item, rest, value));
}

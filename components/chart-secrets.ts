/** Keeps a chart's secret and generated values secret in every resource of its add-on. */
import * as pulumi from "@pulumi/pulumi";
import { formatPath } from "../config/problems";
import { Failure } from "../errors/failure";
import { type Fields, fieldsAt, mergeAt, valueAt } from "../kube/fields";
import { ChartLandings } from "../plan/chart/landings";
import type { SecretField } from "../sources/chart/chart";
import { valueIfKnown } from "./known";
import { markSecrets } from "./secret-marks";

/** For the add-on's component, after the transformation that finishes each object. */
export function markChartSecrets(fields: readonly SecretField[]): pulumi.ResourceTransformation | undefined {
  if (fields.length === 0) return undefined;
  const landings = new ChartLandings(fields);
  return markSecrets({
    inObject: ({ props }) => ({ carries: landings.fieldsOf(props).length > 0, isSecret: landings.testFor(props) }),
    isInAssignment: (assignment) => landings.isInValue(assignment),
  });
}

/** A program has its secrets as Outputs, and Helm needs their values. */
export async function resolveSecretValues(config: Fields): Promise<Fields> {
  let resolved = config;
  for (const addon of Object.keys(fieldsAt(config, "addons"))) {
    const given = valueAt(config, "addons", addon, "secretValues");
    if (given === undefined) continue;
    const known = await valueIfKnown(pulumi.output(given));
    if (!known) {
      throw new Failure(
        "bad-input",
        `${formatPath(["addons", addon, "secretValues"])} holds an Output that is not known yet, and the chart cannot be rendered without it.`,
        "create the resource that it comes from first, or run pulumi up --skip-preview.",
      );
    }
    resolved = mergeAt(resolved, ["addons", addon], { secretValues: known.value });
  }
  return resolved;
}

/** Keeps a chart's secret and generated values secret in every resource of its add-on. */
import type * as pulumi from "@pulumi/pulumi";
import { ChartLandings } from "../plan/chart/landings";
import type { SecretField } from "../sources/chart/chart";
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

import { isProtected, type Policies } from "../../azure/policies/policies";
import { Failure } from "../../errors/failure";
import type { NamedSettings } from "../chart/load-charts";

/** A chart's record is a Secret in its namespace. In kube-system, AKS Automatic does not even let us look for it. */
export function refuseProtectedCharts(charts: readonly NamedSettings[], policies: Policies): void {
  const refused = charts.filter(({ settings }) => !settings.existing && isProtected(policies, settings.namespace));
  if (refused.length === 0) return;
  const namespaces = [...new Set(refused.map(({ settings }) => settings.namespace))].join(" and ");
  throw new Failure(
    "bad-input",
    `AKS Automatic keeps ${namespaces} to itself, so no chart can be installed there.`,
    `set ${refused.map(({ name }) => `addons.${name}.namespace`).join(" and ")} to a namespace of your own.`,
  );
}

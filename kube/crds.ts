/** CRDs, which are applied outside Pulumi's state and never deleted. */
import { listAt, textAt, valueAt } from "./fields";
import { CRD, GATEWAY_API_GROUP } from "./kinds";
import { groupKind, type KubeObject } from "./object";

/** CRDs outlive the stack, so their mark names no stack. It holds the add-on's version. */
export const RELEASE_ANNOTATION = "cluster-addons/release";
/** Starts that mark where the version is a chart's, whose numbers need not be those of its program. */
export const CHART_RELEASE = "chart@";

export function servedVersions(crd: KubeObject): string[] {
  return listAt(crd, "spec", "versions")
    .filter((version) => valueAt(version, "served") === true)
    .flatMap((version) => textAt(version, "name") ?? []);
}

/** Gateway API's policy guards its CRDs, so it comes and stays with them. */
export function travelsWithCrds(object: KubeObject): boolean {
  const policy = /^ValidatingAdmissionPolicy(Binding)?\.admissionregistration\.k8s\.io$/.test(groupKind(object));
  return groupKind(object) === CRD || (policy && object.metadata.name === `safe-upgrades.${GATEWAY_API_GROUP}`);
}

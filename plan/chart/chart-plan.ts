/** What an add-on's plan has beyond a manifest's, where it comes from a chart. */
import type { KubeObject } from "../../kube/object";
import { settleObjects } from "../namespaces";
import type { RevisedRelease } from "./revision";

export interface ChartPlan extends RevisedRelease {
  readonly finishedHooks: readonly KubeObject[];
}

/** Each is settled alone, because the hooks of different events may share a name. `crds` are those of the whole stack. */
export function settledHooks(
  addon: string,
  { revision }: RevisedRelease,
  namespace: string | undefined,
  crds: readonly KubeObject[],
): KubeObject[] {
  return revision.hooks.flatMap((hook) => settleObjects(addon, [hook], namespace, crds).slice(-1));
}

/** Whether a CRD is from a `crds/` folder. Those are applied before any hook runs, and a template's only after the first hooks. */
export function isFromCrdsFolder({ revision }: ChartPlan, crd: KubeObject): boolean {
  return !revision.objects.some(({ object }) => object.kind === crd.kind && object.metadata.name === crd.metadata.name);
}

export function chartWarnings(
  addon: string,
  releaseName: string | undefined,
  { ref, revision, stored, warnings }: RevisedRelease,
): string[] {
  const kept = `${addon} keeps the release name ${ref.release}, which its objects are named after. Set addons.${addon}.releaseName to ${ref.release}, so that other clusters and render get the same.`;
  // They are told once, with the change that a reviewer sees.
  const ofChart = revision.number === stored?.revision.number ? [] : revision.chart.warnings;
  return [...ofChart, ...warnings, ...(ref.release === (releaseName ?? addon) ? [] : [kept])];
}

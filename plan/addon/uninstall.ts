/** Which of an add-on's objects its uninstall must look after. */
import { PHASES } from "../../addons/descriptor";
import { isCustom, podSpecPath } from "../../kube/kinds";
import { isKept } from "../../kube/marks";
import { groupKind, type KubeObject, type ObjectRef, refTo } from "../../kube/object";
import type { AddonPlan } from "./addon-plan";

export interface UninstallSubjects {
  readonly services: ObjectRef[];
  readonly workloads: ObjectRef[];
  /** Custom resources that come before the workloads, as one does whose CRD is another add-on's, and so go after them. */
  readonly resources: ObjectRef[];
}

export function isDeletableService(object: KubeObject): boolean {
  return groupKind(object) === "Service" && !isKept(object);
}

export function uninstallOf({ objectsIn }: AddonPlan): UninstallSubjects {
  const deletable = (objects: readonly KubeObject[]): ObjectRef[] => objects.filter((one) => !isKept(one)).map(refTo);
  const workloads = deletable(objectsIn("workloads").filter(podSpecPath));
  const early = PHASES.slice(0, PHASES.indexOf("workloads")).flatMap(objectsIn);
  return {
    services: PHASES.flatMap(objectsIn).filter(isDeletableService).map(refTo),
    workloads,
    resources: workloads.length > 0 ? deletable(early.filter(isCustom)) : [],
  };
}

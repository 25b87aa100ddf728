import type { CustomPods } from "../kube/custom-pods/descriptor";
import { type Fields, fieldsAt, isFields, listAt, mergeAt, valueAt } from "../kube/fields";
import { podSpecPath } from "../kube/kinds";
import type { KubeObject } from "../kube/object";
import { withValueAt } from "../kube/paths";
import { covers, type Toleration } from "../kube/tolerations";

/** Where pods run. */
export interface Placement {
  readonly tolerations: readonly Toleration[];
  readonly nodeSelector: Readonly<Record<string, string>>;
}

export const NO_PLACEMENT: Placement = { tolerations: [], nodeSelector: {} };

export function isEmpty({ tolerations, nodeSelector }: Placement): boolean {
  return tolerations.length + Object.keys(nodeSelector).length === 0;
}

export const DAEMON_SET_MODES = ["placed", "tolerate", "everywhere"] as const;

/** What an add-on's DaemonSets get of its placement. */
export function forDaemonSets(placement: Placement, mode: (typeof DAEMON_SET_MODES)[number] = "placed"): Placement {
  if (mode === "placed") return placement;
  return { tolerations: mode === "tolerate" ? placement.tolerations : [{ operator: "Exists" }], nodeSelector: {} };
}

/** Adds the placement to a pod's spec. What is there stays, and an existing selector key wins. */
export function placePodSpec(spec: Fields, placement: Placement): Fields {
  const tolerations = [...listAt(spec, "tolerations")];
  for (const wanted of placement.tolerations) {
    if (!tolerations.some((existing) => covers(existing, wanted))) tolerations.push({ ...wanted });
  }
  const nodeSelector = { ...placement.nodeSelector, ...fieldsAt(spec, "nodeSelector") };
  return {
    ...spec,
    ...(placement.tolerations.length > 0 ? { tolerations } : {}),
    ...(Object.keys(placement.nodeSelector).length > 0 ? { nodeSelector } : {}),
  };
}

/** Places an object that carries a pod, and returns any other as it is. Never changes its input. */
export function place<T extends Fields & Pick<KubeObject, "apiVersion" | "kind">>(object: T, placement: Placement): T {
  const path = podSpecPath(object);
  const spec = path && valueAt(object, ...path);
  return path && isFields(spec) ? mergeAt(object, path, placePodSpec(spec, placement)) : object;
}

/** Places the pods that an operator makes for a custom resource. The map at `at` is created if it is missing. */
export function placeCustomPods(resource: KubeObject, { at, required }: CustomPods, placement: Placement): KubeObject {
  if (isEmpty(placement)) return resource;
  const holder = fieldsAt(resource, ...at);
  const missing = Object.entries(required ?? {}).filter(([key]) => valueAt(holder, key) === undefined);
  return withValueAt(resource, at, placePodSpec({ ...holder, ...Object.fromEntries(missing) }, placement));
}

/** Custom resources for which an operator makes pods. They come from a manifest, so their shape is not trusted. */
import { type Fields, fieldsAt, listAt, valueAt } from "../fields";
import type { KubeObject } from "../object";
import type { FieldPath } from "../paths";

/** Pods that are all alike, which an operator makes for one resource. */
export interface CustomPods {
  /** The map that takes their `tolerations` and `nodeSelector`. */
  readonly at: FieldPath;
  /** Their spec, as far as the scheduler reads it. It leaves out requests that only the operator knows. */
  readonly spec: Fields;
  /** "each-node" where the operator makes a DaemonSet. */
  readonly count: number | "each-node";
  /** The labels that tell them from other pods in the resource's namespace, if those are known. */
  readonly labels: Readonly<Record<string, string>> | undefined;
  /** The resource's mode makes no such pods, so the map is left alone even where `podsOf` names it. */
  readonly isOff?: boolean;
  /** Fields that the schema requires in the map at `at`. */
  readonly required?: Fields;
}

export interface CustomKind {
  readonly groupKind: string;
  pods(resource: KubeObject): CustomPods[];
  /** The fields that name an image. `[]` stands for each item of a list. */
  readonly images: readonly string[];
  /** The image fields that the resource leaves to its operator's defaults. */
  unsetImages(resource: KubeObject): string[];
}

/** The spec of a pod for which `holder` has a pod's own fields, and the `resources` of its main container. */
export function podSpecIn(holder: unknown, sidecars: readonly unknown[] = listAt(holder, "containers")): Fields {
  const { resources, ...spec } = fieldsAt(holder);
  return { ...spec, containers: [{ resources }, ...sidecars] };
}

export function containerImagesAt(holder: string): string[] {
  return ["containers[].image", "initContainers[].image", "volumes[].image.reference"].map(
    (field) => `${holder}.${field}`,
  );
}

/** The first of these fields, unless the resource has a value in one of them. */
export function unlessSet(resource: KubeObject, ...fields: readonly string[]): string[] {
  return fields.some((field) => valueAt(resource, ...field.split("."))) ? [] : fields.slice(0, 1);
}

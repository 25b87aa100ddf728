/** Whose an object is, and whether it may be deleted. */

import { listAt, textAt } from "./fields";
import { annotationOf, groupKind, type KubeObject } from "./object";

/** Holds `<project>/<stack>/<part>`, where the part is an add-on's name, or an edge's or a site's, such as `edge`. */
export const OWNER_ANNOTATION = "cluster-addons/owner";
export const FIELD_MANAGER = "cluster-addons";
/** Has Pulumi's provider take the fields that another manager holds. */
export const FORCE_ANNOTATION = "pulumi.com/patchForce";

export interface Owner {
  readonly project: string;
  readonly stack: string;
}

/** `<project>/<stack>`, as marks and messages name a stack. */
export function stackName({ project, stack }: Owner): string {
  return `${project}/${stack}`;
}

export function ownerMark(owner: Owner, part: string): string {
  return `${stackName(owner)}/${part}`;
}

/** The `<project>/<stack>` in an object's mark. */
export function markedStackOf(object: KubeObject): string | undefined {
  return annotationOf(object, OWNER_ANNOTATION)?.replace(/\/[^/]*$/, "");
}

/** A program may have several ClusterAddons, whose owner marks are alike. The objects of any but `main` also name theirs. */
export const COMPONENT_ANNOTATION = "cluster-addons/component";
export const MAIN_COMPONENT = "main";

/** `main` also for an object that the first release deployed from any component. */
export function markedComponentOf(object: KubeObject): string {
  return annotationOf(object, COMPONENT_ANNOTATION) ?? MAIN_COMPONENT;
}

/** Whether somebody has taken the mark off an object that we applied. That is an edit, and makes no new owner. */
export function hasLostMark(object: KubeObject): boolean {
  const applied = listAt(object, "metadata", "managedFields").some(
    (entry) => textAt(entry, "manager") === FIELD_MANAGER,
  );
  return applied && annotationOf(object, OWNER_ANNOTATION) === undefined;
}

/** Who has an object that is not ours, for messages. */
export function holderOf(object: KubeObject): string {
  const mark = annotationOf(object, OWNER_ANNOTATION);
  if (mark) return `marked for ${mark}`;
  const release = annotationOf(object, "meta.helm.sh/release-name");
  if (release) return `Helm release ${release}`;
  const writer = listAt(object, "metadata", "managedFields").find((entry) => !textAt(entry, "subresource"));
  return `written by ${textAt(writer, "manager") ?? "an unknown client"}`;
}

export const VOLUME_KINDS: readonly string[] = ["PersistentVolumeClaim", "PersistentVolume"];

/** On a kept object, it shows that the stack's state has `retainOnDelete` for it. The first release set neither. */
export const KEPT_ANNOTATION = "cluster-addons/kept";

/** An object that holds data, or that its author wants to outlive an uninstall. We never delete or replace it. */
export function isKept(object: KubeObject): boolean {
  const policy = annotationOf(object, "helm.sh/resource-policy")?.trim().toLowerCase();
  return !isShared(object) && (VOLUME_KINDS.includes(groupKind(object)) || policy === "keep");
}

/** Namespaces are kept at destroy and may be shared, so nobody owns them. */
export function isShared(object: KubeObject): boolean {
  return groupKind(object) === "Namespace";
}

/** A Namespace that only has to exist. It sets no field, so it cannot clash with one that does. */
export function isBareNamespace(object: KubeObject): boolean {
  return isShared(object) && Object.keys(object.metadata).length === 1;
}

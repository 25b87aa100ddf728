/** Reads changes to the annotations that we set ourselves. They record a restore or a rename, and are shown as that. */

import { OWNER_ANNOTATION } from "../kube/marks";
import { annotationOf } from "../kube/object";
import type { Change } from "./changes";
import type { FieldChange } from "./field-changes";

const RESTORED = "cluster-addons/restored";
const FORCE = "pulumi.com/patchForce";

function changed({ before, after }: Change, annotation: string): boolean {
  return annotationOf(before, annotation) !== annotationOf(after, annotation);
}

/** A person edited the object, and this update puts it back. */
export function isRestored(change: Change): boolean {
  return change.action === "update" && changed(change, RESTORED) && annotationOf(change.after, RESTORED) !== undefined;
}

/** The earlier owner mark of an object whose add-on or stack was renamed. */
export function formerOwner(change: Change): string | undefined {
  const isMarked = change.action === "update" && annotationOf(change.after, OWNER_ANNOTATION) !== undefined;
  return isMarked && changed(change, OWNER_ANNOTATION) ? annotationOf(change.before, OWNER_ANNOTATION) : undefined;
}

/** The changed fields that are not explained by a restore or a rename. */
export function unexplainedFields(change: Change): FieldChange[] {
  const explained = [
    ...(changed(change, RESTORED) ? [RESTORED, FORCE] : []),
    ...(formerOwner(change) ? [OWNER_ANNOTATION, FORCE] : []),
  ].map((key) => `metadata.annotations["${key}"]`);
  return change.fields.filter(({ path }) => !explained.includes(path));
}

/** Whose an object with a hook's name is, and whether we may delete it. Pure. */
import { mergeAt, textAt } from "../../kube/fields";
import { CRD } from "../../kube/kinds";
import { isKept, isShared, OWNER_ANNOTATION } from "../../kube/marks";
import { annotate, annotationOf, groupKind, type KubeObject } from "../../kube/object";
import { isKind } from "../../kube/views";
import { HOOK_ANNOTATION } from "../../plan/chart/hooks";
import type { ChartRecord, RecordRef } from "../../plan/chart/record";

/** `<project>/<stack>/<add-on>`. It is not the owner mark, which would say that the object is in the stack's state. */
const HOOK_OF = "cluster-addons/hook-of";
/** `<namespace>/<release>`, which stays the same when the add-on is renamed. */
const HOOK_RELEASE = "cluster-addons/hook-release";
/** Which attempt at an event made the object, and for which of its hooks. */
const HOOK_RUN = "cluster-addons/hook-run";
/** Annotations cannot be selected on, so a label finds the objects whose names we do not know. */
export const HOOK_LABEL = "cluster-addons/hook";
/** Helm does not mark a hook's object with its release, but charts do. */
const RELEASE_LABELS = ["app.kubernetes.io/instance", "release"];

export interface Release {
  readonly ref: RecordRef;
  readonly record: ChartRecord;
}

/** `leftover` is what Helm itself made from the same hook. `ordinary` is one of the add-on's objects that are no hooks. */
export type Standing = "ours" | "leftover" | "ordinary" | "foreign";

export function markHook(hook: KubeObject, { ref, record }: Release, run: string): KubeObject {
  const marks = { [HOOK_OF]: record.owner, [HOOK_RELEASE]: releaseMark(ref), [HOOK_RUN]: run };
  return mergeAt(annotate(hook, marks), ["metadata", "labels"], { [HOOK_LABEL]: "true" });
}

export function runOf(live: KubeObject): string | undefined {
  return annotationOf(live, HOOK_RUN);
}

export function isOurHook(live: KubeObject, { ref, record }: Release): boolean {
  if (annotationOf(live, OWNER_ANNOTATION) !== undefined) return false;
  return annotationOf(live, HOOK_OF) === record.owner || isOfRelease(live, ref);
}

export function isOfRelease(live: KubeObject, ref: RecordRef): boolean {
  return annotationOf(live, HOOK_RELEASE) === releaseMark(ref);
}

export function standingOf(live: KubeObject, hook: KubeObject, release: Release): Standing {
  if (isOurHook(live, release)) return "ours";
  const owner = annotationOf(live, OWNER_ANNOTATION);
  if (owner === release.record.owner || hasOrdinaryTwin(hook, release)) return "ordinary";
  const isHelms = annotationOf(live, HOOK_ANNOTATION) !== undefined && !owner && !annotationOf(live, HOOK_OF);
  const isSameRelease = RELEASE_LABELS.every(
    (label) => textAt(live, "metadata", "labels", label) === textAt(hook, "metadata", "labels", label),
  );
  return isHelms && isSameRelease ? "leftover" : "foreign";
}

/** Who made a hook's object, where another add-on did. */
export function hookOwnerOf(live: KubeObject): string | undefined {
  return annotationOf(live, HOOK_OF);
}

/** Whether the chart also has an ordinary object of the hook's kind and name. */
export function hasOrdinaryTwin(hook: KubeObject, { ref, record }: Release): boolean {
  const namespaceOf = ({ metadata }: KubeObject): string => metadata.namespace || ref.namespace;
  return record.revision.objects.some(
    ({ object }) =>
      groupKind(object) === groupKind(hook) &&
      object.metadata.name === hook.metadata.name &&
      (!hook.metadata.namespace || namespaceOf(object) === namespaceOf(hook)),
  );
}

/** Deleting one of these would take data or other objects with it, whatever the delete policy says. */
export function isNeverDeleted(object: KubeObject): boolean {
  return groupKind(object) === CRD || isShared(object) || isKept(object);
}

export function runsToCompletion(object: KubeObject): boolean {
  return isKind(object, "Job", "Pod");
}

function releaseMark({ namespace, release }: RecordRef): string {
  return `${namespace}/${release}`;
}

/** The annotations that mark an object as ours, and that tell Pulumi's provider how to write it. */

import { CHART_RELEASE, RELEASE_ANNOTATION } from "../kube/crds";
import { fieldsAt, valueAt } from "../kube/fields";
import { JOB, podSpecPath } from "../kube/kinds";
import {
  COMPONENT_ANNOTATION,
  FIELD_MANAGER,
  FORCE_ANNOTATION,
  isBareNamespace,
  isKept,
  isShared,
  KEPT_ANNOTATION,
  MAIN_COMPONENT,
  OWNER_ANNOTATION,
  type Owner,
  ownerMark,
} from "../kube/marks";
import { annotate, groupKind, type KubeObject } from "../kube/object";

const AWAITED_WITHOUT_PODS = ["Service", "Ingress.networking.k8s.io", "PersistentVolumeClaim"];

/**
 * Leaves all waiting to our checks. The provider's own costs 10 s a Service and gives no reasons.
 * `skipAwait` would turn it off too, but it breaks the replacement of Jobs.
 */
export function leaveWaitingToChecks(object: KubeObject): KubeObject {
  const awaited = podSpecPath(object) !== undefined || AWAITED_WITHOUT_PODS.includes(groupKind(object));
  return awaited ? annotate(keepFinishedJob(object), { "pulumi.com/waitFor": "jsonpath={.metadata.uid}" }) : object;
}

/** A Job that deletes itself cannot be checked, and every refresh would run it again. */
function keepFinishedJob(object: KubeObject): KubeObject {
  if (groupKind(object) !== JOB || valueAt(object, "spec", "ttlSecondsAfterFinished") === undefined) return object;
  const { ttlSecondsAfterFinished: _, ...spec } = fieldsAt(object, "spec");
  return { ...object, spec };
}

/** Marks an object as ours, and fixes the field manager, for which the provider would pick a random name. */
export function claim(object: KubeObject, owner: Owner, part: string): KubeObject {
  // Under our one manager, applying it would remove the labels that another part gave the same namespace.
  if (isBareNamespace(object)) return object;
  const mark = isShared(object) ? undefined : { [OWNER_ANNOTATION]: ownerMark(owner, part) };
  const kept = isKept(object) ? { [KEPT_ANNOTATION]: "true" } : undefined;
  return annotate(object, { ...mark, ...kept, "pulumi.com/patchFieldManager": FIELD_MANAGER });
}

export function markComponent(object: KubeObject, component: string): KubeObject {
  return component === MAIN_COMPONENT || isShared(object)
    ? object
    : annotate(object, { [COMPONENT_ANNOTATION]: component });
}

/** Wins every conflict with another field manager, such as kubectl's or Helm's. */
export function forceConflicts(object: KubeObject): KubeObject {
  return isBareNamespace(object) ? object : annotate(object, { [FORCE_ANNOTATION]: "true" });
}

export function markCrd(crd: KubeObject, source: { readonly version?: string }): KubeObject {
  const version = source.version ?? "unversioned";
  return annotate(crd, { [RELEASE_ANNOTATION]: "record" in source ? CHART_RELEASE + version : version });
}

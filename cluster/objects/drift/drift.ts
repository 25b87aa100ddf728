/** Which differences between a live object and ours are drift, and how Pulumi is made to put them back. Pure. */

import { Failure } from "../../../errors/failure";
import { dropFinalizersCommand, indentedList } from "../../../errors/wording";
import { mergeAt, numberAt, textsAt, valueAt } from "../../../kube/fields";
import { wasAppliedWith } from "../../../kube/fingerprint";
import { holdingField, holdingsOf, type Manager } from "../../../kube/managed-fields";
import { FORCE_ANNOTATION, isBareNamespace, isKept, isShared } from "../../../kube/marks";
import { annotate, annotationOf, groupKind, isUnchecked, type KubeObject, type ObjectRef } from "../../../kube/object";
import { forceConflicts } from "../../../transforms/annotations";
import { type Difference, differencesOf } from "./differences";

export interface Drift {
  /** The object is absent, or on its way out. */
  readonly missing: boolean;
  /** Of an object that is on its way out. */
  readonly finalizers?: readonly string[];
  /** What a person has changed or added, in words. An update of the object undoes it. */
  readonly edits: readonly string[];
  /** The paths of fields that the object lacks. A field that is new in the manifest looks the same. */
  readonly removed: readonly string[];
  /** No fault, but an update must be forced: the manifest changes a field that we share with a person's tool. */
  readonly contested: boolean;
}

const NO_DRIFT: Drift = { missing: false, edits: [], removed: [], contested: false };
const SCALED_KINDS = ["Deployment.apps", "StatefulSet.apps", "ReplicaSet.apps", "ReplicationController"];

/** A field that a controller has taken over is no drift. */
export function driftOf(wanted: KubeObject, live: KubeObject | undefined): Drift {
  if (isUnchecked(wanted)) return NO_DRIFT;
  if (!live) return { ...NO_DRIFT, missing: true };
  if (live.metadata.deletionTimestamp) {
    return { ...NO_DRIFT, missing: true, finalizers: textsAt(live, "metadata", "finalizers") };
  }
  if (isBareNamespace(wanted)) return NO_DRIFT;
  const scaledAway = isScaledAway(live);
  const differences = differencesOf(wanted, live).filter((difference) => !(scaledAway && isReplicas(difference)));
  const ours = holdingsOf(live).find(({ manager }) => manager.role === "us")?.manager;
  const edits = differences.flatMap((difference) =>
    difference.change !== "removed" && isEdit(difference, wanted, ours)
      ? [`${difference.path} was ${difference.change} with ${difference.by.name}`]
      : [],
  );
  return {
    missing: false,
    contested: differences.some((one) => one.change === "contested" && one.by.role === "person"),
    edits: [...(scaledAway ? ["it was scaled to 0"] : []), ...edits],
    // Every stack writes a shared Namespace under the same field manager, and so removes the other stacks' labels.
    removed: isShared(wanted) ? [] : differences.filter(({ change }) => change === "removed").map(({ path }) => path),
  };
}

function isReplicas({ path }: Difference): boolean {
  return path === "spec.replicas";
}

function isEdit(difference: Extract<Difference, { by: Manager }>, wanted: KubeObject, ours?: Manager): boolean {
  const { change, path, by } = difference;
  if (by.role !== "person" || change === "contested") return false;
  if (change === "changed") return true;
  // Labels, annotations and data keys that people add are left alone, and so is what an adopted object came with.
  const altersBehaviour = /^(spec|webhooks)\b/.test(path) && !/\.metadata\b/.test(path) && !isReplicas(difference);
  const isSinceOurs = (by.time ?? "") >= (ours?.time ?? "");
  // Pulumi's provider removes kubectl's fields at an update, and no other tool's.
  const removable = by.name.startsWith("kubectl") && by.subresource === undefined && !isKept(wanted);
  return altersBehaviour && isSinceOurs && removable;
}

function replicaHolders(live: KubeObject): Manager["role"][] {
  return holdingField(holdingField(holdingsOf(live), "spec"), "replicas").map(({ manager }) => manager.role);
}

/** Also where the manifest leaves the number open. Any other number is then the operator's to choose. */
function isScaledAway(live: KubeObject): boolean {
  // After `pulumi refresh` the state has the 0 too, so only the live object shows whether the manifest asks for it.
  const isAsked = (): boolean => wasAppliedWith(live, ["spec", "replicas"], live) === true;
  return isAtZero(live) && replicaHolders(live).every((role) => role === "person") && !isAsked();
}

export function isAtZero(workload: KubeObject): boolean {
  return SCALED_KINDS.includes(groupKind(workload)) && numberAt(workload, "spec", "replicas") === 0;
}

/** One line for each way in which the object has drifted. */
export function describeDrift({ missing, finalizers = [], edits, removed }: Drift): string[] {
  if (finalizers.length > 0) return [`being deleted, and cannot come back until it loses ${finalizers.join(", ")}`];
  return missing ? ["missing"] : [...edits, ...removed.map((path) => `${path} was removed`)];
}

export const REFRESH_REMEDY = "run pulumi up --refresh, which puts them back.";

/** Whether a finalizer keeps the object from going, so that no refresh can bring it back. */
export function isHeld({ finalizers = [] }: Drift): boolean {
  return finalizers.length > 0;
}

/** We never do this ourselves: a held object may still serve, as a GatewayClass does for as long as it has a Gateway. */
export function heldRemedy(held: readonly ObjectRef[]): string {
  const commands = held.map((ref) => dropFinalizersCommand(groupKind(ref).toLowerCase(), ref.name, ref.namespace));
  return (
    "run pulumi up --refresh once the deletion has ended. If its controller never lets go, you can force it. That skips " +
    `the controller's clean-up, and what uses the object may be down until it is back:\n${indentedList(commands)}`
  );
}

/** For drift that Pulumi's state does not know of, and that an update without a refresh therefore leaves. */
export function driftFailure(problems: readonly string[], held: readonly ObjectRef[] = []): Failure {
  return new Failure(
    "not-ready",
    `The cluster no longer has what the stack's state has:\n${indentedList(problems)}`,
    held.length > 0 ? heldRemedy(held) : REFRESH_REMEDY,
  );
}

export const RESTORED_ANNOTATION = "cluster-addons/restored";

/** What an object gets beside the plan's fields, so that Pulumi can write it. With any of it, the write is forced. */
export interface Restoration {
  /** When it was last put back. Absent where it only shares fields with kubectl or Helm, as after an adoption. */
  readonly time?: string;
  /** The manifest names no number of replicas, so the default must be written out to undo a scaling to 0. */
  readonly oneReplica: boolean;
}

/**
 * Pulumi updates only what differs from its state, so an edited object is stamped with the time. Later runs repeat the
 * annotations that they find in the cluster, since taking them off would be another change.
 */
export function restorationOf(
  wanted: KubeObject,
  live: KubeObject,
  drift: Drift,
  now: string,
): Restoration | undefined {
  if (isBareNamespace(wanted)) return undefined;
  const time = drift.edits.length > 0 ? now : annotationOf(live, RESTORED_ANNOTATION);
  if (!time && !drift.contested && !annotationOf(live, FORCE_ANNOTATION)) return undefined;
  const needsDefault = time !== undefined && (isScaledAway(live) || replicaHolders(live).includes("us"));
  return { time, oneReplica: leavesReplicasOpen(wanted) && needsDefault };
}

export function withRestoration(object: KubeObject, restoration: Restoration | undefined): KubeObject {
  if (!restoration) return object;
  const { time, oneReplica } = restoration;
  const stamped = forceConflicts(time ? annotate(object, { [RESTORED_ANNOTATION]: time }) : object);
  return oneReplica ? mergeAt(stamped, ["spec"], { replicas: 1 }) : stamped;
}

/** The inputs that `withRestoration` may have added to an object, as Pulumi writes paths. */
export function restorationPaths(object: KubeObject): string[] {
  if (isBareNamespace(object)) return [];
  const annotations = [RESTORED_ANNOTATION, FORCE_ANNOTATION].map((key) => `metadata.annotations["${key}"]`);
  return leavesReplicasOpen(object) ? [...annotations, "spec.replicas"] : annotations;
}

function leavesReplicasOpen(object: KubeObject): boolean {
  return SCALED_KINDS.includes(groupKind(object)) && valueAt(object, "spec", "replicas") === undefined;
}

/** Which of a chart's hooks an event runs, and in what order. */
import { textAt } from "../../kube/fields";
import { annotationOf, type KubeObject } from "../../kube/object";
import type { HookEvent } from "../../sources/chart/chart";

export const HOOK_ANNOTATION = "helm.sh/hook";

export type DeletePolicy = "before-hook-creation" | "hook-succeeded" | "hook-failed";

/** The order in which Helm installs kinds. Any other kind comes after these. */
const KIND_ORDER = `PriorityClass Namespace NetworkPolicy ResourceQuota LimitRange PodSecurityPolicy PodDisruptionBudget
  ServiceAccount Secret ConfigMap StorageClass PersistentVolume PersistentVolumeClaim CustomResourceDefinition ClusterRole
  ClusterRoleBinding Role RoleBinding Service DaemonSet Pod ReplicationController ReplicaSet Deployment
  HorizontalPodAutoscaler StatefulSet Job CronJob IngressClass Ingress APIService`.split(/\s+/);

/** By weight, then name, then kind, as Helm runs them. */
export function hooksFor(hooks: readonly KubeObject[], event: HookEvent): KubeObject[] {
  return hooks
    .filter((hook) => wordsIn(hook, HOOK_ANNOTATION).includes(event))
    .sort(
      (a, b) =>
        weightOf(a) - weightOf(b) ||
        compare(sortingName(a), sortingName(b)) ||
        rankOf(a) - rankOf(b) ||
        compare(a.kind, b.kind),
    );
}

export function hasDeletePolicy(hook: KubeObject, policy: DeletePolicy): boolean {
  const policies = wordsIn(hook, "helm.sh/hook-delete-policy");
  return policies.length > 0 ? policies.includes(policy) : policy === "before-hook-creation";
}

/** Whether the API server is to name the hook. Until then, its `generateName` stands in for its name. */
export function hasGeneratedName(hook: KubeObject): boolean {
  return textAt(hook, "metadata", "generateName") === hook.metadata.name;
}

function wordsIn(hook: KubeObject, annotation: string): string[] {
  return (annotationOf(hook, annotation) ?? "").toLowerCase().match(/[^,\s]+/g) ?? [];
}

/** Helm takes anything but a plain whole number for 0. */
function weightOf(hook: KubeObject): number {
  const weight = annotationOf(hook, "helm.sh/hook-weight") ?? "";
  return /^[+-]?\d+$/.test(weight) ? Number(weight) : 0;
}

function sortingName(hook: KubeObject): string {
  return hasGeneratedName(hook) ? "" : hook.metadata.name;
}

function rankOf({ kind }: KubeObject): number {
  return KIND_ORDER.includes(kind) ? KIND_ORDER.indexOf(kind) : KIND_ORDER.length;
}

/** By code unit, as Go compares, and not by locale. */
function compare(a: string, b: string): number {
  return Number(a > b) - Number(a < b);
}

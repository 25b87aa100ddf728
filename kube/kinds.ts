import { textAt } from "./fields";
import { groupBy, onceEach } from "./grouping";
import { groupKind, groupOf, type KubeObject } from "./object";

export const CRD = "CustomResourceDefinition.apiextensions.k8s.io";
export const API_SERVICE = "APIService.apiregistration.k8s.io";
export const JOB = "Job.batch";
export const WEBHOOK_CONFIGURATIONS: readonly string[] = [
  "MutatingWebhookConfiguration.admissionregistration.k8s.io",
  "ValidatingWebhookConfiguration.admissionregistration.k8s.io",
];

/** Kubernetes' own API groups, each with those of its kinds that have no namespace. */
const CLUSTER_SCOPED = new Map<string, readonly string[] | "all">([
  ["", ["Namespace", "Node", "PersistentVolume"]],
  ["admissionregistration.k8s.io", "all"],
  ["apiextensions.k8s.io", "all"],
  ["apiregistration.k8s.io", "all"],
  ["apps", []],
  ["autoscaling", []],
  ["batch", []],
  ["certificates.k8s.io", ["CertificateSigningRequest", "ClusterTrustBundle"]],
  ["coordination.k8s.io", []],
  ["discovery.k8s.io", []],
  ["flowcontrol.apiserver.k8s.io", "all"],
  ["networking.k8s.io", ["IngressClass", "IPAddress", "ServiceCIDR"]],
  ["node.k8s.io", "all"],
  ["policy", []],
  ["rbac.authorization.k8s.io", ["ClusterRole", "ClusterRoleBinding"]],
  ["resource.k8s.io", ["DeviceClass", "DeviceTaintRule", "ResourceSlice"]],
  ["scheduling.k8s.io", ["PriorityClass"]],
  ["storage.k8s.io", ["CSIDriver", "CSINode", "StorageClass", "VolumeAttachment", "VolumeAttributesClass"]],
]);

export function isCustom({ apiVersion }: Pick<KubeObject, "apiVersion">): boolean {
  return !CLUSTER_SCOPED.has(groupOf(apiVersion));
}

/** As `groupKind` names the CRD's resources. */
export function kindDefinedBy(crd: KubeObject): string {
  return `${textAt(crd, "spec", "names", "kind")}.${textAt(crd, "spec", "group")}`;
}

const byDefinedKind = onceEach((crds: readonly KubeObject[]) => groupBy(crds, kindDefinedBy));

export function crdFor(object: KubeObject, crds: readonly KubeObject[]): KubeObject | undefined {
  return byDefinedKind(crds).get(groupKind(object))?.[0];
}

/** Told without a cluster, so a custom resource whose CRD is not at hand is "unknown". */
export function scopeOf(object: KubeObject, crds: readonly KubeObject[]): "cluster" | "namespace" | "unknown" {
  const kinds = CLUSTER_SCOPED.get(groupOf(object.apiVersion));
  if (kinds) return kinds === "all" || kinds.includes(object.kind) ? "cluster" : "namespace";
  const crd = crdFor(object, crds);
  if (!crd) return "unknown";
  return textAt(crd, "spec", "scope") === "Cluster" ? "cluster" : "namespace";
}

const TEMPLATE = ["spec", "template", "spec"];
const POD_SPEC_PATHS = new Map<string, readonly string[]>([
  ["Pod", ["spec"]],
  ["ReplicationController", TEMPLATE],
  ["Deployment.apps", TEMPLATE],
  ["DaemonSet.apps", TEMPLATE],
  ["StatefulSet.apps", TEMPLATE],
  ["ReplicaSet.apps", TEMPLATE],
  [JOB, TEMPLATE],
  ["CronJob.batch", ["spec", "jobTemplate", ...TEMPLATE]],
]);

/** Where the pod's spec is, for the kinds that carry one. */
export function podSpecPath(object: Pick<KubeObject, "apiVersion" | "kind">): readonly string[] | undefined {
  return POD_SPEC_PATHS.get(groupKind(object));
}

export const GATEWAY_API_GROUP = "gateway.networking.k8s.io";

export const GATEWAY_API = `${GATEWAY_API_GROUP}/v1`;

export const CERT_MANAGER_API = "cert-manager.io/v1";

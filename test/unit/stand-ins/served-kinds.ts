// Part of the API server's stand-in: what discovery lists.
import { listAt, textAt, valueAt } from "../../../kube/fields";
import type { KubeObject } from "../../../kube/object";

export interface ServedKind {
  apiVersion: string;
  kind: string;
  plural: string;
  namespaced: boolean;
}

function pluralOf(kind: string) {
  return `${kind
    .toLowerCase()
    .replace(/([^ae])y$/, "$1ie")
    .replace(/ss$/, "sse")}s`;
}

export function kinds(apiVersion: string, namespaced: string[], clusterScoped: string[] = []): ServedKind[] {
  return [...namespaced, ...clusterScoped].map((kind) => ({
    apiVersion,
    kind,
    plural: pluralOf(kind),
    namespaced: namespaced.includes(kind),
  }));
}

export const BUILT_IN_KINDS = [
  ...kinds(
    "v1",
    ["Pod", "Service", "Secret", "ConfigMap", "ServiceAccount", "Event", "ReplicationController"],
    ["Namespace", "Node", "PersistentVolume"],
  ),
  ...kinds("v1", ["PersistentVolumeClaim", "ResourceQuota", "LimitRange"]),
  ...kinds("apps/v1", ["Deployment", "DaemonSet", "StatefulSet", "ReplicaSet"]),
  ...kinds("batch/v1", ["Job", "CronJob"]),
  ...kinds("autoscaling/v2", ["HorizontalPodAutoscaler"]),
  ...kinds("policy/v1", ["PodDisruptionBudget"]),
  ...kinds("coordination.k8s.io/v1", ["Lease"]),
  ...kinds("discovery.k8s.io/v1", ["EndpointSlice"]),
  ...kinds("networking.k8s.io/v1", ["Ingress", "NetworkPolicy"], ["IngressClass"]),
  ...kinds("rbac.authorization.k8s.io/v1", ["Role", "RoleBinding"], ["ClusterRole", "ClusterRoleBinding"]),
  ...kinds("authorization.k8s.io/v1", [], ["SelfSubjectAccessReview"]),
  ...kinds("scheduling.k8s.io/v1", [], ["PriorityClass"]),
  ...kinds("storage.k8s.io/v1", [], ["StorageClass"]),
  ...kinds("apiextensions.k8s.io/v1", [], ["CustomResourceDefinition"]),
  ...kinds("apiregistration.k8s.io/v1", [], ["APIService"]),
  ...kinds("admissionregistration.k8s.io/v1", [], ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"]),
  ...kinds("admissionregistration.k8s.io/v1", [], ["ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"]),
];

export const CERT_MANAGER_KINDS = [
  ...kinds("cert-manager.io/v1", ["Certificate", "CertificateRequest", "Issuer"], ["ClusterIssuer"]),
  ...kinds("acme.cert-manager.io/v1", ["Order", "Challenge"]),
];

export const GATEWAY_API_KINDS = kinds("gateway.networking.k8s.io/v1", ["Gateway", "HTTPRoute"], ["GatewayClass"]);

/** A CRD's kind is served only once the CRD is established. */
export function kindsOfCrd(crd: KubeObject): ServedKind[] {
  const established = listAt(crd, "status", "conditions").some(
    (condition) => textAt(condition, "type") === "Established" && textAt(condition, "status") === "True",
  );
  return listAt(crd, "spec", "versions")
    .filter((version) => established && valueAt(version, "served") === true)
    .map((version) => ({
      apiVersion: `${textAt(crd, "spec", "group")}/${textAt(version, "name")}`,
      kind: textAt(crd, "spec", "names", "kind") ?? "",
      plural: textAt(crd, "spec", "names", "plural") ?? "",
      namespaced: textAt(crd, "spec", "scope") !== "Cluster",
    }));
}

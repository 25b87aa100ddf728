import type { Phase } from "../../addons/descriptor";
import { travelsWithCrds } from "../../kube/crds";
import { listAt, textAt } from "../../kube/fields";
import { API_SERVICE, crdFor, podSpecPath, WEBHOOK_CONFIGURATIONS } from "../../kube/kinds";
import { groupKind, type KubeObject } from "../../kube/object";

/** `crds` are those of the object's own add-on. */
export function usualPhaseOf(object: KubeObject, crds: readonly KubeObject[]): Phase {
  if (groupKind(object) === "Namespace") return "namespaces";
  if (travelsWithCrds(object)) return "crds";
  if (podSpecPath(object)) return "workloads";
  // Kubernetes deletes a token whose ServiceAccount is not there yet.
  if (groupKind(object) === "Secret" && object.type === "kubernetes.io/service-account-token") return "setup";
  if (groupKind(object) === API_SERVICE || failsClosed(object)) return "webhooks";
  return crdFor(object, crds) ? "resources" : "config";
}

/** Registered before its server answers, such a webhook blocks every request that it covers. */
function failsClosed(object: KubeObject): boolean {
  return (
    WEBHOOK_CONFIGURATIONS.includes(groupKind(object)) &&
    listAt(object, "webhooks").some((webhook) => textAt(webhook, "failurePolicy") !== "Ignore")
  );
}

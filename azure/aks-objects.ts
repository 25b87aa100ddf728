/** What an add-on's objects need on AKS. */

import { NGINX_SERVICE } from "../addons/ingress-nginx";
import { ANNOTATIONS } from "../config/azure/service-annotations";
import { digestOf } from "../kube/digest";
import { isFields, listAt, mergeAt, textAt, valueAt } from "../kube/fields";
import { WEBHOOK_CONFIGURATIONS } from "../kube/kinds";
import { annotate, annotationOf, groupKind, type KubeObject, nameOf } from "../kube/object";

export function fitForAks(object: KubeObject): KubeObject {
  if (WEBHOOK_CONFIGURATIONS.includes(groupKind(object))) return replaceAdmissionsEnforcer(object);
  return nameOf(object) === nameOf(NGINX_SERVICE) ? fitHealthProbe(object) : object;
}

const ENFORCER_OFF = "admissions.enforcer/disabled";

/** The selector terms that AKS adds, which keep a webhook away from the namespaces that AKS itself needs. */
const ENFORCED_TERMS = [
  { key: "control-plane", operator: "NotIn", values: ["true"] },
  { key: "kubernetes.azure.com/managedby", operator: "NotIn", values: ["aks"] },
];

/**
 * AKS's admissions enforcer rewrites every `namespaceSelector`. If the manifest sets one too, the rewrite shows as
 * drift, and conflicts with the next apply. So we turn the enforcer off for that object, and add its terms ourselves.
 */
function replaceAdmissionsEnforcer(object: KubeObject): KubeObject {
  const webhooks = listAt(object, "webhooks").filter(isFields);
  const setsSelector = webhooks.some((webhook) => valueAt(webhook, "namespaceSelector") !== undefined);
  const turnedOff = annotationOf(object, ENFORCER_OFF) ?? textAt(object, "metadata", "labels", ENFORCER_OFF);
  if (!setsSelector || turnedOff === "true") return object;
  const guarded = webhooks.map((webhook) => {
    const own = listAt(webhook, "namespaceSelector", "matchExpressions");
    const missing = ENFORCED_TERMS.filter((term) => !own.map(digestOf).includes(digestOf(term)));
    return mergeAt(webhook, ["namespaceSelector"], { matchExpressions: [...own, ...missing] });
  });
  return annotate({ ...object, webhooks: guarded }, { [ENFORCER_OFF]: "true" });
}

/**
 * With externalTrafficPolicy Local, Azure probes the Service's health-check port. With Cluster it asks each port for
 * `/`, which nginx answers with 404, so the load balancer drops all traffic.
 */
function fitHealthProbe(service: KubeObject): KubeObject {
  const local = textAt(service, "spec", "externalTrafficPolicy") === "Local";
  if (local || annotationOf(service, ANNOTATIONS.probePath) !== undefined) return service;
  return annotate(service, { [ANNOTATIONS.probePath]: "/healthz" });
}

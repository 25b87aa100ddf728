import { type Fields, fieldsAt, listAt, mergeAt } from "../kube/fields";
import { groupKind, type KubeObject } from "../kube/object";

/** A soft constraint, so that it never leaves a pod Pending. Zones are left out: nodes without that label would not be scored at all. */
export function spreadOverNodes(labelSelector: Fields): Fields {
  return { maxSkew: 1, topologyKey: "kubernetes.io/hostname", whenUnsatisfiable: "ScheduleAnyway", labelSelector };
}

/** Sets a Deployment's replicas. More than one are spread over the nodes, and get a disruption budget. */
export function replicate(object: KubeObject, replicas: number | undefined): KubeObject[] {
  if (replicas === undefined || groupKind(object) !== "Deployment.apps") return [object];
  const scaled = mergeAt(object, ["spec"], { replicas });
  if (replicas === 1) return [scaled];
  const pod = ["spec", "template", "spec"];
  const selector = fieldsAt(object, "spec", "selector");
  const own = listAt(object, ...pod, "topologySpreadConstraints");
  const { name, namespace } = object.metadata;
  return [
    mergeAt(scaled, pod, { topologySpreadConstraints: own.length > 0 ? own : [spreadOverNodes(selector)] }),
    {
      apiVersion: "policy/v1",
      kind: "PodDisruptionBudget",
      metadata: { name, namespace },
      spec: { maxUnavailable: 1, selector, unhealthyPodEvictionPolicy: "AlwaysAllow" },
    },
  ];
}

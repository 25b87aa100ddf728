/** What admission gives a pod from its RuntimeClass and its PriorityClass. Pure. */
import { type Fields, fieldsAt, listAt, numberAt, textAt, valueAt } from "../../../kube/fields";
import type { KubeObject } from "../../../kube/object";
import type { PlannedPods } from "./planned-pods";

export function withRuntimeClass(pods: PlannedPods, classes: readonly KubeObject[]): PlannedPods {
  const { spec, life } = pods;
  const runtime = classes.find(({ metadata }) => metadata.name === textAt(spec, "runtimeClassName"));
  if (!runtime) return pods;
  // A DaemonSet's controller picks its nodes by the template, before admission adds any toleration.
  const added = life === "daemon" ? [] : listAt(runtime, "scheduling", "tolerations");
  const admitted = {
    overhead: valueAt(runtime, "overhead", "podFixed"),
    nodeSelector: { ...fieldsAt(runtime, "scheduling", "nodeSelector"), ...fieldsAt(spec, "nodeSelector") },
    tolerations: [...listAt(spec, "tolerations"), ...added],
  };
  return { ...pods, spec: { ...spec, ...admitted } };
}

/** The pod may evict those whose priority is lower than this. A class that is not there yet may have any. */
export function preemptsBelow(spec: Fields, classes: readonly KubeObject[]): number {
  const name = textAt(spec, "priorityClassName");
  const found = classes.find((each) => (name ? each.metadata.name === name : each.globalDefault === true));
  if (!found) return name ? Infinity : 0;
  return found.preemptionPolicy === "Never" ? -Infinity : (numberAt(found, "value") ?? 0);
}

/** Deployment Safeguards deny a Service with another's selector. One more label tells them apart, and selects the same pods. */
import { digestOf } from "../../kube/digest";
import { type Fields, fieldsAt, mergeAt, textAt } from "../../kube/fields";
import { podSpecPath } from "../../kube/kinds";
import { groupKind, type KubeObject } from "../../kube/object";
import { selectorsAmong } from "../../kube/references";
import { isSafeguarded, type Policies } from "./policies";

/** The Services that share a namespace and a selector. The first of each group is the one that keeps its selector. */
export function servicesAlike(objects: readonly KubeObject[], policies: Policies): KubeObject[][] {
  const groups = new Map<string, KubeObject[]>();
  for (const service of objects.filter((object) => groupKind(object) === "Service")) {
    const [{ namespace }, selector] = [service.metadata, selectorOf(service)];
    if (!isSafeguarded(policies, namespace) || Object.keys(selector).length === 0) continue;
    const key = digestOf([namespace, selector]);
    groups.set(key, [...(groups.get(key) ?? []), service]);
  }
  return [...groups.values()].filter((group) => group.length > 1).map((group) => group.toSorted(byImportance));
}

/** Services whose pods are not among `objects`, such as an operator's, stay as they are. */
export function withUniqueSelectors(objects: readonly KubeObject[], policies: Policies): readonly KubeObject[] {
  const servicesOf = selectorsAmong(servicesAlike(objects, policies).flatMap((group) => group.slice(1)));
  const later = new Set(objects.flatMap(servicesOf));
  return objects.map((object) => {
    if (later.has(object)) return mergeAt(object, ["spec", "selector"], labelOf(object));
    return servicesOf(object).reduce(
      (workload, service) => mergeAt(workload, labelsPath(workload) ?? [], labelOf(service)),
      object,
    );
  });
}

/** A Service whose selector changes has no pods until the labelled ones are ready. That hurts most where outside traffic comes in. */
function byImportance(a: KubeObject, b: KubeObject): number {
  const rank = (service: KubeObject): number =>
    ["NodePort", "LoadBalancer"].indexOf(textAt(service, "spec", "type") ?? "");
  return rank(b) - rank(a) || (a.metadata.name < b.metadata.name ? -1 : 1);
}

/** A Service's name always fits as the name of a label. */
function labelOf({ metadata }: KubeObject): Fields {
  return { [`service.cluster-addons/${metadata.name}`]: "selected" };
}

function selectorOf(service: KubeObject): Fields {
  return fieldsAt(service, "spec", "selector");
}

function labelsPath(workload: KubeObject): string[] | undefined {
  const path = podSpecPath(workload);
  return path && [...path.slice(0, -1), "metadata", "labels"];
}

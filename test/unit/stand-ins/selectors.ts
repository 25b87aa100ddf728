// Part of the API server's stand-in: label and field selectors.
import { textAt, valueAt } from "../../../kube/fields";
import type { KubeObject } from "../../../kube/object";

export class BadSelector extends Error {}

const termsOf = (selector: string) => selector.split(/,(?![^(]*\))/).filter(Boolean);

export function labelFilter(selector: string) {
  const tests = termsOf(selector).map((term) => {
    const [, not, key, operator, operand = ""] =
      /^(!?)([-\w./]+)(?:\s*(==?|!=| in | notin )\s*\(?([-\w., ]*)\)?)?$/.exec(term.trim()) ?? [];
    if (!key) throw new BadSelector(`unable to parse requirement: ${term}`);
    const values = operand.split(",").map((value) => value.trim());
    return (object: KubeObject) => {
      const label = textAt(object, "metadata", "labels", key);
      if (!operator) return (label === undefined) === Boolean(not);
      return (label !== undefined && values.includes(label)) !== /!=|notin/.test(operator);
    };
  });
  return (object: KubeObject) => tests.every((test) => test(object));
}

/** The real server selects only by the few fields that each kind indexes. */
const SELECTABLE: Record<string, string[]> = {
  Pod: ["spec.nodeName", "status.phase", "spec.serviceAccountName"],
  Node: ["spec.unschedulable"],
  Service: ["spec.type"],
  Secret: ["type"],
  Event: ["type", "reason", "source", ...["uid", "kind", "name", "namespace"].map((key) => `involvedObject.${key}`)],
};

export function fieldFilter(kind: string, selector: string) {
  const tests = termsOf(selector).map((term) => {
    const [, field = "", operator, value] = /^([\w.]+)(==?|!=)(.*)$/.exec(term) ?? [];
    if (!["metadata.name", "metadata.namespace", ...(SELECTABLE[kind] ?? [])].includes(field)) {
      throw new BadSelector(`field label not supported: ${field}`);
    }
    return (object: KubeObject) =>
      (String(valueAt(object, ...field.split(".")) ?? "") === value) !== (operator === "!=");
  });
  return (object: KubeObject) => tests.every((test) => test(object));
}

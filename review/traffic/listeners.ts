/** What a Gateway or a ListenerSet stops listening for, and whose routes it stops taking. */

import { isDeepStrictEqual } from "node:util";
import { fieldsAt, listAt, textAt, textsAt, valueAt } from "../../kube/fields";
import type { Change } from "../changes";
import { code, codeList } from "../markdown";
import { hostCovers } from "./routes";

const WITH_LISTENERS = /^(Gateway|X?ListenerSet)\.gateway\.networking\.(x-)?k8s\.io$/;
const NAME_LABEL = "kubernetes.io/metadata.name";

export function lostListeners({ type, action, label, before, after }: Change): string[] {
  // destructive-changes.ts reports a removed Gateway, as a load balancer.
  if (!WITH_LISTENERS.test(type) || (action === "delete" && type.startsWith("Gateway."))) return [];
  const ownNamespace = textAt(before, "metadata", "namespace") ?? "";
  const listeners = listAt(after, "spec", "listeners");
  const lines: string[] = [];
  const narrowed = new Map<string, string[]>();
  for (const was of listAt(before, "spec", "listeners")) {
    const name = textAt(was, "name") ?? "";
    const is = listeners.find((listener) => textAt(listener, "name") === name);
    const what = `${code(name)} of ${code(label)}`;
    if (!is) lines.push(`**Listener removed:** ${what} no longer serves ${code(addressOf(was))}`);
    else if (!listensFor(is, was)) {
      lines.push(`**Listener changed:** ${what} (${code(addressOf(was))} → ${code(addressOf(is))})`);
    }
    for (const loss of is
      ? routeLosses(valueAt(was, "allowedRoutes"), valueAt(is, "allowedRoutes"), ownNamespace)
      : []) {
      narrowed.set(loss, [...(narrowed.get(loss) ?? []), addressOf(was)]);
    }
  }
  for (const [loss, addresses] of narrowed) {
    lines.push(`**Routes shut out:** ${code(label)} no longer takes ${loss}, on ${codeList(addresses, 5)}`);
  }
  const [was, is] = [before, after].map((inputs) => valueAt(inputs, "spec", "allowedListeners", "namespaces"));
  const sets = lostNamespaces(was ?? { from: "None" }, is ?? { from: "None" }, ownNamespace);
  return sets ? [...lines, `**Listeners shut out:** ${code(label)} no longer takes ListenerSets from ${sets}`] : lines;
}

/** Such as `https://*.example.org:443`. */
function addressOf(listener: unknown): string {
  const protocol = textAt(listener, "protocol")?.toLowerCase();
  return `${protocol}://${textAt(listener, "hostname") ?? "*"}:${valueAt(listener, "port")}`;
}

function listensFor(is: unknown, was: unknown): boolean {
  const same = ["protocol", "port"].every((key) => valueAt(is, key) === valueAt(was, key));
  return same && hostCovers(textAt(is, "hostname") ?? "*", textAt(was, "hostname") ?? "*");
}

function routeLosses(was: unknown, is: unknown, ownNamespace: string): string[] {
  const namespaces = lostNamespaces(valueAt(was, "namespaces"), valueAt(is, "namespaces"), ownNamespace);
  const [had = [], has = []] = [was, is].map((allowed) =>
    listAt(allowed, "kinds").flatMap((kind) => textAt(kind, "kind") ?? []),
  );
  // With no list, a listener takes every kind that its protocol allows.
  const kinds = has.length > 0 ? had.filter((kind) => !has.includes(kind)) : [];
  return [
    ...(namespaces ? [`routes from ${namespaces}`] : []),
    ...(kinds.length > 0 ? [`routes of kind ${codeList(kinds)}`] : []),
    ...(had.length === 0 && has.length > 0 ? [`routes of any kind but ${codeList(has)}`] : []),
  ];
}

interface Requirement {
  readonly key: string | undefined;
  readonly operator: string | undefined;
  readonly values: readonly string[];
}

/** The requirements that a namespace must meet. An empty list admits every namespace. */
function requirementsOf(namespaces: unknown, ownNamespace: string): Requirement[] {
  const from = textAt(namespaces, "from") ?? "Same";
  if (from === "All") return [];
  if (from !== "Selector") return [{ key: NAME_LABEL, operator: "In", values: from === "Same" ? [ownNamespace] : [] }];
  const labels = Object.entries(fieldsAt(namespaces, "selector", "matchLabels"));
  return [
    ...labels.map(([key, value]) => ({ key, operator: "In", values: [String(value)] })),
    ...listAt(namespaces, "selector", "matchExpressions").map((item) => ({
      key: textAt(item, "key"),
      operator: textAt(item, "operator"),
      values: textsAt(item, "values"),
    })),
  ];
}

/** Whether every namespace that meets `was` meets `is`. */
function implies(was: Requirement, is: Requirement): boolean {
  if (was.operator === "In" && was.values.length === 0) return true;
  if (was.key !== is.key) return false;
  if (was.operator === "In" && is.operator === "In") return was.values.every((value) => is.values.includes(value));
  if (was.operator === "NotIn" && is.operator === "NotIn")
    return is.values.every((value) => was.values.includes(value));
  return (was.operator === "In" && is.operator === "Exists") || isDeepStrictEqual(was, is);
}

/** The namespaces that were let in and no longer are, in words. */
function lostNamespaces(before: unknown, after: unknown, ownNamespace: string): string | undefined {
  const [was, is] = [requirementsOf(before, ownNamespace), requirementsOf(after, ownNamespace)];
  if (is.every((now) => was.some((earlier) => implies(earlier, now)))) return undefined;
  const [had, has] = [was, is].map(
    (all) => all.find(({ key, operator }) => key === NAME_LABEL && operator === "In")?.values,
  );
  const dropped = (has && had?.filter((name) => !has.includes(name))) ?? [];
  if (dropped.length > 0) return `the namespace${dropped.length > 1 ? "s" : ""} ${codeList(dropped)}`;
  if (has && !had) return has.length > 0 ? `any namespace but ${codeList(has)}` : "any namespace";
  return "the namespaces that its new selector leaves out";
}

/** Services and workloads that stop answering. */

import { CANARY_TOKEN } from "../../edges/canary";
import { type Fields, fieldsAt, listAt, textAt, valueAt } from "../../kube/fields";
import { groupBy, onceEach } from "../../kube/grouping";
import type { Change } from "../changes";
import { code, codeList, fieldLine } from "../markdown";
import { PULUMI_SECRET } from "../secrets";

const WORKLOADS = ["Deployment.apps", "StatefulSet.apps", "DaemonSet.apps", "ReplicaSet.apps", "ReplicationController"];

export function lostBackends(change: Change, all: readonly Change[]): string[] {
  // The canary's ports change with the hosts, and only our own checks send it requests.
  if (textAt(change.before, "metadata", "name")?.startsWith(CANARY_TOKEN)) return [];
  if (change.type === "Service") return serviceLosses(change, all);
  return [...scaledToZero(change), ...(WORKLOADS.includes(change.type) ? workloadLosses(change, all) : [])];
}

/** Looks at every kind, because EnvoyProxy and many operators' resources also have a `replicas` field. */
function scaledToZero({ label, fields }: Change): string[] {
  const zeroed = fields.filter(({ path, after }) => /^spec\.(.*\.)?replicas$/.test(path) && after === 0);
  return zeroed.map((field) => `**Scaled to 0:** ${code(label)} (${fieldLine(field)})`);
}

function portsOf(service: Fields): string[] {
  return listAt(service, "spec", "ports").map(
    (port) => `${valueAt(port, "port")}/${textAt(port, "protocol") ?? "TCP"}`,
  );
}

function nodePortsOf(service: Fields): string[] {
  return listAt(service, "spec", "ports").flatMap((port) =>
    valueAt(port, "nodePort") ? `node port ${valueAt(port, "nodePort")}` : [],
  );
}

function serviceLosses(change: Change, all: readonly Change[]): string[] {
  const { action, label, before, after, fields } = change;
  const type = textAt(before, "spec", "type");
  if (action !== "update") {
    // destructive-changes.ts reports a load balancer that is removed or replaced.
    if (type === "LoadBalancer") return [];
    const ports = portsOf(before).length > 0 ? ` (${codeList(portsOf(before), 5)})` : "";
    return [`**Service ${action === "delete" ? "removed" : "replaced"}:** ${code(label)}${ports}`];
  }
  const kept = [...portsOf(after), ...nodePortsOf(after)];
  const lost = [...portsOf(before), ...nodePortsOf(before)].filter((port) => !kept.includes(port));
  const losesNodePorts = type === "NodePort" && !/NodePort|LoadBalancer/.test(textAt(after, "spec", "type") ?? "");
  const criticalFields = fields.filter(
    ({ path }) =>
      (path === "spec.type" &&
        (losesNodePorts || (type !== "LoadBalancer" && textAt(after, "spec", "type") === "ExternalName"))) ||
      (path.startsWith("spec.selector") && losesItsPods(change, all)),
  );
  return [
    ...(lost.length > 0 ? [`**Port removed:** ${codeList(lost, 5)} from ${code(label)}`] : []),
    ...(criticalFields.length > 0
      ? [`**Service changed:** ${code(label)} (${criticalFields.slice(0, 3).map(fieldLine).join("; ")})`]
      : []),
  ];
}

function selects(selector: Fields, labels: Fields): boolean {
  const wanted = Object.entries(selector);
  return wanted.length > 0 && wanted.every(([key, value]) => labels[key] === value);
}

function podLabels(workload: Fields): Fields {
  return fieldsAt(workload, "spec", "template", "metadata", "labels");
}

/** Whether a new selector matches no pods. A release that changes a selector relabels its pods in the same preview. */
function losesItsPods({ before, after }: Change, all: readonly Change[]): boolean {
  const [was, is] = [fieldsAt(before, "spec", "selector"), fieldsAt(after, "spec", "selector")];
  if (Object.keys(was).length === 0 || selects(is, was)) return false;
  return !hasPods(before, is, all);
}

function workloadLosses({ action, label, before }: Change, all: readonly Change[]): string[] {
  if (action === "update" || valueAt(before, "spec", "replicas") === 0) return [];
  const containers = valueAt(before, "spec", "template", "spec", "containers");
  const listens = containers === PULUMI_SECRET || listAt(containers).some((one) => listAt(one, "ports").length > 0);
  if (!listens) return [];
  // With a fixed name, the old pods are deleted before the new ones start.
  if (action === "replace") return [`**Workload replaced:** ${code(label)} is down until its new pods are ready`];
  const selector = fieldsAt(before, "spec", "selector", "matchLabels");
  const serviceMovesOn = labelKeys(before, podLabels(before))
    .flatMap((key) => byLabel(all).services.get(key) ?? [])
    .some((other) => {
      const [was, is] = [fieldsAt(other.before, "spec", "selector"), fieldsAt(other.after, "spec", "selector")];
      return selects(was, podLabels(before)) && !selects(is, podLabels(before));
    });
  const isAccountedFor = serviceMovesOn || hasPods(before, selector, all);
  return isAccountedFor ? [] : [`**Workload removed:** ${code(label)}, whose pods listen on ports`];
}

/** Whether the selector matches the pods of a workload that this preview writes, in the namespace of `object`. */
function hasPods(object: Fields, selector: Fields, all: readonly Change[]): boolean {
  const [fewest = []] = labelKeys(object, selector)
    .map((key) => byLabel(all).pods.get(key) ?? [])
    .sort((a, b) => a.length - b.length);
  return fewest.some(({ labels }) => selects(selector, labels));
}

function labelKeys(object: Fields, labels: Fields): string[] {
  return Object.entries(labels).map((label) => JSON.stringify([valueAt(object, "metadata", "namespace"), label]));
}

/** Pods under each label that they will have, and Services under the rarest one that they selected. */
const byLabel = onceEach((all: readonly Change[]) => {
  const labelled = all.flatMap(({ after }) =>
    labelKeys(after, podLabels(after)).map((key) => ({ key, labels: podLabels(after) })),
  );
  const services = all.filter(({ type }) => type === "Service");
  const keysOf = ({ before }: Change): string[] => labelKeys(before, fieldsAt(before, "spec", "selector"));
  const uses = groupBy(services.flatMap(keysOf), String);
  const rarestOf = (service: Change): string | undefined =>
    keysOf(service).sort((a, b) => (uses.get(a)?.length ?? 0) - (uses.get(b)?.length ?? 0))[0];
  return { pods: groupBy(labelled, ({ key }) => key), services: groupBy(services, rarestOf) };
});

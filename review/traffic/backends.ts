/** Services and workloads that stop answering. */

import { CANARY_TOKEN } from "../../edges/canary";
import { type Fields, fieldsAt, listAt, textAt, valueAt } from "../../kube/fields";
import type { Change } from "../changes";
import { code, codeList, fieldLine } from "../markdown";
import { PULUMI_SECRET } from "../secrets";

const WORKLOADS = ["Deployment.apps", "StatefulSet.apps", "DaemonSet.apps", "ReplicaSet.apps", "ReplicationController"];

export function lostBackends(change: Change, all: readonly Change[]): string[] {
  // The canary's ports change with the hosts, and only our own checks send it requests.
  if (textAt(change.before, "metadata", "name")?.startsWith(CANARY_TOKEN)) return [];
  const namespace = (inputs: Fields): unknown => valueAt(inputs, "metadata", "namespace");
  const sameNamespace = (): Change[] =>
    all.filter(
      ({ action, before, after }) => namespace(action === "delete" ? before : after) === namespace(change.before),
    );
  if (change.type === "Service") return serviceLosses(change, sameNamespace);
  return [...scaledToZero(change), ...(WORKLOADS.includes(change.type) ? workloadLosses(change, sameNamespace) : [])];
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

function serviceLosses(change: Change, sameNamespace: () => Change[]): string[] {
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
      (path.startsWith("spec.selector") && losesItsPods(change, sameNamespace())),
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
function losesItsPods({ before, after }: Change, sameNamespace: readonly Change[]): boolean {
  const [was, is] = [fieldsAt(before, "spec", "selector"), fieldsAt(after, "spec", "selector")];
  if (Object.keys(was).length === 0 || selects(is, was)) return false;
  return !sameNamespace.some((other) => selects(is, podLabels(other.after)));
}

function workloadLosses({ action, label, before }: Change, sameNamespace: () => Change[]): string[] {
  if (action === "update" || valueAt(before, "spec", "replicas") === 0) return [];
  const containers = valueAt(before, "spec", "template", "spec", "containers");
  const listens = containers === PULUMI_SECRET || listAt(containers).some((one) => listAt(one, "ports").length > 0);
  if (!listens) return [];
  // With a fixed name, the old pods are deleted before the new ones start.
  if (action === "replace") return [`**Workload replaced:** ${code(label)} is down until its new pods are ready`];
  const selector = fieldsAt(before, "spec", "selector", "matchLabels");
  const isAccountedFor = sameNamespace().some((other) => {
    const [was, is] = [fieldsAt(other.before, "spec", "selector"), fieldsAt(other.after, "spec", "selector")];
    const serviceMovesOn =
      other.type === "Service" && selects(was, podLabels(before)) && !selects(is, podLabels(before));
    return serviceMovesOn || selects(selector, podLabels(other.after));
  });
  return isAccountedFor ? [] : [`**Workload removed:** ${code(label)}, whose pods listen on ports`];
}

/** Are there enough nodes for replicas that cannot share one? A placement often leaves fewer than a chart expects. Pure. */

import { type Fields, fieldsAt, listAt, numberAt, textAt, textsAt, valueAt } from "../../../kube/fields";
import type { Live } from "../../../kube/views";
import { obstacles } from "./node-fit";
import type { PlannedPods } from "./planned-pods";

const HOSTNAME = "kubernetes.io/hostname";
/** These make a term select other pods than its labels say. */
const NARROWING = ["namespaces", "namespaceSelector", "mismatchLabelKeys"];

export function apartWarnings(pods: PlannedPods, nodes: readonly Live<"Node">[]): string[] {
  const why = pods.life === "lasting" ? whyApart(pods) : undefined;
  if (!why) return [];
  const fitting = nodes.filter((node) => obstacles(pods.spec, node, false).every(({ transient }) => transient)).length;
  if (fitting === 0 || fitting >= pods.count) return [];
  return [
    `${pods.name} has ${pods.count} pods that cannot share a node, because of ${why}, but only ${fitting} ${fitting === 1 ? "node fits" : "nodes fit"}. ` +
      `Unless nodes are added, ${pods.part} will not become ready. Ask for fewer replicas, or let ${pods.placementSetting} reach more nodes.`,
  ];
}

function whyApart({ spec, labels = {} }: PlannedPods): string | undefined {
  // On the host's network, every port is a host port.
  const field = valueAt(spec, "hostNetwork") === true ? "containerPort" : "hostPort";
  const port = listAt(spec, "containers")
    .flatMap((container) => listAt(container, "ports"))
    .map((one) => numberAt(one, field))
    .find(Boolean);
  if (port) return `the host port ${port}`;
  const terms = listAt(spec, "affinity", "podAntiAffinity", "requiredDuringSchedulingIgnoredDuringExecution");
  return terms.some((term) => repelsOnNode(term, labels)) ? "their anti-affinity" : undefined;
}

function repelsOnNode(term: unknown, labels: Fields): boolean {
  if (textAt(term, "topologyKey") !== HOSTNAME || NARROWING.some((key) => valueAt(term, key))) return false;
  const matches = [
    ...Object.entries(fieldsAt(term, "labelSelector", "matchLabels")).map(([key, value]) => labels[key] === value),
    ...listAt(term, "labelSelector", "matchExpressions").map(
      (expression) =>
        textAt(expression, "operator") === "In" &&
        textsAt(expression, "values").some((value) => labels[textAt(expression, "key") ?? ""] === value),
    ),
  ];
  return matches.length > 0 && matches.every(Boolean);
}

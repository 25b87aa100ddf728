/** Whether the scheduler would let a pod onto a node, by taints, selectors and required node affinity. Pure. */

import { type Fields, fieldsAt, listAt, textAt, textsAt, valueAt } from "../../../kube/fields";
import { formatTaint, type Taint, tolerates } from "../../../kube/tolerations";
import type { Live } from "../../../kube/views";

export interface Obstacle {
  readonly reason: "cordoned" | "taint" | "node-selector" | "node-affinity" | "node-name";
  /** Tells obstacles with one reason apart: the taint, the label, the affinity's terms or the node's name. */
  readonly subject: string;
  /** Follows "1 node has" or "2 nodes have". */
  readonly words: string;
  /** Whether it clears by itself, as on a node that is joining or under pressure. */
  readonly transient: boolean;
}

const CORDON = "node.kubernetes.io/unschedulable";
const UNINITIALIZED = "node.cloudprovider.kubernetes.io/uninitialized";
const DAEMONS_TOLERATE = /^node\.kubernetes\.io\/(unschedulable|(disk|memory|pid)-pressure)$/;
const TRANSIENT_TAINTS = [
  /^node\.kubernetes\.io\/(unreachable|network-unavailable|\w+-pressure)$/,
  // Kubernetes' own, and those of cloud providers, network and storage agents, and Karpenter.
  /\/(not-ready|uninitialized|agent-not-ready|unregistered)$/,
  /^(startup|ignore)-taint\.cluster-autoscaler\.kubernetes\.io\//,
];

function taintsOf(node: Live<"Node">): Taint[] {
  const taints = [...(node.spec?.taints ?? [])];
  const cordoned = node.spec?.unschedulable && !taints.some(({ key }) => key === CORDON);
  return cordoned ? [...taints, { key: CORDON, effect: "NoSchedule" }] : taints;
}

/** Empty if the pod fits. Its spec may come from a manifest. A DaemonSet's controller adds tolerations of its own. */
export function obstacles(pod: Fields, node: Live<"Node">, daemon: boolean): Obstacle[] {
  const labels = node.metadata.labels ?? {};
  const nodeName = textAt(pod, "nodeName");
  const taints = taintsOf(node)
    // A pod that names its node bypasses the scheduler, and the kubelet enforces only NoExecute.
    .filter(({ effect }) => !nodeName || effect === "NoExecute")
    .filter(({ key, effect }) => effect !== "PreferNoSchedule" && !(daemon && DAEMONS_TOLERATE.test(key)))
    .filter((taint) => !listAt(pod, "tolerations").some((toleration) => tolerates(toleration, taint)))
    .map(
      (taint): Obstacle => ({
        reason: taint.key === CORDON ? "cordoned" : "taint",
        subject: formatTaint(taint),
        words: taint.key === CORDON ? "been cordoned" : `the taint ${formatTaint(taint)}, which it does not tolerate`,
        transient: TRANSIENT_TAINTS.some((pattern) => pattern.test(taint.key)),
      }),
    );
  const unmatched = Object.entries(fieldsAt(pod, "nodeSelector"))
    .filter(([key, value]) => labels[key] !== value)
    .map(
      ([key, value]): Omit<Obstacle, "transient"> => ({
        reason: "node-selector",
        subject: `${key}=${value}`,
        words: `no label ${key}=${value}, which it selects`,
      }),
    );
  const required = valueAt(pod, "affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution");
  const terms = listAt(required, "nodeSelectorTerms");
  if (required !== undefined && !terms.some((term) => matchesTerm(term, node))) {
    const subject = terms.map(formatTerm).join(", or ");
    unmatched.push({ reason: "node-affinity", subject, words: `no match for its required node affinity (${subject})` });
  }
  // The cloud provider labels a node when it initializes it.
  const unlabelled = unmatched.length > 0 && taintsOf(node).some(({ key }) => key === UNINITIALIZED);
  const found = [...taints, ...unmatched.map((obstacle) => ({ ...obstacle, transient: unlabelled }))];
  if (nodeName && nodeName !== node.metadata.name) {
    const words = `another name than ${nodeName}, which it asks for`;
    found.push({ reason: "node-name", subject: nodeName, words, transient: false });
  }
  return found;
}

function matchesTerm(term: unknown, node: Live<"Node">): boolean {
  const results = [
    ...listAt(term, "matchExpressions").map((rule) =>
      matches(rule, textAt(node.metadata.labels, textAt(rule, "key") ?? "")),
    ),
    // The only field that Kubernetes allows here is the node's name.
    ...listAt(term, "matchFields").map((rule) => matches(rule, node.metadata.name)),
  ];
  return results.length > 0 && results.every(Boolean);
}

function matches(rule: unknown, actual: string | undefined): boolean {
  const values = textsAt(rule, "values");
  switch (textAt(rule, "operator")) {
    case "In":
      return actual !== undefined && values.includes(actual);
    case "NotIn":
      return actual === undefined || !values.includes(actual);
    case "Exists":
      return actual !== undefined;
    case "DoesNotExist":
      return actual === undefined;
    case "Gt":
      return integerOf(actual) > integerOf(values[0]);
    case "Lt":
      return integerOf(actual) < integerOf(values[0]);
    default:
      return false;
  }
}

function integerOf(text = ""): number {
  return /^[-+]?\d+$/.test(text) ? Number(text) : Number.NaN;
}

function formatTerm(term: unknown): string {
  return [...listAt(term, "matchExpressions"), ...listAt(term, "matchFields")]
    .map((rule) =>
      [textAt(rule, "key"), textAt(rule, "operator"), textsAt(rule, "values").join("|")].filter(Boolean).join(" "),
    )
    .join(" and ");
}

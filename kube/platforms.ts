/** What a pod asks of a node's operating system and architecture. A pod's spec may come from a manifest. */
import { fieldsAt, listAt, textAt, textsAt } from "./fields";
import type { Live } from "./views";

/** Only these values count, so that a misspelt one is not taken for a platform that the cluster lacks. */
const PLATFORM_LABELS: Readonly<Record<string, readonly string[]>> = {
  "kubernetes.io/os": ["linux", "windows"],
  "kubernetes.io/arch": ["amd64", "arm64", "arm", "386", "ppc64le", "s390x", "riscv64"],
};

interface Requirement {
  readonly key: string;
  readonly operator: string;
  readonly values: readonly string[];
}

/** The pod's selector with each term of its required node affinity. A node has to meet one of these lists. */
function alternativesOf(pod: unknown): Requirement[][] {
  const selected = Object.entries(fieldsAt(pod, "nodeSelector")).flatMap(([key, value]) =>
    typeof value === "string" ? [{ key, operator: "In", values: [value] }] : [],
  );
  const required = fieldsAt(pod, "affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution");
  const terms = listAt(required, "nodeSelectorTerms").map((term) =>
    [...listAt(term, "matchExpressions"), ...listAt(term, "matchFields")].map((rule) => ({
      key: textAt(rule, "key") ?? "",
      operator: textAt(rule, "operator") ?? "",
      values: textsAt(rule, "values"),
    })),
  );
  return (terms.length > 0 ? terms : [[]]).map((term) =>
    [...selected, ...term].map((rule) => ({ ...rule, key: rule.key.replace(/^beta\./, "") })),
  );
}

/** Whether the pod picks its nodes by more than their platform. */
export function picksNodes(pod: unknown): boolean {
  return alternativesOf(pod).some((rules) => rules.some(({ key }) => !Object.hasOwn(PLATFORM_LABELS, key)));
}

/** What the pod asks for, such as `kubernetes.io/os=windows`, if there are nodes and all are of another platform. */
export function absentPlatformOf(pod: unknown, nodes: readonly Live<"Node">[]): string | undefined {
  const asked = alternativesOf(pod).map((rules) =>
    rules.flatMap((rule) => {
      const allowed = allowedBy(rule);
      return allowed.length > 0 ? [{ key: rule.key, allowed }] : [];
    }),
  );
  // A node that has not got the label yet may be of any platform.
  const unmet = nodes.flatMap(({ metadata: { labels = {} } }) =>
    asked.map((rules) => rules.find(({ key, allowed }) => labels[key] && !allowed.includes(labels[key]))),
  );
  const words = unmet.flatMap((rule) => (rule ? `${rule.key}=${rule.allowed.join("|")}` : []));
  return nodes.length > 0 && words.length === unmet.length ? [...new Set(words)].join(" or ") : undefined;
}

/** Empty for a requirement that is not about a known platform. */
function allowedBy({ key, operator, values }: Requirement): string[] {
  if (operator !== "In" && operator !== "NotIn") return [];
  return textsAt(PLATFORM_LABELS, key).filter((value) => values.includes(value) === (operator === "In"));
}

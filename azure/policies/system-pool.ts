/** AKS Automatic denies every pod that tolerates a taint of its system pool. */
import { type Fields, listAt, mergeAt, textAt } from "../../kube/fields";
import { podSpecPath } from "../../kube/kinds";
import type { KubeObject } from "../../kube/object";
import { type Taint, tolerates } from "../../kube/tolerations";

const RESERVED_KEYS = ["CriticalAddonsOnly", "kubernetes.azure.com/hostedvm"];
const SYSTEM_TAINTS = RESERVED_KEYS.flatMap((key): Taint[] =>
  ["NoSchedule", "NoExecute"].map((effect) => ({ key, value: "true", effect })),
);

function namesReservedKey(toleration: unknown): boolean {
  return RESERVED_KEYS.includes(textAt(toleration, "key") ?? "");
}

/** The tolerations that AKS denies: those that name a reserved key, and those with no key that cover one. */
export function systemTolerationsIn(spec: Fields): unknown[] {
  return listAt(spec, "tolerations").filter(
    (toleration) => namesReservedKey(toleration) || SYSTEM_TAINTS.some((taint) => tolerates(toleration, taint)),
  );
}

/** Many manifests tolerate CriticalAddonsOnly in case it is needed. One with no key stays, since it also covers the user's taints. */
export function withoutSystemTolerations(object: KubeObject): KubeObject {
  const path = podSpecPath(object);
  const tolerations = path ? listAt(object, ...path, "tolerations") : [];
  if (!path || !tolerations.some(namesReservedKey)) return object;
  const kept = tolerations.filter((toleration) => !namesReservedKey(toleration));
  return mergeAt(object, path, { tolerations: kept.length > 0 ? kept : null });
}

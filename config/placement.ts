import * as z from "zod";
import type { Toleration } from "../kube/tolerations";
import type { Placement } from "../transforms/placement";
import {
  LABEL_VALUE,
  labelValue,
  listOf,
  mapOf,
  matching,
  QUALIFIED_KEY,
  qualifiedKey,
  section,
  wholeNumber,
} from "./values";

const effect = z.enum(["NoSchedule", "PreferNoSchedule", "NoExecute"], "use NoSchedule, PreferNoSchedule or NoExecute");
const TAINT_FIX = 'write it as "key=value:Effect", where Effect is NoSchedule, PreferNoSchedule or NoExecute';

const taintText = z.string().transform((text, context): Toleration => {
  const [, key = "", value, effectText] = /^([^=:]+)(?:=([^:]*))?:(\w+)$/.exec(text.trim()) ?? [];
  const parsed = effect.safeParse(effectText);
  if (!parsed.success || !QUALIFIED_KEY.test(key) || !LABEL_VALUE.test(value ?? "")) {
    context.addIssue(TAINT_FIX);
    return z.NEVER;
  }
  return { key, ...(value ? { operator: "Equal", value } : { operator: "Exists" }), effect: parsed.data };
});

const tolerationObject = section({
  key: qualifiedKey.optional(),
  operator: z.enum(["Equal", "Exists"], "use Equal or Exists").optional(),
  value: labelValue.optional(),
  effect: effect.optional(),
  tolerationSeconds: wholeNumber(0, 2 ** 31 - 1, "a whole number of seconds").optional(),
})
  .refine(({ key, operator }) => key !== undefined || operator === "Exists", "give a key, or operator: Exists")
  .refine(({ operator, value }) => operator !== "Exists" || !value, "remove the value, or use operator: Equal")
  .refine(
    ({ effect, tolerationSeconds }) => tolerationSeconds === undefined || effect === "NoExecute",
    "remove tolerationSeconds, or use effect: NoExecute",
  );

/** With no effect, this also covers the NoExecute form that k3s's documentation suggests. */
const CRITICAL_ADDONS: Toleration = { key: "CriticalAddonsOnly", operator: "Exists" };

function poolPlacement(pool: string): Placement {
  if (pool === "any") return { tolerations: [], nodeSelector: {} };
  if (pool === "system")
    return { tolerations: [CRITICAL_ADDONS], nodeSelector: { "kubernetes.azure.com/mode": "system" } };
  return { tolerations: [], nodeSelector: { "kubernetes.azure.com/agentpool": pool } };
}

export const placementSchema = section({
  pool: matching(/^[a-z][a-z0-9]{0,11}$/, "use system, any, or an AKS pool's name").default("any"),
  tolerations: listOf(z.union([taintText, tolerationObject], `give a toleration, or ${TAINT_FIX}`)).default([]),
  nodeSelector: mapOf(qualifiedKey, labelValue).default({}),
}).transform(({ pool, tolerations, nodeSelector }): Placement => {
  const base = poolPlacement(pool);
  return {
    tolerations: [...base.tolerations, ...tolerations],
    nodeSelector: { ...base.nodeSelector, ...nodeSelector },
  };
});

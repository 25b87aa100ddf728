import * as z from "zod";
import { type Fields, valueAt } from "../kube/fields";
import { aksSchema } from "./azure/sections";
import { isGiven } from "./draft";
import type { Problem } from "./problems";
import type { SettingsDraft } from "./settings";
import { matching, section } from "./values";

/** What the one context in an AKS cluster's kubeconfig is renamed to, so that it is known before the cluster is. */
export const AKS_CONTEXT = "aks";

const CONTEXT_FIX = "name a kubeconfig context; kubectl config get-contexts lists them";

/** The admission policies that objects are fitted to. `aks-automatic` includes `aks-safeguards`. */
const policiesSchema = z.enum(
  ["aks-automatic", "aks-safeguards", "none"],
  "use aks-automatic, aks-safeguards or none, or leave it out to have the cluster asked",
);

export type PoliciesSetting = z.output<typeof policiesSchema>;

export const clusterSchema = section({
  context: matching(/\S/, CONTEXT_FIX).optional(),
  aks: aksSchema.optional(),
  policies: policiesSchema.optional(),
}).transform(({ context = AKS_CONTEXT, ...rest }) => ({ context, ...rest }));

/** The pool of a stack with `cluster.aks` that names none. On AKS Automatic, the system pool is AKS's own. */
export function defaultAksPool(settings: Fields): string {
  return valueAt(settings, "cluster", "policies") === "aks-automatic" ? "any" : "system";
}

export function* clusterProblems({ cluster, kubeconfig }: SettingsDraft): Generator<Problem> {
  if (!cluster) return;
  if (!isGiven(cluster.aks)) {
    if (!isGiven(cluster.context)) yield { path: ["cluster", "context"], fix: `${CONTEXT_FIX}. Or set cluster.aks` };
    return;
  }
  if (isGiven(cluster.context)) yield { path: ["cluster"], fix: "keep only one of context, aks" };
  if (isGiven(kubeconfig))
    yield { path: ["kubeconfig"], fix: "remove it: with cluster.aks, Azure gives the credentials" };
}

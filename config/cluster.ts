import { valueAt } from "../kube/fields";
import { aksSchema } from "./azure/sections";
import type { Problem } from "./problems";
import { matching, section } from "./values";

/** What the one context in an AKS cluster's kubeconfig is renamed to, so that it is known before the cluster is. */
export const AKS_CONTEXT = "aks";

const CONTEXT_FIX = "name a kubeconfig context; kubectl config get-contexts lists them";

export const clusterSchema = section({
  context: matching(/\S/, CONTEXT_FIX).optional(),
  aks: aksSchema.optional(),
}).transform(({ context = AKS_CONTEXT, aks }) => (aks ? { context, aks } : { context }));

export function* clusterProblems(settings: unknown): Generator<Problem> {
  const has = (...path: string[]): boolean => valueAt(settings, ...path) !== undefined;
  if (!has("cluster", "aks")) {
    if (typeof valueAt(settings, "cluster") === "object" && !has("cluster", "context")) {
      yield { path: ["cluster", "context"], fix: `${CONTEXT_FIX}. Or set cluster.aks` };
    }
    return;
  }
  if (has("cluster", "context")) yield { path: ["cluster"], fix: "keep only one of context, aks" };
  if (has("kubeconfig"))
    yield { path: ["kubeconfig"], fix: "remove it: with cluster.aks, Azure gives the credentials" };
}

/** What AKS's admission policies demand of a cluster's objects. */
import type { PoliciesSetting } from "../../config/cluster";

/** Empty for a cluster that enforces none of them. */
export interface Policies {
  /** Deployment Safeguards, at the level Enforce. */
  readonly safeguards?: { readonly excludedNamespaces: readonly string[] };
  /** AKS Automatic's, which keep users away from the system pool and from the namespaces of what runs there. */
  readonly managedSystem?: { readonly protectedNamespaces: readonly string[] };
}

/** The policies as far as they are known without the cluster, which lists more namespaces. */
export function declaredPolicies(declared: PoliciesSetting | undefined): Policies {
  const safeguards = { excludedNamespaces: ["kube-system"] };
  if (declared === "aks-automatic") return { safeguards, managedSystem: { protectedNamespaces: ["kube-system"] } };
  return declared === "aks-safeguards" ? { safeguards } : {};
}

/** Gatekeeper takes a `*` at either end of an excluded name. */
export function isSafeguarded({ safeguards }: Policies, namespace = ""): boolean {
  const matches = (pattern: string): boolean => {
    const text = pattern.replaceAll("*", "");
    if (pattern.startsWith("*")) return pattern.endsWith("*") ? namespace.includes(text) : namespace.endsWith(text);
    return pattern.endsWith("*") ? namespace.startsWith(text) : namespace === text;
  };
  return safeguards !== undefined && !safeguards.excludedNamespaces.some(matches);
}

export function isProtected({ managedSystem }: Policies, namespace = ""): boolean {
  return managedSystem?.protectedNamespaces.includes(namespace) ?? false;
}

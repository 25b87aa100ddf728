/** Learns which of AKS's admission policies a cluster enforces. Any other cluster costs one request. */
import { declaredPolicies, type Policies } from "../../../azure/policies/policies";
import type { PoliciesSetting } from "../../../config/cluster";
import { listAt, textAt, textsAt } from "../../../kube/fields";
import type { KubeObject } from "../../../kube/object";
import { FORBIDDEN, ifAllowed } from "../../api/api-error";
import type { ClusterReader } from "../../api/client";

/** Safeguards are all on or all off, so one of their Gatekeeper constraints stands for them. */
const CONSTRAINTS = { apiVersion: "constraints.gatekeeper.sh/v1beta1", kind: "K8sAzureV1UniqueServiceSelector" };
const ADMISSION = "admissionregistration.k8s.io/v1";
const PROTECTION = "aks-managed-protect-system-namespaces";

/** `declared` is taken for true, and the cluster only completes it. */
export async function readPolicies(
  client: ClusterReader,
  declared: PoliciesSetting | undefined,
  warn: (warning: string) => void,
): Promise<Policies> {
  const assumed = declaredPolicies(declared);
  if (!declared && (await client.isNamespaced(CONSTRAINTS)) === undefined) return assumed;
  const [safeguards, managedSystem] = await Promise.all([
    ifAllowed(readSafeguards(client)),
    ifAllowed(readManagedSystem(client)),
  ]);
  if (!declared && (safeguards === FORBIDDEN || managedSystem === FORBIDDEN)) {
    warn(
      "This user may not read AKS's admission policies, so objects may not be fitted to them. " +
        "Set cluster.policies to aks-automatic, aks-safeguards or none.",
    );
  }
  return {
    safeguards: (safeguards !== FORBIDDEN && safeguards) || assumed.safeguards,
    managedSystem: (managedSystem !== FORBIDDEN && managedSystem) || assumed.managedSystem,
  };
}

/** Where the product keeps objects of its own that belong to no add-on. AKS Automatic denies all writes to kube-system. */
export async function systemNamespaceOf(client: ClusterReader, warn: (warning: string) => void): Promise<string> {
  return (await readPolicies(client, undefined, warn)).managedSystem ? "kube-public" : "kube-system";
}

async function readSafeguards(client: ClusterReader): Promise<Policies["safeguards"]> {
  const enforced = (await client.list(CONSTRAINTS)).find(denies);
  return enforced && { excludedNamespaces: textsAt(enforced, "spec", "match", "excludedNamespaces") };
}

function denies(constraint: KubeObject): boolean {
  const action = textAt(constraint, "spec", "enforcementAction") ?? "deny";
  const scoped = listAt(constraint, "spec", "scopedEnforcementActions").map((entry) => textAt(entry, "action"));
  return (action === "scoped" ? scoped : [action]).includes("deny");
}

/** An Automatic cluster whose system pool is the user's has the policy too, but only audits by it. */
async function readManagedSystem(client: ClusterReader): Promise<Policies["managedSystem"]> {
  const [policy, binding] = await Promise.all([
    client.get({ apiVersion: ADMISSION, kind: "ValidatingAdmissionPolicy", name: PROTECTION }),
    client.get({ apiVersion: ADMISSION, kind: "ValidatingAdmissionPolicyBinding", name: `${PROTECTION}-binding` }),
  ]);
  if (!textsAt(binding, "spec", "validationActions").includes("Deny")) return undefined;
  const listed = listAt(policy, "spec", "matchConstraints", "namespaceSelector", "matchExpressions")
    .filter((term) => textAt(term, "key") === "kubernetes.io/metadata.name" && textAt(term, "operator") === "In")
    .flatMap((term) => textsAt(term, "values"));
  return { protectedNamespaces: [...new Set(["kube-system", ...listed])] };
}

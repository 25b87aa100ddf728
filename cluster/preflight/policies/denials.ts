/** Reads a policy's denial, and says what to do about it. A Status has no field for the policy, so the wording is all there is. */
import { indentedList } from "../../../errors/wording";
import type { KubeObject } from "../../../kube/object";
import { isMutating } from "./samples";

export interface Denial {
  readonly policy: string;
  readonly words: string;
}

export const PROTECTED_NAMESPACE: Denial = {
  policy: "aks-managed-protect-system-namespaces",
  words: "AKS Automatic keeps that namespace to itself",
};

export const MUTATION_BLOCKED: Denial = { policy: "automatic-authz", words: "AKS Automatic blocks it" };

const WORDINGS = [
  /ValidatingAdmissionPolicy '([^']+)'.* denied request: (.*)/g,
  /\[(azurepolicy-[^\]]+)\] (.*)/g,
  /\((automatic-authz)\) (.*)/g,
];

/** Of AKS's own policies, only `blockdefault` tells a stand-in namespace from the real one. Anybody else's may. */
const SAME_IN_ANY_NAMESPACE = /^(aks-managed-|azurepolicy-(?!.*blockdefault))/;

export function denialIn(message: string, inStandIn: boolean): Denial | undefined {
  const denials = WORDINGS.flatMap((wording) => [...message.matchAll(wording)])
    .map(([, policy = "", words = ""]) => ({ policy, words: `${words} (${policy})` }))
    .filter(({ policy }) => !inStandIn || SAME_IN_ANY_NAMESPACE.test(policy));
  const [first] = denials;
  return first && { policy: first.policy, words: denials.map(({ words }) => words).join("; ") };
}

/** `setting` is the section of the settings that has the object's `patches`. */
export function fixFor({ policy }: Denial, object: KubeObject, setting: string): string {
  const { namespace } = object.metadata;
  const patches = `${setting}.patches`;
  if (isMutating(object)) {
    return (
      "AKS Automatic allows mutating webhooks only from Kubernetes 1.36, and then none on nodes, persistentvolumes, " +
      `certificatesigningrequests or tokenreviews. Upgrade the cluster, or narrow the rules under ${patches}.`
    );
  }
  if (policy.startsWith("aks-managed-protect-system-namespace")) {
    return (
      "use a namespace of your own, through the chart's namespace and values or a kustomization. " +
      `To do without an object, give it the patch { $patch: delete } under ${patches}.`
    );
  }
  const exclusion = `, or exclude the namespace: az aks safeguards update --excluded-ns ${namespace}, followed by those that are excluded now`;
  const isSafeguard = namespace && /^(azurepolicy-|aks-managed-(baseline|restricted)-)/.test(policy);
  return `change what it names, in the chart's values or under ${patches}${isSafeguard ? exclusion : ""}.`;
}

/** One refusal for each fix, which lists the lines that it mends. */
export function refusalsByFix(problem: string, found: readonly { line: string; fix: string }[]): string[] {
  return [...new Set(found.map(({ fix }) => fix))].map((fix) => {
    const lines = new Set(found.filter((one) => one.fix === fix).map(({ line }) => line));
    return `${problem}:\n${indentedList([...lines])}\nFix: ${fix}`;
  });
}

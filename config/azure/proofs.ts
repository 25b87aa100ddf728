/** Which grants `prove` can use. */
import type { GrantProof, GrantTarget } from "./grant-targets/target";
import type { Role } from "./roles";
import { GUID, KUBELET } from "./values";

const PROVABLE = "a storageAccount's blobs or a keyVault for a name under identities, and a registry for kubelet";

/** How to prove a grant, or the fix for one that cannot be proved. */
export function proofOf({ noun, proof }: GrantTarget, to: string, role: Role): GrantProof | { readonly fix: string } {
  if (!proof) return { fix: `remove it: a grant on ${noun} cannot be proved, only ${PROVABLE}` };
  if (proof.principal === "kubelet" ? to !== KUBELET : to === KUBELET || GUID.test(to)) {
    const principal = proof.principal === "kubelet" ? KUBELET : "a name under identities";
    return { fix: `remove it: a grant on ${noun} can be proved only if it is to ${principal}` };
  }
  const access = Object.entries(proof.roles).find(([name]) => name === role.name)?.[1];
  if (access) return { service: proof.service, access };
  return { fix: `remove it: on ${noun}, only these roles can be proved: ${Object.keys(proof.roles).join(", ")}` };
}

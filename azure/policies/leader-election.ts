/** A controller that elects its leader in kube-system, as cert-manager does, can as well do so in its own namespace. */
import { isFields, listAt, mergeAt, textAt, textsAt } from "../../kube/fields";
import { podSpecPath } from "../../kube/kinds";
import { groupKind, type KubeObject } from "../../kube/object";
import { isProtected, type Policies } from "./policies";

const ROLE = "Role.rbac.authorization.k8s.io";
const ROLE_BINDING = "RoleBinding.rbac.authorization.k8s.io";
/** Such as --leader-election-namespace, --leader-elect-resource-namespace and --lease-namespace. */
const FLAG = /^--?[-\w]*(?:leader|election|lease)[-\w]*namespace$/i;
/** What client-go's locks are made of. */
const LOCK_RESOURCES = ["leases", "configmaps", "endpoints", "events"];

/** Moves the flag, the Role and the RoleBinding. With no flag to change, the controller would not follow, so nothing moves. */
export function withOwnLeases(objects: readonly KubeObject[], policies: Policies): readonly KubeObject[] {
  if (!policies.managedSystem) return objects;
  const moved = new Map<KubeObject, KubeObject>();
  for (const workload of objects) {
    const { namespace } = workload.metadata;
    const redirected = namespace && !isProtected(policies, namespace) && redirect(workload, namespace, policies);
    if (!redirected) continue;
    const rights = objects.filter((object) => isProtected(policies, object.metadata.namespace));
    const locking = rights.filter((binding) => binds(binding, workload)).flatMap((one) => withLockRole(one, rights));
    moved.set(workload, redirected);
    for (const object of locking) moved.set(object, mergeAt(object, ["metadata"], { namespace }));
  }
  return objects.map((object) => moved.get(object) ?? object);
}

/** Undefined where no argument puts a lock in a protected namespace. */
function redirect(workload: KubeObject, namespace: string, policies: Policies): KubeObject | undefined {
  const path = podSpecPath(workload);
  if (!path) return undefined;
  let changed = false;
  const redirectWord = (word: unknown, index: number, words: readonly unknown[]): unknown => {
    if (typeof word !== "string") return word;
    const [, joined, value = word] = /^(-[^=]+)=(.*)$/.exec(word) ?? [];
    if (!FLAG.test(joined ?? textAt(words, index - 1) ?? "") || !isProtected(policies, value)) return word;
    changed = true;
    return joined ? `${joined}=${namespace}` : namespace;
  };
  const containers = listAt(workload, ...path, "containers").map((container) => {
    const lists = ["command", "args"].filter((list) => listAt(container, list).length > 0);
    const words = Object.fromEntries(lists.map((list) => [list, listAt(container, list).map(redirectWord)]));
    return isFields(container) ? { ...container, ...words } : container;
  });
  return changed ? mergeAt(workload, path, { containers }) : undefined;
}

function binds(binding: KubeObject, workload: KubeObject): boolean {
  const account = textAt(workload, ...(podSpecPath(workload) ?? []), "serviceAccountName") ?? "default";
  const isAccount = (subject: unknown): boolean =>
    textAt(subject, "name") === account && textAt(subject, "namespace") === workload.metadata.namespace;
  return groupKind(binding) === ROLE_BINDING && listAt(binding, "subjects").some(isAccount);
}

/** The binding and its Role, if that Role is about a lock and nothing else. */
function withLockRole(binding: KubeObject, objects: readonly KubeObject[]): KubeObject[] {
  const role = objects.find(
    (object) =>
      groupKind(object) === ROLE &&
      textAt(binding, "roleRef", "kind") === object.kind &&
      textAt(binding, "roleRef", "name") === object.metadata.name &&
      binding.metadata.namespace === object.metadata.namespace,
  );
  const resources = listAt(role, "rules").flatMap((rule) => textsAt(rule, "resources"));
  const isLock = resources.includes("leases") && resources.every((resource) => LOCK_RESOURCES.includes(resource));
  return role && isLock ? [binding, role] : [];
}

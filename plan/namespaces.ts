import { Failure } from "../errors/failure";
import { digestOf } from "../kube/digest";
import { scopeOf } from "../kube/kinds";
import { identityOf, type KubeObject, nameOf, namespaceNamed } from "../kube/object";
import type { ManifestObject } from "../sources/manifest";

/** Every cluster has these namespaces, and AKS guards some of them against edits. */
function isSystemNamespace(name: string): boolean {
  return ["default", "kube-system", "kube-public", "kube-node-lease"].includes(name);
}

/** The Namespace objects for these names, leaving out those that every cluster has. */
export function namespacesFor(names: readonly string[]): KubeObject[] {
  return [...new Set(names)].filter((name) => !isSystemNamespace(name)).map(namespaceNamed);
}

/** Adds each namespace in `brought` that the objects live in, so that they need not wait for another add-on to create it. */
export function withNamespaces(objects: readonly KubeObject[], brought: readonly string[]): KubeObject[] {
  const used = new Set(objects.map(({ metadata }) => metadata.namespace));
  const own = new Set(objects.map(identityOf));
  const added = namespacesFor(brought.filter((name) => used.has(name))).filter((one) => !own.has(identityOf(one)));
  return [...added, ...objects];
}

/** Gives each object its final namespace and lists it once. `crds` are those of the whole stack. */
export function settleObjects(
  addon: string,
  manifest: readonly ManifestObject[],
  namespace: string | undefined,
  crds: readonly KubeObject[],
): KubeObject[] {
  const settled = new Map<string, ManifestObject>();
  for (const { object: given, origin } of manifest) {
    const scope = scopeOf(given, crds);
    const { namespace: own, ...metadata } = given.metadata;
    const target = scope === "cluster" ? undefined : own || namespace;
    if (scope === "namespace" && !target) {
      throw new Failure("bad-input", `${origin} ${nameOf(given)} has no namespace.`, `set addons.${addon}.namespace.`);
    }
    const object = { ...given, metadata: target ? { ...metadata, namespace: target } : metadata };
    const earlier = settled.get(identityOf(object));
    if (earlier && digestOf(earlier.object) !== digestOf(object)) {
      throw new Failure(
        "bad-input",
        `${origin} ${nameOf(object)} differs from its twin at ${earlier.origin}.`,
        "keep one.",
      );
    }
    if (!earlier) settled.set(identityOf(object), { object, origin });
  }
  const added = namespacesFor(namespace ? [namespace] : []).filter((object) => !settled.has(identityOf(object)));
  return [...added, ...[...settled.values()].map(({ object }) => object)];
}

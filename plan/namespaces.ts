/** Which namespace each object goes in, and which namespaces the stack creates. */

import type { NamespaceUse } from "../addons/descriptor";
import { BUILT_INS } from "../addons/table";
import { EDGE_NAMESPACE } from "../edges/names";
import { Failure } from "../errors/failure";
import { digestOf } from "../kube/digest";
import { isShared } from "../kube/marks";
import { groupOf, identityOf, type KubeObject, nameOf, namespaceNamed } from "../kube/object";
import type { ManifestObject } from "../sources/manifest";
import type { LoadedAddon } from "./addon/addon-plan";
import type { Entries } from "./entries";
import { knownScopeOf } from "./scopes";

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
  for (const { object: given, origin, clusterScoped } of manifest) {
    const scope = clusterScoped ? "cluster" : knownScopeOf(given, crds);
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

function namespacesCreatedBy({ name, settings, manifest }: LoadedAddon): string[] {
  const main = settings.namespace ?? BUILT_INS.get(name)?.namespace;
  const own = manifest.filter(({ object }) => isShared(object)).map(({ object }) => object.metadata.name);
  return main ? [main, ...own] : own;
}

function edgeNamespaces({ edges }: Entries): string[] {
  return edges.some(({ kind }) => kind.usesEdgeNamespace) ? [EDGE_NAMESPACE] : [];
}

/** The namespaces that some part of the stack creates. */
export function broughtNamespaces(entries: Entries, addons: readonly LoadedAddon[]): string[] {
  const routes = entries.sites.flatMap(({ settings }) => settings.routes.flatMap(({ namespace }) => namespace ?? []));
  return [
    ...addons.filter((addon) => !addon.settings.existing).flatMap(namespacesCreatedBy),
    ...edgeNamespaces(entries),
    ...routes,
  ];
}

/** The namespaces that each add-on, and the edge, creates or has objects in. */
export function addonNamespaces(entries: Entries, addons: readonly LoadedAddon[]): NamespaceUse[] {
  const useBy = (addon: LoadedAddon): NamespaceUse => ({
    namespaces: [
      ...namespacesCreatedBy(addon),
      ...addon.manifest.flatMap(({ object }) => object.metadata.namespace || []),
    ],
    apiGroups: addon.manifest.map(({ object }) => groupOf(object.apiVersion)),
  });
  return [...addons.map(useBy), { namespaces: edgeNamespaces(entries), apiGroups: [] }];
}

/** Whether a custom resource has a namespace, where no manifest of the stack has its CRD. */
import { BUILT_INS } from "../addons/table";
import { travelsWithCrds } from "../kube/crds";
import { GATEWAY_API_GROUP, isCustom, scopeOf } from "../kube/kinds";
import { groupKind, identityOf, type KubeObject, refTo } from "../kube/object";
import type { ManifestObject } from "../sources/manifest";
import type { LoadedAddon } from "./addon/addon-plan";

/** The kinds with no namespace that edges and sites refer to. */
const CLUSTER_SCOPED = ["ClusterIssuer.cert-manager.io", `GatewayClass.${GATEWAY_API_GROUP}`];

export function knownScopeOf(object: KubeObject, crds: readonly KubeObject[]): ReturnType<typeof scopeOf> {
  const scope = scopeOf(object, crds);
  return scope === "unknown" && CLUSTER_SCOPED.includes(groupKind(object)) ? "cluster" : scope;
}

/** Returns those of the objects whose kinds have no namespaces. */
export type ScopeLookup = (objects: readonly KubeObject[]) => Promise<readonly KubeObject[]>;

/**
 * Marks the objects that `lookUp` finds to be cluster-scoped. An add-on with `dependsOn` is not asked about: its kinds
 * may come only during the first run, and the second would then plan other objects. The API server ignores their namespace.
 */
export async function withScopes(
  addons: readonly LoadedAddon[],
  lookUp: ScopeLookup | undefined,
): Promise<readonly LoadedAddon[]> {
  const objectsOf = ({ manifest }: LoadedAddon): KubeObject[] => manifest.map(({ object }) => object);
  const crds = addons.flatMap(objectsOf).filter(travelsWithCrds);
  const doubtful = addons
    .filter(({ settings }) => !settings.existing && !settings.dependsOn?.length)
    .flatMap((addon) => {
      const namespace = addon.settings.namespace ?? BUILT_INS.get(addon.name)?.namespace;
      return objectsOf(addon).filter(
        (one) => (one.metadata.namespace || namespace) && knownScopeOf(one, crds) === "unknown",
      );
    });
  if (!lookUp || doubtful.length === 0) return addons;
  const found = new Set(await lookUp(doubtful));
  const marked = (entry: ManifestObject): ManifestObject =>
    found.has(entry.object) ? { ...entry, clusterScoped: true } : entry;
  return addons.map((addon) => ({ ...addon, manifest: addon.manifest.map(marked) }));
}

/**
 * A resource's name holds its object's namespace, which a cluster-scoped object has or lacks by what a run knows of its
 * kind. Under a new name alone, Pulumi would apply the object and then delete it as the old one. So this tells a custom
 * resource's other form, for an alias. `namespace` is the add-on's.
 */
export function otherForms(
  manifest: readonly ManifestObject[],
  namespace: string | undefined,
  crds: readonly KubeObject[],
): (object: KubeObject) => KubeObject | undefined {
  const inNamespace = (object: KubeObject, other: string | undefined): KubeObject => ({
    ...object,
    metadata: { ...object.metadata, namespace: other },
  });
  const given = new Map(
    manifest.map(({ object }) => [
      identityOf({ ...refTo(object), namespace: undefined }),
      object.metadata.namespace || namespace,
    ]),
  );
  return (object) => {
    if (!isCustom(object) || scopeOf(object, crds) === "namespace") return undefined;
    const other = object.metadata.namespace ? undefined : given.get(identityOf(object));
    return other === object.metadata.namespace ? undefined : inNamespace(object, other);
  };
}

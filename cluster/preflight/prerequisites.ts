/** Does the cluster have the version, the kinds and the namespaces that the plan needs but does not bring? */
import semver from "semver";
import { BUILT_INS } from "../../addons/table";
import { travelsWithCrds } from "../../kube/crds";
import { crdFor } from "../../kube/kinds";
import { isShared } from "../../kube/marks";
import { type KubeObject, nameOf, namespaceNamed, refTo } from "../../kube/object";
import type { AddonPlan } from "../../plan/addon/addon-plan";
import type { Part } from "../../plan/stack";
import type { ClusterReader } from "../api/client";

export async function inspectPrerequisites(client: ClusterReader, parts: readonly Part[]): Promise<string[]> {
  const all = parts.flatMap(({ objects }) => objects);
  const crds = all.filter(travelsWithCrds);
  const brought = all.filter(isShared).map(({ metadata }) => metadata.name);

  async function kindProblem(part: string, object: KubeObject): Promise<string[]> {
    if (travelsWithCrds(object) || crdFor(object, crds)) return [];
    const namespaced = await client.isNamespaced(object);
    if (namespaced === undefined) {
      return [
        `${part} needs the kind ${object.kind} (${object.apiVersion}), which the cluster does not serve.\nFix: install its CRD first, or as an add-on.`,
      ];
    }
    return namespaced && !object.metadata.namespace
      ? [`${nameOf(object)} has no namespace.\nFix: set addons.${part}.namespace.`]
      : [];
  }

  async function namespaceProblem(part: string, name: string): Promise<string[]> {
    const live = await client.get(refTo(namespaceNamed(name)));
    if (live?.metadata.deletionTimestamp)
      return [`${part} needs the namespace ${name}, which is being deleted.\nFix: wait until it is gone.`];
    if (live || brought.includes(name)) return [];
    const isAddon = parts.some((other) => other.name === part && other.adopt !== undefined);
    const instead = isAddon ? `set addons.${part}.namespace to ${name}` : "correct the setting that names it";
    return [`${part} needs the namespace ${name}, which does not exist.\nFix: create it, or ${instead}.`];
  }

  const problems = parts.flatMap(({ name, objects }) => [
    ...objects.map((object) => kindProblem(name, object)),
    ...[...new Set(objects.flatMap(({ metadata }) => metadata.namespace ?? []))].map((namespace) =>
      namespaceProblem(name, namespace),
    ),
  ]);
  return [...new Set((await Promise.all(problems)).flat())];
}

/** An API server that is too old would take some of an add-on's CRDs, which are never deleted, and refuse the rest. */
export async function inspectVersion(client: ClusterReader, addons: readonly AddonPlan[]): Promise<string[]> {
  const limits = addons.flatMap(({ name, source, mode }) => {
    const oldest = mode === "installed" && BUILT_INS.get(name)?.oldestKubernetes?.get(source.version ?? "");
    return oldest ? [{ name, version: source.version, oldest }] : [];
  });
  const running = limits.length > 0 && semver.coerce(await client.serverVersion());
  if (!running) return [];
  return limits
    .filter(({ oldest }) => semver.lt(running, `${oldest}.0`))
    .map(
      ({ name, version, oldest }) =>
        `${name} ${version} needs Kubernetes ${oldest} or newer, and the cluster runs ${running.version}.\n` +
        `Fix: upgrade the cluster, or set addons.${name}.version to an older release.`,
    );
}

/** Does the cluster have the version, the kinds and the namespaces that the plan needs but does not bring? */
import semver from "semver";
import { BUILT_INS } from "../../addons/table";
import { travelsWithCrds } from "../../kube/crds";
import { crdFor, isCustom } from "../../kube/kinds";
import { isShared } from "../../kube/marks";
import { type KubeObject, nameOf, namespaceNamed, refTo } from "../../kube/object";
import type { AddonPlan } from "../../plan/addon/addon-plan";
import type { Part } from "../../plan/stack";
import type { ClusterReader } from "../api/client";
import { type Findings, merged } from "./findings";

export async function inspectPrerequisites(client: ClusterReader, parts: readonly Part[]): Promise<Findings> {
  const all = parts.flatMap(({ objects }) => objects);
  const crds = all.filter(travelsWithCrds);
  const brought = all.filter(isShared).map(({ metadata }) => metadata.name);

  async function namespaceProblem(part: string, name: string): Promise<string[]> {
    const live = await client.get(refTo(namespaceNamed(name)));
    if (live?.metadata.deletionTimestamp)
      return [`${part} needs the namespace ${name}, which is being deleted.\nFix: wait until it is gone.`];
    if (live || brought.includes(name)) return [];
    const isAddon = parts.some((other) => other.name === part && other.adopt !== undefined);
    const instead = isAddon ? `set addons.${part}.namespace to ${name}` : "correct the setting that names it";
    return [`${part} needs the namespace ${name}, which does not exist.\nFix: create it, or ${instead}.`];
  }

  const kinds = parts.flatMap((part) =>
    part.objects
      .filter((object) => !travelsWithCrds(object) && !crdFor(object, crds))
      .map((object) => inspectKind(client, part, object)),
  );
  const namespaces = parts.flatMap(({ name, objects }) =>
    [...new Set(objects.flatMap(({ metadata }) => metadata.namespace ?? []))].map((one) => namespaceProblem(name, one)),
  );
  const [ofKinds, ofNamespaces] = await Promise.all([Promise.all(kinds), Promise.all(namespaces)]);
  const { refusals, warnings } = merged(ofKinds);
  return { refusals: [...new Set([...refusals, ...ofNamespaces.flat()])], warnings: [...new Set(warnings)] };
}

async function inspectKind(client: ClusterReader, part: Part, object: KubeObject): Promise<Findings> {
  const { name, awaitsKindOf } = part;
  const refusing = (problem: string, fix: string): Findings => ({
    refusals: [`${problem}\nFix: ${fix}`],
    warnings: [],
  });
  const namespaced = await client.isNamespaced(object);
  if (namespaced && !object.metadata.namespace) {
    return refusing(`${nameOf(object)} has no namespace.`, `set addons.${name}.namespace.`);
  }
  if (namespaced !== undefined) return merged([]);
  const problem = `${name} needs the kind ${object.kind} (${object.apiVersion}), which the cluster does not serve`;
  const served = await client.versionsServing(object);
  const mayCome = awaitsKindOf?.(object) === true;
  // An upgrade of the operator may bring the version, too.
  if (mayCome)
    return { refusals: [], warnings: [`${problem} yet. It waits for an add-on in its dependsOn to register it.`] };
  if (served.length > 0) {
    return refusing(
      `${problem}.`,
      `use ${served.join(" or ")}, or a release of ${name} that does. Its fields may differ.`,
    );
  }
  if (!isCustom(object))
    return refusing(`${problem}.`, `use a release of ${name} that is made for this cluster's version.`);
  const atRunTime = awaitsKindOf
    ? " If an operator registers it while it runs, put the object in an add-on that has the operator's in its dependsOn."
    : "";
  return refusing(`${problem}.`, `install its CRD first, or as an add-on.${atRunTime}`);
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

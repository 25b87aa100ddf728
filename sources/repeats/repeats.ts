/**
 * Some lists may hold a key twice under `kubectl apply`, but not under server-side apply. Each repeat is folded into
 * one item that does what both did. Repeats that Kubernetes itself refuses, such as two volumes of one name, are left.
 */
import { fieldsAt, listAt, textAt, textsAt } from "../../kube/fields";
import { podSpecPath } from "../../kube/kinds";
import { groupKind, type KubeObject, nameOf } from "../../kube/object";
import type { ManifestObject } from "../manifest";
import { containersOf, folding, type KeyedList, type Path, replaceAt } from "./lists";
import { foldPorts, lostPortNames, renumberHandlers, targetPortsOf } from "./ports";
import { foldVariables } from "./variables";

/** Folds the repeats of every object, and gives each such object its warnings. */
export function withoutRepeatedKeys(manifest: readonly ManifestObject[]): ManifestObject[] {
  const renamed = manifest
    .map(({ object }) => ({ workload: object, ports: lostPortNames(object) }))
    .filter(({ ports }) => ports.size > 0);
  return manifest.map((entry) => {
    let { object } = entry;
    const warnings: string[] = [];
    const lists = [
      ...keyedListsOf(object),
      ...renamed.flatMap(({ workload, ports }) => targetPortsOf(entry.object, workload, ports)),
    ];
    for (const { path, label, fold } of lists) {
      const { items, notes } = fold(listAt(object, ...path));
      if (notes.length > 0) object = { ...object, ...fieldsAt(replaceAt(object, path, items)) };
      warnings.push(...notes.map((note) => `${entry.origin} ${nameOf(object)}: ${label} ${note}`));
    }
    return warnings.length > 0 ? { ...entry, object, warnings: [...new Set(warnings)] } : entry;
  });
}

function keyedListsOf(object: KubeObject): KeyedList[] {
  const pod = podSpecPath(object);
  const at = (path: Path, fold: KeyedList["fold"]): KeyedList => ({ path, label: String(path.at(-1)), fold });
  const byName = folding((item) => textAt(item, "name") ?? "");
  return [
    at(
      ["metadata", "finalizers"],
      folding((item) => textAt(item)),
    ),
    at(
      ["metadata", "ownerReferences"],
      folding((item) => textAt(item, "uid")),
    ),
    ...(groupKind(object) === "ServiceAccount" ? [at(["secrets"], byName)] : []),
    ...(pod ? [at([...pod, "imagePullSecrets"], byName), at([...pod, "hostAliases"], foldHostAliases)] : []),
    ...(pod ? ["initContainers", "containers"] : []).map((list) => ({
      path: [...(pod ?? []), list],
      label: "a probe or hook",
      fold: renumberHandlers,
    })),
    ...containersOf(object).flatMap(({ path, name }) => [
      { path: [...path, "env"], label: `the container ${name}`, fold: foldVariables },
      { path: [...path, "ports"], label: `the container ${name}`, fold: foldPorts },
    ]),
  ];
}

const foldHostAliases = folding(
  (alias) => textAt(alias, "ip"),
  (earlier, later) => ({
    ...fieldsAt(later),
    hostnames: [...new Set([...textsAt(earlier, "hostnames"), ...textsAt(later, "hostnames")])],
  }),
);

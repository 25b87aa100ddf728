import type { Patch } from "../config/patches";
import { Failure } from "../errors/failure";
import { nearest } from "../errors/wording";
import { listAt, textAt, textsAt } from "../kube/fields";
import { groupBy } from "../kube/grouping";
import { isCustom, podSpecPath } from "../kube/kinds";
import { identityOf, isKubeObject, type KubeObject, nameOf } from "../kube/object";
import { problemIn } from "../sources/manifest";
import { flagIn } from "../transforms/containers";
import { asks, MergeError, mergePatch } from "../transforms/merge";

export function isTarget({ target }: Patch, object: KubeObject): boolean {
  const { kind, metadata } = object;
  const { name = metadata.name, namespace = metadata.namespace } = target;
  // A custom resource has a namespace until its kind is known to have none, and a patch must match it either way.
  const isInNamespace = namespace === metadata.namespace || (isCustom(object) && metadata.namespace === undefined);
  return target.kind === kind && name === metadata.name && isInNamespace;
}

/** Applies the patches of a `section` such as `edge`, in order. A patch that matches nothing is an error: an upgrade may have renamed its target. */
export function applyPatches(
  section: string,
  objects: readonly KubeObject[],
  patches: readonly Patch[],
  skipped: readonly KubeObject[] = [],
): KubeObject[] {
  const targetsOf = targetsAmong(objects);
  const skippedBy = targetsAmong(skipped);
  // By the object as it was given, whose kind and names no patch changes. A deleted one leaves the map.
  const patched = new Map(objects.map((object) => [object, object]));
  for (const [index, patch] of patches.entries()) {
    const setting = `${section}.patches[${index}]`;
    const targets = targetsOf(patch).filter((given) => patched.has(given));
    // A patch for an object that the manifest has, but that is not installed, does nothing.
    if (targets.length + skippedBy(patch).length === 0) throw unmatched(setting, patch, [...patched.values()]);
    for (const given of targets) {
      if (asks(patch.patch, "delete")) patched.delete(given);
      else patched.set(given, patchObject(setting, patched.get(given) ?? given, patch));
    }
  }
  return [...patched.values()];
}

export function targetsAmong(objects: readonly KubeObject[]): (patch: Patch) => KubeObject[] {
  const byKind = groupBy(objects, ({ kind }) => kind);
  const byName = groupBy(objects, ({ metadata }) => metadata.name);
  return (patch) => {
    const { kind, name } = patch.target;
    return ((name === undefined ? byKind.get(kind) : byName.get(name)) ?? []).filter((one) => isTarget(patch, one));
  };
}

function patchObject(setting: string, object: KubeObject, { patch }: Patch): KubeObject {
  try {
    const merged = mergePatch(object, patch);
    if (!isKubeObject(merged) || identityOf(merged) !== identityOf(object)) {
      throw new MergeError("a patch may not change the kind, the name or the namespace");
    }
    const problem = problemIn(merged) ?? containerWithoutImage(object, merged);
    if (problem) throw new MergeError(problem);
    return merged;
  } catch (error) {
    if (!(error instanceof MergeError)) throw error;
    throw new Failure("bad-input", `${setting} does not fit ${nameOf(object)}: ${error.message}.`);
  }
}

/** A patch replaces a container's whole list of arguments. The program would start without the needed flags, and misbehave. */
export function requireFlags(
  addon: string,
  needed: readonly string[],
  before: readonly KubeObject[],
  after: readonly KubeObject[],
): void {
  const argsIn = (object: KubeObject): string[] => containersOf(object).flatMap((one) => textsAt(one, "args"));
  const earlier = groupBy(before, identityOf);
  for (const patched of after.filter(podSpecPath)) {
    const dropped = needed.filter((flag) => !argsIn(patched).map(flagIn).includes(flag));
    const given = (earlier.get(identityOf(patched)) ?? []).flatMap(argsIn);
    const lost = given.filter((arg) => dropped.includes(flagIn(arg)));
    if (lost.length === 0) continue;
    throw new Failure(
      "bad-input",
      `addons.${addon}.patches replace the arguments of ${nameOf(patched)}, and leave out some that it needs.`,
      `a list of arguments is replaced whole, so also give ${lost.join(" ")}`,
    );
  }
}

function containersOf(object: KubeObject): unknown[] {
  const pod = podSpecPath(object);
  return pod ? ["containers", "initContainers"].flatMap((list) => listAt(object, ...pod, list)) : [];
}

/** A patch with a misspelt container name adds a new container, which has no image. */
function containerWithoutImage(before: KubeObject, after: KubeObject): string | undefined {
  const names = containersOf(before).map((container) => textAt(container, "name"));
  const added = containersOf(after).find((one) => !textAt(one, "image") && !names.includes(textAt(one, "name")));
  return added ? `it has no container ${textAt(added, "name")}, only ${names.join(", ")}` : undefined;
}

function unmatched(setting: string, { target }: Patch, objects: readonly KubeObject[]): Failure {
  const ofKind = objects.filter(({ kind }) => kind === target.kind);
  const kinds = [...new Set(objects.map(({ kind }) => kind))].sort();
  const guess = nearest(target.kind, kinds);
  const fix =
    ofKind.length > 0
      ? `name one of ${ofKind.slice(0, 20).map(nameOf).join(", ")}.`
      : guess
        ? `did you mean the kind ${guess}?`
        : `use one of the kinds ${kinds.join(", ")}.`;
  const wanted = nameOf({ apiVersion: "", name: "", ...target }).trim();
  return new Failure("bad-input", `${setting} matches nothing: there is no ${wanted}.`, fix);
}

/** Are the objects that exist already ours? Pure. The provider would take over, and at destroy delete, anything at all. */

import { indentedList } from "../../errors/wording";
import { digestOf } from "../../kube/digest";
import { fieldsAt } from "../../kube/fields";
import { wasAppliedWith } from "../../kube/fingerprint";
import { hasLostMark, holderOf, isShared, KEPT_ANNOTATION, markedStackOf, OWNER_ANNOTATION } from "../../kube/marks";
import { annotationOf, groupOf, type KubeObject, nameOf } from "../../kube/object";
import type { Part } from "../../plan/stack";
import type { Pair } from "../objects/drift/pairs";

/** `stacks` are the `<project>/<stack>` names whose marks count as ours, the present one first. */
export function judgeOwnership(stacks: readonly string[], part: Part, existing: readonly KubeObject[]): string[] {
  const { name, adopt, formerly = [] } = part;
  const isInStack = (object: KubeObject): boolean => stacks.includes(markedStackOf(object) ?? "");
  const isOurs = (object: KubeObject): boolean => {
    if (markedStackOf(object) === undefined) return adopt === true || hasLostMark(object);
    // A kept object may move between parts, since leaving its old part does not delete it.
    const kept = annotationOf(object, KEPT_ANNOTATION) !== undefined;
    return isInStack(object) && (kept || [name, ...formerly].includes(markedPartOf(object)));
  };
  const taken = existing.filter((object) => !isShared(object) && !isOurs(object));
  if (taken.length === 0) return [];
  const list = indentedList(taken.map((object) => `${nameOf(object)} (${holderOf(object)})`));
  const count = taken.length === 1 ? "1 of its objects exists" : `${taken.length} of its objects exist`;
  const fix = taken.every(isInStack) ? moveRemedy(part, taken) : foreignRemedy(part, taken);
  return [`${name} cannot be installed: ${count} under another owner.\n${list}\nFix: ${fix}`];
}

function markedPartOf(object: KubeObject): string {
  return annotationOf(object, OWNER_ANNOTATION)?.split("/").at(-1) ?? "";
}

/** Pulumi deletes last: it would apply the objects under their new names, then delete them under the old. */
function moveRemedy({ name, formerly }: Part, taken: readonly KubeObject[]): string {
  const [from, second] = new Set(taken.map(markedPartOf));
  const rename =
    formerly && !second ? `if ${from} was renamed, set addons.${name}.formerly to [${from}]. Otherwise, ` : "";
  return `${rename}take two steps, between which they do not exist: remove them from where they are and run pulumi up, then add them to ${name} and run it again.`;
}

function foreignRemedy({ name, adopt }: Part, taken: readonly KubeObject[]): string {
  const stack = taken.map(markedStackOf).find((marked) => marked !== undefined);
  if (stack) {
    return `leave ${name} to the stack ${stack}. If that was this stack's name, or it will never run again, set adopt to ${stack} to take its objects over.`;
  }
  return adopt === false
    ? `set addons.${name}.adopt to true to take them over, or addons.${name}.existing to leave them to their owner.`
    : `leave ${name} out of this stack, or uninstall them the way they were installed, which ends what they serve.`;
}

/** A workload's selector can never change, and Helm's charts often select other labels than the plain manifest. */
export function judgeSelectors(pairs: readonly Pair[]): string[] {
  const selectorOf = (object: KubeObject): string => digestOf(fieldsAt(object, "spec", "selector"));
  return pairs
    .filter(
      ({ wanted, live }) => live && groupOf(wanted.apiVersion) === "apps" && selectorOf(live) !== selectorOf(wanted),
    )
    .filter(({ live }) => annotationOf(live, OWNER_ANNOTATION) === undefined)
    .map(
      ({ wanted }) =>
        `${nameOf(wanted)} cannot be adopted: it selects other pods than the manifest's, and a selector cannot be changed.\n` +
        "Fix: delete that one object, which stops its pods until the next pulumi up, or give the manifest that it came from.",
    );
}

/**
 * Where the plan cannot know a kind's scope, a cluster-scoped object has a namespace in its URN. With another namespace,
 * Pulumi would apply it under the new name and then delete it under the old. A change from or to no namespace has an alias.
 */
export function judgeNamespaceChanges({ name }: Part, pairs: readonly Pair[]): string[] {
  const isRenamed = ({ wanted, live }: Pair): boolean =>
    live !== undefined &&
    !live.metadata.namespace &&
    wanted.metadata.namespace !== undefined &&
    [wanted, live].every((form) => wasAppliedWith(form, ["metadata", "namespace"], live) === false);
  const renamed = pairs.filter(isRenamed).map(({ live, wanted }) => nameOf(live ?? wanted));
  if (renamed.length === 0) return [];
  return [
    `These have no namespace, but the state names them by that of ${name}, and changing it would delete them:\n${indentedList(renamed)}\n` +
      `Fix: run pulumi up once with the old namespace and without addons.${name}.dependsOn. Then make the change, and put dependsOn back.`,
  ];
}

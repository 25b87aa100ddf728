/** Refuses a `podsOf` that cannot work, and warns of pods that the placement or the registry does not reach. */
import type { PodsOf } from "../../config/pods-of";
import { formatPath } from "../../config/problems";
import { Failure } from "../../errors/failure";
import { nearest } from "../../errors/wording";
import { placesForTolerations, schemaOf, takesSelector, takesTolerations } from "../../kube/custom-pods/schema";
import { builtInKindOf } from "../../kube/custom-pods/table";
import { type Fields, fieldsAt, isFields, listAt, valueAt } from "../../kube/fields";
import { isCustom } from "../../kube/kinds";
import { groupKind, type KubeObject, nameOf } from "../../kube/object";
import type { FieldPath } from "../../kube/paths";
import { picksNodes } from "../../kube/platforms";
import { forDaemonSets, isEmpty, type Placement } from "../../transforms/placement";
import { customPodsOf, entriesAbout, isAbout, type PlacingContext, podsOfEntry } from "./custom-pods";

const MOST_LISTED = 8;

export function refuseBadPodsOf(objects: readonly KubeObject[], context: PlacingContext): void {
  const resources = objects.filter(isCustom);
  const ofEntries = (context.settings.podsOf ?? []).flatMap((entry, index) => {
    const setting = `addons.${context.addon}.podsOf[${index}]`;
    const matched = resources.filter((resource) => isAbout(entry, resource));
    if (matched.length === 0) return unmatched(setting, entry, resources);
    return matched.flatMap((resource) => (entry.at ? outsideSchema(setting, resource, entry.at, context) : []));
  });
  const ofResources = resources.flatMap((resource) =>
    customPodsOf(resource, context).flatMap(({ at, placement }) =>
      isEmpty(placement) ? [] : misshapen(resource, at, context.addon),
    ),
  );
  const problems = ofEntries.length > 0 ? ofEntries : ofResources;
  if (problems.length > 0) throw new Failure("bad-input", problems.join("\n\n"));
}

function unmatched(setting: string, { kind, name }: PodsOf, resources: readonly KubeObject[]): string {
  const ofKind = resources.filter((resource) => isAbout({ kind, at: false }, resource));
  const kinds = [...new Set(resources.map((resource) => resource.kind))].sort();
  const guess = nearest(kind, kinds);
  const others = kinds.length > 0 ? `, or use one of the kinds ${kinds.join(", ")}` : "";
  const fix =
    ofKind.length > 0
      ? `name one of ${listed(ofKind.map(({ metadata }) => metadata.name))}.`
      : guess
        ? `did you mean the kind ${guess}?`
        : `move it to the add-on whose manifest has the resource${others}.`;
  const wanted = name === undefined ? kind : `${kind} ${name}`;
  return `${setting} matches nothing: the add-on has no custom resource ${wanted}.\nFix: ${fix}`;
}

function outsideSchema(setting: string, resource: KubeObject, at: FieldPath, { crds }: PlacingContext): string[] {
  const schema = schemaOf(resource, crds);
  if (takesTolerations(schema, at)) return [];
  const places = placesForTolerations(resource, schema).map(formatPath);
  const fix = places.length > 0 ? `set at to ${listed(places)}.` : "remove it: the kind takes no tolerations.";
  return [`${setting} does not fit ${nameOf(resource)}: its CRD has no ${formatPath(at)}.tolerations.\nFix: ${fix}`];
}

/** Finds a value that placing the resource would overwrite, or a list's item that it cannot create. */
function misshapen(resource: KubeObject, at: FieldPath, addon: string): string[] {
  const needs = (path: FieldPath, isList: boolean): string[] => {
    const value = valueAt(resource, ...path);
    if (value === undefined) return typeof path.at(-1) === "number" ? [`it has no ${formatPath(path)}`] : [];
    if (isList ? Array.isArray(value) : isFields(value)) return [];
    return [`${formatPath(path)} must be ${isList ? "a list" : "a map"}`];
  };
  const [problem] = [
    ...at.flatMap((_, index) => needs(at.slice(0, index + 1), typeof at[index + 1] === "number")),
    ...needs([...at, "tolerations"], true),
  ];
  const fix = `correct the resource, or its entry in addons.${addon}.podsOf.`;
  return problem ? [`${nameOf(resource)} cannot be placed at ${formatPath(at)}: ${problem}.\nFix: ${fix}`] : [];
}

export function placementWarnings(objects: readonly KubeObject[], context: PlacingContext): string[] {
  return objects.flatMap((object) => [
    ...narrowedDaemonSets(object, context),
    ...(isCustom(object) ? [...unplaced(object, context), ...unselected(object, context)] : []),
  ]);
}

function narrowedDaemonSets(object: KubeObject, context: PlacingContext): string[] {
  const narrowed = (name: string, pod: Fields, placement: Placement): string[] => {
    const own = fieldsAt(pod, "nodeSelector");
    const added = Object.entries(placement.nodeSelector).filter(([key]) => !Object.hasOwn(own, key));
    if (added.length === 0 || context.settings.daemonSets === "placed") return [];
    const selector = added.map(([key, value]) => `${key}=${value}`).join(", ");
    return [
      `${name} will run only on nodes with ${selector}. If it belongs on every node, set addons.${context.addon}.daemonSets to everywhere, or to tolerate for the nodes whose taints the placement tolerates. If this is meant, set it to placed.`,
    ];
  };
  if (groupKind(object) === "DaemonSet.apps") {
    const placement = forDaemonSets(context.placement, context.settings.daemonSets);
    return narrowed(nameOf(object), fieldsAt(object, "spec", "template", "spec"), placement);
  }
  return customPodsOf(object, context)
    .filter(({ count }) => count === "each-node")
    .flatMap(({ spec, placement }) => narrowed(`The DaemonSet of ${nameOf(object)}`, spec, placement));
}

function unplaced(resource: KubeObject, context: PlacingContext): string[] {
  if (isEmpty(context.placement) || builtInKindOf(resource) || entriesAbout(resource, context).length > 0) return [];
  const places = placesForTolerations(resource, schemaOf(resource, context.crds));
  const placesItself = (at: FieldPath): boolean =>
    listAt(resource, ...at, "tolerations").length > 0 || picksNodes(valueAt(resource, ...at));
  const [best, ...others] = places.map(formatPath);
  if (best === undefined || places.some(placesItself)) return [];
  const elsewhere = others.length > 0 ? ` It also takes them at ${listed(others)}.` : "";
  return [
    `${nameOf(resource)} takes tolerations, but nothing places it, so the pods made for it may stay Pending. Add ${podsOfEntry(resource, best)} to addons.${context.addon}.podsOf, or the same with at: false to leave it as it is.${elsewhere}`,
  ];
}

function unselected(resource: KubeObject, context: PlacingContext): string[] {
  if (Object.keys(context.placement.nodeSelector).length === 0) return [];
  const schema = schemaOf(resource, context.crds);
  return customPodsOf(resource, context)
    .filter(({ at, placedBy }) => placedBy === "podsOf" && !takesSelector(schema, at))
    .filter(({ spec }) => spec.affinity === undefined && spec.nodeSelector === undefined)
    .map(
      ({ at }) =>
        `${nameOf(resource)} gets the placement's tolerations only: its CRD takes no map of labels as ${formatPath(at)}.nodeSelector. To choose its nodes, patch its affinity.`,
    );
}

/** Only the operator knows its default image, so that cannot be rewritten. */
export function defaultImageWarnings(objects: readonly KubeObject[], registry: string | undefined): string[] {
  if (registry === undefined) return [];
  return objects.flatMap((resource) => {
    const unset = builtInKindOf(resource)?.unsetImages(resource) ?? [];
    if (unset.length === 0) return [];
    return `${nameOf(resource)} has no ${unset.join(" or ")}, so its operator picks an image that may not come from ${registry}. Name the image in the resource, or with a patch.`;
  });
}

function listed(choices: readonly string[]): string {
  const more = choices.length > MOST_LISTED ? [`${choices.length - MOST_LISTED} more`] : [];
  return [...choices.slice(0, MOST_LISTED), ...more].join(", or ");
}

/** Which of an add-on's custom resources lead to pods, and how much of the placement each takes. */
import { isDeepStrictEqual } from "node:util";
import type { AddonSettings } from "../../config/addons";
import type { Patch } from "../../config/patches";
import type { PodsOf } from "../../config/pods-of";
import { declaredImages, declaredPods } from "../../kube/custom-pods/declared";
import type { CustomPods } from "../../kube/custom-pods/descriptor";
import { schemaOf, takesSelector } from "../../kube/custom-pods/schema";
import { builtInKindOf } from "../../kube/custom-pods/table";
import { fieldsAt, valueAt } from "../../kube/fields";
import { isCustom } from "../../kube/kinds";
import { groupKind, type KubeObject } from "../../kube/object";
import { type FieldPath, pathsMatching } from "../../kube/paths";
import { picksNodes } from "../../kube/platforms";
import { forDaemonSets, NO_PLACEMENT, type Placement } from "../../transforms/placement";
import { isTarget } from "../patches";

export interface PlacingContext {
  readonly addon: string;
  readonly settings: AddonSettings;
  readonly placement: Placement;
  /** Those of the whole stack. */
  readonly crds: readonly KubeObject[];
}

export interface PlacedPods extends CustomPods {
  readonly resource: KubeObject;
  /** What we add to the map at `at`. `spec` does not have it yet. */
  readonly placement: Placement;
  /** Why we place them, or who does instead: a patch, or the resource itself where `podsOf` says `at: false`. */
  readonly placedBy: "default" | "podsOf" | "patch" | "resource";
}

export function isAbout({ kind, name }: PodsOf, object: KubeObject): boolean {
  const isOfKind = kind === object.kind || kind === groupKind(object);
  return isCustom(object) && isOfKind && (name === undefined || name === object.metadata.name);
}

export function entriesAbout(resource: KubeObject, { settings }: PlacingContext): PodsOf[] {
  return settings.podsOf?.filter((entry) => isAbout(entry, resource)) ?? [];
}

/** `resource` is patched, but not yet placed. */
export function customPodsOf(resource: KubeObject, context: PlacingContext): PlacedPods[] {
  if (!isCustom(resource)) return [];
  const all = builtInKindOf(resource)?.pods(resource) ?? [];
  for (const { at } of entriesAbout(resource, context)) {
    if (!at || all.some((pods) => isDeepStrictEqual(pods.at, at))) continue;
    all.push(declaredPods(resource, at, schemaOf(resource, context.crds)));
  }
  return all
    .filter(({ isOff }) => !isOff)
    .map((pods) => ({ ...pods, resource, ...placingOf(resource, pods, context) }));
}

function placingOf(
  resource: KubeObject,
  { at, spec, count }: CustomPods,
  context: PlacingContext,
): Pick<PlacedPods, "placement" | "placedBy"> {
  const { daemonSets, patches = [] } = context.settings;
  const entries = entriesAbout(resource, context);
  const placement = count === "each-node" ? forDaemonSets(context.placement, daemonSets) : context.placement;
  const tolerating = { ...placement, nodeSelector: {} };
  if (entries.some((entry) => entry.at === false)) return { placement: NO_PLACEMENT, placedBy: "resource" };
  if (entries.some((entry) => isDeepStrictEqual(entry.at, at))) {
    const selects = takesSelector(schemaOf(resource, context.crds), at);
    return { placement: selects ? placement : tolerating, placedBy: "podsOf" };
  }
  // Nobody asked for these pods to be placed, so we must not contradict a choice of nodes that somebody has made.
  if (patches.some((patch) => isTarget(patch, resource) && places(patch, at))) {
    return { placement: NO_PLACEMENT, placedBy: "patch" };
  }
  return { placement: picksNodes(spec) ? tolerating : placement, placedBy: "default" };
}

function places({ patch }: Patch, at: FieldPath): boolean {
  const fields = fieldsAt(patch, ...at);
  return (
    ["tolerations", "nodeSelector", "nodeAffinity"].some((key) => Object.hasOwn(fields, key)) ||
    valueAt(fields, "affinity", "nodeAffinity") !== undefined
  );
}

export function customImagesOf(resource: KubeObject, context: PlacingContext): FieldPath[] {
  return [
    ...(builtInKindOf(resource)?.images ?? []).flatMap((pattern) => pathsMatching(resource, pattern)),
    ...entriesAbout(resource, context).flatMap(({ at }) => (at ? declaredImages(resource, at) : [])),
  ];
}

/** The entry of `podsOf` for one resource, as a message gives it. */
export function podsOfEntry({ kind, metadata }: KubeObject, at: string): string {
  return `{ kind: ${kind}, name: ${metadata.name}, at: ${at} }`;
}

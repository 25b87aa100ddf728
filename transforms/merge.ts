/** Merges a patch as `kubectl patch` does: strategically for Kubernetes' own kinds, and as a JSON merge patch for others. */
import { type Fields, isFields, listAt, textAt, valueAt } from "../kube/fields";
import { isCustom } from "../kube/kinds";
import type { KubeObject } from "../kube/object";

/** The lists that are merged item by item, each with the field that names an item. Any other is replaced. */
const MERGE_KEYS: readonly (readonly [path: RegExp, key: string])[] = [
  [/\.spec\.(containers|initContainers|volumes|imagePullSecrets|schedulingGates|resourceClaims)$/, "name"],
  [/\.spec\.hostAliases$/, "ip"],
  [/\.spec\.topologySpreadConstraints$/, "topologyKey"],
  [/ontainers\.env$/, "name"],
  [/ontainers\.ports$/, "containerPort"],
  [/ontainers\.volumeMounts$/, "mountPath"],
  [/ontainers\.volumeDevices$/, "devicePath"],
  [/^Service\.spec\.ports$/, "port"],
  [/^ServiceAccount\.secrets$|^\w+WebhookConfiguration\.webhooks(\.matchConditions)?$/, "name"],
  [/^\w+AdmissionPolicy\.spec\.(variables|matchConditions)$/, "name"],
];
/** The one map that is replaced whole. */
const REPLACED_MAP = "PodDisruptionBudget.spec.selector";

/** A patch that cannot be merged. The message says where in it, and why. */
export class MergeError extends Error {}

export function asks(patch: unknown, directive: "delete" | "replace"): boolean {
  return textAt(patch, "$patch") === directive;
}

export function mergePatch(object: KubeObject, patch: Fields): Fields {
  return mergeFields(object, patch, object.kind, !isCustom(object));
}

function mergeFields(original: unknown, patch: Fields, path: string, strategic: boolean): Fields {
  const merged = new Map(isFields(original) && !asks(patch, "replace") ? Object.entries(original) : []);
  for (const [key, value] of Object.entries(patch)) {
    if (key === "$patch" && value === "replace") continue;
    const at = `${path}.${key}`;
    if (/^\$(patch$|retainKeys|setElementOrder|deleteFromPrimitiveList)/.test(key)) {
      throw new MergeError(`${at} is not supported: the only directives are $patch: delete and $patch: replace`);
    }
    const mergeKey = strategic ? MERGE_KEYS.find(([pattern]) => pattern.test(at))?.[1] : undefined;
    if (value === null || value === undefined || asks(value, "delete")) merged.delete(key);
    else if (mergeKey) merged.set(key, mergeList(merged.get(key), value, mergeKey, at));
    else if (isFields(value))
      merged.set(key, mergeFields(at === REPLACED_MAP ? {} : merged.get(key), value, at, strategic));
    else if (strategic && listAt(value).some((item) => textAt(item, "$patch")))
      throw new MergeError(`${at} is replaced whole, so give the list that you want, with no $patch`);
    else merged.set(key, value);
  }
  return Object.fromEntries(merged);
}

function mergeList(original: unknown, patch: unknown, key: string, path: string): unknown[] {
  if (!Array.isArray(patch)) throw new MergeError(`${path} must be a list`);
  const nameOf = (item: unknown): unknown => valueAt(item, key);
  const replacesAll = (item: unknown): boolean => asks(item, "replace") && nameOf(item) === undefined;
  const before: unknown[] = Array.isArray(original) && !patch.some(replacesAll) ? original : [];
  const items = patch.filter((item) => !replacesAll(item));
  if (items.some((item) => nameOf(item) === undefined)) throw new MergeError(`each of ${path} needs its ${key}`);
  // One number may be a port for two protocols.
  const isMeant = (earlier: unknown, item: unknown): boolean =>
    nameOf(earlier) === nameOf(item) &&
    [undefined, textAt(earlier, "protocol") ?? "TCP"].includes(textAt(item, "protocol"));
  const indexOf = (item: unknown): number => {
    const exact = before.findIndex((earlier) => isMeant(earlier, item));
    return exact >= 0
      ? exact
      : before.findIndex(
          (earlier) => nameOf(earlier) === nameOf(item) && !items.some((other) => isMeant(earlier, other)),
        );
  };
  const stray = items.find((item) => asks(item, "delete") && indexOf(item) < 0);
  if (stray) throw new MergeError(`${path} has no ${key} ${nameOf(stray)} to delete`);

  const untouched = before.filter(
    (earlier, index) =>
      !items.some((item) => indexOf(item) === index || (asks(item, "delete") && isMeant(earlier, item))),
  );
  const merged: unknown[] = [];
  // kubectl's order: the patch's, and ahead of each item that was there, the others that stood before it.
  for (const item of items.filter(isFields).filter((item) => !asks(item, "delete"))) {
    merged.push(...untouched.splice(0, untouched.filter((other) => before.indexOf(other) < indexOf(item)).length));
    merged.push(mergeFields(before[indexOf(item)], item, path, true));
  }
  return [...merged, ...untouched];
}

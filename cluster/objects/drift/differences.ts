/**
 * How a live object differs from what we apply. Pure. Values alone cannot tell: the API server fills in defaults and
 * webhooks rewrite what we send. But it takes a field away from our field manager when somebody else changes it.
 */

import { isDeepStrictEqual } from "node:util";
import { type Fields, fieldsAt, isFields, type Steps, valueAt, withoutNulls } from "../../../kube/fields";
import {
  type Holding,
  holdingField,
  holdingItem,
  holdingsOf,
  isAtomic,
  listKeys,
  type Manager,
} from "../../../kube/managed-fields";
import { groupKind, type KubeObject } from "../../../kube/object";
import { thousandthsOf } from "../../../kube/quantity";

/** No value is kept, since it may be a secret. */
interface Place {
  /** Such as `spec.template.spec.containers[web].image`. */
  readonly path: string;
  /** In the wanted object. */
  readonly steps: Steps;
}

export type Difference = Place &
  (
    | { readonly change: "changed" | "added"; readonly by: Manager }
    /** We hold it together with another manager, who wrote the same value. The manifest now has a new one. */
    | { readonly change: "contested"; readonly by: Manager }
    /** A controller has filled the map or the list around it anew, and left nothing of ours in it. */
    | { readonly change: "displaced"; readonly by: Manager }
    /** The API server does not record who removes a field. */
    | { readonly change: "removed" }
  );

export function differencesOf(wanted: KubeObject, live: KubeObject): Difference[] {
  const differences = compare(comparablePart(wanted), live, holdingsOf(live), { path: "", steps: [] });
  return differences.map((difference) => {
    const [top, key = ""] = difference.steps;
    const isText = groupKind(wanted) === "Secret" && top === "data" && valueAt(wanted, "stringData", key) !== undefined;
    return isText ? { ...difference, steps: ["stringData", key] } : difference;
  });
}

function comparablePart(object: KubeObject): Fields {
  const { apiVersion: _version, kind: _kind, status: _status, metadata, ...content } = object;
  const { labels, annotations } = metadata;
  const fields = withoutNulls({ ...content, metadata: { labels, annotations } });
  if (groupKind(object) !== "Secret") return fields;
  const { stringData, ...secret } = fields;
  const encoded = Object.entries(fieldsAt(stringData)).map(([key, text]) => [
    key,
    Buffer.from(String(text)).toString("base64"),
  ]);
  return { ...secret, data: { ...fieldsAt(secret, "data"), ...Object.fromEntries(encoded) } };
}

function compare(wanted: unknown, live: unknown, holdings: readonly Holding[], place: Place): Difference[] {
  if (wanted === undefined) return [];
  if (isFields(wanted) && isFields(live) && !isAtomic(holdings)) {
    return withDisplaced(compareMaps(wanted, live, holdings, place), holdings, place);
  }
  const keys = listKeys(holdings);
  if (Array.isArray(wanted) && Array.isArray(live) && keys.length > 0) {
    return withDisplaced(compareLists(wanted, live, keys, holdings, place), holdings, place);
  }

  if (isDeepStrictEqual(wanted, live)) return [];
  const by = rivalIn(holdings);
  if (areOurs(holdings)) return by && !isStoredAs(wanted, live) ? [{ change: "contested", ...place, by }] : [];
  if (by) return [{ change: "changed", ...place, by }];
  return isStoredAs(wanted, live) ? [] : [{ change: "removed", ...place }];
}

/** Labels and annotations are left out: many managers add to them, and none takes them over. */
function withDisplaced(differences: Difference[], holdings: readonly Holding[], { steps }: Place): Difference[] {
  const by = rivalIn(holdings.filter(({ manager }) => manager.subresource === undefined));
  if (by?.role !== "controller" || areOurs(holdings) || steps.length === 0 || steps.includes("metadata")) {
    return differences;
  }
  return differences.map((one) => (one.change === "removed" ? { ...one, change: "displaced", by } : one));
}

function areOurs(holdings: readonly Holding[]): boolean {
  return holdings.some(({ manager }) => manager.role === "us");
}

/** A controller comes before a person, since it would write the field again. */
function rivalIn(holdings: readonly Holding[]): Manager | undefined {
  const managers = holdings.map(({ manager }) => manager);
  return managers.find(({ role }) => role === "controller") ?? managers.find(({ role }) => role === "person");
}

function compareMaps(wanted: Fields, live: Fields, holdings: readonly Holding[], { path, steps }: Place): Difference[] {
  return [...new Set([...Object.keys(wanted), ...Object.keys(live)])].flatMap((key) => {
    const step = /^[-\w]+$/.test(key) ? `${path && "."}${key}` : `[${JSON.stringify(key)}]`;
    const [value, held] = [valueAt(wanted, key), holdingField(holdings, key)];
    const place = { path: path + step, steps: [...steps, key] };
    return value === undefined ? added(held, place) : compare(value, valueAt(live, key), held, place);
  });
}

function compareLists(
  wanted: readonly unknown[],
  live: readonly unknown[],
  keys: readonly string[],
  holdings: readonly Holding[],
  { path, steps }: Place,
): Difference[] {
  const placeOf = (item: unknown, index: number): Place => ({
    path: `${path}[${keys.flatMap((key) => valueAt(item, key) ?? []).join(" ")}]`,
    steps: [...steps, index],
  });
  // A manifest may leave out a key that has a default, such as a port's protocol.
  const stored = wanted.map((item) =>
    live.find((other) => keys.every((key) => [undefined, valueAt(other, key)].includes(valueAt(item, key)))),
  );
  return [
    ...wanted.flatMap((item, index) =>
      compare(item, stored[index], holdingItem(holdings, keys, stored[index]), placeOf(item, index)),
    ),
    ...live
      .filter((item) => !stored.includes(item))
      .flatMap((item) => added(holdingItem(holdings, keys, item), placeOf(item, wanted.length))),
  ];
}

/** What we hold and no longer want is the manifest's own change, and what nobody holds is a default. */
function added(holdings: readonly Holding[], place: Place): Difference[] {
  const by = rivalIn(holdings);
  return by && !areOurs(holdings) ? [{ change: "added", ...place, by }] : [];
}

/** Whether the API server may have made `live` of `wanted`: it adds defaults, drops empty values and rewrites quantities. */
function isStoredAs(wanted: unknown, live: unknown): boolean {
  if (Array.isArray(wanted)) {
    const items = Array.isArray(live) ? live : [];
    return items.length === wanted.length && wanted.every((item, index) => isStoredAs(item, items[index]));
  }
  if (isFields(wanted)) return Object.entries(wanted).every(([key, value]) => isStoredAs(value, valueAt(live, key)));
  if (live === undefined) return !wanted;
  return wanted === live || thousandthsOf(wanted) === thousandthsOf(live);
}

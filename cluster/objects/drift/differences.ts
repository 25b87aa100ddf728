/**
 * How a live object differs from what we apply. Pure. Values alone cannot tell: the API server fills in defaults and
 * webhooks rewrite what we send. But it takes a field away from our field manager when somebody else changes it.
 */

import { isDeepStrictEqual } from "node:util";
import { type Fields, fieldsAt, isFields, valueAt, withoutNulls } from "../../../kube/fields";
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

/** `path` is such as `spec.template.spec.containers[web].image`. No value is kept, since it may be a secret. */
export type Difference =
  | { readonly change: "changed" | "added"; readonly path: string; readonly by: Manager }
  /** We hold it together with another manager, who wrote the same value. The manifest now has a new one. */
  | { readonly change: "contested"; readonly path: string; readonly by: Manager }
  /** The API server does not record who removes a field. */
  | { readonly change: "removed"; readonly path: string };

export function differencesOf(wanted: KubeObject, live: KubeObject): Difference[] {
  return compare(comparablePart(wanted), live, holdingsOf(live), "");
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

function compare(wanted: unknown, live: unknown, holdings: readonly Holding[], path: string): Difference[] {
  if (wanted === undefined) return [];
  if (isFields(wanted) && isFields(live) && !isAtomic(holdings)) return compareMaps(wanted, live, holdings, path);
  const keys = listKeys(holdings);
  if (Array.isArray(wanted) && Array.isArray(live) && keys.length > 0)
    return compareLists(wanted, live, keys, holdings, path);

  if (isDeepStrictEqual(wanted, live)) return [];
  const by = rivalIn(holdings);
  if (areOurs(holdings)) return by && !isStoredAs(wanted, live) ? [{ change: "contested", path, by }] : [];
  if (by) return [{ change: "changed", path, by }];
  return isStoredAs(wanted, live) ? [] : [{ change: "removed", path }];
}

function areOurs(holdings: readonly Holding[]): boolean {
  return holdings.some(({ manager }) => manager.role === "us");
}

/** A controller comes before a person, since it would write the field again. */
function rivalIn(holdings: readonly Holding[]): Manager | undefined {
  const managers = holdings.map(({ manager }) => manager);
  return managers.find(({ role }) => role === "controller") ?? managers.find(({ role }) => role === "person");
}

function compareMaps(wanted: Fields, live: Fields, holdings: readonly Holding[], path: string): Difference[] {
  return [...new Set([...Object.keys(wanted), ...Object.keys(live)])].flatMap((key) => {
    const step = /^[-\w]+$/.test(key) ? `${path && "."}${key}` : `[${JSON.stringify(key)}]`;
    const [value, held] = [valueAt(wanted, key), holdingField(holdings, key)];
    return value === undefined ? added(held, path + step) : compare(value, valueAt(live, key), held, path + step);
  });
}

function compareLists(
  wanted: readonly unknown[],
  live: readonly unknown[],
  keys: readonly string[],
  holdings: readonly Holding[],
  path: string,
): Difference[] {
  const pathOf = (item: unknown): string => `${path}[${keys.flatMap((key) => valueAt(item, key) ?? []).join(" ")}]`;
  // A manifest may leave out a key that has a default, such as a port's protocol.
  const stored = wanted.map((item) =>
    live.find((other) => keys.every((key) => [undefined, valueAt(other, key)].includes(valueAt(item, key)))),
  );
  return [
    ...wanted.flatMap((item, index) =>
      compare(item, stored[index], holdingItem(holdings, keys, stored[index]), pathOf(item)),
    ),
    ...live
      .filter((item) => !stored.includes(item))
      .flatMap((item) => added(holdingItem(holdings, keys, item), pathOf(item))),
  ];
}

/** What we hold and no longer want is the manifest's own change, and what nobody holds is a default. */
function added(holdings: readonly Holding[], path: string): Difference[] {
  const by = rivalIn(holdings);
  return by && !areOurs(holdings) ? [{ change: "added", path, by }] : [];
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

/**
 * An apply that empties a custom resource's map fails: the API server prunes its last key, is left with a null, and refuses
 * that. An apply that leaves the map out works, and for these maps it means the same.
 */
import { type Fields, isFields } from "./fields";
import { isCustom } from "./kinds";
import type { KubeObject } from "./object";

/** No label selector is among them: an empty one may select everything, and an absent one nothing. */
const STRING_MAP = /^(annotations|labels|(pod|service)(Annotations|Labels))$/;

export function withoutEmptyMaps(object: KubeObject): KubeObject {
  return isCustom(object) && isFields(object.spec) ? { ...object, spec: pruned(object.spec) } : object;
}

/** A map is never emptied, since that would only move the fault up, and may change what it means. */
function pruned(fields: Fields): Fields {
  const within = (value: unknown): unknown =>
    Array.isArray(value) ? value.map(within) : isFields(value) ? pruned(value) : value;
  const entries = Object.entries(fields);
  const kept = entries.filter(([key, value]) => !saysNothing(key, value));
  return Object.fromEntries((kept.length > 0 ? kept : entries).map(([key, value]) => [key, within(value)]));
}

function saysNothing(key: string, value: unknown): boolean {
  if (!isFields(value)) return false;
  const entries = Object.entries(value);
  if (/metadata$/i.test(key)) return entries.every(([inner, map]) => saysNothing(inner, map));
  return STRING_MAP.test(key) && entries.length === 0;
}

/** Typed reads and copying writes on JSON that came from a file or a server. Null reads as absent. */

export type Fields = Readonly<Record<string, unknown>>;

export function isFields(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function valueAt(root: unknown, ...path: readonly PropertyKey[]): unknown {
  let value = root;
  for (const key of path) {
    if (typeof value !== "object" || value === null || !Object.hasOwn(value, key)) return undefined;
    value = Reflect.get(value, key);
  }
  return value ?? undefined;
}

export function textAt(root: unknown, ...path: readonly PropertyKey[]): string | undefined {
  const value = valueAt(root, ...path);
  return typeof value === "string" ? value : undefined;
}

export function numberAt(root: unknown, ...path: readonly PropertyKey[]): number | undefined {
  const value = valueAt(root, ...path);
  return typeof value === "number" ? value : undefined;
}

export function listAt(root: unknown, ...path: readonly PropertyKey[]): readonly unknown[] {
  const value = valueAt(root, ...path);
  return Array.isArray(value) ? value : [];
}

export function textsAt(root: unknown, ...path: readonly PropertyKey[]): readonly string[] {
  return listAt(root, ...path).filter((item) => typeof item === "string");
}

export function fieldsAt(root: unknown, ...path: readonly PropertyKey[]): Fields {
  const value = valueAt(root, ...path);
  return isFields(value) ? value : {};
}

/** A copy of `root` with `changes` laid over the map at `path`. */
export function mergeAt<T extends Fields>(root: T, path: readonly string[], changes: Fields): T {
  const [key, ...rest] = path;
  if (key === undefined) return { ...root, ...changes };
  return { ...root, [key]: mergeAt(fieldsAt(root, key), rest, changes) };
}

function hasNull(value: unknown): boolean {
  return value === null || (typeof value === "object" && Object.values(value).some(hasNull));
}

/** With no key whose value is null, at any depth. Only the maps on the way to one are copied. */
export function withoutNulls(fields: Fields): Fields {
  if (!hasNull(fields)) return fields;
  const within = (value: unknown): unknown =>
    Array.isArray(value) ? value.map(within) : isFields(value) ? withoutNulls(value) : value;
  return Object.fromEntries(
    Object.entries(fields).flatMap(([key, value]) => (value === null ? [] : [[key, within(value)]])),
  );
}

/** Keys and list positions, from a root down. */
export type Steps = readonly (string | number)[];

/** A copy of a map without what lies at any of these places. */
export function withoutFields(fields: Fields, places: readonly Steps[]): Fields {
  return Object.fromEntries(
    Object.entries(fields).flatMap(([key, value]) => rest(value, key, places).map((one) => [key, one])),
  );
}

/** What remains of the value at `step`: nothing, or one value. */
function rest(value: unknown, step: string | number, places: readonly Steps[]): unknown[] {
  const inner = places.filter(([first]) => first === step).map((place) => place.slice(1));
  if (inner.length === 0) return [value];
  if (inner.some((place) => place.length === 0)) return [];
  if (Array.isArray(value)) return [value.flatMap((item, index) => rest(item, index, inner))];
  return [isFields(value) ? withoutFields(value, inner) : value];
}

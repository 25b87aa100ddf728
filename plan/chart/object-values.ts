/** An object as a flat list of its values, so that two renders, or a render and a live object, can be compared. */
import { leavesOf } from "../../config/secret-settings";
import { type Steps, textAt, valueAt } from "../../kube/fields";
import { annotationOf, groupKind, type KubeObject } from "../../kube/object";
import { withValueAt } from "../../kube/paths";
import type { Rendering } from "../../sources/chart/chart";
import type { ManifestObject } from "../../sources/manifest";
import { isSecretObject, SECRET_DATA } from "../../sources/secret-objects";

export interface ObjectValue {
  readonly path: Steps;
  /** The path in a form that survives a reordered list, and `stringData` becoming `data`. */
  readonly place: string;
  readonly value: string | number | boolean;
  /** The value's bytes, one character each, with a field's base64 taken off. */
  readonly text: string;
}

export function allOf({ crds, objects, hooks }: Rendering): ManifestObject[] {
  return [...crds, ...objects, ...hooks];
}

export function isSecretData(object: KubeObject, path: Steps): boolean {
  return isSecretObject(object) && SECRET_DATA.includes(String(path[0]));
}

/** A Secret or a ConfigMap. */
export function isConfig(object: KubeObject): boolean {
  return ["Secret", "ConfigMap"].includes(groupKind(object));
}

export function hookEventsOf(object: KubeObject): string | undefined {
  return annotationOf(object, "helm.sh/hook");
}

function encodingAt(object: KubeObject, path: Steps): "base64" | "utf8" {
  const isEncoded = path[0] === (isSecretObject(object) ? "data" : "binaryData") || path.at(-1) === "caBundle";
  return isEncoded ? "base64" : "utf8";
}

/** By place. */
export function valuesOf(object: KubeObject): Map<string, ObjectValue> {
  const values = new Map<string, ObjectValue>();
  for (const { path, value } of leavesOf(object)) {
    if (typeof value !== "string" && typeof value !== "number" && typeof value !== "boolean") continue;
    const named = placeOf(object, path);
    // Two items of a list may have one name, and stringData wins over data.
    const place = values.has(named) && !isSecretData(object, path) ? JSON.stringify(path) : named;
    if (values.get(place)?.path[0] === "stringData") continue;
    const text = Buffer.from(String(value), encodingAt(object, path)).toString("latin1");
    values.set(place, { path, place, value, text });
  }
  return values;
}

function placeOf(object: KubeObject, path: Steps): string {
  if (isSecretData(object, path)) return JSON.stringify(["data", ...path.slice(1)]);
  const isName = (at: number): boolean => path[at + 1] === "name" && at + 2 === path.length;
  const steps = path.map((step, at) =>
    typeof step === "number" && !isName(at) ? (textAt(object, ...path.slice(0, at + 1), "name") ?? step) : step,
  );
  return JSON.stringify(steps);
}

export function withText(object: KubeObject, path: Steps, text: string): KubeObject {
  const written = Buffer.from(text, "latin1").toString(encodingAt(object, path));
  return withValueAt(object, path, typeof valueAt(object, ...path) === "number" ? Number(written) : written);
}

/** The same object among others, which may have been given the default namespace, or have lost a needless one. */
export function namesakeOf(
  object: KubeObject,
  others: readonly KubeObject[],
  namespace?: string,
): KubeObject | undefined {
  const named = others.filter(
    (other) => other.metadata.name === object.metadata.name && groupKind(other) === groupKind(object),
  );
  const home = (one: KubeObject): string | undefined => one.metadata.namespace || namespace;
  const same = named.filter((other) => home(other) === home(object));
  // A hook may have the name of an ordinary object.
  const alike = same.find((other) => Boolean(hookEventsOf(other)) === Boolean(hookEventsOf(object)));
  return alike ?? same[0] ?? (isConfig(object) ? undefined : named.find((other) => !other.metadata.namespace));
}

/** Each object's counterpart in another render. Objects whose names differ are paired by kind, in their order. */
export function counterparts(ours: Rendering, theirs: Rendering): Map<KubeObject, KubeObject> {
  const pairs = new Map<KubeObject, KubeObject>();
  for (const part of ["crds", "objects", "hooks"] as const) {
    const left = new Set(theirs[part].map(({ object }) => object));
    const pair = (object: KubeObject, other: KubeObject | undefined): void => {
      if (other && left.delete(other)) pairs.set(object, other);
    };
    const objects = ours[part].map(({ object }) => object);
    for (const object of objects) pair(object, namesakeOf(object, [...left]));
    for (const object of objects.filter((one) => !pairs.has(one))) {
      pair(
        object,
        [...left].find(({ kind }) => kind === object.kind),
      );
    }
  }
  return pairs;
}

import * as z from "zod";
import { isFields, mergeAt, textAt } from "./fields";

export interface KubeObject {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: { readonly name: string; readonly namespace?: string; readonly [field: string]: unknown };
  readonly [field: string]: unknown;
}

/** Enough to fetch one object. */
export interface ObjectRef {
  readonly apiVersion: string;
  readonly kind: string;
  readonly name: string;
  readonly namespace?: string;
}

export type Transform = (object: KubeObject) => KubeObject;

export function isKubeObject(value: unknown): value is KubeObject {
  return (
    isFields(value) &&
    Boolean(textAt(value, "apiVersion") && textAt(value, "kind") && textAt(value, "metadata", "name"))
  );
}

export function groupOf(apiVersion: string): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf("/")));
}

/** `Deployment.apps`, or `Pod` in the core group. A kind's name alone proves nothing: any group may have a Job. */
export function groupKind({ apiVersion, kind }: Pick<KubeObject, "apiVersion" | "kind">): string {
  const group = groupOf(apiVersion);
  return group ? `${kind}.${group}` : kind;
}

export function refTo({ apiVersion, kind, metadata: { name, namespace } }: KubeObject): ObjectRef {
  return { apiVersion, kind, name, ...(namespace ? { namespace } : {}) };
}

/** An object with nothing but its kind and names. */
export function objectAt({ apiVersion, kind, ...metadata }: ObjectRef): KubeObject {
  return { apiVersion, kind, metadata };
}

/** `Deployment cert-manager/cert-manager-webhook`, as every message names an object. */
export function nameOf(target: KubeObject | ObjectRef): string {
  const { kind, name, namespace } = "metadata" in target ? refTo(target) : target;
  return `${kind} ${namespace ? `${namespace}/` : ""}${name}`;
}

/** Equal for two objects exactly when the API server stores them as one. */
export function identityOf(target: KubeObject | ObjectRef): string {
  const { name, namespace } = "metadata" in target ? target.metadata : target;
  return [groupKind(target), namespace, name].filter(Boolean).join("/");
}

export function annotationOf(object: unknown, key: string): string | undefined {
  return textAt(object, "metadata", "annotations", key);
}

export function annotate(object: KubeObject, annotations: Readonly<Record<string, string>>): KubeObject {
  return mergeAt(object, ["metadata", "annotations"], annotations);
}

export function namespaceNamed(name: string): KubeObject {
  return { apiVersion: "v1", kind: "Namespace", metadata: { name } };
}

/** The user has asked that no check look at this object. */
export function isUnchecked(object: KubeObject): boolean {
  return annotationOf(object, "cluster-addons/check") === "false";
}

export const refSchema = z.object({
  apiVersion: z.string(),
  kind: z.string(),
  name: z.string(),
  namespace: z.string().optional(),
});

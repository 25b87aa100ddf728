/** Annotations that only Pulumi and our own checks read. A change to one tells a reviewer nothing. */
import { isDeepStrictEqual } from "node:util";
import { type Fields, fieldsAt, mergeAt, valueAt } from "../kube/fields";
import { FIELDS_ANNOTATION } from "../kube/fingerprint";
import { COMPONENT_ANNOTATION } from "../kube/marks";
import { PULUMI_SECRET } from "./secrets";

/** The first is a fingerprint of the object's other fields. A replacement is triggered through it. */
const ANNOTATIONS = [FIELDS_ANNOTATION, COMPONENT_ANNOTATION];

/** The provider quotes a key only if it has a dot, and the engine may quote any. */
const PATHS = ANNOTATIONS.flatMap((key) => [`metadata.annotations.${key}`, `metadata.annotations["${key}"]`]);
const PARENT_PATHS = ["metadata", "metadata.annotations"];

export function withoutBookkeeping(inputs: Fields): Fields {
  const all = Object.entries(fieldsAt(inputs, "metadata", "annotations"));
  const kept = all.filter(([key]) => !ANNOTATIONS.includes(key));
  return kept.length < all.length ? mergeAt(inputs, ["metadata"], { annotations: Object.fromEntries(kept) }) : inputs;
}

/** A secret reads the same before and after, so it may have changed. */
export function mayChangeBookkeeping(before: Fields, after: Fields): boolean {
  return ANNOTATIONS.some((key) => {
    const [was, is] = [before, after].map((inputs) => valueAt(inputs, "metadata", "annotations", key));
    return is === PULUMI_SECRET || !isDeepStrictEqual(was, is);
  });
}

/** Whether these annotations account for a path that the engine reports as changed. */
export function isBookkeeping(path: string, before: Fields, after: Fields): boolean {
  if (PATHS.includes(path)) return true;
  if (!PARENT_PATHS.includes(path) || !mayChangeBookkeeping(before, after)) return false;
  // Another secret in the metadata may have changed too.
  return !JSON.stringify(fieldsAt(withoutBookkeeping(after), "metadata")).includes(JSON.stringify(PULUMI_SECRET));
}

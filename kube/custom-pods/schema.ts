/** Where a CRD's schema lets a resource take tolerations and a node selector. */
import { fieldsAt, isFields, listAt, textAt, textsAt, valueAt } from "../fields";
import { crdFor } from "../kinds";
import type { KubeObject } from "../object";
import type { FieldPath } from "../paths";

/** Stands for a schema that is not at hand, and for all that lies below a field whose content is free. */
const ANYTHING = { "x-kubernetes-preserve-unknown-fields": true };

export function schemaOf(resource: KubeObject, crds: readonly KubeObject[]): unknown {
  const version = listAt(crdFor(resource, crds), "spec", "versions").find((each) =>
    resource.apiVersion.endsWith(`/${textAt(each, "name")}`),
  );
  return valueAt(version, "schema", "openAPIV3Schema") ?? ANYTHING;
}

/** Undefined where the API server would refuse the field. */
function schemaAt(schema: unknown, [step, ...rest]: FieldPath): unknown {
  if (step === undefined || schema === undefined) return schema;
  const others = valueAt(schema, "additionalProperties");
  const isFree = others === true || valueAt(schema, "x-kubernetes-preserve-unknown-fields") === true;
  const own = typeof step === "number" ? valueAt(schema, "items") : valueAt(schema, "properties", step);
  return schemaAt(own ?? (isFree ? ANYTHING : others), rest);
}

export function takesTolerations(schema: unknown, at: FieldPath): boolean {
  return schemaAt(schema, [...at, "tolerations", 0]) !== undefined;
}

/** Some kinds have no `nodeSelector`, or one that is text or a label selector. */
export function takesSelector(schema: unknown, at: FieldPath): boolean {
  return schemaAt(schema, [...at, "nodeSelector", "any-label"]) !== undefined;
}

export function requiresContainers(schema: unknown, at: FieldPath): boolean {
  return textsAt(schemaAt(schema, at), "required").includes("containers");
}

/** The maps under `spec` for which the schema names `tolerations`. Those that the resource has most of come first. */
export function placesForTolerations(resource: KubeObject, schema: unknown): FieldPath[] {
  const missing = (path: FieldPath): number =>
    path.filter((_, index) => valueAt(resource, ...path.slice(0, index + 1)) === undefined).length;
  const found = placesBelow(valueAt(schema, "properties", "spec"), resource.spec, ["spec"]);
  return found.sort((a, b) => missing(a) - missing(b) || a.length - b.length);
}

function placesBelow(schema: unknown, value: unknown, path: FieldPath): FieldPath[] {
  const items = valueAt(schema, "items");
  if (items) return listAt(value).flatMap((item, index) => placesBelow(items, item, [...path, index]));
  const properties = fieldsAt(schema, "properties");
  const others = valueAt(schema, "additionalProperties");
  // A list's item is often one of several alternatives, as an Issuer's solver is. Only the chosen one has pods.
  const onlyGiven = typeof path.at(-1) === "number" || isFields(others);
  const below = Object.keys(onlyGiven ? fieldsAt(value) : properties).flatMap((key) =>
    placesBelow(valueAt(properties, key) ?? others, valueAt(value, key), [...path, key]),
  );
  return textAt(properties, "tolerations", "type") === "array" ? [path, ...below] : below;
}

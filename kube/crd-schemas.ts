/** What a CRD's new schemas take away from the objects of its kind. Pure. */
import { type Fields, fieldsAt, listAt, textAt, textsAt, valueAt } from "./fields";
import type { KubeObject } from "./object";

export interface SchemaChange {
  /** The API server drops a removed field from every object, and refuses a new object that lacks a required one. */
  readonly change: "removed" | "required";
  readonly crd: string;
  readonly version: string;
  /** Such as `spec.rules[].host`. A `*` stands for any key. Nothing beneath a removed field is listed. */
  readonly paths: readonly string[];
}

interface Found {
  readonly change: SchemaChange["change"];
  readonly path: string;
}

const KEEPS_UNKNOWN = "x-kubernetes-preserve-unknown-fields";
/** The API server keeps these in every object, whatever the schema says. */
const OBJECT_FIELDS = ["apiVersion", "kind", "metadata"];

/** For each version that `wanted` serves or stores, up to one change of each sort. */
export function schemaChanges(live: KubeObject, wanted: KubeObject): SchemaChange[] {
  const inUse = versionsOf(wanted).filter((version) => valueAt(version, "served") === true || isStorage(version));
  return inUse.flatMap((version) => {
    const earlier = predecessorOf(version, live, wanted);
    const found = earlier ? compare(schemaOf(earlier), schemaOf(version), "") : [];
    return (["removed", "required"] as const).flatMap((change) => {
      const paths = found.filter((one) => one.change === change).map(({ path }) => path);
      const names = { crd: wanted.metadata.name, version: textAt(version, "name") ?? "" };
      return paths.length > 0 ? [{ change, ...names, paths }] : [];
    });
  });
}

function versionsOf(crd: KubeObject): readonly unknown[] {
  return listAt(crd, "spec", "versions");
}

function isStorage(version: unknown): boolean {
  return valueAt(version, "storage") === true;
}

function schemaOf(version: unknown): Fields {
  return fieldsAt(version, "schema", "openAPIV3Schema");
}

/** With no conversion webhook, a new storage version takes the stored objects as they are, and prunes them. */
function predecessorOf(version: unknown, live: KubeObject, wanted: KubeObject): unknown {
  const namesake = versionsOf(live).find((other) => textAt(other, "name") === textAt(version, "name"));
  const isConverted = textAt(wanted, "spec", "conversion", "strategy") === "Webhook";
  return namesake ?? (isStorage(version) && !isConverted ? versionsOf(live).find(isStorage) : undefined);
}

function compare(before: Fields, after: Fields, path: string): Found[] {
  const at = (name: string): string => (path ? `${path}.${name}` : name);
  const isObject = path === "" || after["x-kubernetes-embedded-resource"] === true;
  const anyOther = otherFieldsOf(after);
  const follow = (name: string, was: Fields, is: Fields | undefined): Found[] =>
    is ? compare(was, is, at(name)) : [{ change: "removed", path: at(name) }];

  const named = Object.keys(fieldsAt(before, "properties"))
    .filter((name) => !(isObject && OBJECT_FIELDS.includes(name)))
    .flatMap((name) => follow(name, fieldsAt(before, "properties", name), propertyOf(after, name) ?? anyOther));
  const anyEarlier = otherFieldsOf(before);
  // Two schemas that both keep anything have nothing more to compare.
  const others = anyEarlier && !(anyEarlier === ANYTHING && anyOther) ? follow("*", anyEarlier, anyOther) : [];
  const items = before.items && after.items ? compare(itemsOf(before), itemsOf(after), `${path}[]`) : [];
  const required = textsAt(after, "required")
    .filter((name) => !textsAt(before, "required").includes(name) && !(isObject && OBJECT_FIELDS.includes(name)))
    // The API server fills in a default before it validates.
    .filter((name) => valueAt(after, "properties", name, "default") === undefined)
    .map((name): Found => ({ change: "required", path: at(name) }));
  return [...named, ...others, ...items, ...required];
}

const ANYTHING: Fields = { [KEEPS_UNKNOWN]: true };

function propertyOf(schema: Fields, name: string): Fields | undefined {
  return valueAt(schema, "properties", name) === undefined ? undefined : fieldsAt(schema, "properties", name);
}

/** The schema of the fields that are not named under `properties`. Undefined where the API server drops those. */
function otherFieldsOf(schema: Fields): Fields | undefined {
  if (schema.additionalProperties) return fieldsAt(schema, "additionalProperties");
  return schema[KEEPS_UNKNOWN] === true ? ANYTHING : undefined;
}

/** A list that keeps unknown fields keeps those of its items. */
function itemsOf(list: Fields): Fields {
  return { ...fieldsAt(list, "items"), ...(list[KEEPS_UNKNOWN] === true && ANYTHING) };
}

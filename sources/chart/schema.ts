/** What we need to know of a chart's values.schema.json. Helm does the validation. */
import { fieldsAt, isFields, listAt, textAt, valueAt } from "../../kube/fields";
import { type ChartContents, chartsIn, textOf } from "./contents";

const FILE = "values.schema.json";
/** The drafts that Helm has built in. It downloads any other `$schema`. */
const KNOWN_DRAFT = /^https?:\/\/json-schema\.org\/(draft-0[467]\/|draft\/(2019-09|2020-12)\/)?schema#?$/;
const REFERENCES = ["$ref", "$dynamicRef", "$recursiveRef"];

function schemaOf(chart: ChartContents): unknown {
  try {
    return JSON.parse(textOf(chart.files.get(FILE)));
  } catch {
    // There is none, or Helm is about to say what is wrong with it.
    return undefined;
  }
}

/** The schemas that refer to another document, which Helm would download with no pin, or read from this machine. */
export function schemasWithOutsideReferences(top: ChartContents): string[] {
  return chartsIn(top).flatMap((chart) => (refersOutside(schemaOf(chart)) ? [chart.prefix + FILE] : []));
}

function refersOutside(schema: unknown): boolean {
  const entries = entriesIn(schema);
  const ownId = textAt(schema, "$id")?.replace(/#$/, "");
  const isOwn = (document = ""): boolean => document === "" || (document === ownId && URL.canParse(document));
  return entries.some(([key, text]) =>
    key === "$schema" ? !KNOWN_DRAFT.test(text) : REFERENCES.includes(key) && !isOwn(text.split("#")[0]),
  );
}

/** Every key that holds text, at any depth. */
function entriesIn(value: unknown): [string, string][] {
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([key, item]): [string, string][] =>
    typeof item === "string" ? [[key, item]] : entriesIn(item),
  );
}

/** The top-level values that the schema describes. */
export function keysInSchema(chart: ChartContents): string[] {
  const root = schemaOf(chart);
  const parts = new Set([root]);
  for (const part of parts) {
    const pointer = textAt(part, "$ref")?.split("/").slice(1);
    const branches = ["allOf", "anyOf", "oneOf"].flatMap((key) => listAt(part, key));
    const further = [pointer && valueAt(root, ...pointer), valueAt(part, "then"), valueAt(part, "else"), ...branches];
    for (const next of further.filter(isFields)) parts.add(next);
  }
  return [...parts].flatMap((part) => Object.keys(fieldsAt(part, "properties")));
}

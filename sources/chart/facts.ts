/** What a chart's files tell without a render. */
import { Failure } from "../../errors/failure";
import { nearest } from "../../errors/wording";
import { type Fields, listAt, textAt, valueAt } from "../../kube/fields";
import type { ChartFacts, ChartValues } from "./chart";
import { type ChartContents, chartsIn, textOf } from "./contents";
import { keysInSchema, schemasWithOutsideReferences } from "./schema";
import { parseValues } from "./values";

const MOST_NAMED = 3;
/** A comment, or any other action. One that is not closed runs to the end, so that no text is searched twice. */
const ACTION = /\{\{-?\s*\/\*.*?(\*\/|$)|\{\{.*?(\}\}|$)/gs;
const COMMENT_OR_TEXT = /^\{\{-?\s*\/\*.*|"(?:[^"\\]|\\.)*"?|`[^`]*`?/gs;

export function factsOf(addon: string, chart: ChartContents, values: ChartValues): ChartFacts {
  const metadata = yamlIn(chart, "Chart.yaml");
  const [name, version] = [valueAt(metadata, "name"), valueAt(metadata, "version")];
  if (!name || !version) {
    throw new Failure("bad-input", `The Chart.yaml of ${addon} has no ${name ? "version" : "name"}.`, "add one.");
  }
  const warnings = [
    ...lookupWarnings(addon, chart),
    ...schemaWarnings(addon, chart),
    ...valueWarnings(addon, chart, values),
  ];
  return { name: String(name), version: String(version), warnings };
}

function yamlIn(chart: ChartContents, file: string): Fields {
  const bytes = chart.files.get(file);
  return bytes ? parseValues(bytes, chart.prefix + file) : {};
}

/** Each template's path, and what it has between double braces. */
function templatesOf(chart: ChartContents): { path: string; actions: string[] }[] {
  return [...chart.files]
    .filter(([path]) => path.startsWith("templates/"))
    .map(([path, bytes]) => ({ path: chart.prefix + path, actions: actionsIn(textOf(bytes)) }));
}

function actionsIn(template: string): string[] {
  return template.match(ACTION) ?? [];
}

function some(names: readonly string[]): string {
  const more = names.length > MOST_NAMED ? ` and ${names.length - MOST_NAMED} more` : "";
  return names.slice(0, MOST_NAMED).join(", ") + more;
}

function lookupWarnings(addon: string, chart: ChartContents): string[] {
  const callsLookup = (action: string): boolean => /(?<![\w.$])lookup\b/.test(action.replace(COMMENT_OR_TEXT, ""));
  const callers = chartsIn(chart)
    .flatMap(templatesOf)
    .filter(({ path, actions }) => !path.endsWith("/NOTES.txt") && actions.some(callsLookup))
    .map(({ path }) => path);
  if (callers.length === 0) return [];
  return [
    `The chart of ${addon} calls lookup, in ${some(callers.sort())}. It finds nothing, because charts are rendered without the cluster. If the chart needs what it looks up, give that as a value.`,
  ];
}

function schemaWarnings(addon: string, chart: ChartContents): string[] {
  const schemas = schemasWithOutsideReferences(chart);
  if (schemas.length === 0) return [];
  return [
    `The values of ${addon} are not checked against the chart's schema: ${some(schemas)} refers to a document outside the chart, and nothing is downloaded without a pin.`,
  ];
}

function valueWarnings(addon: string, chart: ChartContents, values: ChartValues): string[] {
  // A value may itself be a template that reads another value.
  const known = [...new Set([...knownValues(chart), ...actionsIn(JSON.stringify(values.plain)).flatMap(valuesReadBy)])];
  const given = new Set([...Object.keys(values.plain), ...Object.keys(values.secret)]);
  return [...given]
    .filter((key) => !known.includes(key))
    .map((key) => {
      // A secret with no key of its own, as in `{ password:x }`, is read as a key.
      const isSafe = Object.hasOwn(values.plain, key) || (/^[-\w]+$/.test(key) && values.secret[key] !== null);
      if (!isSafe) return `The chart of ${addon} does not know one of the keys in addons.${addon}.secretValues.`;
      const guess = nearest(key, known);
      return `The chart of ${addon} does not know the value ${key}.${guess ? ` Did you mean ${guess}?` : ""}`;
    });
}

function knownValues(chart: ChartContents): string[] {
  const defaults = textOf(chart.files.get("values.yaml"));
  const commentedOut = defaults.matchAll(/^#+ ?([-\w]+):(?=\s|$)/gm);
  const dependencies = ["Chart.yaml", "requirements.yaml"].flatMap((file) =>
    listAt(yamlIn(chart, file), "dependencies"),
  );
  const conditions = dependencies.flatMap((one) => textAt(one, "condition")?.split(",") ?? []);
  // A library's templates run with the values of the chart that includes them.
  const libraries = chartsIn(chart).filter((one) => one !== chart && yamlIn(one, "Chart.yaml").type === "library");
  return [
    ...Object.keys(yamlIn(chart, "values.yaml")),
    ...actionsIn(defaults).flatMap(valuesReadBy),
    ...keysInSchema(chart),
    ...[chart, ...libraries].flatMap(templatesOf).flatMap(({ actions }) => actions.flatMap(valuesReadBy)),
    ...chart.subcharts.flatMap((subchart) => textAt(yamlIn(subchart, "Chart.yaml"), "name") ?? []),
    ...dependencies.flatMap((one) => textAt(one, "alias") ?? textAt(one, "name") ?? []),
    ...conditions.map((path) => path.trim().replace(/\..*/, "")),
    ...[...commentedOut].flatMap(([, key]) => key ?? []),
    "global",
    "tags",
  ];
}

/** `.Values.key`, and the quoted keys in a call that is given all values, such as `index .Values "key"`. */
function valuesReadBy(template: string): string[] {
  const fields = [...template.matchAll(/\.Values\)?\.(\w+)/g)];
  const quoted = /\.Values(\.AsMap)?(?![.\w])/.test(template) ? [...template.matchAll(/"([-\w]+)"/g)] : [];
  return [...fields, ...quoted].flatMap(([, key]) => key ?? []);
}

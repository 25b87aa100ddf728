/** The keys of an add-on that comes from a Helm chart. */
import * as z from "zod";
import { BUILT_INS } from "../addons/table";
import { type Fields, isFields } from "../kube/fields";
import { chartSourceProblems } from "./chart-sources";
import { isGiven } from "./draft";
import { yamlMap } from "./patches";
import type { Problem } from "./problems";
import { listOf, matching, textWhere, urlOf } from "./values";

const VALUES_FIX = "give a map, or YAML text";
const values = z.union([yamlMap, z.custom<Fields>(isFields, VALUES_FIX)], VALUES_FIX);

/** A chart's values, which may be YAML text. Undefined for what the settings' check will refuse. */
export function valuesAsMap(given: unknown): Fields | undefined {
  return values.safeParse(given).data;
}

function hasNoLogin(text: string): boolean {
  const url = urlOf(text);
  return !url?.username && !url?.password;
}

export const CHART_SETTINGS = {
  chart: textWhere(
    (text) => text.trim() !== "" && hasNoLogin(text),
    "give a chart's name beside repo, an oci:// address, an archive's URL or path, or a folder, with no password in it",
  ).optional(),
  repo: textWhere(
    (text) => /^https?:$/.test(urlOf(text)?.protocol ?? "") && hasNoLogin(text),
    "give the repository's https URL, with no password in it; an oci:// address goes in chart",
  ).optional(),
  releaseName: matching(
    /^(?=.{1,53}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?$/,
    "use at most 53 small letters, digits and hyphens",
  ).optional(),
  valuesFiles: listOf(matching(/\S/, "give a file's path")).optional(),
  values: values.optional(),
  secretValues: values.optional(),
};

type ChartKey = keyof typeof CHART_SETTINGS;

type ChartDraft = Parameters<typeof chartSourceProblems>[0] &
  Partial<Record<Exclude<ChartKey, "chart" | "repo"> | "namespace", unknown>>;

const ONLY_WITH_CHART: readonly ChartKey[] = ["repo", "releaseName", "valuesFiles", "values", "secretValues"];
/** Helm's limit, which leaves room for the endings that charts add. */
const LONGEST_RELEASE_NAME = 53;

/** Paths are relative to the add-on. */
export function* chartProblems(name: string, entry: ChartDraft): Generator<Problem> {
  if (!isGiven(entry.chart)) {
    for (const key of ONLY_WITH_CHART.filter((key) => isGiven(entry[key]))) {
      yield {
        path: [key],
        fix: "remove it, or give chart: only a chart takes it. Other objects are changed with patches",
      };
    }
    return;
  }
  yield* chartSourceProblems(entry);
  const builtIn = BUILT_INS.get(name);
  if (builtIn && !builtIn.checkChart) {
    yield {
      path: ["chart"],
      fix: `give the add-on another name, such as ${name}-chart with releaseName: ${name}, since the checks of the built-in ${name} need its own manifest. An edge then uses it through edge.ingressClass or edge.gatewayClass`,
    };
  }
  if (!isGiven(entry.namespace)) yield { path: ["namespace"], fix: "give the namespace to install the chart in" };
  if (name.length > LONGEST_RELEASE_NAME && !isGiven(entry.releaseName)) {
    yield {
      path: ["releaseName"],
      fix: `give one: the add-on's name is longer than the ${LONGEST_RELEASE_NAME} characters that Helm allows`,
    };
  }
}

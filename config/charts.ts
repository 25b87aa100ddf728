/** The keys of an add-on that comes from a Helm chart. */
import * as z from "zod";
import { type Fields, isFields } from "../kube/fields";
import { yamlMap } from "./patches";
import { listOf, matching, textWhere, urlOf } from "./values";

const VALUES_FIX = "give a map, or YAML text";
const values = z.union([yamlMap, z.custom<Fields>(isFields, VALUES_FIX)], VALUES_FIX);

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

/** An adoption runs no hook, so it must take over exactly the release that Helm installed. Pure. */
import { Failure } from "../../errors/failure";
import { indentedList } from "../../errors/wording";
import { type Fields, isFields } from "../../kube/fields";
import type { ChartFacts } from "../../sources/chart/chart";
import type { HelmRelease } from "./chart-cluster";
import type { RecordRef } from "./record";

export interface Adopter {
  readonly addon: string;
  readonly ref: RecordRef;
  readonly chart: Pick<ChartFacts, "name" | "version">;
  /** All of them, merged. */
  readonly values: Fields;
}

/** Names the paths of the values that differ, and never a value: Helm does not know which are secret. */
export function refuseDifferentRelease(release: HelmRelease, { addon, ref, chart, values }: Adopter): void {
  const named = `${ref.release} --namespace ${ref.namespace}`;
  const subject = `${addon} cannot adopt the Helm release ${ref.namespace}/${ref.release}`;
  if (release.status !== "deployed") {
    throw new Failure(
      "bad-input",
      `${subject}: its revision ${release.revision} is ${release.status}.`,
      `let Helm finish, or bring the release to a deployed revision with helm upgrade or helm rollback. helm history ${named} lists them.`,
    );
  }
  const differences = [
    ...(["name", "version"] as const)
      .filter((key) => release.chart[key] !== chart[key])
      .map((key) => `the chart's ${key} is ${release.chart[key]} in the release, and ${chart[key]} here`),
    ...valueDifferences(release.values, values),
  ];
  if (differences.length === 0) return;
  throw new Failure(
    "bad-input",
    `${subject}, because it differs:\n${indentedList(differences)}`,
    `adopt it as it is, and make your change in the next run, which is an upgrade with its hooks. helm get values ${named} prints its values.`,
  );
}

function valueDifferences(theirs: Fields, ours: Fields): string[] {
  const [released, given] = [new Map(leavesOf(theirs, "")), new Map(leavesOf(ours, ""))];
  return [...new Set([...released.keys(), ...given.keys()])].sort().flatMap((path) => {
    if (!given.has(path)) return `the value ${path} is set in the release, and not here`;
    if (!released.has(path)) return `the value ${path} is set here, and not in the release`;
    return released.get(path) === given.get(path) ? [] : `the value ${path} is another in the release`;
  });
}

/** A leaf is compared as text, since a secret setting is always text. An empty map sets nothing, but an empty list does. */
function leavesOf(value: unknown, path: string): [string, string][] {
  if (Array.isArray(value) && value.length > 0) return value.flatMap((item, at) => leavesOf(item, `${path}[${at}]`));
  if (!isFields(value)) return [[path, typeof value === "string" ? value : JSON.stringify(value)]];
  return Object.entries(value).flatMap(([key, inner]) => leavesOf(inner, path ? `${path}.${key}` : key));
}

/** Choosing among the versions that a repository or a registry lists. */

import { compareBuild, gte, prerelease, valid } from "semver";
import { Failure } from "../../errors/failure";

const LOOSE = { loose: true };

function ascending(versions: readonly string[]): string[] {
  return [...new Set(versions)].filter((version) => valid(version, LOOSE)).sort((a, b) => compareBuild(a, b, LOOSE));
}

function isStable(version: string): boolean {
  return prerelease(version, LOOSE) === null;
}

/** `chart` names it in messages. */
export function newestStable(chart: string, versions: readonly string[]): string {
  const sorted = ascending(versions);
  const newest = sorted.findLast(isStable);
  if (newest) return newest;
  const example = sorted.length > 0 ? `, such as ${sorted.at(-1)}` : "";
  throw new Failure("bad-input", `${chart} has no stable version.`, `give a version${example}.`);
}

/** Helm takes 1.2.3 and v1.2.3 for the same version. */
export function listedAs(version: string, versions: readonly string[]): string | undefined {
  const bare = (text: string): string => text.replace(/^v/, "");
  return versions.includes(version) ? version : versions.find((other) => bare(other) === bare(version));
}

export function unknownVersion(chart: string, version: string, versions: readonly string[]): Failure {
  const sorted = ascending(versions);
  const stable = sorted.filter(isStable);
  const offered = stable.length > 0 && isStable(version) ? stable : sorted;
  const isLater = (other: string): boolean => valid(version, LOOSE) !== null && gte(other, version, LOOSE);
  const neighbours = [offered.findLast((other) => !isLater(other)), offered.find(isLater)].filter(Boolean);
  const hint = offered.length > 0 ? ` Nearest: ${neighbours.join(" and ")}. Newest: ${offered.at(-1)}.` : "";
  return new Failure(
    "bad-input",
    `${chart} has no version ${version}.${hint}`,
    "give the version of the chart, which may differ from that of the program in it.",
  );
}

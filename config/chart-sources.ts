/** The rules for the keys that say where a chart comes from. */
import { type Draft, isGiven } from "./draft";
import type { Problem } from "./problems";
import { urlOf } from "./values";

export interface ChartSourceKeys {
  readonly chart?: string | undefined;
  readonly repo?: string | undefined;
  readonly version?: string | undefined;
  readonly sha256?: string | undefined;
}

type Entry = NonNullable<Draft<ChartSourceKeys>>;

export type ChartSourceKind = "repository" | "oci" | "url" | "path";

const SCHEME = /^[a-z][a-z0-9+.-]+:\/\//i;
const CHART_NAME = /^\w[-.\w]*$/;
const OCI_ADDRESS = /^oci:\/\/[^/?#\s]+(\/[a-z0-9][-._a-z0-9]*)+$/;
const EXACT_VERSION = /^v?\d+\.\d+\.\d+([-+].+)?$/;
const RUN_PIN = "cluster-addons pin <stack file> <add-on>";

export function chartSourceKind(chart: string, hasRepo: boolean): ChartSourceKind {
  if (/^oci:\/\//i.test(chart)) return "oci";
  if (SCHEME.test(chart)) return "url";
  return hasRepo ? "repository" : "path";
}

/** Paths are relative to the add-on. */
export function* chartSourceProblems(entry: Entry): Generator<Problem> {
  yield* chartAddressProblems(entry);
  if (typeof entry.chart !== "string") return;
  const kind = chartSourceKind(entry.chart, isGiven(entry.repo));
  if ((kind === "repository" || kind === "oci") && !isGiven(entry.version)) {
    yield { path: ["version"], fix: `give the chart's exact version; ${RUN_PIN} prints the newest` };
  }
  if (kind !== "path" && !isGiven(entry.sha256)) {
    yield { path: ["sha256"], fix: `paste what ${RUN_PIN} prints: every download is pinned` };
  }
}

/** The rules that hold before a chart is pinned, too. */
export function* chartAddressProblems({ chart, repo, version }: Entry): Generator<Problem> {
  if (typeof chart !== "string") return;
  const kind = chartSourceKind(chart, isGiven(repo));
  const fix = addressFix(chart, kind);
  if (fix) yield { path: ["chart"], fix };
  if (isGiven(repo) && kind !== "repository") {
    yield { path: ["repo"], fix: "remove it: chart is a whole address already" };
  }
  if (repo && /\/index\.yaml$/.test(urlOf(repo)?.pathname ?? "")) {
    yield { path: ["repo"], fix: "leave /index.yaml off its end" };
  }
  if (!version) return;
  if (kind === "path" && /^\w[-\w]*(\/[-\w]+)?$/.test(chart)) {
    const alone = chart.replace(/^.*\//, "");
    yield { path: ["repo"], fix: `give the repository's URL, with chart: ${alone}; for a folder, remove version` };
  } else if (kind === "path" || kind === "url") {
    yield { path: ["version"], fix: "remove it: an archive or a folder holds one version" };
  } else if (!EXACT_VERSION.test(version)) {
    yield { path: ["version"], fix: `give an exact version, such as 1.2.3, or remove it and run ${RUN_PIN}` };
  }
}

function addressFix(chart: string, kind: ChartSourceKind): string | undefined {
  if (kind === "repository" && (!CHART_NAME.test(chart) || chart.endsWith(".tgz"))) {
    return "beside repo, give the chart's name alone, with no repository's name before it; for a path, remove repo";
  }
  if (kind === "oci" && !(OCI_ADDRESS.test(chart) && URL.canParse(chart.replace("oci", "https")))) {
    return "write it as oci://host/path/name in small letters, with no tag or digest; the tag goes in version";
  }
  if (kind === "url" && !(/^https?:/i.test(chart) && /[^/]$/.test(urlOf(chart)?.pathname ?? ""))) {
    return "give an archive's https URL or an oci:// address; a repository's URL goes in repo";
  }
  return undefined;
}

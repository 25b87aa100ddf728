/** Renders a chart with the `helm` on the PATH, which never sees the cluster. */
import { randomUUID } from "node:crypto";
import { devNull, tmpdir } from "node:os";
import { join } from "node:path";
import { Failure } from "../../errors/failure";
import { LIMITS, type Limits, quoted, runProgram, shortened } from "../program";
import type { ChartFacts, ChartValues, LocalChart, Rendering, RenderRequest } from "./chart";
import { type ChartContents, readChart } from "./contents";
import { factsOf } from "./facts";
import { renderingReader } from "./output";
import { withoutSecrets } from "./redact";
import { schemasWithOutsideReferences } from "./schema";
import { mergeValues } from "./values";

const INSTALL_FIX =
  "install Helm 3.16 or later, or Helm 4, and put it on the PATH: https://helm.sh/docs/intro/install/";
/** The first with --skip-schema-validation. */
const OLDEST_MINOR_OF_3 = 16;
/** More than is ever shown. It bounds the search for secrets. */
const LONGEST_ERROR = 20_000;

interface OpenChart {
  readonly contents: ChartContents;
  readonly checksSchema: boolean;
  readRendering(output: string): Rendering;
}

/** A run renders a chart several times. */
const opened = new WeakMap<LocalChart, Promise<OpenChart>>();

function openChart(addon: string, chart: LocalChart): Promise<OpenChart> {
  const open =
    opened.get(chart) ??
    readChart(addon, chart).then((contents) => ({
      contents,
      checksSchema: schemasWithOutsideReferences(contents).length === 0,
      readRendering: renderingReader(contents),
    }));
  opened.set(chart, open);
  return open;
}

export async function describeChart(addon: string, chart: LocalChart, values: ChartValues): Promise<ChartFacts> {
  return factsOf(addon, (await openChart(addon, chart)).contents, values);
}

export async function renderChart(request: RenderRequest, limits: Limits = LIMITS): Promise<Rendering> {
  const { addon, values } = request;
  await requireHelm(addon);
  const { checksSchema, readRendering } = await openChart(addon, request.chart);
  const args = templateArguments(request, checksSchema);
  const outcome = await runProgram({ program: "helm", args, env: helmEnvironment(), input: inputOf(values) }, limits);
  if (outcome.state === "not-installed") throw noHelm(addon);
  if (outcome.state === "stopped") {
    throw new Failure(
      "bad-input",
      `Helm ${outcome.excess} for the chart of ${addon}, and was stopped.`,
      "look for a loop in its templates, or for a value that sets how often one repeats.",
    );
  }
  if (outcome.state === "failed") throw helmFailure(request, outcome.stderr);
  try {
    return readRendering(String(outcome.stdout));
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    const problem = withoutSecrets(error.message, values.secret);
    throw new Failure("bad-input", `The chart of ${addon} rendered something that cannot be installed. ${problem}`);
  }
}

function templateArguments(request: RenderRequest, checksSchema: boolean): string[] {
  const { kubeVersion, apiVersions } = request.capabilities;
  return [
    "template",
    "--include-crds",
    "--values=-",
    `--namespace=${request.namespace}`,
    ...(request.isUpgrade ? ["--is-upgrade"] : []),
    ...(checksSchema ? [] : ["--skip-schema-validation"]),
    ...(kubeVersion ? [`--kube-version=${kubeVersion}`] : []),
    ...apiVersions.map((api) => `--api-versions=${api}`),
    "--",
    request.release,
    request.chart.path,
  ];
}

/** Helm reads this as YAML, which refuses or folds some characters that JSON leaves bare. */
function inputOf({ plain, secret }: ChartValues): string {
  return JSON.stringify(mergeValues(plain, secret)).replace(
    /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

/** The rest of the environment stays, because a version manager's `helm` needs it. No template can read it. */
function helmEnvironment(): NodeJS.ProcessEnv {
  const kept = Object.entries(process.env).filter(([name]) => !/^(HELM_|KUBE|CLUSTER_ADDONS_|GOGC$)/i.test(name));
  // Helm finds no plugins, repositories or logins in a folder that does not exist, and writes nothing there.
  const home = join(tmpdir(), `helm-${randomUUID()}`);
  const homes = { HELM_CONFIG_HOME: home, HELM_DATA_HOME: home, HELM_CACHE_HOME: home };
  return { ...Object.fromEntries(kept), ...homes, KUBECONFIG: devNull };
}

/** What `helm version` said, for each PATH. Undefined where there is no helm. */
const versions = new Map<string | undefined, Promise<string | undefined>>();

async function requireHelm(addon: string): Promise<void> {
  const asked = versions.get(process.env.PATH) ?? askVersion();
  versions.set(process.env.PATH, asked);
  const answer = await asked;
  if (answer === undefined) throw noHelm(addon);
  const [, major, minor] = /^v?(\d+)\.(\d+)/.exec(answer) ?? [];
  if (major === "4" || (major === "3" && Number(minor) >= OLDEST_MINOR_OF_3)) return;
  throw new Failure(
    "cannot-check",
    `The helm on the PATH cannot render the chart of ${addon}. Asked for its version, it gave:\n${quoted(answer)}`,
    INSTALL_FIX,
  );
}

async function askVersion(): Promise<string | undefined> {
  const outcome = await runProgram({ program: "helm", args: ["version", "--short"], env: helmEnvironment() }, LIMITS);
  if (outcome.state === "not-installed") return undefined;
  return outcome.state === "stopped"
    ? `nothing: it ${outcome.excess}`
    : String(outcome.stdout).trim() || outcome.stderr;
}

function noHelm(addon: string): Failure {
  return new Failure("cannot-check", `${addon} is a Helm chart, but there is no helm on the PATH.`, INSTALL_FIX);
}

function helmFailure({ addon, chart, values }: RenderRequest, stderr: string): Failure {
  // Before the error come warnings, and after it the advice to use a flag that we do not have.
  const error = stderr.slice(Math.max(0, stderr.search(/^Error: /m))).replace(/^Error: |^Use --debug flag.*/gm, "");
  const words = quoted(withoutSecrets(shortened(error, LONGEST_ERROR), values.secret));
  const failure = (problem: string, remedy: string): Failure =>
    new Failure("bad-input", `${problem}:\n${words}`, remedy);
  const settings = `values, valuesFiles or secretValues under addons.${addon}`;
  if (error.startsWith("values don't meet the specifications")) {
    return failure(`The values of ${addon} do not fit the chart's schema`, `correct ${settings}.`);
  }
  if (error.startsWith("chart requires kubeVersion")) {
    return failure(
      `The chart of ${addon} is not made for this version of Kubernetes`,
      "use a version of the chart that supports the cluster's.",
    );
  }
  if (/^an error occurred while checking for chart dependencies/i.test(error)) {
    return failure(
      `The chart of ${addon} lacks a dependency, which Helm needs even if it is turned off`,
      `run helm dependency build in the chart's folder${chart.path.endsWith(".tgz") ? ", and package it again" : ""}.`,
    );
  }
  return failure(`Helm cannot render the chart of ${addon}`, `correct ${settings}, or the chart.`);
}

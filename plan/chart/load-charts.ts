/** Renders a stack's charts side by side, each for the APIs that the cluster will have once all are installed. */
import type { AddonSettings } from "../../config/addons";
import { allOrRefuse, Failure } from "../../errors/failure";
import { digestOf } from "../../kube/digest";
import type { KubeObject } from "../../kube/object";
import type { Capabilities, Rendering } from "../../sources/chart/chart";
import type { LoadedAddon } from "../addon/addon-plan";
import { apisOf, type ClusterApis, capabilitiesOf } from "./capabilities";
import { type ChartContext, openRelease, type Release } from "./release";
import { manifestOf, objectsOf } from "./rendered-objects";
import { foresee, revise } from "./revision";

/** One chart's CRDs may make a second bring its own, and so on. */
const MOST_ROUNDS = 6;

export interface NamedSettings {
  readonly name: string;
  readonly settings: AddonSettings;
}

/** `others` are the objects of the stack's other add-ons. */
export async function loadCharts(
  charts: readonly NamedSettings[],
  others: readonly KubeObject[],
  context: ChartContext,
): Promise<LoadedAddon[]> {
  const [cluster, releases] = await Promise.all([
    context.cluster.apis(),
    allOrRefuse(charts.map(({ name, settings }) => openRelease(name, settings, context))),
  ]);
  refuseSharedReleases(releases);
  const settled = await settleCapabilities(
    releases,
    { ...cluster, apis: [...cluster.apis, ...apisOf(others)] },
    context.now,
  );
  return allOrRefuse(settled.map(({ release, capabilities }) => loadRelease(release, capabilities, context)));
}

function refuseSharedReleases(releases: readonly Release[]): void {
  const holders = new Map<string, string>();
  for (const { addon, ref } of releases) {
    const release = `${ref.namespace}/${ref.release}`;
    const other = holders.get(release);
    if (other)
      throw new Failure(
        "bad-input",
        `${other} and ${addon} are both the release ${release}.`,
        "give one of them another releaseName.",
      );
    holders.set(release, addon);
  }
}

interface Attempt {
  readonly release: Release;
  readonly capabilities: Capabilities;
}

async function settleCapabilities(releases: readonly Release[], cluster: ClusterApis, now: Date): Promise<Attempt[]> {
  const attemptsAfter = (renderings: readonly (Rendering | undefined)[]): Attempt[] => {
    const brought = apisOf(renderings.flatMap((rendering) => (rendering ? objectsOf(rendering) : [])));
    return releases.map((release, index) => {
      const own = apisOf(renderings[index]?.objects.map(({ object }) => object) ?? []);
      return { release, capabilities: capabilitiesOf(cluster, brought, own) };
    });
  };
  const digest = (attempts: readonly Attempt[]): string => digestOf(attempts.map(({ capabilities }) => capabilities));
  let renderings: (Rendering | undefined)[] = releases.map(({ stored }) => stored?.revision);
  for (let round = 0; round < MOST_ROUNDS; round++) {
    const attempts = attemptsAfter(renderings);
    // A chart may fail for want of an API that another brings. If it still fails at the end, `revise` meets the same error.
    const results = await Promise.allSettled(
      attempts.map(({ release, capabilities }) => foresee(release, capabilities, now)),
    );
    renderings = results.map((result, index) => (result.status === "fulfilled" ? result.value : renderings[index]));
    if (digest(attemptsAfter(renderings)) === digest(attempts)) return attempts;
  }
  throw new Failure(
    "bad-input",
    `The CRDs of ${releases.map(({ addon }) => addon).join(", ")} do not settle: a chart brings some only where another has not.`,
    "turn those CRDs off in the values of all charts but one.",
  );
}

async function loadRelease(release: Release, capabilities: Capabilities, context: ChartContext): Promise<LoadedAddon> {
  const { addon: name, settings } = release;
  const chart = await revise(release, capabilities, context);
  const manifest = manifestOf(chart.revision);
  if (manifest.length + chart.revision.hooks.length === 0) {
    throw new Failure(
      "bad-input",
      `The chart of ${name} renders no object.`,
      "check whether its values turn everything off.",
    );
  }
  const source = { addon: name, version: chart.revision.chart.version, record: chart.ref };
  return { name, settings: { ...settings, daemonSets: settings.daemonSets ?? "tolerate" }, source, manifest, chart };
}

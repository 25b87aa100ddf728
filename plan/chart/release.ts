/** One chart's release: what the settings ask for, what the cluster remembers, and its renders in this run. */
import type { AddonSettings } from "../../config/addons";
import { Failure } from "../../errors/failure";
import { digestOf } from "../../kube/digest";
import { type Owner, stackName } from "../../kube/marks";
import type { ChartFacts, ChartValues, LocalChart, Revision } from "../../sources/chart/chart";
import { chartDigest, fetchChart } from "../../sources/chart/fetch";
import { describeChart, renderChart } from "../../sources/chart/helm";
import { valuesOf } from "../../sources/chart/values";
import type { Store } from "../../sources/store";
import type { ChartCluster, HelmRelease } from "./chart-cluster";
import type { ChartRecord, RecordRef } from "./record";
import { Renders } from "./renders";

export interface ChartContext {
  readonly owner: Owner;
  /** The stack whose objects this one takes over. */
  readonly adopts?: string;
  readonly store: Store;
  readonly cluster: ChartCluster;
  readonly now: Date;
}

export interface Release {
  readonly addon: string;
  readonly settings: AddonSettings;
  readonly ref: RecordRef;
  readonly values: ChartValues;
  /** As a revision's. */
  readonly inputs: string;
  readonly stored: ChartRecord | undefined;
  /** With `adopt`, a release of Helm's that this add-on has not adopted yet. */
  readonly toAdopt: HelmRelease | undefined;
  facts(): Promise<ChartFacts>;
  readonly renders: Renders;
}

export async function openRelease(addon: string, settings: AddonSettings, context: ChartContext): Promise<Release> {
  const { store, cluster } = context;
  const [values, digest, { ref, stored }] = await Promise.all([
    valuesOf(addon, settings, store),
    chartDigest(addon, settings, store),
    findRecord(addon, settings, context),
  ]);
  const live = settings.adopt ? await cluster.helmRelease(ref) : undefined;
  let fetched: Promise<LocalChart> | undefined;
  const chart = (): Promise<LocalChart> => {
    fetched ??= fetchChart(addon, settings, store);
    return fetched;
  };
  return {
    addon,
    settings,
    ref,
    values,
    inputs: digestOf([digest, settings.version, values, ref]),
    stored,
    toAdopt: live?.uid === stored?.adopted ? undefined : live,
    facts: async () => describeChart(addon, await chart(), values),
    renders: new Renders(async ({ secret = values.secret, ...args }) =>
      renderChart({ addon, ...ref, ...args, values: { ...values, secret }, chart: await chart() }),
    ),
  };
}

/** The stored revision, unless the settings, the calendar or a begun uninstall call for a new one. */
export function currentRevision({ stored, inputs, toAdopt }: Release, now: Date): Revision | undefined {
  if (!stored || toAdopt || stored.stage === "pre-delete-done" || stored.revision.inputs !== inputs) return undefined;
  const { certificates } = stored.revision;
  return certificates && new Date(certificates.renewAt) <= now ? undefined : stored.revision;
}

/** The release's name is in its objects' names. So it stays when the add-on is renamed, though its default changes. */
async function findRecord(
  addon: string,
  { namespace, releaseName, formerly = [], adopt, existing }: AddonSettings,
  { owner, adopts, cluster }: ChartContext,
): Promise<Pick<Release, "ref" | "stored">> {
  if (namespace === undefined) throw new TypeError(`${addon} passed the settings' check, but has no namespace.`);
  const ref = { namespace, release: releaseName ?? addon };
  if (existing) return { ref, stored: undefined };
  const stacks = [stackName(owner), ...(adopts ? [adopts] : [])];
  const owners = stacks.flatMap((stack) => [addon, ...formerly].map((name) => `${stack}/${name}`));
  const stored = await cluster.record(ref);
  if (stored && owners.includes(stored.owner)) return { ref, stored };
  const [earlier] = releaseName === undefined ? await cluster.recordsOf(namespace, owners) : [];
  if (earlier) return { ref: { namespace, release: earlier.revision.release }, stored: earlier };
  const [stack = "", part] = stored?.owner.split(/\/(?=[^/]*$)/) ?? [];
  // With `adopt`, this may be the stack's own earlier name. The preflight decides that, by the objects' marks.
  if (!stored || (adopt && !stacks.includes(stack))) return { ref, stored };
  throw new Failure(
    "bad-input",
    `${addon} cannot be installed: the release ${namespace}/${ref.release} belongs to ${stored.owner}.`,
    stacks.includes(stack)
      ? `if ${part} was renamed, set addons.${addon}.formerly to [${part}]. Otherwise give ${addon} another releaseName.`
      : `give it another releaseName, or leave it to the stack ${stack}. If that was this stack's name, or it will never run again, set adopt to ${stack}.`,
  );
}

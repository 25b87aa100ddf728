/** Whether a release keeps its revision or gets a new one, and what that holds. */
import { Failure } from "../../errors/failure";
import { travelsWithCrds } from "../../kube/crds";
import { digestOf } from "../../kube/digest";
import { listAt, textAt } from "../../kube/fields";
import { WEBHOOK_CONFIGURATIONS } from "../../kube/kinds";
import { isKept, isShared, markedStackOf } from "../../kube/marks";
import { groupKind, type KubeObject, type ObjectRef, refTo } from "../../kube/object";
import type { Capabilities, Rendering, Revision } from "../../sources/chart/chart";
import { mergeValues } from "../../sources/chart/values";
import { asks } from "../../transforms/merge";
import { isTarget } from "../patches";
import { refuseDifferentRelease } from "./adoption";
import { carryOver } from "./carry-over";
import { differsOnlyByChance } from "./chance";
import type { Draws } from "./draws";
import { generatedIn } from "./draws";
import { dueEvents } from "./events";
import { hooksFor } from "./hooks";
import { hookEventsOf, isConfig, namesakeOf } from "./object-values";
import type { ChartRecord, RecordRef, Stage } from "./record";
import { type ChartContext, currentRevision, type Release } from "./release";
import { objectsOf } from "./rendered-objects";
import { decoysFor, secretFieldsOf } from "./secret-fields";

/** A release as this run is to leave it, but for its hooks, which the add-on's plan finishes. */
export interface RevisedRelease {
  readonly ref: RecordRef;
  readonly revision: Revision;
  /** The stage that this run starts from. */
  readonly stage: Stage;
  readonly adopted?: string;
  readonly stored?: ChartRecord;
  readonly warnings: readonly string[];
}

interface Past {
  readonly event: Revision["event"];
  readonly isUpgrade: boolean;
  /** Where generated values are carried over from. */
  readonly objects: readonly KubeObject[];
}

/** The render that tells which APIs the release brings. It costs nothing where the revision stays. */
export async function foresee(release: Release, capabilities: Capabilities, now: Date): Promise<Rendering> {
  const current = currentRevision(release, now);
  if (current && digestOf(current.capabilities) === digestOf(capabilities)) return current;
  return release.renders.once({
    capabilities,
    isUpgrade: current?.isUpgrade ?? recordedPast(release)?.isUpgrade ?? false,
  });
}

export async function revise(
  release: Release,
  capabilities: Capabilities,
  context: ChartContext,
): Promise<RevisedRelease> {
  const { ref, stored, toAdopt } = release;
  const common = { ref, stored, adopted: toAdopt?.uid ?? stored?.adopted };
  const current = currentRevision(release, context.now);
  const keeps =
    current && (await stillHolds(current, release, capabilities)) && !(await needsHooksAgain(release, context));
  if (stored && current && keeps) {
    // An uninstall whose first hook failed has left the release installed.
    const stage = stored.stage === "uninstalling" ? "post-hooks-done" : stored.stage;
    return { ...common, revision: { ...current, capabilities }, stage, warnings: [] };
  }
  const past = recordedPast(release) ?? (await livePast(release, capabilities, context));
  const { event, isUpgrade } = past;
  const [chart, draws, decoyed] = await Promise.all([
    release.facts(),
    release.renders.twice({ capabilities, isUpgrade }),
    renderDecoys(release, capabilities, isUpgrade),
  ]);
  const { plain, secret } = release.values;
  if (toAdopt)
    refuseDifferentRelease(toAdopt, { addon: release.addon, ref, chart, values: mergeValues(plain, secret) });
  const earlier = [...past.objects, ...(await onlyInCluster(release, past, draws, context))];
  const { rendering, certificates, warnings } = carryOver(draws, earlier, {
    namespace: ref.namespace,
    now: context.now,
  });
  const revision: Revision = {
    ...rendering,
    number: (stored?.revision.number ?? 0) + 1,
    event,
    isUpgrade,
    release: ref.release,
    chart,
    inputs: release.inputs,
    capabilities,
    secretFields: secretFieldsOf(rendering, draws, decoyed.rendering, secret),
    certificates,
  };
  return { ...common, revision, stage: "new", warnings: [...warnings, ...decoyed.warnings] };
}

/** Most changes of the cluster's version or APIs mean nothing to a chart, and must not run its upgrade hooks. */
async function stillHolds(revision: Revision, release: Release, capabilities: Capabilities): Promise<boolean> {
  if (digestOf(revision.capabilities) === digestOf(capabilities)) return true;
  return differsOnlyByChance(await release.renders.twice({ capabilities, isUpgrade: revision.isUpgrade }), revision);
}

/** A post hook may be what writes a webhook's CA. Put back after somebody deleted it, that webhook would never work. */
async function needsHooksAgain({ stored, settings }: Release, { cluster }: ChartContext): Promise<boolean> {
  if (stored?.stage !== "post-hooks-done" || hooksFor(stored.finishedHooks, "post-upgrade").length === 0) return false;
  const isDropped = (object: KubeObject): boolean =>
    settings.patches?.some((patch) => isTarget(patch, object) && asks(patch.patch, "delete")) ?? false;
  const unfilled = objectsOf(stored.revision).filter(
    (object) =>
      WEBHOOK_CONFIGURATIONS.includes(groupKind(object)) &&
      listAt(object, "webhooks").some((webhook) => !textAt(webhook, "clientConfig", "caBundle")) &&
      !isDropped(object),
  );
  return (await cluster.liveObjects(unfilled.map(refTo))).length < unfilled.length;
}

/** A render with other secret values shows every field that they reach. */
async function renderDecoys(
  release: Release,
  capabilities: Capabilities,
  isUpgrade: boolean,
): Promise<{ rendering?: Rendering; warnings: string[] }> {
  const { secret } = release.values;
  if (Object.keys(secret).length === 0) return { warnings: [] };
  try {
    return {
      rendering: await release.renders.once({ capabilities, isUpgrade, secret: decoysFor(secret) }),
      warnings: [],
    };
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    const warning = `The chart of ${release.addon} takes no other secretValues than the given ones, so they were found in its objects by their text alone. A checksum of one may be stored in clear.`;
    return { warnings: [warning] };
  }
}

function recordedPast({ stored, toAdopt }: Release): Past | undefined {
  if (toAdopt) return { event: "adoption", isUpgrade: toAdopt.revision > 1, objects: toAdopt.objects };
  if (!stored) return undefined;
  const { revision, stage, finishedHooks } = stored;
  // An install whose hooks have not all passed is still an install, whatever has been corrected since.
  const isUnfinished = revision.event === "install" && dueEvents(revision, finishedHooks, stage).length > 0;
  const isUpgrade = !isUnfinished && stage !== "pre-delete-done";
  const objects = [...objectsOf(revision), ...revision.hooks.map(({ object }) => object)];
  return { event: isUpgrade ? "upgrade" : "install", isUpgrade, objects };
}

/** With no record, the objects tell: the add-on was a manifest, somebody else's, or its record was deleted. */
async function livePast(release: Release, capabilities: Capabilities, { cluster }: ChartContext): Promise<Past> {
  if (release.settings.existing) return { event: "install", isUpgrade: false, objects: [] };
  const { objects: rendered } = await release.renders.once({ capabilities, isUpgrade: false });
  const objects = await cluster.liveObjects(rendered.map(({ object }) => refIn(release, object)));
  // What an uninstall leaves behind does not make an upgrade.
  const telling = objects.filter((object) => !isKept(object) && !isShared(object) && !travelsWithCrds(object));
  if (telling.some((object) => markedStackOf(object) !== undefined))
    return { event: "upgrade", isUpgrade: true, objects };
  return { event: telling.length > 0 && release.settings.adopt ? "adoption" : "install", isUpgrade: false, objects };
}

/**
 * The live Secrets and ConfigMaps with generated values that the past lacks: a hook's, or one that the last revision
 * left out, and that was kept or whose run failed before it deleted anything.
 */
async function onlyInCluster(
  release: Release,
  { event, objects }: Past,
  draws: Draws,
  { cluster }: ChartContext,
): Promise<KubeObject[]> {
  if (release.settings.existing) return [];
  const lacking = [...new Set(generatedIn(draws).map(({ object }) => object))]
    .filter((object) => isConfig(object) && !namesakeOf(object, objects, release.ref.namespace))
    // An install replaces what an earlier one's hooks have left, whose certificates may have expired.
    .filter((object) => event !== "install" || !hookEventsOf(object) || isKept(object));
  return lacking.length > 0 ? cluster.liveObjects(lacking.map((object) => refIn(release, object))) : [];
}

function refIn({ ref }: Release, object: KubeObject): ObjectRef {
  return { ...refTo(object), namespace: object.metadata.namespace || ref.namespace };
}

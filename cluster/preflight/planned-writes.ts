/** What a run will write, as far as the plan and the live objects tell. Only the state knows what it will remove. Pure. */

import { BUILT_INS } from "../../addons/table";
import { hasTeams } from "../../edges/team-policy";
import { travelsWithCrds } from "../../kube/crds";
import { isFields, valueAt, withoutNulls } from "../../kube/fields";
import { isAppliedFrom } from "../../kube/fingerprint";
import { JOB } from "../../kube/kinds";
import { isShared } from "../../kube/marks";
import { groupKind, identityOf, type KubeObject, objectAt } from "../../kube/object";
import type { AddonPlan } from "../../plan/addon/addon-plan";
import type { ChartPlan } from "../../plan/chart/chart-plan";
import { dueEvents } from "../../plan/chart/events";
import { hasDeletePolicy } from "../../plan/chart/hooks";
import type { SitePlan } from "../../plan/site/site-plan";
import type { Plan } from "../../plan/stack";
import { isNeverDeleted } from "../chart/hook-marks";
import { secretOf } from "../chart/record";
import { describeDrift, driftOf } from "../objects/drift/drift";
import type { Pair } from "../objects/drift/pairs";
import { needsApplying, type Write } from "../objects/drift/stack-drift";
import { listenerForEveryHost } from "../tasks/await-team-policy";
import type { PartPairs, Writes } from "./writes";

export interface PlannedWrite {
  readonly object: KubeObject;
  /** As RBAC names them. */
  readonly verbs: readonly string[];
}

/** A server-side apply is a patch, also of an object that it creates. */
const APPLY_NEW = ["create", "patch"];

export function plannedWrites(plan: Plan, parts: readonly PartPairs[], writes: Writes): PlannedWrite[] {
  const ofParts = new Map(parts.map((one) => [one.part.name, writesOfPart(one, writes)]));
  return [
    ...[...ofParts.values()].flat(),
    ...plan.addons.flatMap((addon) => [...writesOfChart(addon.chart), ...writesOfProbe(addon)]),
    ...plan.edges
      .filter(({ settings }) => hasTeams(settings.teams))
      .map(({ name }) => ({ object: listenerForEveryHost(name), verbs: ["create"] })),
    ...plan.sites.filter(({ part }) => ofParts.get(part)?.length).flatMap(copiedSecret),
  ];
}

function writesOfPart({ pairs, crds }: PartPairs, { byObject }: Writes): PlannedWrite[] {
  const objects = pairs.filter(({ wanted }) => !travelsWithCrds(wanted));
  const isNew = objects.every(({ wanted, live }) => isShared(wanted) || !live);
  // One Command applies all of an add-on's CRDs.
  const appliesCrds = crds.some(({ wanted, live }) => needsApplying(live) || !isAppliedFrom(wanted, live));
  return [
    ...objects.map((pair) => ({
      object: pair.wanted,
      verbs: verbsFor(pair, byObject.get(identityOf(pair.wanted)), isNew),
    })),
    ...(appliesCrds ? crds : []).map(({ wanted, live }) => ({ object: wanted, verbs: live ? ["patch"] : APPLY_NEW })),
  ].filter(({ verbs }) => verbs.length > 0);
}

function verbsFor({ wanted, live }: Pair, write: Write | undefined, isInNewPart: boolean): string[] {
  if (!live) return APPLY_NEW;
  if (write?.replaces || (write?.changes && groupKind(wanted) === JOB)) return [...APPLY_NEW, "delete"];
  // An add-on's object has a fingerprint. Another one can only be compared.
  const differs = isAppliedFrom(wanted, live) ? false : write?.changes || !isWithin(withoutNulls(wanted), live);
  return isInNewPart || differs || describeDrift(driftOf(wanted, live)).length > 0 ? ["patch"] : [];
}

/** The API server adds defaults to what we apply, and drops what is empty. */
function isWithin(wanted: unknown, live: unknown): boolean {
  if (isFields(wanted)) return Object.entries(wanted).every(([key, value]) => isWithin(value, valueAt(live, key)));
  if (!Array.isArray(wanted)) return wanted === undefined || wanted === live;
  const items: readonly unknown[] = Array.isArray(live) ? live : [];
  return wanted.length === items.length && wanted.every((item, index) => isWithin(item, items[index]));
}

function writesOfChart(chart: ChartPlan | undefined): PlannedWrite[] {
  if (!chart) return [];
  const { ref, stored, revision, finishedHooks, stage } = chart;
  const hooks = dueEvents(revision, finishedHooks, stage).flatMap((event) => event.hooks);
  if (hooks.length === 0 && stored?.revision.number === revision.number) return [];
  const isDeleted = (hook: KubeObject): boolean =>
    !isNeverDeleted(hook) && (hasDeletePolicy(hook, "hook-succeeded") || hasDeletePolicy(hook, "before-hook-creation"));
  return [
    { object: objectAt(secretOf(ref)), verbs: stored ? ["patch"] : APPLY_NEW },
    ...hooks.map((object) => ({ object, verbs: isDeleted(object) ? ["create", "delete"] : ["create"] })),
  ];
}

/** A dry run needs the same right as a write. */
function writesOfProbe({ probe = "", namespace }: AddonPlan): PlannedWrite[] {
  const kinds = BUILT_INS.get(probe)?.probeCreates ?? [];
  return kinds.map((kind) => ({ object: objectAt({ ...kind, namespace, name: "" }), verbs: ["create"] }));
}

function copiedSecret({ boughtFrom, secret, order }: SitePlan): PlannedWrite[] {
  const isCopy = boughtFrom ? identityOf(boughtFrom) !== identityOf(secret) : order?.reusedSecret !== undefined;
  return isCopy ? [{ object: objectAt(secret), verbs: APPLY_NEW }] : [];
}

/** What the preflight's reads tell of a whole stack's drift. Pure, and it keeps no live object. */

import { RELEASE_ANNOTATION, travelsWithCrds } from "../../../kube/crds";
import type { Steps } from "../../../kube/fields";
import { FIELDS_ANNOTATION, isAppliedFrom } from "../../../kube/fingerprint";
import { CRD, GATEWAY_API_GROUP } from "../../../kube/kinds";
import { holdingField, holdingsOf } from "../../../kube/managed-fields";
import { isShared, markedStackOf } from "../../../kube/marks";
import { annotationOf, groupKind, identityOf, isUnchecked, type KubeObject, nameOf } from "../../../kube/object";
import { viewOf } from "../../../kube/views";
import { judge } from "../judges";
import { type Drift, describeDrift, driftOf, type Restoration, restorationOf } from "./drift";
import type { Pair } from "./pairs";
import type { SharingRules } from "./shared-fields";

/** How Pulumi must write an object. */
export interface Write {
  /** Whether the manifest has anything new for it. */
  readonly changes: boolean;
  /** The fields that are left to controllers. */
  readonly left: readonly Steps[];
  /** For a second look, just before the write. */
  readonly rules: SharingRules;
  /** Where controllers write and we have nothing new. Pulumi ignores these paths, so that their writes show no change. */
  readonly settled: readonly string[];
  /** It changes a field that cannot change, and so is deleted and made again. */
  readonly replaces: boolean;
  /** A preview's dry run would fail, on the object or the CRD that the update is about to replace or change. */
  readonly defiesDryRun: boolean;
}

export interface ObjectDrift {
  readonly drift: Drift;
  readonly exists: boolean;
  readonly restoration?: Restoration;
  readonly write?: Write;
}

export interface StackDrift {
  /** None of the stack's objects exists, so there is nothing to look at. */
  readonly cold: boolean;
  /** By `identityOf`. */
  readonly objects: ReadonlyMap<string, ObjectDrift>;
  /** One line for each object that a person has edited. */
  readonly edited: readonly string[];
  /** The add-ons whose CRDs must be applied again. */
  readonly staleCrds: readonly string[];
}

/** For a preview that does not know the cluster yet. */
export const UNKNOWN_DRIFT: StackDrift = { cold: true, objects: new Map(), edited: [], staleCrds: [] };

export function stackDriftOf(
  all: readonly Pair[],
  writes: ReadonlyMap<string, Write>,
  staleCrds: readonly string[],
  now: string,
): StackDrift {
  const pairs = all.filter(({ wanted }) => !travelsWithCrds(wanted));
  const judged = pairs.map(({ wanted, live }) => {
    // An object that is about to be adopted differs from ours because it was never ours.
    const adopting = live !== undefined && !isShared(live) && markedStackOf(live) === undefined;
    const drift = { ...driftOf(wanted, live), ...(adopting && { edits: [], contested: false }) };
    const planned = writes.get(identityOf(wanted));
    const contested = drift.contested || planned?.rules.policy === "take";
    const restoration = live && restorationOf(wanted, live, { ...drift, contested }, now);
    const write = planned && (describeDrift(drift).length > 0 ? { ...planned, settled: [] } : planned);
    return { wanted, drift, exists: live !== undefined, restoration, write };
  });
  const own = pairs.filter(({ wanted }) => !isShared(wanted));
  // Several parts may list one Namespace, of which only one sets fields. That one must come last to win.
  const byEdits = judged.toSorted((a, b) => Number(Boolean(a.restoration)) - Number(Boolean(b.restoration)));
  return {
    cold: own.length > 0 && own.every(({ live }) => !live),
    objects: new Map(byEdits.map(({ wanted, ...found }) => [identityOf(wanted), found])),
    edited: judged
      .filter(({ drift }) => drift.edits.length > 0)
      .map(({ wanted, drift }) => `${nameOf(wanted)}: ${drift.edits.join("; ")}`),
    staleCrds,
  };
}

/**
 * What is wrong with an object that Pulumi is done with. `before` is from the preflight. Pulumi writes only what differs
 * from its state, which lacks a killed run's last writes and whatever a check has lent. Those fields are ours, so no drift.
 */
export function problemsAfterWrite({ wanted, live }: Pair, before: ObjectDrift | undefined): string[] {
  const problems = describeDrift(driftOf(wanted, live));
  if (problems.length > 0 || !live || !before?.write?.changes || isUnchecked(wanted)) return problems;
  const hasFingerprint = annotationOf(live, FIELDS_ANNOTATION) !== undefined;
  // An object that was missing may come back with the fingerprint that is in the state.
  const isUnwritten = before.exists ? hasFingerprint && !isAppliedFrom(wanted, live) : !hasFingerprint;
  return isUnwritten ? ["it is not the version that the settings ask for"] : [];
}

/** The tool with which a person has changed the versions or schemas of a CRD that we applied. */
export function crdEditor(crd: KubeObject): string | undefined {
  // The Gateway API is every controller's, and its owner may upgrade it by hand.
  if (
    !annotationOf(crd, RELEASE_ANNOTATION) ||
    viewOf("CustomResourceDefinition", crd).spec?.group === GATEWAY_API_GROUP
  )
    return undefined;
  const holders = holdingField(holdingField(holdingsOf(crd), "spec"), "versions").map(({ manager }) => manager);
  return holders.every(({ role }) => role === "person") ? holders[0]?.name : undefined;
}

/** For an object that an add-on's CRD step applies. */
export function needsApplying(live: KubeObject | undefined): boolean {
  return !live || (groupKind(live) === CRD && (judge(live).state !== "ready" || crdEditor(live) !== undefined));
}

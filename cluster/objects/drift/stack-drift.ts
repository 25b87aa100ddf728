/** What the preflight's reads tell of a whole stack's drift. Pure, and it keeps no live object. */

import { RELEASE_ANNOTATION, travelsWithCrds } from "../../../kube/crds";
import { CRD, GATEWAY_API_GROUP } from "../../../kube/kinds";
import { holdingField, holdingsOf } from "../../../kube/managed-fields";
import { isShared, markedStackOf } from "../../../kube/marks";
import { annotationOf, groupKind, identityOf, type KubeObject, nameOf } from "../../../kube/object";
import { viewOf } from "../../../kube/views";
import { judge } from "../judges";
import { type Drift, driftOf, type Restoration, restorationOf } from "./drift";
import type { Pair } from "./pairs";

export interface StackDrift {
  /** None of the stack's objects exists, so there is nothing to look at. */
  readonly cold: boolean;
  /** By `identityOf`. */
  readonly objects: ReadonlyMap<string, { readonly drift: Drift; readonly restoration?: Restoration }>;
  /** One line for each object that a person has edited. */
  readonly edited: readonly string[];
  /** The add-ons whose CRDs must be applied again. */
  readonly staleCrds: readonly string[];
}

/** For a preview that does not know the cluster yet. */
export const UNKNOWN_DRIFT: StackDrift = { cold: true, objects: new Map(), edited: [], staleCrds: [] };

export function stackDriftOf(all: readonly Pair[], staleCrds: readonly string[], now: string): StackDrift {
  const pairs = all.filter(({ wanted }) => !travelsWithCrds(wanted));
  const judged = pairs.map(({ wanted, live }) => {
    // An object that is about to be adopted differs from ours because it was never ours.
    const adopting = live !== undefined && !isShared(live) && markedStackOf(live) === undefined;
    const drift = { ...driftOf(wanted, live), ...(adopting && { edits: [], contested: false }) };
    return { wanted, drift, restoration: live && restorationOf(wanted, live, drift, now) };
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

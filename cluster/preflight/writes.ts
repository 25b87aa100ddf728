/** How each object of the plan must be written: which fields are left to a controller, and whether it can change in place. */

import { travelsWithCrds } from "../../kube/crds";
import { isAppliedFrom } from "../../kube/fingerprint";
import { crdFor } from "../../kube/kinds";
import { FORCE_ANNOTATION, isShared, markedStackOf } from "../../kube/marks";
import { annotationOf, identityOf, type KubeObject } from "../../kube/object";
import type { Part } from "../../plan/stack";
import type { ClusterReader } from "../api/client";
import type { Pair } from "../objects/drift/pairs";
import {
  crdSharingOf,
  installerOf,
  leaving,
  type SharingRules,
  sharedParts,
  sharingFindings,
  sharingOf,
} from "../objects/drift/shared-fields";
import type { Write } from "../objects/drift/stack-drift";
import { type Findings, merged } from "./findings";
import { inspectReplacement } from "./replacements";

export interface PartPairs {
  readonly part: Part;
  readonly pairs: readonly Pair[];
  /** Those of its CRDs that it applies. */
  readonly crds: readonly Pair[];
}

export interface Writes extends Findings {
  /** By `identityOf`. */
  readonly byObject: ReadonlyMap<string, Write>;
}

export async function inspectWrites(client: ClusterReader, parts: readonly PartPairs[]): Promise<Writes> {
  const changingCrds = parts
    .flatMap(({ crds }) => crds)
    .filter(({ wanted, live }) => live && !isAppliedFrom(wanted, live))
    .map(({ wanted }) => wanted);
  const all = await Promise.all(parts.map((part) => inspectPart(client, part, changingCrds)));
  return { ...merged(all), byObject: new Map(all.flatMap(({ byObject }) => [...byObject])) };
}

async function inspectPart(
  client: ClusterReader,
  { part, pairs, crds }: PartPairs,
  changingCrds: readonly KubeObject[],
): Promise<Writes> {
  const policy = part.sharedFields ?? "leave";
  const objects = pairs.filter(({ wanted }) => !travelsWithCrds(wanted));
  const installer = part.adopt ? installerOf(objects) : undefined;
  const inspect = async ({ wanted, live }: Pair) => {
    const rules: SharingRules = {
      policy,
      forced: [wanted, live].some((one) => annotationOf(one, FORCE_ANNOTATION) !== undefined),
      installer: live && markedStackOf(live) === undefined ? installer : undefined,
    };
    const sharing = sharingOf(wanted, live, rules);
    // Only an add-on's objects have a fingerprint.
    const changes = part.sharedFields !== undefined && !isShared(wanted) && !isAppliedFrom(wanted, live);
    const { replaces, refusals } = await inspectReplacement(client, leaving(wanted, sharing.left), live, changes);
    return {
      wanted,
      live,
      rules,
      changes,
      replaces,
      refusals,
      sharing: replaces ? sharingOf(wanted, undefined, rules) : sharing,
    };
  };
  const found = await Promise.all(objects.map(inspect));
  // A replacement takes the webhooks that it serves with it, and those must come back whole.
  const isSteady = !found.some(({ replaces }) => replaces);
  const writes = found.map(({ wanted, live, rules, changes, replaces, sharing }): [string, Write] => [
    identityOf(wanted),
    {
      changes,
      left: sharing.left,
      rules: { ...rules, policy: sharing.takes ? "take" : "leave" },
      settled: live && isSteady && isAppliedFrom(wanted, live) ? sharedParts(wanted, live) : [],
      replaces,
      defiesDryRun: changes && (replaces || crdFor(wanted, changingCrds) !== undefined),
    },
  ]);
  const shared = sharingFindings(part.name, part.sharedFields, [...crdSharingOf(crds, policy), ...found]);
  const refusals = [...shared.refusals, ...found.flatMap((one) => one.refusals)];
  return { refusals, warnings: shared.warnings, byObject: new Map(writes) };
}

/** What `status` says of a stack's objects. */

import { FIELDS_ANNOTATION } from "../../../kube/fingerprint";
import { hasLostMark, holderOf, OWNER_ANNOTATION } from "../../../kube/marks";
import { annotationOf, identityOf, isUnchecked, type KubeObject, nameOf, refTo } from "../../../kube/object";
import { failed, ready, type Verdict } from "../../../kube/verdict";
import type { ClusterReader } from "../../api/client";
import type { Finding } from "../../tasks/descriptor";
import type { DeletionGuard } from "../../tasks/guards";
import { describeDrift, driftOf, heldRemedy, isHeld } from "./drift";
import { type Pair, readPairs } from "./pairs";

/** One finding for each object that has drifted, or one for them all. */
export async function checkObjects(
  client: ClusterReader,
  stored: readonly KubeObject[],
  guards: readonly DeletionGuard[],
): Promise<Finding[]> {
  const wanted = [...stored, ...droppedByRefresh(stored, guards)];
  if (wanted.length === 0) return [];
  const pairs = await readPairs(client, wanted);
  const findings = pairs.map((pair) => ({ check: nameOf(pair.wanted), verdict: judgeObject(pair) }));
  // Several parts may list one Namespace.
  const wrong = new Map(findings.filter(({ verdict }) => verdict.state !== "ready").map((one) => [one.check, one]));
  return wrong.size > 0
    ? [...wrong.values()]
    : [{ check: "the objects", verdict: ready("all are as they were applied") }];
}

/** `pulumi refresh` takes a missing object out of the state, but its guard still names it. */
function droppedByRefresh(stored: readonly KubeObject[], guards: readonly DeletionGuard[]): KubeObject[] {
  // The provider gives a namespace to an object whose CRD was not there when it first saw it, so both forms count.
  const known = new Set([
    ...stored.flatMap((object) => [identityOf(object), identityOf({ ...refTo(object), namespace: undefined })]),
    ...guards.flatMap(({ unchecked = [] }) => unchecked),
  ]);
  return guards
    .flatMap(({ objects, kept }) => [...objects, ...kept])
    .filter((ref) => !known.has(identityOf(ref)))
    .map(({ apiVersion, kind, ...metadata }) => ({ apiVersion, kind, metadata }));
}

function judgeObject({ wanted, live }: Pair): Verdict {
  const mark = annotationOf(wanted, OWNER_ANNOTATION);
  if (live && mark && annotationOf(live, OWNER_ANNOTATION) !== mark && !hasLostMark(live)) {
    return failed(`it has another owner (${holderOf(live)})`, "run pulumi preview, which names the ways out.");
  }
  const drift = driftOf(wanted, live);
  const problems = describeDrift(drift);
  if (isOtherVersion(wanted, live))
    problems.push("a run wrote another version of it, and did not store that in the state");
  const remedy = isHeld(drift) ? heldRemedy([refTo(wanted)]) : "run pulumi up --refresh, which puts it back.";
  return problems.length === 0 ? ready("") : failed(problems.join("\n"), remedy);
}

/** As after a killed run. The fields of that write are ours, so they do not count as drift. */
function isOtherVersion(stored: KubeObject, live: KubeObject | undefined): boolean {
  const [inState, inCluster] = [stored, live].map((object) => annotationOf(object, FIELDS_ANNOTATION));
  return !isUnchecked(stored) && inState !== undefined && inCluster !== undefined && inState !== inCluster;
}

/** Would this run lose a claim, a volume or another kept object? */

import { indentedList } from "../../errors/wording";
import { withoutNulls } from "../../kube/fields";
import { isKept, KEPT_ANNOTATION, VOLUME_KINDS } from "../../kube/marks";
import { annotationOf, type KubeObject, nameOf } from "../../kube/object";
import { ApiError, FORBIDDEN, ifAllowed } from "../api/api-error";
import type { ClusterReader } from "../api/client";
import type { Pair } from "../objects/drift/pairs";

const INVALID = 422;

/** The API server knows best which fields cannot change, so it is asked with a dry run. */
export async function refuseReplacements(client: ClusterReader, pairs: readonly Pair[]): Promise<string[]> {
  const kept = pairs.filter(({ wanted, live }) => live && isKept(wanted)).map(({ wanted }) => wanted);
  return (await Promise.all(kept.map((object) => refuseReplacement(client, object)))).flat();
}

async function refuseReplacement(client: ClusterReader, object: KubeObject): Promise<string[]> {
  const { apiVersion, kind, metadata } = object;
  try {
    await client.dryRunApply({ apiVersion, kind, metadata, ...withoutNulls(object) });
    return [];
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    // Any other refusal, such as of a login that may only read, is for the update itself to meet.
    if (error.status !== INVALID) return [];
    // The first line names the field. The rest is a diff of the whole spec.
    const [reason] = error.message.split("\n");
    return [
      `${nameOf(object)} cannot take this change in place, and is never replaced, since that would lose what it holds.\n  ${reason}\n` +
        `Fix: give those fields the values that they have in the cluster. For a new, empty ${kind}, use a new name: the old one is kept.`,
    ];
  }
}

/** The first release deleted volumes with their add-on. That is in the state, and only an update of the object undoes it. */
export async function refuseUnprotectedVolumes(
  client: ClusterReader,
  isLeaving: (object: KubeObject) => boolean,
): Promise<string[]> {
  const lists = await Promise.all(VOLUME_KINDS.map((kind) => ifAllowed(findUnprotected(client, kind, isLeaving))));
  const lost = lists.flatMap((list) => (list === FORBIDDEN ? [] : list));
  if (lost.length === 0) return [];
  return [
    `This run would delete these, with their data, because an earlier release deployed them:\n${indentedList(lost)}\n` +
      "Fix: put them back in the settings and run pulumi up, which marks them as kept. Then remove them. " +
      `If another ClusterAddons of this program still has them, annotate them ${KEPT_ANNOTATION}=true.`,
  ];
}

async function findUnprotected(
  client: ClusterReader,
  kind: string,
  isLeaving: (object: KubeObject) => boolean,
): Promise<string[]> {
  const names: string[] = [];
  for await (const page of client.pages({ apiVersion: "v1", kind })) {
    names.push(...page.filter((one) => isLeaving(one) && !annotationOf(one, KEPT_ANNOTATION)).map(nameOf));
  }
  return names;
}

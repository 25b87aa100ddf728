/** Would this run lose a claim or a volume? */

import { indentedList } from "../../errors/wording";
import { KEPT_ANNOTATION, VOLUME_KINDS } from "../../kube/marks";
import { annotationOf, type KubeObject, nameOf } from "../../kube/object";
import { FORBIDDEN, ifAllowed } from "../api/api-error";
import type { ClusterReader } from "../api/client";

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

/** Would this run lose a claim or a volume? */

import { indentedList } from "../../errors/wording";
import { KEPT_ANNOTATION } from "../../kube/marks";
import { annotationOf, type KubeObject, nameOf } from "../../kube/object";
import type { ClusterReader } from "../api/client";

/** The first release deleted volumes with their add-on. That is in the state, and only an update of the object undoes it. */
export async function refuseUnprotected(
  client: ClusterReader,
  kind: string,
  isLeaving: (object: KubeObject) => boolean,
): Promise<string[]> {
  const lost: string[] = [];
  for await (const page of client.pages({ apiVersion: "v1", kind })) {
    lost.push(...page.filter((one) => isLeaving(one) && !annotationOf(one, KEPT_ANNOTATION)).map(nameOf));
  }
  if (lost.length === 0) return [];
  return [
    `This run would delete these, with their data, because an earlier release deployed them:\n${indentedList(lost)}\n` +
      "Fix: put them back in the settings and run pulumi up, which marks them as kept. Then remove them. " +
      `If another ClusterAddons of this program still has them, annotate them ${KEPT_ANNOTATION}=true.`,
  ];
}

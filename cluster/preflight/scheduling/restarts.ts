/** What a new placement does to the running pods of a custom resource, which Pulumi's preview does not show. Pure. */
import { formatPath } from "../../../config/problems";
import { textAt } from "../../../kube/fields";
import { picksNodes } from "../../../kube/platforms";
import { covers } from "../../../kube/tolerations";
import type { Live } from "../../../kube/views";
import { podsOfEntry } from "../../../plan/addon/custom-pods";
import { type Findings, merged } from "../findings";
import type { PlannedPods } from "./planned-pods";

/** From the least harm to the most. */
export const RESTARTS = ["in-place", "moves", "leaves-volume"] as const;
export type Restart = (typeof RESTARTS)[number];

/** Undefined if the pod has all that we add to its resource. */
export function restartOf(pod: Live<"Pod">, { custom, spec }: PlannedPods, node: Live<"Node">): Restart | undefined {
  if (!custom) return undefined;
  const { placement, placedBy } = custom;
  const selected = Object.keys(placement.nodeSelector).map((key) => ({
    key,
    value: textAt(spec, "nodeSelector", key),
  }));
  if (selected.some(({ key, value }) => node.metadata.labels?.[key] !== value)) {
    const hasVolume = pod.spec?.volumes?.some(({ persistentVolumeClaim }) => persistentVolumeClaim);
    return hasVolume && placedBy === "default" && !picksNodes(pod.spec) ? "leaves-volume" : "moves";
  }
  const isPlaced =
    selected.every(({ key, value }) => pod.spec?.nodeSelector?.[key] === value) &&
    placement.tolerations.every((wanted) => pod.spec?.tolerations?.some((own) => covers(own, wanted)));
  return isPlaced ? undefined : "in-place";
}

/** A volume may be tied to its node or zone, so pods that have one are first moved only if `podsOf` asks for that. */
export function judgeRestarts(restarts: ReadonlyMap<PlannedPods, Restart>): Findings {
  return merged(
    [...restarts].flatMap(([{ custom, name, part, placementSetting }, restart]): Findings[] => {
      if (!custom) return [];
      const keep = `add ${podsOfEntry(custom.resource, "false")} to addons.${part}.podsOf`;
      if (restart === "leaves-volume") {
        const problem = `${placementSetting} would move ${name} to other nodes, where their volumes may not be able to follow.`;
        const move = `Moving them stops them, and for good if a volume is tied to its node or zone. To move them all the same, add that entry with at: ${formatPath(custom.at)}.`;
        return [{ refusals: [`${problem}\nFix: to leave them where they are, ${keep}. ${move}`], warnings: [] }];
      }
      const where = restart === "moves" ? " on other nodes" : "";
      const warning = `${placementSetting} changes ${name}, so their operator will restart them${where}. To keep the placement off them, ${keep}.`;
      return [{ refusals: [], warnings: [warning] }];
    }),
  );
}

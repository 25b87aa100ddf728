/** What is known of a cluster's nodes and pods, for judging scheduling and capacity. */

import { textAt } from "../../../kube/fields";
import type { NodeRoom } from "./occupancy";
import type { PlannedPods } from "./planned-pods";
import type { Restart } from "./restarts";

export interface Snapshot {
  /** As admission will leave them. */
  readonly planned: readonly PlannedPods[];
  /** The pods whose outcome exists. */
  readonly ranBefore: ReadonlySet<PlannedPods>;
  /** The custom resources' running pods that lack the planned placement. */
  readonly restarts: ReadonlyMap<PlannedPods, Restart>;
  readonly rooms: readonly NodeRoom[];
  /** Why the rooms do not hold all of the cluster's pods, if they do not. */
  readonly uncounted?: string;
  /** Why a pod that no node takes today may be placed all the same. Each follows "because". */
  readonly doubts: readonly string[];
  /** The names of the NodePools of AKS's node auto-provisioning, none of which suits these pods. */
  readonly nodePools?: readonly string[];
}

export function runningCount(pods: PlannedPods, { rooms }: Snapshot): number {
  return rooms.reduce((sum, { running }) => sum + (running.get(pods) ?? 0), 0);
}

export function doubtsAbout({ spec }: PlannedPods, { doubts }: Snapshot): string[] {
  const scheduler = textAt(spec, "schedulerName") || "default-scheduler";
  return [...doubts, ...(scheduler === "default-scheduler" ? [] : [`the scheduler ${scheduler} has rules of its own`])];
}

/** What the cluster remembers of a chart's release between runs. */
import * as z from "zod";
import type { KubeObject } from "../../kube/object";
import type { Revision } from "../../sources/chart/chart";

export const recordRefSchema = z.object({ namespace: z.string(), release: z.string() });

export type RecordRef = z.output<typeof recordRefSchema>;

/** A chart's objects come from its record, which only a cluster has. So this is no `SourceKind`. */
export const chartSourceSchema = z.object({ addon: z.string(), version: z.string(), record: recordRefSchema });

export type ChartSource = z.output<typeof chartSourceSchema>;

/** How far a revision's hooks have come. From `uninstalling` on, the add-on is really going. */
export const stageSchema = z.enum(["new", "pre-hooks-done", "post-hooks-done", "uninstalling", "pre-delete-done"]);

export type Stage = z.output<typeof stageSchema>;

export interface RecordContent {
  readonly revision: Revision;
  /** The revision's hooks as they are to be created: with their namespace, patches, placement and registry. */
  readonly finishedHooks: readonly KubeObject[];
  /** The UID of the newest Secret of the Helm release that was adopted. */
  readonly adopted?: string;
}

export interface ChartRecord extends RecordContent {
  /** Random, and new whenever Pulumi has to write the record. */
  readonly id: string;
  readonly owner: string;
  readonly stage: Stage;
}

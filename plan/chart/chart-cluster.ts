/** What planning a chart asks of the cluster. */
import type { Fields } from "../../kube/fields";
import type { KubeObject, ObjectRef } from "../../kube/object";
import type { ClusterApis } from "./capabilities";
import type { ChartRecord, RecordRef } from "./record";

/** The newest revision of a release that Helm has installed. */
export interface HelmRelease {
  readonly uid: string;
  readonly revision: number;
  /** Such as deployed, failed or pending-upgrade. */
  readonly status: string;
  readonly chart: { readonly name: string; readonly version: string };
  /** Those that its user gave. */
  readonly values: Fields;
  /** With its hooks. */
  readonly objects: readonly KubeObject[];
}

export interface ChartCluster {
  apis(): Promise<ClusterApis>;
  record(ref: RecordRef): Promise<ChartRecord | undefined>;
  /** The records in a namespace that have one of these owners. */
  recordsOf(namespace: string, owners: readonly string[]): Promise<ChartRecord[]>;
  helmRelease(ref: RecordRef): Promise<HelmRelease | undefined>;
  /** Those that exist. */
  liveObjects(refs: readonly ObjectRef[]): Promise<KubeObject[]>;
}

/** For `render`, and for a preview that does not know the cluster yet. Every chart is then a first install. */
export function emptyCluster(kubeVersion?: string): ChartCluster {
  return {
    apis: async () => ({ kubeVersion, apis: [] }),
    record: async () => undefined,
    recordsOf: async () => [],
    helmRelease: async () => undefined,
    liveObjects: async () => [],
  };
}

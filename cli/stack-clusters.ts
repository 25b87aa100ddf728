/** What a stack has behind each connection, and whether that still leads to the stack's cluster. */
import type { ClusterReader } from "../cluster/api/client";
import { clusterIdOf, requireSameCluster } from "../cluster/api/identity";
import type { Connection } from "../cluster/api/kubeconfig";
import type { DeletionGuard } from "../cluster/tasks/guards";
import type { KubeObject } from "../kube/object";
import type { PassedCheck, StackState } from "./stack-state";

export interface InCluster {
  readonly connection: Connection;
  readonly passed: PassedCheck[];
  readonly objects: KubeObject[];
}

export function byCluster({ passed, objects }: StackState): InCluster[] {
  const clusters = new Map<string, InCluster>();
  const at = ({ context, kubeconfig }: Connection): InCluster => {
    const key = JSON.stringify([context, kubeconfig]);
    const cluster = clusters.get(key) ?? { connection: { context, kubeconfig }, passed: [], objects: [] };
    clusters.set(key, cluster);
    return cluster;
  };
  for (const check of passed) at(check).passed.push(check);
  for (const { connection, object } of objects) at(connection).objects.push(object);
  return [...clusters.values()];
}

export function guardsIn(passed: readonly PassedCheck[]): DeletionGuard[] {
  return passed.flatMap(({ task }) => (task.do === "guard-deletion" ? [task] : []));
}

export async function requireOwnCluster(client: ClusterReader, passed: readonly PassedCheck[]): Promise<void> {
  for (const id of new Set(guardsIn(passed).map(({ clusterId }) => clusterId)))
    requireSameCluster(id, await clusterIdOf(client, id));
}

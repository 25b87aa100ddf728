/** Reads the live objects that a plan or a state names. */

import { listAt, mergeAt } from "../../../kube/fields";
import { type KubeObject, refTo } from "../../../kube/object";
import { viewsOf } from "../../../kube/views";
import { FORBIDDEN, ifAllowed } from "../../api/api-error";
import type { ClusterReader } from "../../api/client";
import { getAll } from "../../api/get-all";
import { sharingReads } from "../../api/shared-reads";
import { isAtZero } from "./drift";

/** An object as we apply it, and what the cluster has under its name. */
export interface Pair {
  readonly wanted: KubeObject;
  readonly live: KubeObject | undefined;
}

export async function readPairs(client: ClusterReader, objects: readonly KubeObject[]): Promise<Pair[]> {
  const found = await getAll(client, objects.map(refTo));
  const sharing = sharingReads(client, Infinity, Date.now);
  return Promise.all(
    objects.map(async (wanted, index) => {
      const live = found[index];
      return { wanted, live: live && isAtZero(live) ? await withAutoscaler(sharing, live) : live };
    }),
  );
}

/**
 * The API server records no manager for a scaling to 0, so a person's looks like KEDA's. KEDA owns a
 * HorizontalPodAutoscaler, which is entered here as the manager of the replicas. A plain one stops at 0 and never goes there.
 */
async function withAutoscaler(client: ClusterReader, workload: KubeObject): Promise<KubeObject> {
  const { name, namespace } = workload.metadata;
  const all = await ifAllowed(
    client.list({ apiVersion: "autoscaling/v2", kind: "HorizontalPodAutoscaler", namespace }),
  );
  const targets = viewsOf("HorizontalPodAutoscaler", all === FORBIDDEN ? [] : all)
    .filter((one) => one.spec?.minReplicas === 0 || listAt(one, "metadata", "ownerReferences").length > 0)
    .map(({ spec }) => spec?.scaleTargetRef);
  if (!targets.some((target) => target?.kind === workload.kind && target.name === name)) return workload;
  const entry = { manager: "its autoscaler", subresource: "scale", fieldsV1: { "f:spec": { "f:replicas": {} } } };
  return mergeAt(workload, ["metadata"], { managedFields: [...listAt(workload, "metadata", "managedFields"), entry] });
}

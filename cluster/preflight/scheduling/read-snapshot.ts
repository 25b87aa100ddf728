/** Reads what the scheduling and capacity checks need. What the user may not read becomes a doubt, never a refusal. */

import { groupKind, type KubeObject, type ObjectRef } from "../../../kube/object";
import { type Live, viewsOf } from "../../../kube/views";
import { FORBIDDEN, ifAllowed } from "../../api/api-error";
import type { ClusterReader, Query } from "../../api/client";
import type { ReadOnlySession } from "../../wait/session";
import { KARPENTER_POOLS } from "./node-pools";
import { Occupancy } from "./occupancy";
import type { PlannedPods } from "./planned-pods";
import { preemptsBelow, withRuntimeClass } from "./pod-classes";
import type { Snapshot } from "./snapshot";

/** Counting stops this long before the preflight's deadline, so that a large cluster is no reason to fail. */
const RESERVE_MS = 8000;

const NODES: Query = { apiVersion: "v1", kind: "Node" };
const PODS: Query = { apiVersion: "v1", kind: "Pod", fieldSelector: "status.phase!=Succeeded,status.phase!=Failed" };
const PRIORITY_CLASSES: Query = { apiVersion: "scheduling.k8s.io/v1", kind: "PriorityClass" };
const RUNTIME_CLASSES: Query = { apiVersion: "node.k8s.io/v1", kind: "RuntimeClass" };
/** The cluster autoscaler writes this, also where the cloud runs it out of sight. */
const AUTOSCALER_STATUS: ObjectRef = {
  apiVersion: "v1",
  kind: "ConfigMap",
  namespace: "kube-system",
  name: "cluster-autoscaler-status",
};

/**
 * `objects` are the plan's, which may bring classes. `noNodeComes` says that no autoscaler would add a node for these pods.
 * Undefined where the user may not list nodes.
 */
export async function readSnapshot(
  session: Pick<ReadOnlySession, "client" | "wait">,
  wanted: readonly PlannedPods[],
  objects: readonly KubeObject[],
  noNodeComes = false,
): Promise<Snapshot | undefined> {
  const { client } = session;
  const classes = async (query: Query): Promise<KubeObject[]> => [
    ...objects.filter((object) => groupKind(object) === groupKind(query)),
    ...(await client.list(query)),
  ];
  const [nodes, doubts, priorities, runtimes] = await Promise.all([
    ifAllowed(readNodes(client)),
    noNodeComes ? [] : autoscalerDoubts(client),
    ifAllowed(classes(PRIORITY_CLASSES)),
    wanted.some(({ spec }) => spec.runtimeClassName) ? ifAllowed(classes(RUNTIME_CLASSES)) : [],
  ]);
  if (nodes === FORBIDDEN) return undefined;
  const planned = runtimes === FORBIDDEN ? wanted : wanted.map((pods) => withRuntimeClass(pods, runtimes));
  const priority =
    priorities === FORBIDDEN ? Infinity : Math.max(...planned.map(({ spec }) => preemptsBelow(spec, priorities)));
  const occupancy = new Occupancy(nodes, planned, priority);
  const [uncounted, ranBefore] = await Promise.all([
    ifAllowed(countPods(session, occupancy)),
    withOutcome(client, planned),
  ]);
  return {
    planned,
    ranBefore: new Set(ranBefore),
    restarts: occupancy.restarts,
    rooms: [...occupancy.rooms.values()],
    uncounted: uncounted === FORBIDDEN ? "this user may not list the pods of all namespaces" : uncounted,
    doubts: [...doubts, ...(runtimes === FORBIDDEN ? ["this user may not list RuntimeClasses"] : [])],
  };
}

/** Most of a node is its list of images and its managed fields, which are dropped page by page. */
async function readNodes(client: ClusterReader): Promise<Live<"Node">[]> {
  const nodes: Live<"Node">[] = [];
  for await (const page of client.pages(NODES)) {
    for (const { apiVersion, kind, metadata, spec, status } of viewsOf("Node", page)) {
      const { name, labels } = metadata;
      const allocatable = status?.allocatable;
      nodes.push({ apiVersion, kind, metadata: { name, labels }, spec, status: { allocatable } });
    }
  }
  return nodes;
}

/** Returns why it stopped, if it did not count them all. */
async function countPods(
  { client, wait }: Pick<ReadOnlySession, "client" | "wait">,
  occupancy: Occupancy,
): Promise<string | undefined> {
  let counted = 0;
  for await (const page of client.pages(PODS)) {
    if (counted > 0 && wait.msLeft() < RESERVE_MS)
      return `the cluster has more pods than the ${counted} that could be listed in ${wait.elapsed()}`;
    for (const pod of viewsOf("Pod", page)) occupancy.add(pod);
    counted += page.length;
  }
  return undefined;
}

async function autoscalerDoubts(client: ClusterReader): Promise<string[]> {
  const [status, pools] = await Promise.all([
    ifAllowed(client.get(AUTOSCALER_STATUS)),
    ifAllowed(client.list(KARPENTER_POOLS)),
  ]);
  if (status && status !== FORBIDDEN) return ["the cluster autoscaler may add a node"];
  if (pools !== FORBIDDEN && pools.length > 0) return ["Karpenter may add a node"];
  return status === FORBIDDEN || pools === FORBIDDEN ? ["this user may not see whether an autoscaler adds nodes"] : [];
}

/** The planned pods whose outcome exists. An outcome that the user may not read is assumed to exist. */
async function withOutcome(client: ClusterReader, planned: readonly PlannedPods[]): Promise<PlannedPods[]> {
  const outcomes = await Promise.all(planned.map(({ outcome }) => outcome && ifAllowed(client.get(outcome))));
  return planned.filter((_, index) => outcomes[index] !== undefined);
}

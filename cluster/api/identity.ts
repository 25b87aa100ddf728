/** Which cluster a connection leads to. A context's name does not tell: every k3s calls its context `default`. */
import { Failure } from "../../errors/failure";
import { textAt } from "../../kube/fields";
import { namespaceNamed, refTo } from "../../kube/object";
import type { ClusterReader } from "./client";

/** Set to a cluster's ID for one run, it moves a stack to that cluster. */
export const NEW_CLUSTER_VARIABLE = "CLUSTER_ADDONS_NEW_CLUSTER";

/**
 * The UID of kube-system. It outlives a new address or CA, and differs for a cluster that was made again.
 * A team may read only its own namespace, so its ID is `<namespace>/<UID>`. `like` is an ID of the form that is wanted.
 */
export async function clusterIdOf(client: ClusterReader, like = ""): Promise<string> {
  const namespace = namespaceIn(like);
  const uid = textAt(await client.get(refTo(namespaceNamed(namespace ?? "kube-system"))), "metadata", "uid");
  if (uid) return namespace ? `${namespace}/${uid}` : uid;
  throw new Failure(
    "cannot-check",
    `The server has no ${namespace ?? "kube-system"} namespace.`,
    `check the context's server address${namespace ? ", or have the namespace created" : ""}.`,
  );
}

function namespaceIn(clusterId: string): string | undefined {
  return /^(.+)\//.exec(clusterId)?.[1];
}

export function isAcceptedAsNew(clusterId: string): boolean {
  return process.env[NEW_CLUSTER_VARIABLE] === clusterId;
}

export function requireSameCluster(recorded: string, found: string): void {
  if (recorded === found || isAcceptedAsNew(found)) return;
  if (namespaceIn(recorded) !== namespaceIn(found)) {
    throw new Failure(
      "bad-input",
      `A Site cannot move from the namespace ${namespaceIn(recorded)} to ${namespaceIn(found)}. Nothing was changed.`,
      "take two steps, between which it serves nothing: remove the Site and run pulumi up, then add it again.",
    );
  }
  throw new Failure(
    "bad-input",
    "The kubeconfig's context leads to another cluster than this stack's. Nothing was changed there.\n" +
      `  the stack's cluster: ${recorded}\n  the context's:       ${found}`,
    "point KUBECONFIG at the stack's cluster. Only if that cluster is gone and this one replaces it, run " +
      `pulumi up --refresh once with ${NEW_CLUSTER_VARIABLE}=${found}.`,
  );
}

/** A guard that still names the old context sees the old cluster, while Pulumi's provider already deletes in the new one. */
export function requireNoMoveFrom(found: string): void {
  if (!process.env[NEW_CLUSTER_VARIABLE] || isAcceptedAsNew(found)) return;
  throw new Failure(
    "bad-input",
    `${NEW_CLUSTER_VARIABLE} names another cluster than the one that this stack's objects are in. Nothing was deleted.`,
    "unset it, or move the stack in a pulumi up that adds and removes nothing.",
  );
}

/** Runs before Pulumi deletes a group of objects. The provider deletes by name, in whatever cluster it reaches. */

import { Failure } from "../../errors/failure";
import { indentedList } from "../../errors/wording";
import { hasLostMark, holderOf, markedStackOf } from "../../kube/marks";
import { nameOf, type ObjectRef } from "../../kube/object";
import { ApiError } from "../api/api-error";
import type { Client } from "../api/client";
import { getAll } from "../api/get-all";
import { clusterIdOf, requireSameCluster } from "../api/identity";
import type { Session } from "../wait/session";

export interface DeletionGuard {
  readonly clusterId: string;
  /** `<project>/<stack>`. */
  readonly stack: string;
  readonly objects: readonly ObjectRef[];
  /** These stay in the cluster when they leave the stack. */
  readonly kept: readonly ObjectRef[];
  /** Those of either list whose absence is no fault, by `identityOf`. */
  readonly unchecked?: readonly string[];
}

export async function guardDeletion({ client, wait }: Session, guard: DeletionGuard): Promise<void> {
  if (await isGivenUp(client)) return wait.report("The cluster is unreachable, so Pulumi only forgets its objects.");
  requireSameCluster(guard.clusterId, await wait.retry("the cluster's ID", () => clusterIdOf(client)));
  const live = await wait.retry("the objects' owners", () => getAll(client, guard.objects));
  const taken = live
    .filter((object) => object !== undefined)
    .filter((object) => markedStackOf(object) !== guard.stack && !hasLostMark(object));
  if (taken.length > 0) {
    throw new Failure(
      "bad-input",
      "These objects are in this stack's state, but have another owner now. They were not deleted.\n" +
        indentedList(taken.map((object) => `${nameOf(object)} (${holderOf(object)})`)),
      "make the stack forget each, with pulumi state delete --target-dependents and the URN that pulumi stack --show-urns " +
        "lists. That deletes nothing, and the next pulumi up takes back whatever the settings still name.",
    );
  }
  const kept = guard.kept.filter(({ kind }) => kind !== "Namespace").map(nameOf);
  if (kept.length > 0) wait.report(`Kept in the cluster, also when they leave this stack: ${kept.join(", ")}`);
}

/** With this variable of the provider's, the user says that a cluster which does not answer is gone for good. */
async function isGivenUp(client: Client): Promise<boolean> {
  if (process.env.PULUMI_K8S_DELETE_UNREACHABLE !== "true") return false;
  try {
    await client.serverVersion();
    return false;
  } catch (error) {
    if (error instanceof ApiError && error.status === undefined) return true;
    throw error;
  }
}

/** The tasks that only refuse: a deletion that would do harm, a refresh in another cluster, and drift that a run has left. */
import * as z from "zod";
import { Failure } from "../../errors/failure";
import { indentedList } from "../../errors/wording";
import { hasLostMark, holderOf, markedComponentOf, markedStackOf } from "../../kube/marks";
import { type KubeObject, nameOf, refSchema } from "../../kube/object";
import { getAll } from "../api/get-all";
import { clusterIdOf, requireNoMoveFrom, requireSameCluster } from "../api/identity";
import { loginFault } from "../api/login";
import { driftFailure } from "../objects/drift/drift";
import type { Session } from "../wait/session";
import { defineTask } from "./descriptor";

const deletionGuardSchema = z.object({
  do: z.literal("guard-deletion"),
  clusterId: z.string(),
  /** `<project>/<stack>`. */
  stack: z.string(),
  component: z.string(),
  /** Whether the kubeconfig comes from the state, where it may be older than the one that this run uses. */
  storedKubeconfig: z.boolean(),
  objects: z.array(refSchema),
  /** These stay in the cluster when they leave the stack. */
  kept: z.array(refSchema),
  /** Those of either list whose absence is no fault, by `identityOf`. */
  unchecked: z.array(z.string()).optional(),
});

export type DeletionGuard = z.output<typeof deletionGuardSchema>;

/** Runs before Pulumi deletes a group of objects. The provider deletes by name, in whatever cluster it reaches. */
export const guardDeletionTask = defineTask({
  role: "guard",
  schema: deletionGuardSchema,
  run: guardDeletion,
  // `status` takes all guards together, with the objects in the state.
  status: "none",
});

export const requireClusterTask = defineTask({
  role: "guard",
  schema: z.object({ do: z.literal("require-cluster"), clusterId: z.string() }),
  run: (session, { clusterId }) => requireCluster(session, clusterId),
  status: "none",
});

export const reportDriftTask = defineTask({
  role: "guard",
  schema: z.object({
    do: z.literal("report-drift"),
    problems: z.array(z.string()),
    held: z.array(refSchema).optional(),
  }),
  run: (_session, { problems, held }) => Promise.reject(driftFailure(problems, held)),
  status: "none",
});

async function requireCluster({ client, wait }: Session, clusterId: string): Promise<void> {
  requireSameCluster(clusterId, await wait.retry("the cluster's ID", () => clusterIdOf(client, clusterId)));
}

async function guardDeletion(session: Session, guard: DeletionGuard): Promise<void> {
  const { client, wait } = session;
  const stale = guard.storedKubeconfig ? await loginFault(client) : undefined;
  if (stale) {
    // A destroy fails with the same credentials. An update has newer ones, with which it has checked the cluster.
    return wait.report(
      `The owners are not checked, since the kubeconfig in the state no longer works: ${stale.message}`,
    );
  }
  const found = await wait.retry("the cluster's ID", () => clusterIdOf(client, guard.clusterId));
  requireSameCluster(guard.clusterId, found);
  requireNoMoveFrom(found);
  const live = await wait.retry("the objects' owners", () => getAll(client, guard.objects));
  const taken = live
    .filter((object) => object !== undefined)
    .filter((object) => !isOwnedBy(guard, object) && !hasLostMark(object));
  if (taken.length > 0) {
    throw new Failure(
      "bad-input",
      "These objects are in this stack's state, but have another owner now. They were not deleted.\n" +
        indentedList(taken.map((object) => `${nameOf(object)} (${holderIn(guard, object)})`)),
      "make the stack forget each, with pulumi state delete --target-dependents and the URN that pulumi stack --show-urns " +
        "lists. That deletes nothing, and the next pulumi up takes back whatever the settings still name.",
    );
  }
  const kept = guard.kept.filter(({ kind }) => kind !== "Namespace").map(nameOf);
  if (kept.length > 0) wait.report(`Kept in the cluster, also when they leave this stack: ${kept.join(", ")}`);
}

function isOwnedBy({ stack, component }: DeletionGuard, object: KubeObject): boolean {
  return markedStackOf(object) === stack && markedComponentOf(object) === component;
}

function holderIn({ stack }: DeletionGuard, object: KubeObject): string {
  return markedStackOf(object) === stack ? `the component ${markedComponentOf(object)} has it` : holderOf(object);
}

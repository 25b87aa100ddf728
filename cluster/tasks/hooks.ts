/** The tasks that run a chart's hooks. The hooks come from the record, so that their bodies stay out of the state. */
import * as z from "zod";
import { Failure } from "../../errors/failure";
import { nameOf, refSchema } from "../../kube/object";
import { dueEvents } from "../../plan/chart/events";
import { hooksFor } from "../../plan/chart/hooks";
import { type RecordRef, recordRefSchema, type Stage } from "../../plan/chart/record";
import type { HookEvent } from "../../sources/chart/chart";
import { clusterIdOf, requireNoMoveFrom, requireSameCluster } from "../api/identity";
import { loginFault } from "../api/login";
import type { Release } from "../chart/hook-marks";
import { forgetAttempt } from "../chart/hook-progress";
import { removeLeftovers } from "../chart/hook-removal";
import { runHooks } from "../chart/hooks";
import { readRecord, secretOf, setStage } from "../chart/record";
import { releaseFinding } from "../chart/release-status";
import type { Session } from "../wait/session";
import { defineTask } from "./descriptor";
import { ownerSchema } from "./uninstall";

/** Set to add-ons' names, with commas between them, it uninstalls those without their delete hooks. */
export const SKIP_HOOKS_VARIABLE = "CLUSTER_ADDONS_SKIP_DELETE_HOOKS";

const runSchema = z.object({
  do: z.literal("run-hooks"),
  record: recordRefSchema,
  revision: z.number(),
  event: z.enum(["pre-install", "post-install", "pre-upgrade", "post-upgrade"]),
  /** For `review`. */
  hooks: z.array(refSchema),
});

const teardownSchema = ownerSchema.extend({ record: recordRefSchema });

const uninstallSchema = teardownSchema.extend({
  do: z.literal("uninstall-release"),
  /** The pre-delete and post-delete hooks. */
  hooks: z.array(refSchema),
});

type Teardown = z.output<typeof teardownSchema>;

export const runHooksTask = defineTask({ role: "action", schema: runSchema, run: runEvent, status: "none" });

/** Runs when a whole add-on goes, before anything else of it does. */
export const uninstallReleaseTask = defineTask({
  role: "teardown",
  schema: uninstallSchema,
  run: uninstallRelease,
  status: "none",
});

/** Runs after the add-on's objects have gone, and also when the add-on stays but no longer has this release. */
export const dropRecordTask = defineTask({
  role: "teardown",
  schema: teardownSchema.extend({ do: z.literal("drop-record") }),
  run: dropRecord,
  status: async ({ client }, { record }) => [releaseFinding(record, await readRecord(client, record), new Date())],
});

async function runEvent(session: Session, { record: ref, revision, event }: z.output<typeof runSchema>): Promise<void> {
  const { client, wait } = session;
  const record = await wait.retry(nameOf(secretOf(ref)), () => readRecord(client, ref));
  if (record?.revision.number !== revision) {
    const found = record ? `holds revision ${record.revision.number}` : "is missing";
    throw new Failure(
      "bad-input",
      `The ${event} hooks of revision ${revision} cannot run, because ${nameOf(secretOf(ref))} ${found}.`,
      "run pulumi up again.",
    );
  }
  const isPre = event.startsWith("pre-");
  if (record.stage !== "new" && (isPre || record.stage !== "pre-hooks-done")) {
    return wait.report(`The ${event} hooks of revision ${revision} have run already.`);
  }
  await runHooks(session, { ref, record }, event);
  await reach(session, ref, isPre ? "pre-hooks-done" : "post-hooks-done");
}

async function uninstallRelease(session: Session, task: z.output<typeof uninstallSchema>): Promise<void> {
  const { client, wait } = session;
  const hooks = task.hooks.map(nameOf).join(", ");
  const stale = task.storedKubeconfig ? await loginFault(client) : undefined;
  if (stale) {
    if (!hooks || skipsHooks(task)) return wait.report(`The kubeconfig in the state no longer works: ${stale.message}`);
    throw new Failure(
      "cannot-check",
      `The delete hooks ${hooks} cannot run. The kubeconfig in the state no longer works: ${stale.message}`,
      `run pulumi up with the add-on still in the settings, which stores the new kubeconfig. ${withoutHooks(task)}`,
    );
  }
  const release = await findRelease(session, task, hooks && `Its delete hooks do not run: ${hooks}.`);
  if (!release || release.record.stage === "pre-delete-done") return;
  const { revision, finishedHooks, stage } = release.record;
  if (stage !== "uninstalling") {
    await wait.retry(nameOf(secretOf(task.record)), () => forgetAttempt(client, task.record));
    // If the uninstall is given up, the hooks that this revision still lacks must run.
    if (dueEvents(revision, finishedHooks, stage).length === 0) await reach(session, task.record, "uninstalling");
  }
  await runDeleteHooks(session, task, release, "pre-delete");
  await reach(session, task.record, "pre-delete-done");
}

async function dropRecord(session: Session, task: Teardown): Promise<void> {
  const { client, wait } = session;
  const secret = secretOf(task.record);
  const stale = task.storedKubeconfig ? await loginFault(client) : undefined;
  if (stale) {
    return wait.report(
      `Delete ${nameOf(secret)} by hand. No post-delete hook has run. The kubeconfig in the state no longer works: ${stale.message}`,
    );
  }
  const release = await findRelease(session, task, "");
  if (!release) return;
  const isUninstall = release.record.stage === "pre-delete-done";
  if (isUninstall) await runDeleteHooks(session, task, release, "post-delete");
  await removeLeftovers(session, release, isUninstall);
  await wait.retry(nameOf(secret), async () => {
    const live = await client.get(secret);
    if (live) await client.delete(live);
  });
}

/** Throws in another cluster, as the guards do. Where the release is not this add-on's to end, it says why. */
async function findRelease({ client, wait }: Session, task: Teardown, loss: string): Promise<Release | undefined> {
  const ref = task.record;
  const name = nameOf(secretOf(ref));
  const found = await wait.retry("the cluster's ID", () => clusterIdOf(client));
  requireSameCluster(task.clusterId, found);
  requireNoMoveFrom(found);
  if (found !== task.clusterId) return undefined;
  const record = await wait.retry(name, () => readRecord(client, ref));
  if (record?.owner === task.owner) return { ref, record };
  const why = record ? `now belongs to ${record.owner}, and stays` : "is missing";
  wait.report(`The record of the release ${ref.release}, ${name}, ${why}. ${loss}`.trim());
  return undefined;
}

async function runDeleteHooks(session: Session, task: Teardown, release: Release, event: HookEvent): Promise<void> {
  if (skipsHooks(task)) {
    for (const hook of hooksFor(release.record.finishedHooks, event)) {
      session.wait.report(`Skipped the ${event} hook ${nameOf(hook)}, as ${SKIP_HOOKS_VARIABLE} asks.`);
    }
    return;
  }
  try {
    await runHooks(session, release, event);
  } catch (error) {
    throw error instanceof Failure ? new Failure("not-ready", `${error.message} ${withoutHooks(task)}`) : error;
  }
}

function reach({ client, wait }: Session, ref: RecordRef, stage: Stage): Promise<void> {
  return wait.retry(nameOf(secretOf(ref)), () => setStage(client, ref, stage));
}

function addonOf({ owner }: Teardown): string {
  return owner.slice(owner.lastIndexOf("/") + 1);
}

function skipsHooks(task: Teardown): boolean {
  return (process.env[SKIP_HOOKS_VARIABLE] ?? "").split(",").some((name) => name.trim() === addonOf(task));
}

function withoutHooks(task: Teardown): string {
  return (
    "Without the delete hooks, whatever they would save or clean up is left to you. " +
    `To uninstall that way, run the command with ${SKIP_HOOKS_VARIABLE}=${addonOf(task)}.`
  );
}

/** Every kind of task: what a Command resource asks of the runner. A task is stored in the state, so it holds no credential. */

import * as z from "zod";
import { Failure } from "../../errors/failure";
import { clearJobsTask, copyCertificateTask } from "./adopt";
import { applyCrdsTask } from "./apply-crds";
import { awaitAddressTask } from "./await-address";
import { awaitIssuerTask } from "./await-issuer";
import { awaitObjectsTask } from "./await-objects";
import { awaitTeamPolicyTask } from "./await-team-policy";
import { claimTask, releaseClaimsTask } from "./claims";
import type { BoundTask } from "./descriptor";
import { guardDeletionTask, reportDriftTask, requireClusterTask } from "./guards";
import { handOverTask } from "./hand-over";
import { dropRecordTask, runHooksTask, uninstallReleaseTask } from "./hooks";
import { proveGrantsTask } from "./prove-grants";
import { retireHelmReleaseTask } from "./retire-helm-release";
import { issueCertificateTask, passGateTask, proveHttpsTask } from "./site-checks";
import { dropCertificatesTask, reportSitesTask, serveSitesTask } from "./sites";
import { awaitChallengesTask, awaitReleaseTask, dropFinalizersTask, releaseClassTask } from "./teardown";
import { rearmCrdsTask, releaseServiceTask, stopAddonTask } from "./uninstall";

const TASKS = [
  applyCrdsTask,
  awaitAddressTask,
  awaitChallengesTask,
  awaitIssuerTask,
  awaitObjectsTask,
  awaitReleaseTask,
  awaitTeamPolicyTask,
  claimTask,
  clearJobsTask,
  copyCertificateTask,
  dropCertificatesTask,
  dropFinalizersTask,
  dropRecordTask,
  guardDeletionTask,
  handOverTask,
  issueCertificateTask,
  passGateTask,
  proveGrantsTask,
  proveHttpsTask,
  rearmCrdsTask,
  releaseClaimsTask,
  releaseClassTask,
  releaseServiceTask,
  reportDriftTask,
  reportSitesTask,
  requireClusterTask,
  retireHelmReleaseTask,
  runHooksTask,
  serveSitesTask,
  stopAddonTask,
  uninstallReleaseTask,
];

const taskSchema = z.union(TASKS.map(({ schema }) => schema));

export const assignmentSchema = z.object({
  context: z.string(),
  timeoutSeconds: z.number(),
  task: taskSchema,
  /** What a teardown step does on the way up, if anything. */
  onCreate: taskSchema.optional(),
});

export type Assignment = z.output<typeof assignmentSchema>;
export type Task = Assignment["task"];

/** A Command has one environment for its creation and its deletion, so its text tells which task is meant. */
export function taskFor({ task, onCreate }: Assignment, commandText: string | undefined): Task {
  return onCreate && commandText !== task.do ? onCreate : task;
}

export function bindTask(task: Task): BoundTask {
  const kind = TASKS.find(({ name }) => name === task.do);
  if (kind) return kind.bind(task);
  throw new Failure("bad-input", `There is no task ${task.do}.`, "give until the result of objectsReady.");
}

/** Undefined for a name that this release does not know. */
export function roleOfTask(name: unknown): (typeof TASKS)[number]["role"] | undefined {
  return TASKS.find((kind) => kind.name === name)?.role;
}

/** What our Commands do. Their tasks are read loosely, because the old one may be an earlier release's. */

import { roleOfTask } from "../cluster/tasks/table";
import { fromVariables, TASK_VARIABLE } from "../cluster/tasks/variables";
import { NOT_KNOWN_YET } from "../config/azure/values";
import { Failure } from "../errors/failure";
import { type Fields, textsAt, valueAt } from "../kube/fields";
import type { Change } from "./changes";
import { PULUMI_SECRET } from "./secrets";

export function taskIn(inputs: Fields): unknown {
  const json = fromVariables(inputs.environment);
  if (json === undefined || json === NOT_KNOWN_YET || json === PULUMI_SECRET) return undefined;
  try {
    return valueAt(JSON.parse(json), "task");
  } catch {
    throw new Failure("bad-input", `The preview has a Command whose ${TASK_VARIABLE} is not JSON.`);
  }
}

/** Whether this Command runs the task of that name, or did until now. */
export function runs({ role, before, after }: Change, task: string): boolean {
  return role === "runner" && (after.create ?? before.create) === task;
}

export function isCheckRun({ role, action, after }: Change): boolean {
  // A preview may not know the task yet, and only a check waits for other resources' results.
  const isCheck = Boolean(after.create) && (roleOfTask(after.create) ?? "check") === "check";
  return role === "runner" && action !== "delete" && isCheck;
}

/** A Command's `update` input changes, and nothing else, when what it guards has drifted in the cluster. */
export function isRerunForDrift({ role, action, before, after }: Change): boolean {
  return (
    role === "runner" &&
    action === "update" &&
    after.create !== undefined &&
    before.update !== after.update &&
    after.update !== undefined
  );
}

/** A task that holds a secret setting is hidden whole. */
export function hasHiddenTask({ before, after }: Change): boolean {
  return [before, after].some(
    ({ environment }) => environment === PULUMI_SECRET || fromVariables(environment) === PULUMI_SECRET,
  );
}

/** A teardown step has only `delete`, and does nothing until it goes. A guard only looks, and is replaced routinely. */
export function isTeardownRun({ role, action, before }: Change): boolean {
  return role === "runner" && (action === "delete" || action === "replace") && roleOfTask(before.delete) === "teardown";
}

/** The served versions, by CRD. */
export function crdsIn(inputs: Fields): Map<string, string[]> {
  const entries = textsAt(taskIn(inputs), "crds").map((entry) => entry.split(" "));
  // A policy that travels with the CRDs is listed too, with no version.
  return new Map(entries.filter(({ length }) => length > 1).map(([name = "", ...versions]) => [name, versions]));
}

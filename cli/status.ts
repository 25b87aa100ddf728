import { ApiError } from "../cluster/api/api-error";
import { checkObjects } from "../cluster/objects/drift/check-objects";
import type { Finding } from "../cluster/tasks/descriptor";
import { bindTask } from "../cluster/tasks/table";
import { sharedSessions } from "../cluster/wait/session";
import { Failure } from "../errors/failure";
import { failed } from "../kube/verdict";
import { byCluster, guardsIn, type InCluster, requireOwnCluster } from "./stack-clusters";
import type { StackState } from "./stack-state";

export interface CheckStatus {
  readonly check: string;
  readonly ready: boolean;
  readonly detail: string;
  readonly remedy?: string;
  readonly daysLeft?: number;
}

export interface Status {
  readonly stack: string;
  readonly ready: boolean;
  readonly checks: readonly CheckStatus[];
}

const LIMIT_SECONDS = 30;

export async function statusOf(state: StackState): Promise<Status> {
  const { stack, unfinished, pending } = state;
  const findings: Finding[] = [
    ...(await Promise.all(byCluster(state).map(findingsIn))).flat(),
    ...unfinished.map((check) => ({
      check,
      verdict: failed("the last pulumi up did not get this far", "run pulumi up."),
    })),
    ...(pending ? [{ check: "HTTPS", verdict: failed("pending", "create the DNS records, then run pulumi up.") }] : []),
  ];
  const checks = findings.map(({ check, verdict, daysLeft }): CheckStatus => {
    const ready = verdict.state === "ready";
    return { check, ready, detail: verdict.detail, remedy: ready ? undefined : verdict.remedy, daysLeft };
  });
  return { stack, ready: checks.every(({ ready }) => ready), checks };
}

async function findingsIn({ connection, passed, objects }: InCluster): Promise<Finding[]> {
  // An add-on's pods are judged again by its last check.
  const names = new Set(passed.map(({ name }) => name));
  const distinct = passed.filter(
    ({ name }) => !name.endsWith("-workloads") || !names.has(name.replace(/-workloads$/, "-ready")),
  );
  const open = await sharedSessions(connection, LIMIT_SECONDS);
  try {
    const { client } = open();
    await requireOwnCluster(client, passed);
    const checks = distinct.map(({ task, result }) => bindTask(task).status(open(), result));
    return (await Promise.all([...checks, checkObjects(client, objects, guardsIn(passed))])).flat();
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    throw new Failure("cannot-check", `Cannot check the cluster: ${error.message}.`, error.remedy);
  }
}

/** The Commands of a chart's release: its record, its hooks, and the end of the Helm release that it adopted. */
import { randomUUID } from "node:crypto";
import { Command } from "@pulumi/command/local";
import * as pulumi from "@pulumi/pulumi";
import { encodeRecord, rewriteContent } from "../cluster/chart/record";
import type { Task } from "../cluster/tasks/table";
import type { Session } from "../cluster/wait/session";
import { digestOf } from "../kube/digest";
import { refTo } from "../kube/object";
import type { AddonPlan } from "../plan/addon/addon-plan";
import type { ChartPlan } from "../plan/chart/chart-plan";
import { type EventHooks, isDue } from "../plan/chart/events";
import type { ChartRecord } from "../plan/chart/record";
import type { Cluster } from "./cluster";
import { runnerCommand, runnerInputs } from "./runner-command";
import { addonOwner } from "./uninstall";

/** `name` is that of the add-on's component. */
export interface ChartArgs {
  readonly name: string;
  readonly cluster: Cluster;
  readonly plan: AddonPlan;
  readonly chart: ChartPlan;
}

/**
 * The record is too large and too secret for the state. So the program writes it itself, when Pulumi creates or updates
 * this Command, which holds only its ID. Like the other teardown steps, the Command is never replaced.
 */
export function recordCommand({ name, cluster, plan, chart }: ChartArgs, opts: pulumi.CustomResourceOptions): Command {
  const { ref, stored, revision, finishedHooks, adopted, stage } = chart;
  const wanted = { revision, finishedHooks, adopted, stage, owner: `${cluster.stack}/${plan.name}` };
  const staysAs = stored && essenceOf(stored) === essenceOf(wanted) ? stored : undefined;
  const record: ChartRecord = { ...wanted, id: staysAs?.id ?? randomUUID() };
  const subject = `the record of ${plan.name}`;
  const write = ({ client, wait }: Session): Promise<void> =>
    wait.retry(subject, async () =>
      staysAs ? rewriteContent(client, ref, record) : client.apply(await encodeRecord(ref, record)),
    );
  // Pulumi's mocks take no hooks, and a preview runs none.
  const writes = pulumi.runtime.hasEngine() && !pulumi.runtime.isDryRun();
  const hook =
    writes && !staysAs
      ? [new pulumi.ResourceHook(`${name}-record-${cluster.context}`, () => cluster.write(write))]
      : [];
  // The cluster's APIs have changed, and the chart does not care. Noting that spares the next run its renders, and is no change to review.
  const notesApis = writes && staysAs && digestOf(staysAs.revision.capabilities) !== digestOf(revision.capabilities);
  const task = addonOwner(cluster, plan).apply<Task>(async (owner): Promise<Task> => {
    if (notesApis) await cluster.write(write);
    return { do: "drop-record", ...owner, record: ref };
  });
  const inputs = runnerInputs({ cluster, task, timeoutSeconds: plan.timeoutSeconds });
  const environment = pulumi.output(inputs.environment).apply((variables) => ({ ...variables, RECORD_ID: record.id }));
  return new Command(
    `${name}/record/${ref.namespace}/${ref.release}`,
    { ...inputs, environment, delete: "drop-record" },
    { ...opts, hooks: { beforeCreate: hook, beforeUpdate: hook } },
  );
}

/** A revision with any other content has another number. */
function essenceOf({ revision, finishedHooks, adopted, stage, owner }: Omit<ChartRecord, "id">): string {
  return digestOf([revision.number, finishedHooks, adopted, stage, owner]);
}

export function hooksCommand(
  { name, cluster, plan, chart }: ChartArgs,
  { moment, event, hooks }: EventHooks,
  opts: pulumi.CustomResourceOptions,
): Command {
  const task: Task = {
    do: "run-hooks",
    record: chart.ref,
    revision: chart.revision.number,
    event,
    hooks: hooks.map(refTo),
  };
  const { timeoutSeconds } = plan;
  return runnerCommand(
    `${name}/hooks/${moment}`,
    { cluster, task, triggers: [], timeoutSeconds, isDue: async () => isDue(moment, chart.stage) },
    opts,
  );
}

export function retirementCommand(
  { name, cluster, chart }: ChartArgs,
  uid: string,
  opts: pulumi.CustomResourceOptions,
): Command {
  const task: Task = { do: "retire-helm-release", record: chart.ref, uid };
  return runnerCommand(`${name}/retire-helm-release`, { cluster, task, triggers: [] }, opts);
}

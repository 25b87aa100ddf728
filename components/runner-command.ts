import { Command, type CommandArgs } from "@pulumi/command/local";
import * as pulumi from "@pulumi/pulumi";
import type { Assignment, Task } from "../cluster/tasks/table";
import { toVariables } from "../cluster/tasks/variables";
import { digestOf } from "../kube/digest";
import type { Cluster } from "./cluster";
import { showWaitsOf } from "./wait-display";

export const RUNNER = ["node", "-e", "require('cluster-addons/runner')"];

/**
 * A new token or time limit is no reason to run a task again. A new task is, and changes the triggers: Pulumi makes the
 * replacement from the program's inputs, these included.
 */
const NO_REASON_TO_RUN = ["stdin", "environment"];

export interface RunnerArgs {
  readonly cluster: Cluster;
  readonly task: pulumi.Input<Task>;
  /** The task runs again whenever any of these changes. Only their digest is stored. */
  readonly triggers: readonly pulumi.Input<unknown>[];
  readonly timeoutSeconds?: number;
  /** Asked once all that the Command waits for is done. True runs the task again, although nothing in it has changed. */
  readonly isDue?: () => Promise<boolean>;
}

/** A Command that starts our Node runner: no shell, no kubectl, and no path of this machine. */
export function runnerCommand(name: string, args: RunnerArgs, opts: pulumi.CustomResourceOptions): Command {
  const task = pulumi.output<Task>(args.task);
  const triggers = [pulumi.unsecret(pulumi.output([args.cluster.id, task, ...args.triggers]).apply(digestOf))];
  return new Command(
    name,
    // The runner takes its task from the environment. The command's text is what Pulumi shows.
    { ...runnerInputs(args), create: task.do, triggers },
    {
      ...opts,
      // Without this, a failed check leaves the old one in the state, and reverting is never checked.
      deleteBeforeReplace: true,
      // Its progress lines may quote a pod's log.
      additionalSecretOutputs: ["stderr"],
      ignoreChanges: args.isDue ? undefined : NO_REASON_TO_RUN,
      // Pulumi's mocks take no transforms, and run no Command either.
      transforms: args.isDue && pulumi.runtime.hasEngine() ? [rerunWhen(args.isDue)] : undefined,
    },
  );
}

/**
 * A new `update` text makes Pulumi run the Command again. Otherwise the text in the state is left as it is, so that the
 * run after a repair shows no change. The engine calls a transform only when the resource's dependencies are done.
 */
function rerunWhen(isDue: () => Promise<boolean>): pulumi.ResourceTransform {
  return async ({ props, opts }) =>
    (await isDue())
      ? { props: { ...props, update: `run again at ${new Date().toISOString()}` }, opts }
      : { props, opts: { ...opts, ignoreChanges: [...(opts.ignoreChanges ?? []), "update", ...NO_REASON_TO_RUN] } };
}

/** Runs its task at teardown: after whatever depends on it is deleted, and before what it depends on. */
export function teardownCommand(
  name: string,
  cluster: Cluster,
  task: Task,
  opts: pulumi.CustomResourceOptions,
): Command {
  return new Command(name, { ...runnerInputs({ cluster, task }), delete: task.do }, opts);
}

/** Runs nothing. Many resources wait for many through it, with one edge each in the state in place of one for each pair. */
export function milestoneCommand(name: string, opts: pulumi.CustomResourceOptions): Command {
  return new Command(name, { interpreter: RUNNER }, opts);
}

type Connected = Pick<Cluster, "context" | "kubeconfig" | "timeoutSeconds">;

type AssignmentArgs = Pick<RunnerArgs, "task" | "timeoutSeconds"> & Pick<Assignment, "onCreate">;

export function runnerInputs(args: AssignmentArgs & { cluster: Connected }): CommandArgs {
  const { cluster, onCreate, timeoutSeconds = cluster.timeoutSeconds } = args;
  const assignment = pulumi
    .output<Task>(args.task)
    .apply((task): Assignment => ({ context: cluster.context, timeoutSeconds, task, onCreate }));
  const environment = assignment.apply((value) => toVariables(JSON.stringify(value)));
  const stdin = cluster.kubeconfig ?? "";
  showWaitsOf(environment, stdin);
  return {
    interpreter: RUNNER,
    environment,
    stdin,
    logging: "stderr",
    addPreviousOutputInEnv: false,
  };
}

/**
 * What the task returned. It is never secret, whatever a provider makes of the secret on stdin. It is undefined where
 * Pulumi has left the Command out, as `--target` and `destroy --run-program` do with one that is not in the state.
 */
export function resultOf(command: Command): pulumi.Output<unknown> {
  return pulumi.unsecret(command.stdout).apply((text): unknown => (text ? JSON.parse(text) : undefined));
}

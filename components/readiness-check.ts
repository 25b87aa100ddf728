import * as pulumi from "@pulumi/pulumi";
import { unreportedWarnings } from "../cluster/objects/unreported";
import type { Task } from "../cluster/tasks/table";
import type { ObjectRef } from "../kube/object";
import type { Cluster } from "./cluster";
import { valueIfKnown } from "./known";
import { warn } from "./messages";
import { resultOf, runnerCommand } from "./runner-command";

/** Waits until objects are ready. A kind that has no judge of its own needs the condition Ready=True. */
export function objectsReady(subject: string, objects: readonly ObjectRef[]): Task {
  return { do: "await-objects", subject, objects: [...objects] };
}

export interface ReadinessCheckArgs {
  readonly cluster: Cluster;
  /** What to wait for, such as `objectsReady(…)`. */
  readonly until: pulumi.Input<Task>;
  /** The check waits for these resources, and runs again when one of them is made anew. */
  readonly guards?: readonly (pulumi.Resource & { readonly metadata: pulumi.Output<{ readonly uid: string }> })[];
  /** The check runs again when any of these values changes. Give it the guarded objects' contents. */
  readonly triggers?: readonly pulumi.Input<unknown>[];
  /** Default: the stack's `timeoutSeconds`. */
  readonly timeoutSeconds?: number;
  /** @internal Runs the check again, even if one look finds nothing wrong. */
  readonly force?: boolean;
}

/** A wait, as a resource. Whatever needs the thing names its check in `dependsOn`. */
export class ReadinessCheck extends pulumi.ComponentResource {
  /** Resolves once the check has passed. */
  readonly result: pulumi.Output<unknown>;

  constructor(name: string, args: ReadinessCheckArgs, opts: pulumi.ComponentResourceOptions = {}) {
    // Given to the Command alone: on the component they would order nothing, and double the edges in the state.
    const { dependsOn, ...own } = opts;
    super("cluster-addons:index:ReadinessCheck", name, {}, own);
    const { cluster, until, guards = [], triggers = [], timeoutSeconds } = args;
    const uids = guards.map(({ metadata }) => metadata.uid);
    const task = pulumi.output<Task>(until);
    const isDue = async (): Promise<boolean> => {
      const known = await valueIfKnown(task);
      return known !== undefined && (args.force === true || (await cluster.lookout.isDue(known.value)));
    };
    const command = runnerCommand(
      name,
      { cluster, task, triggers: [...triggers, ...uids], timeoutSeconds, isDue },
      { parent: this, dependsOn },
    );
    cluster.lateSteps.push(command);
    this.result = resultOf(command).apply(async (stored) => {
      const known = await valueIfKnown(task);
      const result = known && stored !== undefined ? await cluster.lookout.presentResult(known.value, stored) : stored;
      unreportedWarnings(result).forEach(warn);
      return result;
    });
    // `status` compares the cluster with this, since the Command holds the result of its last run only.
    this.registerOutputs({ result: this.result.apply((result) => result ?? undefined), cluster: cluster.component });
  }
}

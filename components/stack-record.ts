/** What a stack's state remembers of its own past: its cluster, and its first name. */

import { Command } from "@pulumi/command/local";
import * as pulumi from "@pulumi/pulumi";
import { isAcceptedAsNew } from "../cluster/api/identity";
import type { Owner } from "../kube/marks";
import { valueIfKnown } from "./known";
import { RUNNER, runnerInputs } from "./runner-command";

export interface StackRecord {
  readonly clusterId: string | undefined;
  readonly firstOwner: Owner;
}

export interface RecordArgs {
  readonly owner: Owner;
  /** Given where the kubeconfig is the machine's. With a kubeconfig in the settings, a new cluster is a change to them. */
  readonly clusterId?: string;
}

/** A Command that runs nothing. Pulumi is told to ignore changes to its inputs, so it returns those of the first run. */
export async function recall(name: string, args: RecordArgs, parent: pulumi.Resource): Promise<StackRecord> {
  const { owner, clusterId } = args;
  const environment = { PROJECT: owner.project, STACK: owner.stack, CLUSTER: clusterId ?? "" };
  const pinned = clusterId !== undefined && !isAcceptedAsNew(clusterId);
  const remembered = ["PROJECT", "STACK", ...(pinned ? ["CLUSTER"] : [])];
  const record = new Command(
    `${name}-record`,
    { interpreter: RUNNER, environment },
    { parent, ignoreChanges: remembered.map((key) => `environment.${key}`) },
  );
  // A first preview does not know the outputs of a resource that it would create.
  const { PROJECT, STACK, CLUSTER } = { ...environment, ...(await valueIfKnown(record.environment))?.value };
  return { clusterId: CLUSTER || undefined, firstOwner: { project: PROJECT, stack: STACK } };
}

/**
 * A dynamic provider whose `read` starts the runner. It is written out, and not serialized from a closure, so that the
 * state holds the same text on every machine and in every release.
 */
const REFRESH_PROVIDER = `exports.handler = () => ({
  create: async (inputs) => ({ id: "cluster", outs: inputs }),
  update: async (_id, _olds, inputs) => ({ outs: inputs }),
  read: (id, props) => new Promise((resolve, reject) => {
    const [program, ...args] = props.interpreter;
    const env = { ...process.env, ...props.environment };
    require("node:child_process").execFile(program, args, { env }, (error, _stdout, stderr) =>
      error ? reject(Object.assign(new Error(stderr || error.message), { stack: "" })) : resolve({ id, props }),
    ).stdin.end();
  }),
});`;

/**
 * `pulumi refresh` runs neither the program nor any Command, and in another cluster would drop every object from the state.
 * Only a provider's `read` can stop it, so this resource has one that compares the cluster's ID.
 */
export function guardRefresh(
  name: string,
  context: string,
  clusterId: pulumi.Output<string>,
  parent: pulumi.Resource,
): void {
  const task = clusterId.apply((id) => ({ do: "require-cluster", clusterId: id }) as const);
  const { interpreter, environment } = runnerInputs({
    cluster: { context, kubeconfig: undefined, timeoutSeconds: 30 },
    task,
  });
  new RefreshGuard(`${name}-cluster-id`, { __provider: REFRESH_PROVIDER, interpreter, environment }, parent);
}

class RefreshGuard extends pulumi.CustomResource {
  constructor(name: string, inputs: pulumi.Inputs, parent: pulumi.Resource) {
    super("pulumi-nodejs:dynamic:Resource", name, inputs, { parent });
  }
}

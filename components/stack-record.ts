/** What a stack's state remembers of its own past: its cluster, and its first name. */

import { Command, type CommandArgs } from "@pulumi/command/local";
import * as pulumi from "@pulumi/pulumi";
import { isAcceptedAsNew } from "../cluster/api/identity";
import type { Owner } from "../kube/marks";
import type { Cluster } from "./cluster";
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
    ).stdin.end(props.stdin);
  }),
});`;

const GUARD_SECONDS = 30;

function requiringCluster({ context, kubeconfig, id }: Cluster): CommandArgs {
  const task = id.apply((clusterId) => ({ do: "require-cluster", clusterId }) as const);
  return runnerInputs({ cluster: { context, kubeconfig, timeoutSeconds: GUARD_SECONDS }, task });
}

/**
 * `pulumi refresh` runs neither the program nor any Command. In another cluster it would drop every object from the state,
 * and with a stored kubeconfig that no longer works, Pulumi advises dropping them. Only a provider's `read` can step in, so
 * this resource has one that compares the cluster's ID.
 */
export function guardRefresh(name: string, cluster: Cluster): void {
  const { interpreter, environment } = requiringCluster(cluster);
  const inputs = { __provider: REFRESH_PROVIDER, interpreter, environment, stdin: cluster.kubeconfig };
  new RefreshGuard(`${name}-cluster-id`, inputs, cluster);
}

/**
 * Call it once every object is registered. A destroy then runs this Command before it deletes any, and stops there if the stored
 * kubeconfig no longer works. The other guards must let that pass, since an update also runs them with the old one.
 * The Command exists without a stored kubeconfig too, or removing that setting would run it.
 */
export function guardDestroy(cluster: Cluster): void {
  const isStored = cluster.kubeconfig !== undefined;
  new Command(
    `${cluster.component}-login`,
    isStored ? { ...requiringCluster(cluster), delete: "require-cluster" } : { interpreter: RUNNER },
    { parent: cluster, dependsOn: isStored ? [...cluster.lateSteps] : [] },
  );
}

class RefreshGuard extends pulumi.CustomResource {
  constructor(name: string, inputs: pulumi.Inputs, parent: pulumi.Resource) {
    super("pulumi-nodejs:dynamic:Resource", name, inputs, { parent, additionalSecretOutputs: ["stdin"] });
  }
}

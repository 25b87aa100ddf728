import { Provider } from "@pulumi/kubernetes/provider";
import * as pulumi from "@pulumi/pulumi";
import type { Connection } from "../cluster/kubeconfig";
import { PREFLIGHT_SECONDS } from "../cluster/preflight/preflight";
import { openSession, type Session } from "../cluster/session";
import type { KubeObject } from "../transforms/object";
import { showProgress, withPlainErrors } from "./messages";
import { outageHooks } from "./outage-hooks";

/** @internal Reads from the program itself, so in preview too. */
export function readCluster<T>(connection: Connection, read: (session: Session) => Promise<T>): Promise<T> {
  return withPlainErrors(async () => read(await openSession(connection, PREFLIGHT_SECONDS, showProgress)));
}

/** @internal */
export interface ClusterArgs {
  readonly context: string;
  /** A kubeconfig's contents. Default: the files that kubectl would read. */
  readonly kubeconfig?: pulumi.Input<string>;
  /** Resolves once the preflight has passed. */
  readonly id: pulumi.Input<string>;
  readonly timeoutSeconds: number;
}

/** The way to one cluster, for the provider and for the checks. Nothing gets through it before the preflight has passed. */
export class Cluster extends pulumi.ComponentResource {
  readonly context: string;
  readonly kubeconfig: pulumi.Output<string> | undefined;
  readonly id: pulumi.Output<string>;
  /** The default for each check. */
  readonly timeoutSeconds: number;
  readonly provider: Provider;
  /** @internal For every object. */
  readonly hooks: pulumi.ResourceHookBinding | undefined;

  private readonly adoptions: { serves(object: KubeObject): boolean; begun: pulumi.Output<unknown> }[] = [];

  /** @internal */
  constructor(name: string, args: ClusterArgs, opts?: pulumi.ComponentResourceOptions) {
    super("cluster-addons:index:Cluster", name, {}, opts);
    this.context = args.context;
    this.kubeconfig = args.kubeconfig === undefined ? undefined : pulumi.secret(args.kubeconfig);
    this.id = pulumi.output(args.id);
    this.timeoutSeconds = args.timeoutSeconds;
    this.hooks = outageHooks(name, args);
    this.provider = new Provider(
      name,
      {
        context: this.context,
        // Left undefined, it would put this machine's $KUBECONFIG path in the state.
        kubeconfig: this.kubeconfig ?? "",
        // By default a new address or CA means a new cluster: each object is applied again, and then deleted as the old
        // one. With the ambient kubeconfig, even a cluster that really is new would be the one that it is deleted from.
        clusterIdentifier: this.kubeconfig ? this.id : undefined,
        // Providers before and after 4.29 differ in their default. The preflight has refused whatever is not ours.
        upsertExistingObjects: true,
        enableServerSideApply: true,
        // A fixed name makes replacing mean deleting first, under running pods.
        enableConfigMapMutable: true,
        enableSecretMutable: true,
        suppressHelmHookWarnings: true,
      },
      { parent: this, dependsOn: this.id.apply(() => []) },
    );
    this.registerOutputs();
  }

  /** @internal Tells of an add-on that is being taken over. `begun` is unknown in a preview until it has been. */
  adopting(serves: (object: KubeObject) => boolean, begun: pulumi.Output<unknown>): void {
    this.adoptions.push({ serves, begun });
  }

  /** @internal What an object must wait for even in a preview, whose dry run would meet a webhook that is not healed yet. */
  adoptionsBefore(object: KubeObject): pulumi.Output<unknown>[] {
    return this.adoptions.filter(({ serves }) => serves(object)).map(({ begun }) => begun);
  }

  /** @internal */
  read<T>(read: (session: Session) => Promise<T>): pulumi.Output<T> {
    const { context } = this;
    const known = pulumi.unsecret(pulumi.all([this.kubeconfig ?? "", this.id]));
    return known.apply(([kubeconfig]) => readCluster({ context, kubeconfig }, read));
  }
}

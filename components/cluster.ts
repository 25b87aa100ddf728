import { Provider } from "@pulumi/kubernetes/provider";
import * as pulumi from "@pulumi/pulumi";
import { requireSameCluster } from "../cluster/api/identity";
import { type StackDrift, UNKNOWN_DRIFT } from "../cluster/objects/drift/stack-drift";
import type { Task } from "../cluster/tasks/table";
import { outageRetries } from "../cluster/wait/outage";
import { openSession, type ReadOnlySession, type Session } from "../cluster/wait/session";
import { travelsWithCrds } from "../kube/crds";
import { isShared, type Owner, stackName } from "../kube/marks";
import { identityOf, type KubeObject, refTo } from "../kube/object";
import type { TeamPlan } from "../plan/site/team-plan";
import { type Plan, partsOf } from "../plan/stack";
import { type Access, readCluster } from "./access";
import { valueIfKnown } from "./known";
import { Lookout } from "./lookout";
import { warn, withPlainErrors } from "./messages";
import { runnerCommand, teardownCommand } from "./runner-command";
import { guardRefresh, recall } from "./stack-record";

/** @internal */
export interface ClusterArgs {
  readonly plan: Plan | TeamPlan;
  readonly access: Access;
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
  /** @internal `<project>/<stack>`. */
  readonly stack: string;
  /** @internal The name of the ClusterAddons. */
  readonly component: string;
  /** @internal The stack under the name that it was first deployed with. */
  readonly firstOwner: pulumi.Output<Owner>;
  /** @internal As the preflight found it. */
  readonly drift: StackDrift;
  /** @internal */
  readonly lookout: Lookout;
  /** @internal The guards, the checks and each add-on's last step. Every object comes before one of them. */
  readonly lateSteps: pulumi.Resource[] = [];

  private readonly adoptions: { serves(object: KubeObject): boolean; begun: pulumi.Output<unknown> }[] = [];

  /** @internal */
  constructor(name: string, { plan, access }: ClusterArgs, opts?: pulumi.ComponentResourceOptions) {
    super("cluster-addons:index:Cluster", name, {}, opts);
    const { kubeconfig, cleared } = access;
    const { cluster, timeoutSeconds } = plan.settings;
    this.context = cluster.context;
    this.kubeconfig = kubeconfig === undefined ? undefined : pulumi.secret(kubeconfig);
    this.timeoutSeconds = timeoutSeconds;
    this.component = name;
    this.stack = stackName(plan.owner);
    this.drift = cleared?.drift ?? UNKNOWN_DRIFT;
    this.lookout = new Lookout(cleared?.connection, this.drift);
    this.hooks = outageHooks(name, { context: this.context, kubeconfig, timeoutSeconds });
    this.firstOwner = pulumi.output(withPlainErrors(() => this.recognise(name, plan, access)));
    this.id = this.firstOwner.apply(() => pulumi.output(access.clusterId));
    guardRefresh(name, this);
    // Claims are kept in kube-system, where a team has no rights.
    const claimed = "site" in plan ? [] : this.claim(name, plan);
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
      { parent: this, dependsOn: this.id.apply(() => claimed) },
    );
    this.registerOutputs();
  }

  /** Compares the cluster and the marks with what the state remembers, and returns the stack's first name. */
  private async recognise(name: string, { owner }: Plan | TeamPlan, { kubeconfig, cleared }: Access): Promise<Owner> {
    const clusterId = kubeconfig === undefined ? cleared?.clusterId : undefined;
    const record = await recall(name, { owner, clusterId }, this);
    if (clusterId && record.clusterId) requireSameCluster(record.clusterId, clusterId);
    const doubt = cleared?.unlessRenamed;
    if (doubt && doubt.from !== stackName(record.firstOwner)) throw doubt.refusal;
    return record.firstOwner;
  }

  /** Every object waits for the provider, and so for the claims. */
  private claim(name: string, plan: Plan): pulumi.Resource[] {
    const parts = partsOf(plan).flatMap((part) => {
      const owned = part.objects.filter((object) => !isShared(object) && !travelsWithCrds(object));
      const [first] = owned.sort((a, b) => (identityOf(a) < identityOf(b) ? -1 : 1));
      return first ? [{ name: part.name, firstObject: refTo(first) }] : [];
    });
    const claimant = { stack: this.stack, component: name };
    const task = this.firstOwner.apply((first): Task => {
      const succeeds = [stackName(first), ...(plan.settings.adopt ? [plan.settings.adopt] : [])];
      return { do: "claim", ...claimant, succeeds, parts };
    });
    const options = { parent: this, dependsOn: this.id.apply(() => []) };
    const released = teardownCommand(`${name}-release-claims`, this, { do: "release-claims", ...claimant }, options);
    const args = { cluster: this, task, triggers: [] };
    return [runnerCommand(`${name}-claim`, args, { parent: this, dependsOn: [released] })];
  }

  /** @internal Tells of an add-on that is being taken over. `begun` is unknown in a preview until it has been. */
  adopting(serves: (object: KubeObject) => boolean, begun: pulumi.Output<unknown>): void {
    this.adoptions.push({ serves, begun });
  }

  /** @internal What an object must wait for even in a preview, whose dry run would meet a webhook that is not healed yet. */
  adoptionsBefore(object: KubeObject): pulumi.Output<unknown>[] {
    return this.adoptions.filter(({ serves }) => serves(object)).map(({ begun }) => begun);
  }

  /** @internal Writes from the program itself, so never call it in a preview. */
  async write(write: (session: Session) => Promise<void>): Promise<void> {
    const kubeconfig = (await valueIfKnown(pulumi.output(this.kubeconfig ?? "")))?.value;
    if (kubeconfig === undefined) throw new TypeError("A write was asked for before the kubeconfig was known.");
    await withPlainErrors(async () =>
      write(await openSession({ context: this.context, kubeconfig }, this.timeoutSeconds, warn)),
    );
  }

  /** @internal */
  read<T>(read: (session: ReadOnlySession) => Promise<T>): pulumi.Output<T> {
    const { context } = this;
    const known = pulumi.unsecret(pulumi.all([this.kubeconfig ?? "", this.id]));
    return known.apply(([kubeconfig]) => readCluster({ context, kubeconfig }, read));
  }
}

interface OutageArgs {
  readonly context: string;
  readonly kubeconfig?: pulumi.Input<string>;
  readonly timeoutSeconds: number;
}

/** Makes Pulumi repeat a write that met an outage of the API server or a webhook. A preview writes nothing, and Pulumi's mocks take no hooks. */
function outageHooks(name: string, args: OutageArgs): pulumi.ResourceHookBinding | undefined {
  if (pulumi.runtime.isDryRun() || !pulumi.runtime.hasEngine()) return undefined;
  const { context, timeoutSeconds } = args;
  const kubeconfig = new Promise<string>((resolve) => pulumi.output(args.kubeconfig ?? "").apply(resolve));
  const shouldRetry = outageRetries(async () =>
    openSession({ context, kubeconfig: await kubeconfig }, timeoutSeconds, warn),
  );
  return { onError: [new pulumi.ErrorHook(`${name}-outage-${context}`, ({ errors }) => shouldRetry(errors))] };
}

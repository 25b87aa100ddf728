import * as pulumi from "@pulumi/pulumi";
import type { Phase } from "../addons/descriptor";
import { isCheckable } from "../cluster/objects/probes";
import type { ObjectsTask } from "../cluster/tasks/await-objects";
import type { Task } from "../cluster/tasks/table";
import type { AddonOutput } from "../config/outputs";
import { servedVersions } from "../kube/crds";
import { digestOf } from "../kube/digest";
import { type Fields, isFields, listAt, mergeAt, withoutNulls } from "../kube/fields";
import { isCustom, JOB } from "../kube/kinds";
import { groupKind, identityOf, isUnchecked, type KubeObject, refTo } from "../kube/object";
import { type AddonPlan, finishedObjects, signsOfLife } from "../plan/addon/addon-plan";
import { servedBy } from "../plan/addon/order";
import { sourceForState } from "../sources/source";
import { objectTransformation } from "../transforms/pulumi-adapter";
import type { Cluster } from "./cluster";
import { KubernetesObject, type ObjectOptions } from "./kubernetes-object";
import { type Applied, guardObjects } from "./object-guard";
import { ReadinessCheck } from "./readiness-check";
import { milestoneCommand, resultOf, runnerCommand, teardownCommand } from "./runner-command";

const MOST_WITHOUT_MILESTONE = 4;

/** @internal */
export interface AddonArgs {
  readonly cluster: Cluster;
  readonly plan: AddonPlan;
  /** Nothing starts before these are done. */
  readonly after: readonly pulumi.Resource[];
  /** Only the pods wait for these. */
  readonly workloadsAfter: readonly pulumi.Resource[];
}

/** Given an object's fields as they are applied, those of them that are known only later. */
type LateFields = (fields: Fields) => pulumi.Inputs | undefined;

/** One add-on from its manifest, phase by phase. Each step waits for the one before, so teardown is the reverse. */
export class Addon extends pulumi.ComponentResource {
  /** Done once its CRDs are established. */
  readonly crds: readonly pulumi.Resource[];
  /** Done once it works. */
  readonly ready: readonly pulumi.Resource[];
  /** Resolves once it works. */
  readonly output: pulumi.Output<AddonOutput>;
  /** @internal Changes when any of its Services is changed or made anew, and with it perhaps a load balancer's address. */
  readonly serviceRevision: pulumi.Output<string>;
  /** @internal Changes when any of its objects does. */
  readonly revision: string;
  /** @internal Whether the cluster lacked any of its objects when this run began. */
  readonly wasIncomplete: boolean;

  private last: readonly pulumi.Resource[];
  private readonly applied: Applied[] = [];
  /** How many of `applied` have a guard. */
  private guarded = 0;
  private readonly checks: ReadinessCheck[] = [];

  /** @internal */
  constructor(
    private readonly name: string,
    private readonly args: AddonArgs,
    opts: pulumi.ComponentResourceOptions = {},
  ) {
    super(
      "cluster-addons:index:Addon",
      name,
      {},
      pulumi.mergeOptions(opts, { transformations: [objectTransformation(args.plan.finish)] }),
    );
    const { plan } = args;
    this.last = args.after;

    if (plan.theirs.length > 0) this.checkTheirs();
    const ownCrds = this.applyCrds();
    this.crds = ownCrds.length > 0 ? ownCrds : this.last;
    if (plan.theirs.length === 0) this.install(ownCrds);

    this.ready = this.last;
    const output = { ...(plan.theirs.length === 0 && { version: plan.source.version }), namespace: plan.namespace };
    const results = this.checks.map(({ result }) => result);
    this.output = pulumi.output([...results, ...this.ready.map(({ urn }) => urn)]).apply(() => output);
    const services = this.applied.filter(({ object }) => groupKind(object) === "Service");
    this.serviceRevision = pulumi
      .output(services.map(({ object, resource }) => [digestOf(plan.finish(object)), resource.metadata.uid]))
      .apply(digestOf);
    this.revision = this.digestSoFar();
    this.wasIncomplete = this.applied.some(
      ({ object }) => args.cluster.drift.objects.get(identityOf(object))?.drift.missing,
    );
    this.registerOutputs();
  }

  /** Large CRDs take the API server many seconds, so all that comes before the pods goes on beside them. */
  private install(crds: readonly pulumi.Resource[]): void {
    const { plan, workloadsAfter } = this.args;
    const { name, namespace, webhookSecret } = plan;
    this.apply("namespaces");
    this.dropFinalizersAtTeardown();
    this.apply("config");
    const cleared = this.adopt();
    const secret = webhookSecret ? { apiVersion: "v1", kind: "Secret", namespace, name: webhookSecret } : undefined;
    const setup = this.check("setup", `the set-up of ${name}`, this.apply("setup", cleared), { secret });
    this.last = [...this.last, ...crds, ...workloadsAfter];
    // A Job may need the webhooks, so Jobs are awaited only after those.
    const workloads = this.apply("workloads", cleared).filter(({ object }) => !isJob(object));
    if (plan.objectsIn("webhooks").length + plan.objectsIn("late-jobs").length > 0) {
      this.check("workloads", `the pods of ${name}`, workloads);
    }
    this.apply("late-services");
    this.apply("webhooks", secret && setup && trusting(setup.result.apply((ca) => String(ca ?? ""))));
    this.apply("late-jobs", cleared);
    const lease = plan.lease
      ? { apiVersion: "coordination.k8s.io/v1", kind: "Lease", namespace, name: plan.lease }
      : undefined;
    this.check("ready", name, this.applied, { probe: probeOf(plan), lease });
    this.check("resources", `the custom resources of ${name}`, this.apply("resources"));
    this.guard("rest");
  }

  private checkTheirs(): void {
    const { plan } = this.args;
    const until = { subject: plan.name, objects: signsOfLife(plan).map(refTo), probe: probeOf(plan) };
    this.wait("existing", { do: "await-objects", ...until }, []);
  }

  /** Its step comes first, and so runs last at teardown, when the controller and its webhooks are gone. */
  private dropFinalizersAtTeardown(): void {
    const { cluster, plan } = this.args;
    if (!plan.finalizers) return;
    const task: Task = { do: "drop-finalizers", ...plan.finalizers };
    this.last = [teardownCommand(`${this.name}-finalizers`, cluster, task, this.nextStep())];
  }

  /** Clears the earlier Jobs. Ours wait for that even in a preview, whose dry run would fail on those that are still there. */
  private adopt(): LateFields | undefined {
    const { cluster, plan } = this.args;
    if (!plan.adopt) return undefined;
    const task: Task = { do: "clear-jobs", jobs: finishedObjects(plan).filter(isJob).map(refTo) };
    const command = runnerCommand(`${this.name}-adopt`, { cluster, task, triggers: [] }, this.nextStep());
    const begun = resultOf(command);
    this.last = [command];
    cluster.adopting(servedBy(plan), begun);
    return ({ apiVersion, kind, spec }) =>
      apiVersion === "batch/v1" && kind === "Job" ? { spec: begun.apply(() => spec) } : undefined;
  }

  private nextStep(): ObjectOptions {
    return { parent: this, dependsOn: [...this.last] };
  }

  private apply(phase: Phase, late?: LateFields): Applied[] {
    const { cluster, plan } = this.args;
    const objects = plan.objectsIn(phase);
    if (Math.min(this.last.length, objects.length) > MOST_WITHOUT_MILESTONE) {
      this.last = [milestoneCommand(`${this.name}-before-${phase}`, this.nextStep())];
    }
    const options = this.nextStep();
    const applied = objects.map((object) => {
      const lateFields = late?.(withoutNulls(plan.finish(object)));
      // The transformation cannot see into an Output, so such an object is finished here.
      const given = lateFields ? plan.finish(object) : object;
      return { object, resource: new KubernetesObject(this.name, cluster, given, { ...options, lateFields }) };
    });
    if (applied.length > 0) this.last = applied.map(({ resource }) => resource);
    this.applied.push(...applied);
    return applied;
  }

  private applyCrds(): pulumi.Resource[] {
    const { cluster, plan } = this.args;
    const crds = finishedObjects(plan, ["crds"]);
    if (crds.length === 0) return [];
    const task: Task = {
      do: "apply-crds",
      source: sourceForState(plan.source),
      digest: digestOf(crds),
      crds: crds.map((crd) => [crd.metadata.name, ...servedVersions(crd)].join(" ")),
      ...(plan.crdPatches.length > 0 && { patches: [...plan.crdPatches] }),
      ...(plan.adopt && { adopt: true }),
    };
    const isDue = async (): Promise<boolean> => cluster.drift.staleCrds.includes(plan.name);
    const args = { cluster, task, triggers: [], timeoutSeconds: plan.timeoutSeconds, isDue };
    return [runnerCommand(`${this.name}-crds`, args, this.nextStep())];
  }

  private check(
    step: string,
    subject: string,
    candidates: readonly Applied[],
    proofs: Pick<ObjectsTask, "probe" | "secret" | "lease"> = {},
  ): ReadinessCheck | undefined {
    const guarded = candidates.filter(
      ({ object }) => (isCheckable(object) || isCustom(object)) && !isUnchecked(object),
    );
    if (guarded.length === 0 && !proofs.probe && !proofs.secret) return undefined;
    const refs = guarded.map(({ object }) => refTo(object));
    const [objects, resources] = [refs.filter((ref) => !isCustom(ref)), refs.filter(isCustom)];
    return this.wait(step, { do: "await-objects", subject, objects, resources, applied: true, ...proofs }, guarded);
  }

  private wait(step: string, until: ObjectsTask, guarded: readonly Applied[]): ReadinessCheck {
    const { cluster, plan } = this.args;
    this.guard(step);
    const check = new ReadinessCheck(
      `${this.name}-${step}`,
      {
        cluster,
        until,
        guards: guarded.map(({ resource }) => resource),
        // Everything applied so far: a changed ConfigMap or role can break a pod as well as its own spec can.
        triggers: [this.digestSoFar()],
        timeoutSeconds: plan.timeoutSeconds,
      },
      this.nextStep(),
    );
    this.last = [check];
    this.checks.push(check);
    return check;
  }

  /** Guards the objects since the last guard. */
  private guard(step: string): void {
    const { cluster, plan } = this.args;
    const group = this.applied
      .slice(this.guarded)
      .map(({ object, resource }) => ({ object: plan.finish(object), resource }));
    this.guarded = this.applied.length;
    this.last = [...this.last, ...guardObjects(`${this.name}/guard/${step}`, cluster, group, this)];
  }

  private digestSoFar(): string {
    return digestOf(this.applied.map(({ object }) => this.args.plan.finish(object)));
  }
}

function probeOf({ probe, namespace = "" }: AddonPlan): ObjectsTask["probe"] {
  return probe === undefined ? undefined : { addon: probe, namespace };
}

function isJob(object: KubeObject): boolean {
  return groupKind(object) === JOB;
}

/** These webhooks trust their server from their first moment, and not only once an injector has run. */
function trusting(ca: pulumi.Output<string>): LateFields {
  return (configuration) => {
    const webhooks = listAt(configuration, "webhooks").filter(isFields);
    return { webhooks: ca.apply((caBundle) => webhooks.map((one) => mergeAt(one, ["clientConfig"], { caBundle }))) };
  };
}

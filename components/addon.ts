import * as pulumi from "@pulumi/pulumi";
import { isCheckable } from "../cluster/objects/probes";
import type { ObjectsTask } from "../cluster/tasks/await-objects";
import type { Task } from "../cluster/tasks/table";
import type { AddonOutput } from "../config/outputs";
import { servedVersions } from "../kube/crds";
import { digestOf } from "../kube/digest";
import { isFields, listAt, mergeAt, withoutNulls } from "../kube/fields";
import { isCustom } from "../kube/kinds";
import { isShared } from "../kube/marks";
import { groupKind, identityOf, isUnchecked, type KubeObject, refTo, type Transform } from "../kube/object";
import { serversAmong } from "../kube/references";
import { type AddonPlan, finishedObjects, publicFormOf } from "../plan/addon/addon-plan";
import { servedBy } from "../plan/addon/order";
import { isJob, type Step, stepsOf } from "../plan/addon/steps";
import type { ChartPlan } from "../plan/chart/chart-plan";
import { sourceForState } from "../sources/source";
import { objectTransformation } from "../transforms/pulumi-adapter";
import { type ChartArgs, hooksCommand, recordCommand, retirementCommand } from "./chart";
import { markChartSecrets } from "./chart-secrets";
import type { Cluster } from "./cluster";
import { KubernetesObject, type ObjectOptions } from "./kubernetes-object";
import { type Applied, guardObjects } from "./object-guard";
import { ReadinessCheck } from "./readiness-check";
import { milestoneCommand, resultOf, runnerCommand, teardownCommand } from "./runner-command";
import { Uninstall } from "./uninstall";
import { fieldsAfter, fingerprintInput } from "./write-options";

const MOST_WITHOUT_MILESTONE = 4;
const MOST_WITHOUT_GUARD = 16;

/** @internal */
export interface AddonArgs {
  readonly cluster: Cluster;
  readonly plan: AddonPlan;
  /** Nothing starts before these are done. */
  readonly after: readonly pulumi.Resource[];
  /** Only the pods wait for these. */
  readonly workloadsAfter: readonly pulumi.Resource[];
  /** Registers the proofs of the grants to its ServiceAccounts, to start once `after` are done. */
  proveGrants(after: readonly pulumi.Resource[]): readonly pulumi.Resource[];
}

type StepOf<Kind extends Step["kind"]> = Extract<Step, { kind: Kind }>;

/** One add-on. It walks the steps of its plan. */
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
  private readonly resources = new Map<KubeObject, KubernetesObject>();
  /** Among the objects that come before the webhooks. */
  private findServers: ((webhook: KubeObject) => KubeObject[]) | undefined;
  /** By `identityOf`, the objects that the transformation leaves as they are. */
  private readonly finished: Set<string>;
  private readonly uninstall: Uninstall;
  /** How many of `applied` have a guard. */
  private guarded = 0;
  /** By step. */
  private readonly checks = new Map<string, ReadinessCheck>();
  private crdCommands: readonly pulumi.Resource[] = [];
  /** During an adoption, it resolves once the earlier Jobs are gone. */
  private jobsCleared: pulumi.Output<unknown> | undefined;

  /** @internal */
  constructor(
    private readonly name: string,
    private readonly args: AddonArgs,
    opts: pulumi.ComponentResourceOptions = {},
  ) {
    const finished = new Set<string>();
    const finish: Transform = (object) => (finished.has(identityOf(object)) ? object : args.plan.finish(object));
    const markSecrets = markChartSecrets(args.plan.chart?.revision.secretFields ?? []);
    super(
      "cluster-addons:index:Addon",
      name,
      {},
      pulumi.mergeOptions(opts, {
        transformations: [objectTransformation(finish), ...(markSecrets ? [markSecrets] : [])],
      }),
    );
    const { plan } = args;
    this.last = args.after;
    this.finished = finished;
    this.uninstall = new Uninstall(name, args.cluster, plan, this);

    for (const step of stepsOf(plan)) this.last = this.take(step);
    this.guard("rest");
    if (plan.mode === "installed") this.last = [...this.last, this.uninstall.begin(this.last)];

    this.crds = this.crdCommands.length > 0 ? this.crdCommands : plan.mode === "existing" ? this.last : args.after;
    this.ready = this.last;
    const output = { ...(plan.mode === "installed" && { version: plan.source.version }), namespace: plan.namespace };
    const results = [...this.checks.values()].map(({ result }) => result);
    this.output = pulumi.output([...results, ...this.ready.map(({ urn }) => urn)]).apply(() => output);
    const services = this.applied.filter(({ object }) => groupKind(object) === "Service");
    this.serviceRevision = pulumi
      .output(services.map(({ object, resource }) => [digestOf(publicFormOf(plan, object)), resource.metadata.uid]))
      .apply(digestOf);
    this.revision = digestOf(this.applied.map(({ object }) => publicFormOf(plan, object)));
    this.wasIncomplete = this.applied.some(
      ({ object }) => args.cluster.drift.objects.get(identityOf(object))?.drift.missing,
    );
    this.registerOutputs();
  }

  /** Registers a step's resources, and returns what the next step waits for. */
  private take(step: Step): readonly pulumi.Resource[] {
    const { cluster, plan, workloadsAfter } = this.args;
    switch (step.kind) {
      case "start-crds":
        this.crdCommands = [...this.crdCommands, ...this.applyCrds(step)];
        return this.last;
      case "record":
        return [recordCommand(this.argsFor(step.chart), this.nextStep())];
      case "hooks":
        return [hooksCommand(this.argsFor(step.chart), step, this.nextStep())];
      case "retire-helm-release":
        return [retirementCommand(this.argsFor(step.chart), step.uid, this.nextStep())];
      case "await-crds":
        return [...this.last, ...this.crdCommands, ...workloadsAfter];
      case "apply":
        return this.apply(step);
      case "check":
        return this.check(step);
      case "check-existing":
        return this.wait(
          "existing",
          { do: "await-objects", subject: plan.name, objects: [...step.objects], ...step.proofs },
          [],
        );
      case "prove-grants":
        return [...this.last, ...this.args.proveGrants(this.last)];
      case "clear-jobs":
        return this.clearJobs();
      case "hand-over": {
        const task: Task = { do: "hand-over", ...step.handover };
        const args = { cluster, task, triggers: [], timeoutSeconds: plan.timeoutSeconds };
        return [runnerCommand(`${this.name}-handover`, args, this.nextStep())];
      }
      case "stop-addon":
        return [...this.last, this.uninstall.stop(this.last)];
      case "drop-finalizers": {
        const task: Task = { do: "drop-finalizers", ...step.finalizers };
        return [teardownCommand(`${this.name}-finalizers`, cluster, task, this.nextStep())];
      }
    }
  }

  private argsFor(chart: ChartPlan): ChartArgs {
    return { name: this.name, cluster: this.args.cluster, plan: this.args.plan, chart };
  }

  private clearJobs(): pulumi.Resource[] {
    const { cluster, plan } = this.args;
    const task: Task = { do: "clear-jobs", jobs: finishedObjects(plan).filter(isJob).map(refTo) };
    const command = runnerCommand(`${this.name}-adopt`, { cluster, task, triggers: [] }, this.nextStep());
    this.jobsCleared = resultOf(command);
    cluster.adopting(servedBy(plan), this.jobsCleared);
    return [command];
  }

  private nextStep(): ObjectOptions {
    return { parent: this, dependsOn: [...this.last] };
  }

  private apply(step: StepOf<"apply">): readonly pulumi.Resource[] {
    const { phase, objects } = step;
    if (objects.length === 0) return this.last;
    if (Math.min(this.last.length, objects.length) > MOST_WITHOUT_MILESTONE) {
      this.last = [milestoneCommand(`${this.name}-before-${phase}`, this.nextStep())];
    } else if (objects.length > 1 && this.last.length > MOST_WITHOUT_GUARD) {
      // The guard depends on each of its objects anyway, so it can stand for them.
      const group = new Set<pulumi.Resource>(this.applied.slice(this.guarded).map(({ resource }) => resource));
      this.last = this.last.filter((resource) => !group.has(resource));
      this.guard(`before-${phase}`);
    }
    // A backend may write the whole state twice for each object, so the large ones go last.
    const applied = bySize(objects)
      .map(({ object, index }) => ({ object, index, resource: this.register(object, step) }))
      .sort((a, b) => a.index - b.index);
    this.applied.push(...applied);
    for (const { object, resource } of applied) this.resources.set(object, resource);
    this.uninstall.follow(applied, this.crdCommands);
    return applied.map(({ resource }) => resource);
  }

  private register(object: KubeObject, step: StepOf<"apply">): KubernetesObject {
    const { cluster, plan } = this.args;
    const finished = plan.finish(object);
    const found = cluster.drift.objects.get(identityOf(object));
    const lateFields = this.lateFieldsOf(finished, step);
    const fingerprint = isShared(object) ? undefined : fingerprintInput(finished, found);
    // The transformation cannot see into an Output, and would put back a field that is left out.
    const isFinishedHere = lateFields || found?.write?.left.length || pulumi.Output.isInstance(fingerprint);
    if (isFinishedHere) this.finished.add(identityOf(object));
    const replaceWith = step.phase === "webhooks" ? this.serversOf(object) : undefined;
    const dependsOn = [...this.last, ...(step.phase === "workloads" ? this.uninstall.before(object) : [])];
    const options = {
      parent: this,
      dependsOn,
      lateFields,
      fingerprint,
      replaceWith,
      otherForm: plan.otherFormOf(object),
    };
    return new KubernetesObject(this.name, cluster, isFinishedHere ? finished : object, options);
  }

  /** A webhook whose server is being replaced would block the cluster, and perhaps that server's new pods. */
  private serversOf(object: KubeObject): pulumi.Resource[] {
    this.findServers ??= serversAmong([...this.resources.keys()]);
    return this.findServers(object).flatMap((server) => this.resources.get(server) ?? []);
  }

  /** The fields of an object that are known only once an earlier step has run. */
  private lateFieldsOf(finished: KubeObject, { phase, caFrom }: StepOf<"apply">): pulumi.Inputs | undefined {
    // A Job waits for its predecessor's removal even in a preview, whose dry run would fail on the Job that is still there.
    if (this.jobsCleared && isJob(finished)) return { spec: this.jobsCleared.apply(() => withoutNulls(finished).spec) };
    const ca = caFrom === undefined ? undefined : this.checks.get(caFrom)?.result;
    if (ca) {
      // These webhooks trust their server from their first moment, and not only once an injector has run.
      const webhooks = listAt(withoutNulls(finished), "webhooks").filter(isFields);
      return {
        webhooks: ca.apply((caBundle = "") => webhooks.map((one) => mergeAt(one, ["clientConfig"], { caBundle }))),
      };
    }
    const { cluster } = this.args;
    const write = cluster.drift.objects.get(identityOf(finished))?.write;
    // Unchanged webhooks are written too, where they are replaced with their server.
    const pods = phase === "webhooks" ? this.checks.get("workloads") : write?.changes && this.checks.get("ready");
    return pods && write ? fieldsAfter(pods.result, finished, write, cluster.lookout) : undefined;
  }

  private applyCrds(step: StepOf<"start-crds">): pulumi.Resource[] {
    const { cluster, plan } = this.args;
    const crds = step.crds.map(plan.finish);
    if (crds.length === 0) return [];
    const task: Task = {
      do: "apply-crds",
      source: "record" in plan.source ? plan.source : sourceForState(plan.source),
      digest: digestOf(crds),
      crds: crds.map((crd) => [crd.metadata.name, ...servedVersions(crd)].join(" ")),
      ...(plan.crdPatches.length > 0 && { patches: [...plan.crdPatches] }),
      ...(plan.adopt && { adopt: true }),
      ...(plan.sharedFields === "take" && { takesFields: true }),
    };
    const isDue = async (): Promise<boolean> => cluster.drift.staleCrds.includes(plan.name);
    const args = { cluster, task, triggers: [], timeoutSeconds: plan.timeoutSeconds, isDue };
    return [runnerCommand(`${this.name}-${step.name}`, args, this.nextStep())];
  }

  private check({ name, subject, objects: candidates, proofs: all }: StepOf<"check">): readonly pulumi.Resource[] {
    const { crds = [], ...proofs } = all;
    const judged = new Set(
      candidates.filter((object) => (isCheckable(object) || isCustom(object)) && !isUnchecked(object)),
    );
    if (judged.size + crds.length === 0 && !proofs.probe && !proofs.secret && !proofs.kinds) return this.last;
    const guarded = this.applied.filter(({ object }) => judged.has(object));
    const refs = guarded.map(({ object }) => refTo(object));
    const [objects, resources] = [[...refs.filter((ref) => !isCustom(ref)), ...crds], refs.filter(isCustom)];
    return this.wait(name, { do: "await-objects", subject, objects, resources, applied: true, ...proofs }, guarded);
  }

  private wait(step: string, until: ObjectsTask, guarded: readonly Applied[]): ReadinessCheck[] {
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
    this.checks.set(step, check);
    return [check];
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

function bySize(objects: readonly KubeObject[]): { object: KubeObject; index: number }[] {
  return objects
    .map((object, index) => ({ object, index, size: JSON.stringify(object).length }))
    .sort((a, b) => a.size - b.size);
}

/**
 * The Commands that keep an uninstall from leaving anything that calls a deleted Service. They cannot see why Pulumi deletes
 * them, so each exists exactly as long as its subject does, and has no triggers: it must never be replaced or renamed.
 */
import { Command, type CommandArgs } from "@pulumi/command/local";
import * as pulumi from "@pulumi/pulumi";
import { PHASES } from "../addons/descriptor";
import { FORBIDDEN, ifAllowed } from "../cluster/api/api-error";
import type { Task } from "../cluster/tasks/table";
import type { AddonOwner } from "../cluster/tasks/uninstall";
import { DISARMED_CRDS, rearming } from "../cluster/uninstall/conversions";
import { identityOf, type KubeObject, type ObjectRef, refTo } from "../kube/object";
import { selectorsAmong } from "../kube/references";
import type { AddonPlan } from "../plan/addon/addon-plan";
import { isDeletableService, uninstallOf } from "../plan/addon/uninstall";
import type { ChartPlan } from "../plan/chart/chart-plan";
import { deleteHooksOf } from "../plan/chart/events";
import type { Cluster } from "./cluster";
import type { Applied } from "./object-guard";
import { runnerInputs } from "./runner-command";

/** With more Services than this, a workload waits only for its own, so that the state does not grow by each pair. */
const MOST_FOR_EVERY_WORKLOAD = 16;

type Resources = readonly pulumi.Resource[];

export function addonOwner(
  { id, stack, component, kubeconfig }: Cluster,
  { name }: AddonPlan,
): pulumi.Output<AddonOwner> {
  const owner = `${stack}/${name}`;
  return id.apply((clusterId) => ({ clusterId, owner, component, storedKubeconfig: kubeconfig !== undefined }));
}

/** One add-on's. `name` is that of `parent`, its component. */
export class Uninstall {
  /** By Service. */
  private readonly releases = new Map<KubeObject, Command>();
  private servicesOf: ((workload: KubeObject) => KubeObject[]) | undefined;
  private incomplete: boolean | undefined;
  private disarmed: Promise<readonly KubeObject[]> | undefined;

  constructor(
    private readonly name: string,
    private readonly cluster: Cluster,
    private readonly plan: AddonPlan,
    private readonly parent: pulumi.Resource,
  ) {}

  /** What a workload must depend on directly. Where only some resources go, Pulumi ignores a path through one that stays. */
  before(object: KubeObject): Resources {
    if (this.releases.size <= MOST_FOR_EVERY_WORKLOAD) return [...this.releases.values()];
    // Every Service comes before the first workload.
    this.servicesOf ??= selectorsAmong([...this.releases.keys()]);
    return this.servicesOf(object).flatMap((service) => this.releases.get(service) ?? []);
  }

  /** Gives each Service among `applied` a Command. On the way up, that arms the CRDs which an uninstall has disarmed. */
  follow(applied: readonly Applied[], crdsApplied: Resources): void {
    const { cluster, plan, parent } = this;
    for (const { object, resource } of applied.filter(({ object }) => isDeletableService(object))) {
      const service = refTo(object);
      const task = addonOwner(cluster, plan).apply((owner): Task => ({ do: "release-service", ...owner, service }));
      const onCreate: Task = { do: "rearm-crds", service };
      const inputs = runnerInputs({ cluster, task, onCreate, timeoutSeconds: plan.timeoutSeconds });
      const command = new Command(
        `${this.name}/release/${service.namespace}/${service.name}`,
        { ...inputs, delete: "release-service" },
        { parent, dependsOn: [resource, ...crdsApplied], ...this.rearmingOf(service) },
      );
      this.releases.set(object, command);
    }
  }

  /** Follows the workloads, so it runs before they are deleted. */
  stop(after: Resources): Command {
    const { cluster, plan, parent } = this;
    const subjects = uninstallOf(plan);
    const task = addonOwner(cluster, plan).apply((owner): Task => ({ do: "stop-addon", ...owner, ...subjects }));
    const hasWork = subjects.services.length + subjects.resources.length > 0;
    const inputs = runnerInputs({ cluster, task, timeoutSeconds: plan.timeoutSeconds });
    return new Command(`${this.name}/stop`, hasWork ? { ...inputs, delete: "stop-addon" } : {}, {
      parent,
      dependsOn: [...after, ...this.releases.values()],
    });
  }

  /**
   * Follows all else, so it runs first, and starts a chart's delete hooks. A manifest has it too, with nothing to do.
   * Otherwise Pulumi would delete it, and so run those hooks, when a chart becomes a manifest.
   */
  begin(after: Resources): Command {
    const { cluster, plan, parent } = this;
    const { chart, timeoutSeconds } = plan;
    const inputsFor = ({ ref, finishedHooks }: ChartPlan): CommandArgs => {
      const hooks = deleteHooksOf(finishedHooks).map(refTo);
      const task = addonOwner(cluster, plan).apply(
        (owner): Task => ({ do: "uninstall-release", ...owner, record: ref, hooks }),
      );
      return { ...runnerInputs({ cluster, task, timeoutSeconds }), delete: "uninstall-release" };
    };
    const options = { parent, dependsOn: [...after] };
    const command = new Command(`${this.name}/uninstall`, chart ? inputsFor(chart) : {}, options);
    cluster.lateSteps.push(command);
    return command;
  }

  /** The runner starts only where a CRD waits for this Service. Afterwards the texts stay in the state, and show no change. */
  private rearmingOf(service: ObjectRef): pulumi.CustomResourceOptions {
    const texts = ["create", "update"];
    // Pulumi's mocks take no transforms.
    if (!pulumi.runtime.hasEngine() || !this.isIncomplete()) return { ignoreChanges: texts };
    const transform: pulumi.ResourceTransform = async ({ props, opts }) =>
      (await this.disarmedCrds()).some((crd) => rearming(crd, service))
        ? { props: { ...props, create: "rearm-crds", update: `rearm-crds at ${new Date().toISOString()}` }, opts }
        : { props, opts: { ...opts, ignoreChanges: texts } };
    return { transforms: [transform] };
  }

  private isIncomplete(): boolean {
    const { objects } = this.cluster.drift;
    this.incomplete ??= PHASES.flatMap(this.plan.objectsIn).some((one) => objects.get(identityOf(one))?.drift.missing);
    return this.incomplete;
  }

  /** A user who may not list CRDs has not disarmed any. */
  private disarmedCrds(): Promise<readonly KubeObject[]> {
    this.disarmed ??= this.cluster.lookout
      .read(({ client, wait }) => wait.retry("the disarmed CRDs", () => ifAllowed(client.list(DISARMED_CRDS))))
      .then((crds) => (crds === undefined || crds === FORBIDDEN ? [] : crds));
    return this.disarmed;
  }
}

import * as pulumi from "@pulumi/pulumi";
import * as z from "zod";
import type { Site } from "../cluster/site/visits";
import type { Task } from "../cluster/tasks/task";
import type { EdgeOutput } from "../config/outputs";
import { digestOf } from "../kube/digest";
import { type KubeObject, refTo } from "../kube/object";
import { dnsRecordsFor } from "../plan/edge/dns-records";
import type { EdgePlan } from "../plan/edge/edge-plan";
import type { Addon } from "./addon";
import type { Cluster } from "./cluster";
import { KubernetesObject } from "./kubernetes-object";
import { type Applied, guardObjects } from "./object-guard";
import { ReadinessCheck } from "./readiness-check";
import { teardownCommand } from "./runner-command";

export interface EdgeArgs {
  readonly cluster: Cluster;
  readonly plan: EdgePlan;
  /** The add-ons that bring the edge's controller. None, for one that is already there. */
  readonly controllers: readonly Addon[];
  /** Done once the cloud can make the load balancer. */
  readonly network: readonly pulumi.Resource[];
  readonly staticIp?: pulumi.Output<string | undefined>;
}

/** The way in: a Gateway or an Ingress, the canary and the redirect, and the address. */
export class Edge extends pulumi.ComponentResource {
  /** Done once routes can attach. */
  readonly attachable: readonly pulumi.Resource[];
  /** Passes once there is an address. */
  readonly addressed: ReadinessCheck;
  readonly site: pulumi.Output<Site>;
  readonly output: pulumi.Output<EdgeOutput>;
  /** Changes whenever the edge or its controller does, so that the gate and the proof run again. */
  readonly revision: pulumi.Output<string>;

  constructor(
    name: string,
    { cluster, plan, controllers, network, staticIp }: EdgeArgs,
    opts?: pulumi.ComponentResourceOptions,
  ) {
    super("cluster-addons:index:Edge", name, {}, opts);
    const { edge, hosts, settings } = plan;
    const applied: Applied[] = [];
    let last = [...network, ...controllers.flatMap(({ ready }) => ready)];
    const apply = (objects: readonly KubeObject[], bodies?: pulumi.Output<KubeObject[]>): void => {
      const step = objects.map((object, index) => {
        const body = bodies?.apply((known) => known[index] ?? object);
        const resource = new KubernetesObject(name, cluster, object, { parent: this, dependsOn: [...last], body });
        return { object, resource };
      });
      applied.push(...step);
      if (step.length > 0) last = step.map(({ resource }) => resource);
    };
    const atTeardown = (step: string, task: Task): void => {
      last = [teardownCommand(`${name}-${step}`, cluster, task, { parent: this, dependsOn: [...last] })];
    };

    // This Service is the controller's and not ours, so nothing else would hold the controller and the roles for it.
    if (edge.target.proxy && edge.target.gatewayClass)
      atTeardown("released", { do: "await-release", edge: edge.target });
    for (const step of plan.steps) {
      apply(step);
      const [gatewayClass] = step.filter(({ kind }) => kind === "GatewayClass").map(refTo);
      if (gatewayClass) atTeardown("class", { do: "release-class", gatewayClass });
    }
    this.attachable = last;
    // With the cluster in it, DNS that still leads to the same stack's old cluster does not pass the gate.
    const marker = pulumi
      .all([cluster.id, cluster.firstOwner])
      .apply((identity) => `cluster-addons-${digestOf(identity).slice(0, 20)}`);
    const hostObjects = plan.hostObjects("marker");
    apply(hostObjects, marker.apply(plan.hostObjects));
    last = [...last, ...guardObjects(`${name}/guard`, cluster, applied, this)];

    const uids = applied.map(({ resource }) => resource.metadata.uid);
    const services = controllers.map(({ serviceRevision }) => serviceRevision);
    const addressRevision = pulumi.output([digestOf([plan.steps, hostObjects]), ...uids, ...services]).apply(digestOf);
    this.revision = pulumi.output([addressRevision, ...controllers.map(({ revision }) => revision)]).apply(digestOf);
    const until = pulumi.output(staticIp).apply(
      (staticIp): Task => ({
        do: "await-address",
        edge: { ...edge.target, staticIp },
        hosts: [...hosts],
        probe: settings.probe !== false,
      }),
    );
    this.addressed = new ReadinessCheck(
      `${name}-address`,
      // With hosts, the gate proves an upgraded controller, and the address stays known in its preview.
      { cluster, until, triggers: [hosts.length > 0 ? addressRevision : this.revision] },
      { parent: this, dependsOn: [...last] },
    );
    this.site = marker.apply(
      (marker): Site => ({
        edge: edge.target,
        hosts: [...hosts],
        hostObjects: hostObjects.map(refTo),
        marker,
        probe: settings.probe,
      }),
    );
    this.output = this.addressed.result.apply((result): EdgeOutput => {
      const addresses = z.array(z.string()).parse(result ?? []);
      return { addresses, dnsRecords: dnsRecordsFor(hosts, addresses), ...edge.attachment };
    });
    this.registerOutputs();
  }
}

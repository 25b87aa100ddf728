import * as pulumi from "@pulumi/pulumi";
import * as z from "zod";
import type { Task } from "../cluster/tasks/table";
import type { EdgeOutput } from "../config/outputs";
import { DEFAULT } from "../edges/names";
import { teamPolicyRef } from "../edges/team-policy";
import { digestOf } from "../kube/digest";
import { identityOf, type KubeObject, refTo } from "../kube/object";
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
  /** The hosts whose DNS records should lead here. Those of a site that is moving here should not, until it is proved. */
  readonly advisedHosts: readonly string[];
  readonly staticIp?: pulumi.Output<string | undefined>;
  /** Opens the cloud's firewall for the addresses that the load balancer was given. */
  readonly admit?: (addresses: pulumi.Output<readonly string[]>) => readonly pulumi.Resource[];
}

/** What a site needs of an edge. */
export type SiteEdge = Pick<Edge, "attachable" | "applied" | "revisionFor" | "marker">;

/** The way in: a Gateway or an Ingress, the canary and the redirect, and the address. */
export class Edge extends pulumi.ComponentResource {
  /** Done once routes can attach. */
  readonly attachable: readonly pulumi.Resource[];
  /** Passes once there is an address. */
  readonly addressed: ReadinessCheck;
  readonly output: pulumi.Output<EdgeOutput>;
  /** Done once all of its objects exist. */
  readonly applied: readonly pulumi.Resource[];
  /** Changes whenever the edge, its controller or its objects for that site do, so that the gate and the proof run again. */
  readonly revisionFor: (site: string) => pulumi.Output<string>;

  /** What the canary replies with. */
  readonly marker: pulumi.Output<string>;

  constructor(
    name: string,
    { cluster, plan, controllers, network, advisedHosts, staticIp, admit }: EdgeArgs,
    opts?: pulumi.ComponentResourceOptions,
  ) {
    super("cluster-addons:index:Edge", name, {}, opts);
    const { layout, hosts, settings } = plan;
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

    // The controller's Service is not in the stack. Without this wait, teardown would remove the controller and the
    // cloud's roles before the load balancer is gone.
    if (plan.kind.service.from === "controller") atTeardown("released", { do: "await-release", edge: layout.target });
    for (const step of plan.steps) {
      apply(step);
      const [gatewayClass] = step.filter(({ kind }) => kind === "GatewayClass").map(refTo);
      if (gatewayClass) atTeardown("class", { do: "release-class", gatewayClass });
      const policy = step.filter(({ apiVersion }) => apiVersion === teamPolicyRef(plan.name).apiVersion);
      if (policy.length > 0) {
        const args = {
          cluster,
          until: { do: "await-team-policy", edge: plan.name } as const,
          triggers: [digestOf(policy)],
        };
        last = [new ReadinessCheck(`${name}-teams`, args, { parent: this, dependsOn: [...last] })];
      }
    }
    this.attachable = last;
    // With the cluster in it, DNS that still leads to the same stack's old cluster does not pass the gate.
    // The edge's name does the same for DNS that leads to another edge of this stack.
    this.marker = pulumi
      .all([cluster.id, cluster.firstOwner])
      .apply(
        (identity) =>
          `cluster-addons-${digestOf(plan.name === DEFAULT ? identity : [...identity, plan.name]).slice(0, 20)}`,
      );
    const hostObjects = plan.hostObjects("marker");
    apply(
      hostObjects,
      this.marker.apply((marker) => plan.hostObjects(marker)),
    );
    last = [...last, ...guardObjects(`${name}/guard`, cluster, applied, this)];
    this.applied = last;

    const services = controllers.map(({ serviceRevision }) => serviceRevision);
    const revisionOf = (objects: readonly KubeObject[]): pulumi.Output<string> => {
      const own = new Set([...plan.steps.flat(), ...objects].map(identityOf));
      const uids = applied
        .filter(({ object }) => own.has(identityOf(object)))
        .map(({ resource }) => resource.metadata.uid);
      return pulumi.output([digestOf([plan.steps, objects]), ...uids, ...services]).apply(digestOf);
    };
    const withControllers = (revision: pulumi.Output<string>): pulumi.Output<string> =>
      pulumi.output([revision, ...controllers.map(({ revision }) => revision)]).apply(digestOf);
    const addressRevision = revisionOf(hostObjects);
    this.revisionFor = (site) => withControllers(revisionOf(plan.hostObjects("marker", site)));
    const part = plan.name !== DEFAULT && { part: plan.part };
    if (admit) {
      // It sends no request to the edge, which the firewall would still drop.
      const task: Task = { do: "await-address", edge: layout.target, hosts: [], probe: false, ...part };
      const args = { cluster, until: task, triggers: [revisionOf([])] };
      const assigned = new ReadinessCheck(`${name}-assigned`, args, { parent: this, dependsOn: [...last] });
      last = [...last, ...admit(assigned.result.apply(addressesIn))];
    }
    const until = pulumi.output(staticIp).apply(
      (staticIp): Task => ({
        do: "await-address",
        edge: { ...layout.target, staticIp },
        hosts: [...advisedHosts],
        probe: settings.probe !== false,
        ...part,
      }),
    );
    this.addressed = new ReadinessCheck(
      `${name}-address`,
      // With hosts, the gate proves an upgraded controller, and the address stays known in its preview.
      { cluster, until, triggers: [advisedHosts.length > 0 ? addressRevision : withControllers(addressRevision)] },
      { parent: this, dependsOn: [...last] },
    );
    this.output = this.addressed.result.apply((result): EdgeOutput => {
      const addresses = addressesIn(result);
      const parents = plan.sites
        .map((site) => [site.name, layout.parentsOf(site)] as const)
        .filter(([, refs]) => refs.length > 0);
      const ofSites = parents.length > 0 && { siteParentRefs: Object.fromEntries(parents) };
      return { addresses, dnsRecords: dnsRecordsFor(hosts, addresses), ...layout.attachment, ...ofSites };
    });
    this.registerOutputs();
  }
}

function addressesIn(result: unknown): string[] {
  return z.array(z.string()).parse(result ?? []);
}

import * as pulumi from "@pulumi/pulumi";
import { dnsViewFor } from "../cluster/site/dns-view";
import { probeDns } from "../cluster/site/gate";
import type { Site } from "../cluster/site/visits";
import type { Task } from "../cluster/tasks/table";
import type { EndpointOutput } from "../config/outputs";
import { digestOf } from "../kube/digest";
import { type KubeObject, refTo } from "../kube/object";
import { dnsRecordsFor, formatRecords } from "../plan/edge/dns-records";
import { type Order, routesOf, type SitePlan } from "../plan/site/site-plan";
import type { Addon } from "./addon";
import type { Cluster } from "./cluster";
import type { Edge } from "./edge";
import { KubernetesObject } from "./kubernetes-object";
import { warn } from "./messages";
import { type Applied, guardObjects } from "./object-guard";
import { ReadinessCheck } from "./readiness-check";
import { runnerCommand, teardownCommand } from "./runner-command";
import { endpointOf, proofOf, visitTo } from "./site-tasks";

export interface HttpsArgs {
  readonly cluster: Cluster;
  readonly plan: SitePlan;
  readonly order: Order;
  /** The components of `plan.edges`. */
  readonly edges: readonly Edge[];
  /** Done once cert-manager works, and any add-on that brings the issuer. */
  readonly after: readonly pulumi.Resource[];
  /** The add-ons that bring the routes' Services. The proof waits for them, so that the routes work when it ends. */
  readonly backends: readonly Addon[];
  /** The hosts' records, where this stack writes them. */
  readonly records: readonly pulumi.CustomResource[];
  /** Completes an issuer that solves DNS-01 in Azure. */
  readonly issuerBody?: (issuer: KubeObject) => pulumi.Output<KubeObject> | undefined;
}

/** Objects that are applied together. */
interface Step {
  readonly resources: readonly KubernetesObject[];
  /** Done once they exist and are guarded. */
  readonly done: readonly pulumi.Resource[];
}

/** The site `https`: the issuer, the gate, the Certificate and the proof, in that order. */
export class Https extends pulumi.ComponentResource {
  readonly clusterIssuer: pulumi.Output<string> | undefined;
  readonly endpoint: pulumi.Output<EndpointOutput>;

  /** Done once the issuer exists, for the sites that share it. */
  issuerApplied: readonly pulumi.Resource[] = [];
  /** Done once the proof has passed. None, while that may not run at all. */
  readonly proved: pulumi.Resource[] = [];

  private readonly issuer: ReadinessCheck;
  private readonly visit: pulumi.Output<Site>;
  private readonly routes: Step;

  constructor(
    private readonly name: string,
    private readonly args: HttpsArgs,
    opts?: pulumi.ComponentResourceOptions,
  ) {
    super("cluster-addons:index:Https", name, {}, opts);
    const { plan, order, edges } = args;
    const { kind, name: issuerName } = order.issuerRef;

    this.visit = visitTo(plan, edges);
    this.issuer = this.registerIssuer();
    const namespaces = this.apply(plan.routeNamespaces, []);
    const routes = this.apply(
      [...plan.support, ...routesOf(plan)],
      [...resourcesOf(namespaces), ...edges.flatMap(({ attachable }) => attachable)],
    );
    this.routes = { resources: resourcesOf(routes), done: this.guard("routes", [...namespaces, ...routes]) };
    this.endpoint = plan.settings.waitForDns ? this.certify() : this.certifyOnceInDns();
    this.clusterIssuer = kind === "ClusterIssuer" ? this.issuer.result.apply(() => issuerName) : undefined;
    this.registerOutputs();
  }

  private apply(
    objects: readonly KubeObject[],
    after: readonly pulumi.Resource[],
    bodyOf?: (object: KubeObject) => pulumi.Output<KubeObject> | undefined,
  ): Applied[] {
    return objects.map((object) => {
      const options = { parent: this, dependsOn: [...after], body: bodyOf?.(object) };
      return { object, resource: new KubernetesObject(this.name, this.args.cluster, object, options) };
    });
  }

  private guard(step: string, applied: readonly Applied[]): pulumi.Resource[] {
    return guardObjects(`${this.name}/guard/${step}`, this.args.cluster, applied, this);
  }

  private check(
    step: string,
    until: pulumi.Input<Task>,
    triggers: pulumi.Input<unknown>[],
    guards: readonly KubernetesObject[],
    after: readonly pulumi.Resource[],
    force = false,
  ): ReadinessCheck {
    const args = { cluster: this.args.cluster, until, triggers, guards, force };
    return new ReadinessCheck(`${this.name}-${step}`, args, { parent: this, dependsOn: [...after] });
  }

  private registerIssuer(): ReadinessCheck {
    const { order, after, issuerBody } = this.args;
    const secrets = this.apply(order.issuer.secrets, after);
    const issuer = this.apply(
      order.issuer.object ? [order.issuer.object] : [],
      [...after, ...resourcesOf(secrets)],
      issuerBody,
    );
    const until: Task = { do: "await-issuer", issuer: order.issuerRef };
    const before = [...after, ...this.guard("issuer", [...secrets, ...issuer])];
    this.issuerApplied = before;
    return this.check(
      "issuer",
      until,
      [digestOf([order.issuer.object, order.issuer.secrets])],
      resourcesOf(issuer),
      before,
    );
  }

  private certify(): pulumi.Output<EndpointOutput> {
    const { cluster, plan, order, edges, records, backends } = this.args;
    const revisions = edges.map((edge) => edge.revisionFor(plan.name));
    const issuer = order.issuerRef;
    const wanted = digestOf([order.certificate, order.issuer.object]);
    const taskTo = (action: "pass-gate" | "issue-certificate"): pulumi.Output<Task> =>
      this.visit.apply((site): Task => ({ do: action, site, issuer, certificate: refTo(order.certificate) }));

    const before = [this.issuer, ...edges.map(({ addressed }) => addressed), ...records, ...this.reuseSecret()];
    const passed = this.check("gate", taskTo("pass-gate"), [wanted, ...revisions], [], before);
    const drain: Task = { do: "await-challenges", certificate: refTo(order.certificate) };
    const drained = teardownCommand(`${this.name}-challenges`, cluster, drain, { parent: this, dependsOn: [passed] });
    const applied = this.apply([order.certificate], [passed, drained]);
    const certificate = resourcesOf(applied);
    const guard = this.guard("certificate", applied);
    const issued = this.check("issued", taskTo("issue-certificate"), [wanted], certificate, guard);
    const triggers = [wanted, ...revisions, digestOf(routesOf(plan))];
    const proved = this.check(
      "proof",
      this.visit.apply((site): Task => ({ do: "prove-https", proof: proofOf(plan, site) })),
      triggers,
      [...certificate, ...this.routes.resources],
      [issued, ...this.routes.done, ...backends.flatMap(({ ready }) => ready)],
      // The edge may not know yet of a backend that this run has just made, so the proof must run again.
      backends.some(({ wasIncomplete }) => wasIncomplete),
    );
    this.proved.push(proved);
    return proved.result.apply((verified) =>
      endpointOf(plan, verified === undefined ? "pending" : "ready", verified === true),
    );
  }

  private reuseSecret(): pulumi.Resource[] {
    const { cluster, plan, order, edges } = this.args;
    if (!order.reusedSecret) return [];
    const task: Task = { do: "copy-certificate", from: order.reusedSecret, to: plan.secret, issuer: order.issuerRef };
    const options = { parent: this, dependsOn: edges.flatMap(({ attachable }) => attachable) };
    return [runnerCommand(`${this.name}-reuse`, { cluster, task, triggers: [] }, options)];
  }

  /** The one place where resources are made inside `apply`: whether to order at all depends on DNS. */
  private certifyOnceInDns(): pulumi.Output<EndpointOutput> {
    const { cluster, plan, order, edges, records } = this.args;
    // Asked first and apart from the edge, whose address a preview may not know: it must not show a Certificate as removed.
    const exists = cluster.read(({ client, wait }) =>
      wait.retry("the Certificate", async () => Boolean(await client.get(refTo(order.certificate)))),
    );
    return exists.apply((exists) => {
      if (exists) return this.certify();
      const written = pulumi.all(records.map(({ id }) => id));
      return pulumi
        .all([this.visit, pulumi.all(edges.map(({ output }) => output.addresses)), written])
        .apply(([site, [addresses = []]]) =>
          cluster
            .read(async ({ client, network, wait }) => {
              const issuer = order.issuer.object ?? (await wait.retry("the issuer", () => client.get(order.issuerRef)));
              return probeDns(network, site, addresses, dnsViewFor(issuer, addresses));
            })
            .apply((dns) => {
              if (dns.state === "ready") return this.certify();
              warn(
                `The endpoint is pending, and no certificate was ordered.\n${dns.detail}\nCreate these DNS records, then run pulumi up again: ${formatRecords(dnsRecordsFor(site.hosts, addresses))}`,
              );
              return pulumi.output(endpointOf(plan, "pending", false));
            }),
        );
    });
  }
}

function resourcesOf(applied: readonly Applied[]): KubernetesObject[] {
  return applied.map(({ resource }) => resource);
}

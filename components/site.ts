import * as pulumi from "@pulumi/pulumi";
import { probeDns } from "../cluster/site/gate";
import type { Site } from "../cluster/site/visits";
import type { Task } from "../cluster/tasks/table";
import { isWildcard, sampleOf } from "../config/hosts";
import { LETS_ENCRYPT } from "../config/https";
import type { EndpointOutput } from "../config/outputs";
import { digestOf } from "../kube/digest";
import { type KubeObject, refTo } from "../kube/object";
import { dnsRecordsFor, formatRecords } from "../plan/edge/dns-records";
import { type AzureSolver, withAzureSolver } from "../plan/site/issuer";
import type { SitePlan } from "../plan/site/site-plan";
import type { Addon } from "./addon";
import type { Cluster } from "./cluster";
import type { Edge } from "./edge";
import { KubernetesObject } from "./kubernetes-object";
import { warn } from "./messages";
import { type Applied, guardObjects } from "./object-guard";
import { ReadinessCheck } from "./readiness-check";
import { runnerCommand, teardownCommand } from "./runner-command";

export interface HttpsArgs {
  readonly cluster: Cluster;
  readonly plan: SitePlan;
  readonly edge: Edge;
  /** The check of another site's issuer, if this site shares it. */
  readonly sharedIssuer?: ReadinessCheck;
  /** Done once cert-manager works, and any add-on that brings the issuer. */
  readonly after: readonly pulumi.Resource[];
  /** The add-ons that bring the routes' Services. The proof waits for them, so that the routes work when it ends. */
  readonly backends: readonly Addon[];
  /** The hosts' records, where this stack writes them. */
  readonly records: readonly pulumi.CustomResource[];
  /** Where cert-manager solves DNS-01 in Azure. */
  readonly azureSolver?: pulumi.Output<AzureSolver>;
}

/** Objects that are applied together. */
interface Step {
  readonly resources: readonly KubernetesObject[];
  /** Done once they exist and are guarded. */
  readonly done: readonly pulumi.Resource[];
}

/** The issuer, the gate, the Certificate and the proof, in that order. */
export class Https extends pulumi.ComponentResource {
  readonly clusterIssuer: pulumi.Output<string> | undefined;
  readonly endpoint: pulumi.Output<EndpointOutput>;

  /** Passes once the issuer is ready. */
  readonly issuer: ReadinessCheck;

  private readonly visit: pulumi.Output<Site>;
  private readonly routes: Step;

  constructor(
    private readonly name: string,
    private readonly args: HttpsArgs,
    opts?: pulumi.ComponentResourceOptions,
  ) {
    super("cluster-addons:index:Https", name, {}, opts);
    const { plan, edge } = args;
    const { kind, name: issuerName } = plan.issuer.ref;

    this.visit = edge.visitTo(plan);
    this.issuer = args.sharedIssuer ?? this.registerIssuer();
    const namespaces = this.apply(plan.routeNamespaces, []);
    const routes = this.apply(plan.routes, [...resourcesOf(namespaces), ...edge.attachable]);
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
    const { plan, after, azureSolver } = this.args;
    const secrets = this.apply(plan.issuer.secrets, after);
    const issuer = this.apply(
      plan.issuer.object ? [plan.issuer.object] : [],
      [...after, ...resourcesOf(secrets)],
      (object) => azureSolver?.apply((solver) => withAzureSolver(object, solver)),
    );
    const until: Task = { do: "await-issuer", issuer: plan.issuer.ref };
    const before = [...after, ...this.guard("issuer", [...secrets, ...issuer])];
    return this.check(
      "issuer",
      until,
      [digestOf([plan.issuer.object, plan.issuer.secrets])],
      resourcesOf(issuer),
      before,
    );
  }

  private certify(): pulumi.Output<EndpointOutput> {
    const { cluster, plan, edge, records, backends } = this.args;
    const issuer = plan.issuer.ref;
    const wanted = digestOf([plan.certificate, plan.issuer.object]);
    const taskTo = (action: "pass-gate" | "issue-certificate"): pulumi.Output<Task> =>
      this.visit.apply((site): Task => ({ do: action, site, issuer, certificate: refTo(plan.certificate) }));

    const before = [this.issuer, edge.addressed, ...records, ...this.reuseSecret()];
    const passed = this.check("gate", taskTo("pass-gate"), [wanted, edge.revision], [], before);
    const drain: Task = { do: "await-challenges", certificate: refTo(plan.certificate) };
    const drained = teardownCommand(`${this.name}-challenges`, cluster, drain, { parent: this, dependsOn: [passed] });
    const applied = this.apply([plan.certificate], [passed, drained]);
    const certificate = resourcesOf(applied);
    const guard = this.guard("certificate", applied);
    const issued = this.check("issued", taskTo("issue-certificate"), [wanted], certificate, guard);
    const triggers = [wanted, edge.revision, digestOf(plan.routes)];
    const proved = this.check(
      "proof",
      this.proofTask(),
      triggers,
      [...certificate, ...this.routes.resources],
      [issued, ...this.routes.done, ...backends.flatMap(({ ready }) => ready)],
      // The edge may not know yet of a backend that this run has just made, so the proof must run again.
      backends.some(({ wasIncomplete }) => wasIncomplete),
    );
    return proved.result.apply((verified) =>
      this.endpointOutput(verified === undefined ? "pending" : "ready", verified === true),
    );
  }

  private reuseSecret(): pulumi.Resource[] {
    const { cluster, plan, edge } = this.args;
    if (!plan.reusedSecret) return [];
    const task: Task = { do: "copy-certificate", from: plan.reusedSecret, to: plan.secret, issuer: plan.issuer.ref };
    const options = { parent: this, dependsOn: [...edge.attachable] };
    return [runnerCommand(`${this.name}-reuse`, { cluster, task, triggers: [] }, options)];
  }

  /** The one place where resources are made inside `apply`: whether to order at all depends on DNS. */
  private certifyOnceInDns(): pulumi.Output<EndpointOutput> {
    const { cluster, plan, edge, records } = this.args;
    // Asked first and apart from the edge, whose address a preview may not know: it must not show a Certificate as removed.
    const exists = cluster.read(({ client, wait }) =>
      wait.retry("the Certificate", async () => Boolean(await client.get(refTo(plan.certificate)))),
    );
    return exists.apply((exists) => {
      if (exists) return this.certify();
      const written = pulumi.all(records.map(({ id }) => id));
      return pulumi.all([this.visit, edge.output, written]).apply(([site, { addresses }]) =>
        cluster
          .read(({ network }) => probeDns(network, site, addresses))
          .apply((dns) => {
            if (dns.state === "ready") return this.certify();
            warn(
              `The endpoint is pending, and no certificate was ordered.\n${dns.detail}\nCreate these DNS records, then run pulumi up again: ${formatRecords(dnsRecordsFor(site.hosts, addresses))}`,
            );
            return pulumi.output(this.endpointOutput("pending", false));
          }),
      );
    });
  }

  private proofTask(): pulumi.Output<Task> {
    const { plan } = this.args;
    const { redirects } = plan.edge.layout;
    const { secret } = plan;
    const { acme } = plan.issuer;
    const { trustBundle } = plan.settings;
    const trust = !acme ? "issuer" : acme.server === LETS_ENCRYPT.staging ? "none" : "public";
    const routes = plan.routes.map(refTo);
    const backends = plan.settings.routes.map(({ host, path, namespace, service }) => ({
      host,
      path,
      namespace,
      service,
    }));
    return this.visit.apply(
      (site): Task => ({ do: "prove-https", proof: { site, secret, routes, backends, trustBundle, trust, redirects } }),
    );
  }

  private endpointOutput(state: EndpointOutput["state"], verified: boolean): EndpointOutput {
    const { hosts } = this.args.plan.settings;
    // A wildcard has no URL of its own, so the first real host is preferred.
    const urls = Object.fromEntries(hosts.map((host) => [host, `https://${sampleOf(host)}`]));
    const first = hosts.find((host) => !isWildcard(host)) ?? hosts[0] ?? "";
    return { state, verified, url: `https://${sampleOf(first)}`, urls };
  }
}

function resourcesOf(applied: readonly Applied[]): KubernetesObject[] {
  return applied.map(({ resource }) => resource);
}

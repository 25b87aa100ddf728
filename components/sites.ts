/**
 * The sites under `sites`, and `https` where its certificate is bought. One check takes them all from their gates to their
 * proofs, and writes each Certificate as soon as that site's gate has passed. Pulumi then stores those same Certificates.
 */
import { Command } from "@pulumi/command/local";
import * as pulumi from "@pulumi/pulumi";
import type { Outcome, ServedSite } from "../cluster/site/served-site";
import { type Outcomes, outcomesSchema } from "../cluster/tasks/sites";
import type { Task } from "../cluster/tasks/table";
import type { EndpointOutput } from "../config/outputs";
import { digestOf } from "../kube/digest";
import { identityOf, type KubeObject, refTo } from "../kube/object";
import { type IssuerPlan, issuerObjects } from "../plan/site/issuer";
import { certificateRefOf, routesOf, type SitePlan } from "../plan/site/site-plan";
import { markComponent } from "../transforms/annotations";
import type { Addon } from "./addon";
import type { Cluster } from "./cluster";
import type { SiteEdge } from "./edge";
import type { KubernetesObject } from "./kubernetes-object";
import { warn } from "./messages";
import { type Applied, guardObjects } from "./object-guard";
import { ReadinessCheck } from "./readiness-check";
import { runnerInputs } from "./runner-command";
import { Part } from "./site-part";
import { endpointOf, proofOf, visitTo } from "./site-tasks";

export interface SitesArgs {
  readonly cluster: Cluster;
  /** Each with the components of its edges. */
  readonly sites: readonly { readonly plan: SitePlan; readonly edges: readonly SiteEdge[] }[];
  /** Those that are not a part of `https`. */
  readonly issuers: readonly IssuerPlan[];
  /** Done once cert-manager works, and each issuer exists that is not among `issuers`. */
  readonly after: readonly pulumi.Resource[];
  /** The add-ons that bring the routes' Services. */
  readonly backends: readonly Addon[];
  /** What may finish before a site's failure ends the run. */
  readonly others: pulumi.Input<pulumi.Resource[]>;
  /** Completes an issuer that solves DNS-01 in Azure. */
  readonly issuerBody?: (issuer: KubeObject) => pulumi.Output<KubeObject> | undefined;
  /** For a team's site: the platform's objects, which it may not read. */
  readonly published?: readonly KubeObject[];
}

export class Sites {
  /** By name. */
  readonly endpoints: ReadonlyMap<string, pulumi.Output<EndpointOutput>>;

  private readonly check: ReadinessCheck;
  /** Undefined where Pulumi has left the check out. */
  private readonly outcomes: pulumi.Output<Outcomes | undefined>;
  private readonly verdict: Command;

  /** `name` is that of `parent`. */
  constructor(
    private readonly name: string,
    private readonly args: SitesArgs,
    private readonly parent: pulumi.Resource,
  ) {
    const { cluster, sites, issuers, after } = args;
    const ofIssuers = issuers.flatMap((issuer) =>
      new Part(`${name}-${issuer.part}`, cluster, parent).apply(issuerObjects(issuer), [...after], args.issuerBody),
    );
    const parts = sites.map((site) => ({ ...site, part: new Part(`${name}-${site.plan.part}`, cluster, parent) }));
    // The first site that has a route in a namespace makes it. A Namespace is never deleted, so it may change hands.
    const made = new Map<string, Applied>();
    const routes = parts.flatMap(({ plan, edges, part }) => {
      const namespaces = part.apply(
        plan.routeNamespaces.filter(({ metadata }) => !made.has(metadata.name)),
        [],
      );
      for (const namespace of namespaces) made.set(namespace.object.metadata.name, namespace);
      const needed = plan.routeNamespaces.flatMap(({ metadata }) => made.get(metadata.name) ?? []);
      const before = [...resourcesOf(needed), ...edges.flatMap(({ attachable }) => attachable)];
      return [...namespaces, ...part.apply([...plan.support, ...routesOf(plan)], before)];
    });
    const guard = guardObjects(`${name}-sites/guard/routes`, cluster, [...ofIssuers, ...routes], parent);
    const edges = [...new Set(sites.flatMap((site) => site.edges))].flatMap(({ applied }) => applied);
    this.check = this.serve(
      [...guard, this.dropCertificates([...after, ...edges, ...guard])],
      resourcesOf([...ofIssuers, ...routes]),
    );
    this.outcomes = this.check.result.apply((result) => outcomesSchema.optional().parse(result ?? undefined));

    const stored = new Map<SitePlan, Applied[]>();
    this.verdict = this.judge(stored);
    for (const { plan, part } of parts) stored.set(plan, this.storeCertificate(plan, part));
    guardObjects(
      `${name}-sites/guard/certificates`,
      cluster,
      [...stored].flatMap(([plan, applied]) => (plan.settings.waitForDns ? applied : [])),
      parent,
    );
    this.endpoints = new Map(sites.map(({ plan }) => [plan.name, this.endpointFor(plan)]));
  }

  private dropCertificates(dependsOn: pulumi.Resource[]): Command {
    const { cluster, sites } = this.args;
    const { stack, component, kubeconfig } = cluster;
    const certificates = sites.flatMap(({ plan }) => (plan.order ? [refTo(plan.order.certificate)] : []));
    const task = cluster.id.apply(
      (clusterId): Task => ({
        do: "drop-certificates",
        clusterId,
        stack,
        component,
        storedKubeconfig: kubeconfig !== undefined,
        certificates,
      }),
    );
    const inputs = { ...runnerInputs({ cluster, task }), delete: "drop-certificates" };
    return new Command(`${this.name}-sites-challenges`, inputs, { parent: this.parent, dependsOn });
  }

  private serve(after: readonly pulumi.Resource[], objects: readonly KubernetesObject[]): ReadinessCheck {
    const { cluster, sites, backends, published } = this.args;
    const served = sites.map(({ plan, edges }) =>
      visitTo(plan, edges).apply((site): ServedSite => {
        const { part, order, settings } = plan;
        const ordered = order && {
          issuer: order.issuerRef,
          certificate: markComponent(order.certificate, cluster.component),
          reusedSecret: order.reusedSecret,
        };
        const bought = plan.boughtFrom && { source: plan.boughtFrom, certificate: certificateRefOf(plan) };
        return { part, proof: proofOf(plan, site), waitForDns: settings.waitForDns, order: ordered, bought };
      }),
    );
    const until = pulumi
      .all(served)
      .apply((all): Task => ({ do: "serve-sites", sites: all, published: published && [...published] }));
    const triggers = sites.flatMap(({ plan, edges }) => [
      digestOf([plan.order?.issuer.object, plan.support, routesOf(plan)]),
      ...edges.map((edge) => edge.revisionFor(plan.name)),
    ]);
    return new ReadinessCheck(
      `${this.name}-sites-served`,
      { cluster, until, triggers, guards: objects, force: backends.some(({ wasIncomplete }) => wasIncomplete) },
      { parent: this.parent, dependsOn: [...after, ...backends.flatMap(({ ready }) => ready)] },
    );
  }

  /** Fails the run if a site has failed, once the others are stored. It then is not in the state, and otherwise runs nothing. */
  private judge(stored: ReadonlyMap<SitePlan, readonly Applied[]>): Command {
    const { cluster, others } = this.args;
    const problems = this.outcomes.apply((outcomes = {}) =>
      Object.entries(outcomes).flatMap(([part, outcome]) =>
        outcome.state === "failed" ? [`${part} is not served. ${outcome.problem}`] : [],
      ),
    );
    const task = problems.apply((found): Task => ({ do: "report-sites", problems: found }));
    const dependsOn = pulumi.all([this.outcomes, problems, others]).apply(([outcomes, found, rest]) => {
      const unblocked = [...stored]
        .filter(([{ part }]) => !isBlocked(outcomes?.[part]))
        .flatMap(([, applied]) => resourcesOf(applied));
      return found.length > 0 ? [...unblocked, ...rest] : [];
    });
    const create = problems.apply((found) => (found.length > 0 ? "report-sites" : undefined));
    const inputs: pulumi.Inputs = { ...runnerInputs({ cluster, task }), create };
    return new Command(`${this.name}-sites-verdict`, inputs, { parent: this.parent, dependsOn });
  }

  /** A site whose gate has not passed waits for the verdict, which fails. So Pulumi never orders ahead of a gate. */
  private storeCertificate(plan: SitePlan, part: Part): Applied[] {
    const { cluster } = this.args;
    const certificate = plan.order?.certificate;
    if (!certificate) return [];
    const outcome = this.outcomes.apply((outcomes) => outcomes?.[plan.part]);
    const after = afterOutcome(outcome, this.check, this.verdict);
    const store = (): Applied[] => {
      const applied = part.apply([certificate], after);
      // It may come only during the run, so the guard of the others cannot have it.
      if (!plan.settings.waitForDns) guardObjects(`${part.prefix}/guard/certificate`, cluster, applied, part);
      return applied;
    };
    if (plan.settings.waitForDns || cluster.drift.objects.get(identityOf(certificate))?.exists) return store();
    outcome.apply((known) => void (known && known.state !== "pending" && !isBlocked(known) && store()));
    return [];
  }

  private endpointFor(plan: SitePlan): pulumi.Output<EndpointOutput> {
    return pulumi.all([this.outcomes, this.verdict.id]).apply(([outcomes]) => {
      const outcome = outcomes?.[plan.part];
      if (outcome?.state === "pending")
        warn(
          `${plan.part} is pending, and no certificate was ordered. Run pulumi up again once DNS leads here.\n${outcome.detail}`,
        );
      return outcome?.state === "ready"
        ? endpointOf(plan, "ready", outcome.verified)
        : endpointOf(plan, "pending", false);
    });
  }
}

/** A list that holds an Output keeps its known members in a preview, in which an Output of a list would be empty. */
function afterOutcome(
  outcome: pulumi.Output<Outcome | undefined>,
  check: pulumi.Resource,
  verdict: pulumi.Resource,
): pulumi.Input<pulumi.Resource>[] {
  return [check, outcome.apply((known) => (isBlocked(known) ? verdict : check))];
}

function isBlocked(outcome: Outcome | undefined): boolean {
  return outcome?.state === "failed" && !outcome.passedGate;
}

function resourcesOf(applied: readonly Applied[]): KubernetesObject[] {
  return applied.map(({ resource }) => resource);
}

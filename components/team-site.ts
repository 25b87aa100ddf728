import * as pulumi from "@pulumi/pulumi";
import { getAll } from "../cluster/api/get-all";
import { clusterIdOf } from "../cluster/api/identity";
import type { Connection } from "../cluster/api/kubeconfig";
import { inspectTeamSite, requireTeamRights } from "../cluster/preflight/team-site";
import { type DnsRecord, type EndpointOutput, readOutputs, type SiteParentRef } from "../config/outputs";
import { parseTeamSite, type TeamSiteInput, type TeamSiteSettings } from "../config/team-site";
import { Failure } from "../errors/failure";
import { indentedList } from "../errors/wording";
import { digestOf } from "../kube/digest";
import { dnsRecordsFor } from "../plan/edge/dns-records";
import { servicesWithNamedPorts } from "../plan/site/named-ports";
import { planTeamSite, type TeamPlan, teamObjects } from "../plan/site/team-plan";
import { type Access, readCluster } from "./access";
import { Cluster } from "./cluster";
import type { SiteEdge } from "./edge";
import { valueIfKnown } from "./known";
import { warn, withPlainErrors } from "./messages";
import { guardObjects } from "./object-guard";
import { Sibling } from "./siblings";
import { Part } from "./site-part";
import { Sites } from "./sites";
import { guardDestroy } from "./stack-record";

export type SiteArgs = TeamSiteInput & {
  /** The outputs of the platform's stack, such as a StackReference's `outputs`. */
  readonly platform: pulumi.Input<unknown>;
  /** A kubeconfig's contents, stored as a secret. Default: the files that kubectl would read. */
  readonly kubeconfig?: pulumi.Input<string>;
};

/** A team's own hosts on the platform's edge, with the same gate, certificate, recovery and proof as the platform's. */
export class Site extends pulumi.ComponentResource {
  /** Resolves once HTTPS is proved, or once the site is known to be pending. */
  readonly endpoint: pulumi.Output<EndpointOutput>;
  /** The records that the hosts need. */
  readonly dnsRecords: readonly DnsRecord[];
  /** What a route that the app writes itself names as its `parentRefs`. */
  readonly parentRefs: readonly SiteParentRef[];

  /** Asynchronous, because the platform's outputs and the preflight decide what is registered. */
  static create(name: string, args: SiteArgs, opts?: pulumi.ComponentResourceOptions): Promise<Site> {
    return withPlainErrors(async () => {
      const { platform, kubeconfig: given, ...rest } = args;
      const settings = parseTeamSite(name, rest, readOutputs(await known("platform", platform)));
      const kubeconfig = given === undefined ? undefined : await known("kubeconfig", pulumi.output(given));
      const { plan, access } = await clear(name, settings, { context: settings.cluster.context, kubeconfig });
      return new Site(name, plan, access, opts);
    });
  }

  private constructor(name: string, plan: TeamPlan, access: Access, opts?: pulumi.ComponentResourceOptions) {
    super("cluster-addons:index:Site", name, {}, opts);
    const { site, hostObjects, published, settings } = plan;
    const cluster = new Cluster(name, { plan, access }, { parent: this });
    const listeners = new Part(`${name}-listeners`, cluster, this);
    const applied = listeners.apply(hostObjects, []);
    const guarded = guardObjects(`${listeners.prefix}/guard`, cluster, applied, listeners);
    const revision = pulumi.output([digestOf(hostObjects), ...applied.map(({ resource }) => resource.metadata.uid)]);
    const edge: SiteEdge = {
      attachable: guarded,
      applied: guarded,
      marker: pulumi.output(plan.marker),
      revisionFor: () => revision.apply(digestOf),
    };
    const sites = [{ plan: site, edges: [edge] }];
    const served = new Sites(
      name,
      { cluster, sites, issuers: [], after: [], backends: [], others: [], published },
      this,
    );
    const endpoint = served.endpoints.get(name);
    if (!endpoint) throw new TypeError(`The site ${name} has no endpoint.`);
    this.endpoint = endpoint;
    this.dnsRecords = dnsRecordsFor(settings.hosts, settings.addresses);
    this.parentRefs = site.edge.sites.flatMap(site.edge.layout.parentsOf);
    guardDestroy(cluster);
    this.registerOutputs();
  }
}

async function known<T>(key: string, input: pulumi.Input<T>): Promise<pulumi.Unwrap<T>> {
  const found = await valueIfKnown(pulumi.output(input));
  if (found) return found.value;
  throw new Failure(
    "bad-input",
    `A Site's ${key} must be known in a preview, since it decides what is created.`,
    "deploy the platform first, in a stack of its own. In the platform's own program, use the setting sites.",
  );
}

async function clear(
  name: string,
  settings: TeamSiteSettings,
  connection: Connection,
): Promise<{ plan: TeamPlan; access: Access }> {
  const owner = { project: pulumi.getProject(), stack: pulumi.getStack() };
  const { plan, clusterId, warnings, drift } = await readCluster(connection, ({ client, wait }) =>
    wait.retry("the preflight", async () => {
      const warnings = await requireTeamRights(client, settings, pulumi.runtime.isDryRun());
      const clusterId = await clusterIdOf(client, `${settings.namespace}/`);
      const services = await getAll(client, servicesWithNamedPorts([{ settings }]));
      // With the cluster in it, DNS that leads to the same site in another cluster does not pass the gate.
      const marker = `cluster-addons-${digestOf([clusterId, settings.edge, name]).slice(0, 20)}`;
      const plan = planTeamSite(
        name,
        settings,
        owner,
        marker,
        services.flatMap((one) => one ?? []),
      );
      return { plan, clusterId, warnings, drift: await inspectTeamSite(client, plan) };
    }),
  );
  new Sibling(name, teamObjects(plan)).settleIn(clusterId);
  warnings.forEach(warn);
  if (drift.edited.length > 0)
    warn(`These were edited in the cluster, and an update puts them back:\n${indentedList(drift.edited)}`);
  const cleared = { clusterId, warnings, drift, connection };
  return { plan, access: { kubeconfig: connection.kubeconfig, clusterId, cleared } };
}

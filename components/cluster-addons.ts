import * as pulumi from "@pulumi/pulumi";
import { watchesGatewayApi } from "../addons/table";
import { holdsStandIn } from "../config/output-values";
import {
  type AddonOutput,
  type EdgeOutput,
  type EndpointOutput,
  type GrantOutput,
  type IdentityOutput,
  SCHEMA_VERSION,
  type TeamsOutput,
} from "../config/outputs";
import { parseWithSecrets } from "../config/secret-settings";
import type { Settings } from "../config/settings";
import { DEFAULT } from "../edges/names";
import { digestOf } from "../kube/digest";
import { type Fields, fieldsAt, valueAt } from "../kube/fields";
import type { EdgePlan } from "../plan/edge/edge-plan";
import { onExistingListeners } from "../plan/edge/existing-listeners";
import { refuseIdsInNames, withPlaceholdersNamed } from "../plan/identity/placeholders";
import { type IdentityUses, identityUsesOf } from "../plan/identity/uses";
import { SecretLandings } from "../plan/secret-landings";
import type { SitePlan } from "../plan/site/site-plan";
import { addonsWith, loadPlan, type Plan } from "../plan/stack";
import { planWithStandIns } from "../plan/unknown-values";
import { storeAt } from "../sources/store";
import { type Access, gainAccess } from "./access";
import { Addon, type AddonArgs } from "./addon";
import { Azure } from "./azure/azure";
import { DeferredSettings } from "./azure/deferred-settings";
import { GrantProofs } from "./azure/grant-proofs";
import { awaitIds, existingIds, type KnownIds } from "./azure/identity-ids";
import { type AzureLookups, resolveSettings } from "./azure/lookups";
import { Cluster } from "./cluster";
import { Edge } from "./edge";
import type { SettingsInputs } from "./inputs";
import { isDeferred, type LookupResult, valueIfKnown } from "./known";
import { warn, withPlainErrors } from "./messages";
import { chartsInCluster, objectInCluster, policiesInCluster, scopesInCluster } from "./plan-lookups";
import { markLandings, markOutputs, redacted } from "./secret-tracking";
import { Https, type HttpsArgs } from "./site";
import { Sites, type SitesArgs } from "./sites";
import { guardDestroy } from "./stack-record";
import { teamsOutput } from "./teams-output";
import { resolveValues, showingUnknown } from "./value-inputs";

/** The same settings as a stack file's. Values and the names of things in Azure may be Outputs. */
export type ClusterAddonsArgs = SettingsInputs & {
  /** A kubeconfig's contents, stored as a secret. Default: the files that kubectl would read. */
  readonly kubeconfig?: pulumi.Input<string>;
};

/** What a stack exports. Each resolves only after its check has passed. */
export interface ClusterAddonsOutputs {
  readonly schemaVersion: typeof SCHEMA_VERSION;
  readonly addons: Readonly<Record<string, pulumi.Output<AddonOutput>>>;
  readonly edge?: pulumi.Output<EdgeOutput>;
  readonly endpoint?: pulumi.Output<EndpointOutput>;
  readonly edges?: Readonly<Record<string, pulumi.Output<EdgeOutput>>>;
  readonly sites?: Readonly<Record<string, pulumi.Output<EndpointOutput>>>;
  readonly clusterIssuer?: pulumi.Output<string>;
  readonly teams?: pulumi.Output<TeamsOutput>;
  readonly identities?: Readonly<Record<string, pulumi.Output<IdentityOutput>>>;
  readonly grants?: readonly pulumi.Output<GrantOutput>[];
}

/** Everything that the settings describe, on one cluster. */
export class ClusterAddons extends pulumi.ComponentResource {
  readonly cluster: Cluster;
  /** By name. Put one in `dependsOn` to wait until it works. */
  readonly addons: ReadonlyMap<string, Addon>;

  private readonly azure: Azure | undefined;
  private readonly installed = new Map<string, Addon>();
  private deployed: ClusterAddonsOutputs = { schemaVersion: SCHEMA_VERSION, addons: {} };

  /**
   * Asynchronous, because the manifests must be read before their objects can be registered. An update also waits
   * here for the resources of all Outputs among the arguments, and for the identities that add-ons use.
   */
  static create(name: string, args: ClusterAddonsArgs, opts?: pulumi.ComponentResourceOptions): Promise<ClusterAddons> {
    return ClusterAddons.fromConfig(name, { ...args }, opts);
  }

  /** As `create`, for settings whose type is not known yet, such as a stack's config. */
  static fromConfig(name: string, config: Fields, opts?: pulumi.ComponentResourceOptions): Promise<ClusterAddons> {
    return withPlainErrors(async () => {
      const { config: values, secrets, hasStandIns, dependsOn } = await resolveValues(config);
      const { kubeconfig: _kubeconfig, ...named } = values;
      const parsed = secrets.length > 0 && parseWithSecrets(fieldsAt(new DeferredSettings(named).plain()), secrets);
      const transformations = hasStandIns ? [showingUnknown(holdsStandIn)] : undefined;
      const all = dependsOn ? pulumi.mergeOptions({ dependsOn, transformations }, opts) : opts;
      return ClusterAddons.fromValues(name, values, parsed ? new SecretLandings(secrets, parsed) : undefined, all);
    });
  }

  /** @internal For settings whose values are plain. `landings` tells which of them are secret. */
  static async fromValues(
    name: string,
    config: Fields,
    landings: SecretLandings | undefined,
    opts?: pulumi.ComponentResourceOptions,
  ): Promise<ClusterAddons> {
    if (!landings || landings.isEmpty) return ClusterAddons.register(name, config, opts);
    const marking = pulumi.mergeOptions(opts, { transformations: [markLandings(name, landings)] });
    const stack = await ClusterAddons.register(name, config, marking).catch((error: unknown) =>
      Promise.reject(redacted(error, landings)),
    );
    stack.deployed = markOutputs(stack.deployed, landings);
    return stack;
  }

  private static async register(
    name: string,
    config: Fields,
    opts: pulumi.ComponentResourceOptions | undefined,
  ): Promise<ClusterAddons> {
    const { kubeconfig: given, ...rest } = config;
    const later = isDeferred(given) && !valueAt(config, "cluster", "aks") ? pulumi.interpolate`${given}` : undefined;
    const owner = { project: pulumi.getProject(), stack: pulumi.getStack() };
    const { settings, lookups: azureLookups } = await resolveSettings(name, later ? rest : config, owner, opts);
    const kubeconfig = async (): Promise<LookupResult<string> | undefined> =>
      azureLookups?.kubeconfig ?? (later && asLookupResult(later));
    const store = storeAt(process.cwd(), warn);
    const uses = await identityUsesOf(settings, store);
    const policies = policiesInCluster(settings, kubeconfig);
    const load = (filled: Settings): Promise<Plan> =>
      loadPlan(
        filled,
        owner,
        store,
        scopesInCluster(settings, kubeconfig),
        chartsInCluster(settings, kubeconfig),
        policies,
      );
    const planWith = async (ids: KnownIds): Promise<Plan> =>
      onExistingListeners(
        await planWithStandIns(uses.settingsWith(ids), load, warn),
        objectInCluster(settings, kubeconfig),
      );
    const found = existingIds(azureLookups, uses.identities);
    const first = await planWith(found);
    const missing = uses.identities.filter((identity) => !found.has(identity));
    refuseIdsInNames(first, missing);
    first.warnings.forEach(warn);
    const access = await gainAccess(name, first, await kubeconfig());
    const stack = await onFreshStack(
      () => new ClusterAddons(name, first, access, azureLookups, showingIdsAsUnknown(missing, opts)),
    );
    // A template may do anything with an ID, so a chart is rendered again once a new identity has its own.
    const ids = new Map([...found, ...(await awaitIds(stack.azure?.identities ?? {}, uses.identities))]);
    const plan = digestOf([...ids]) === digestOf([...found]) ? first : await planWith(ids);
    // Pulumi then starts its providers while we register the objects. Behind other resources, this could take minutes.
    if (!opts?.dependsOn && !opts?.parent) await valueIfKnown(stack.cluster.id);
    await onFreshStack(() => stack.deploy(name, plan, uses));
    return stack;
  }

  /** Registers only what the add-ons' objects may be made from. `deploy` does the rest. */
  private constructor(
    name: string,
    plan: Plan,
    access: Access,
    azureLookups: AzureLookups | undefined,
    opts?: pulumi.ComponentResourceOptions,
  ) {
    super("cluster-addons:index:ClusterAddons", name, {}, opts);
    this.addons = this.installed;
    this.cluster = new Cluster(name, { plan, access }, { parent: this });
    const cleared = this.cluster.id.apply(() => []);
    this.azure = azureLookups && new Azure(`${name}-azure`, azureLookups, { parent: this, dependsOn: cleared });
  }

  get outputs(): ClusterAddonsOutputs {
    return this.deployed;
  }

  private deploy(name: string, plan: Plan, uses: IdentityUses): void {
    const proofs = this.azure && new GrantProofs(name, this.cluster, plan, this.azure);
    this.installAddons(name, plan, uses, proofs);
    const edges = new Map(plan.edges.map((edge) => [edge.name, this.openEdge(name, plan, edge)]));
    const edgesOf: EdgesOf = (site) => site.edges.flatMap((edge) => edges.get(edge.name) ?? []);
    const https = this.serveDefault(name, plan, edgesOf);
    const sites = new Map(this.serveOthers(name, plan, edgesOf, https)?.endpoints);
    if (https) sites.set(DEFAULT, https.endpoint);
    const [edge, endpoint] = [edges.get(DEFAULT), sites.get(DEFAULT)];
    const teams = teamsOutput(plan, this.cluster, https?.clusterIssuer);
    this.deployed = {
      schemaVersion: SCHEMA_VERSION,
      addons: Object.fromEntries([...this.addons].map(([addon, { output }]) => [addon, output])),
      // Pulumi warns of every output that is undefined.
      ...(edge && { edge: edge.output }),
      ...(endpoint && { endpoint }),
      ...(edges.size > 0 && { edges: Object.fromEntries([...edges].map(([key, { output }]) => [key, output])) }),
      ...(sites.size > 0 && { sites: Object.fromEntries(sites) }),
      ...(https?.clusterIssuer && { clusterIssuer: https.clusterIssuer }),
      ...(teams && { teams }),
      ...(this.azure && { identities: this.azure.identities, grants: proofs?.outputs() }),
    };
    guardDestroy(this.cluster);
    this.registerOutputs();
  }

  private installAddons(
    name: string,
    { addons, edges, gatewayApiFrom }: Plan,
    uses: IdentityUses,
    proofs?: GrantProofs,
  ): void {
    const { installed } = this;
    for (const plan of addons) {
      // The controller makes the load balancer, and at teardown removes it: the cloud must allow both.
      const network = edges.some(({ controller }) => controller === plan)
        ? (this.azure?.network.prerequisites ?? [])
        : [];
      const access = [
        ...(this.azure?.accessOf(uses.byAddon.get(plan.name) ?? []) ?? []),
        ...(proofs?.ofKubelet() ?? []),
      ];
      const after = [...network, ...access, ...plan.dependsOn.flatMap((needed) => installed.get(needed)?.ready ?? [])];
      const gatewayApi = watchesGatewayApi(plan.name) && gatewayApiFrom ? installed.get(gatewayApiFrom) : undefined;
      const args: AddonArgs = {
        cluster: this.cluster,
        plan,
        after,
        workloadsAfter: gatewayApi?.crds ?? [],
        proveGrants: (done) => proofs?.ofAddon(plan, done) ?? [],
      };
      // Pulumi derives the aliases of its children, whose names all start with the add-on's.
      const aliases = plan.formerly.map((former) => ({ name: `${name}-${former}` }));
      installed.set(plan.name, new Addon(`${name}-${plan.name}`, args, { parent: this, aliases }));
    }
  }

  private addonsNamed(names: readonly string[]): Addon[] {
    return [...new Set(names)].flatMap((name) => this.addons.get(name) ?? []);
  }

  private openEdge(name: string, stack: Plan, plan: EdgePlan): Edge {
    const { controller, kind, layout } = plan;
    const controllers = this.addonsNamed([
      ...(controller ? [controller.name] : []),
      ...(kind.mustExist === "class" && layout.class ? addonsWith(stack, layout.class.kind, layout.class.name) : []),
    ]);
    const advisedHosts = stack.sites.filter((site) => site.edge === plan).flatMap(({ settings }) => settings.hosts);
    const args = {
      cluster: this.cluster,
      plan,
      controllers,
      network: this.azure?.network.prerequisites ?? [],
      advisedHosts,
      staticIp: this.azure?.network.staticIpOf(plan.name),
      admit: this.azure?.network.admitFor(plan.name),
    };
    return new Edge(`${name}-${plan.part}`, args, { parent: this });
  }

  /** `https` keeps its own three checks, whose names are in released stacks. */
  private serveDefault(name: string, stack: Plan, edgesOf: EdgesOf): Https | undefined {
    const plan = stack.sites.find((site) => site.name === DEFAULT);
    if (!plan?.order) return undefined;
    const edges = edgesOf(plan);
    const args: HttpsArgs = {
      cluster: this.cluster,
      plan,
      order: plan.order,
      edges,
      after: this.issuersReady(stack, [plan]),
      backends: this.backendsOf(stack, [plan]),
      records: this.writeRecords(plan, edges),
      issuerBody: (issuer) => this.azure?.dns.issuerBody(issuer),
    };
    return new Https(`${name}-${plan.part}`, args, { parent: this });
  }

  private serveOthers(name: string, stack: Plan, edgesOf: EdgesOf, https: Https | undefined): Sites | undefined {
    const plans = stack.sites.filter((site) => site.name !== DEFAULT || !https);
    if (plans.length === 0) return undefined;
    const records = plans.flatMap((site) => this.writeRecords(site, edgesOf(site)));
    const args: SitesArgs = {
      cluster: this.cluster,
      sites: plans.map((plan) => ({ plan, edges: edgesOf(plan) })),
      issuers: stack.issuers.filter((issuer) => issuer.name !== DEFAULT),
      after: [...this.issuersReady(stack, plans), ...(https?.issuerApplied ?? []), ...records],
      backends: this.backendsOf(stack, plans),
      others: https?.proved ?? [],
      issuerBody: (issuer) => this.azure?.dns.issuerBody(issuer),
    };
    return new Sites(name, args, this);
  }

  /** The records of a site's `azureDns` lead to its first edge. */
  private writeRecords({ name }: SitePlan, [first]: readonly Edge[]): readonly pulumi.CustomResource[] {
    return first && this.azure ? this.azure.dns.writeRecords(name, first.output.addresses) : [];
  }

  private issuersReady(stack: Plan, sites: readonly SitePlan[]): pulumi.Resource[] {
    const issuers = new Map(
      sites.flatMap(({ order }) => (order ? [[order.issuer.name, order.issuerRef] as const] : [])),
    );
    const names = [...issuers.values()].flatMap(({ kind, name }) => ["cert-manager", ...addonsWith(stack, kind, name)]);
    return this.addonsNamed(names).flatMap(({ ready }) => ready);
  }

  private backendsOf(stack: Plan, sites: readonly SitePlan[]): Addon[] {
    const routes = sites.flatMap(({ settings }) => settings.routes);
    return this.addonsNamed(
      routes.flatMap(({ service, namespace }) => addonsWith(stack, "Service", service, namespace)),
    );
  }
}

/** The components of a site's edges. */
type EdgesOf = (site: SitePlan) => Edge[];

/** A preview shows as unknown what holds a placeholder of these identities. */
function showingIdsAsUnknown(
  identities: readonly string[],
  opts: pulumi.ComponentResourceOptions | undefined,
): pulumi.ComponentResourceOptions | undefined {
  if (identities.length === 0 || !pulumi.runtime.isDryRun()) return opts;
  const isPlaceholder = (text: string): boolean => withPlaceholdersNamed(text, identities) !== text;
  return { ...opts, transformations: [showingUnknown(isPlaceholder), ...(opts?.transformations ?? [])] };
}

/** Pulumi stores a stack trace with every resource. Started from the event loop, it has none of the frames that await us. */
function onFreshStack<T>(make: () => T): Promise<T> {
  return new Promise((resolve) => setImmediate(() => resolve(new Promise<T>((made) => made(make())))));
}

async function asLookupResult(output: pulumi.Output<string>): Promise<LookupResult<string>> {
  return { known: await valueIfKnown(output), output };
}

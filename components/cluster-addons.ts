import * as pulumi from "@pulumi/pulumi";
import { watchesGatewayApi } from "../addons/table";
import {
  type AddonOutput,
  type EdgeOutput,
  type EndpointOutput,
  type GrantOutput,
  type IdentityOutput,
  SCHEMA_VERSION,
} from "../config/outputs";
import type { SettingsInput } from "../config/settings";
import { DEFAULT } from "../edges/names";
import { type Fields, valueAt } from "../kube/fields";
import type { EdgePlan } from "../plan/edge/edge-plan";
import { ownsIssuer, type SitePlan } from "../plan/site/site-plan";
import { addonsWith, loadPlan, type Plan } from "../plan/stack";
import { storeAt } from "../sources/store";
import { type Access, gainAccess } from "./access";
import { Addon } from "./addon";
import { Azure } from "./azure/azure";
import type { AzureInputs } from "./azure/inputs";
import { type AzureLookups, resolveSettings } from "./azure/lookups";
import { resolveSecretValues } from "./chart-secrets";
import { Cluster } from "./cluster";
import { Edge } from "./edge";
import { isDeferred, type LookupResult, valueIfKnown } from "./known";
import { warn, withPlainErrors } from "./messages";
import { chartsInCluster, scopesInCluster } from "./plan-lookups";
import { Https, type HttpsArgs } from "./site";

/** The same settings as a stack file's. The names of things in Azure may be Outputs. */
export type ClusterAddonsArgs = Omit<SettingsInput, "kubeconfig" | keyof AzureInputs> &
  AzureInputs & {
    /** A kubeconfig's contents, stored as a secret. Default: the files that kubectl would read. */
    readonly kubeconfig?: pulumi.Input<string>;
  };

/** What a stack exports. Each resolves only after its check has passed. */
export interface ClusterAddonsOutputs {
  readonly schemaVersion: typeof SCHEMA_VERSION;
  readonly addons: Readonly<Record<string, pulumi.Output<AddonOutput>>>;
  readonly edge?: pulumi.Output<EdgeOutput>;
  readonly endpoint?: pulumi.Output<EndpointOutput>;
  readonly clusterIssuer?: pulumi.Output<string>;
  readonly identities?: Readonly<Record<string, pulumi.Output<IdentityOutput>>>;
  readonly grants?: readonly pulumi.Output<GrantOutput>[];
}

/** Everything that the settings describe, on one cluster. */
export class ClusterAddons extends pulumi.ComponentResource {
  readonly cluster: Cluster;
  /** By name. Put one in `dependsOn` to wait until it works. */
  readonly addons: ReadonlyMap<string, Addon>;
  readonly outputs: ClusterAddonsOutputs;

  private readonly azure: Azure | undefined;

  /**
   * Asynchronous, because the manifests must be read before their objects can be registered. DeferredSettings Outputs for the
   * kubeconfig or for Azure's names, an update also waits here until their resources exist.
   */
  static create(name: string, args: ClusterAddonsArgs, opts?: pulumi.ComponentResourceOptions): Promise<ClusterAddons> {
    return ClusterAddons.fromConfig(name, { ...args }, opts);
  }

  /** As `create`, for settings whose type is not known yet, such as a stack's config. */
  static fromConfig(name: string, config: Fields, opts?: pulumi.ComponentResourceOptions): Promise<ClusterAddons> {
    return withPlainErrors(async () => {
      const resolved = await resolveSecretValues(config);
      const { kubeconfig: given, ...rest } = resolved;
      const later = isDeferred(given) && !valueAt(config, "cluster", "aks") ? pulumi.interpolate`${given}` : undefined;
      const owner = { project: pulumi.getProject(), stack: pulumi.getStack() };
      const { settings, lookups: azureLookups } = await resolveSettings(name, later ? rest : resolved, owner, opts);
      const kubeconfig = async (): Promise<LookupResult<string> | undefined> =>
        azureLookups?.kubeconfig ?? (later && asLookupResult(later));
      const plan = await loadPlan(
        settings,
        owner,
        storeAt(process.cwd(), warn),
        scopesInCluster(settings, kubeconfig),
        chartsInCluster(settings, kubeconfig),
      );
      plan.warnings.forEach(warn);
      const access = await gainAccess(name, plan, await kubeconfig());
      return new ClusterAddons(name, plan, access, azureLookups, opts);
    });
  }

  private constructor(
    name: string,
    plan: Plan,
    access: Access,
    azureLookups: AzureLookups | undefined,
    opts?: pulumi.ComponentResourceOptions,
  ) {
    super("cluster-addons:index:ClusterAddons", name, {}, opts);
    this.cluster = new Cluster(name, { plan, access }, { parent: this });
    const cleared = this.cluster.id.apply(() => []);
    this.azure = azureLookups && new Azure(`${name}-azure`, azureLookups, { parent: this, dependsOn: cleared });
    this.addons = this.installAddons(name, plan);
    const edges = new Map(plan.edges.map((edge) => [edge.name, this.openEdge(name, plan, edge)]));
    const sites = this.serveSites(name, plan, edges);
    const edge = edges.get(DEFAULT);
    const https = sites.get(DEFAULT);
    this.outputs = {
      schemaVersion: SCHEMA_VERSION,
      addons: Object.fromEntries([...this.addons].map(([addon, { output }]) => [addon, output])),
      // Pulumi warns of every output that is undefined.
      ...(edge && { edge: edge.output }),
      ...(https && { endpoint: https.endpoint }),
      ...(https?.clusterIssuer && { clusterIssuer: https.clusterIssuer }),
      ...(this.azure && { identities: this.azure.identities, grants: this.azure.grants }),
    };
    this.registerOutputs();
  }

  private installAddons(name: string, { addons, edges, gatewayApiFrom }: Plan): Map<string, Addon> {
    const installed = new Map<string, Addon>();
    for (const plan of addons) {
      // The controller makes the load balancer, and at teardown removes it: the cloud must allow both.
      const network = edges.some(({ controller }) => controller === plan) ? (this.azure?.network ?? []) : [];
      const after = [...network, ...plan.dependsOn.flatMap((needed) => installed.get(needed)?.ready ?? [])];
      const gatewayApi = watchesGatewayApi(plan.name) && gatewayApiFrom ? installed.get(gatewayApiFrom) : undefined;
      const args = { cluster: this.cluster, plan, after, workloadsAfter: gatewayApi?.crds ?? [] };
      // Pulumi derives the aliases of its children, whose names all start with the add-on's.
      const aliases = plan.formerly.map((former) => ({ name: `${name}-${former}` }));
      installed.set(plan.name, new Addon(`${name}-${plan.name}`, args, { parent: this, aliases }));
    }
    return installed;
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
    const staticIp = plan.name === DEFAULT ? this.azure?.staticIp : undefined;
    const args = { cluster: this.cluster, plan, controllers, network: this.azure?.network ?? [], staticIp };
    return new Edge(`${name}-${plan.part}`, args, { parent: this });
  }

  private serveSites(name: string, stack: Plan, edges: ReadonlyMap<string, Edge>): Map<string, Https> {
    const served = new Map<string, Https>();
    // A site that shares an issuer comes after the site that makes it.
    for (const plan of stack.sites.toSorted((a, b) => Number(ownsIssuer(b)) - Number(ownsIssuer(a)))) {
      const edge = edges.get(plan.edge.name);
      if (!edge) throw new TypeError(`${plan.part} is on ${plan.edge.part}, which is not in the plan.`);
      const args = { ...this.siteArgs(stack, plan, edge), sharedIssuer: served.get(plan.issuer.name)?.issuer };
      served.set(plan.name, new Https(`${name}-${plan.part}`, args, { parent: this }));
    }
    return served;
  }

  private siteArgs(stack: Plan, plan: SitePlan, edge: Edge): HttpsArgs {
    const { ref } = plan.issuer;
    const needed = this.addonsNamed(["cert-manager", ...addonsWith(stack, ref.kind, ref.name)]);
    const backends = this.addonsNamed(
      plan.settings.routes.flatMap(({ service, namespace }) => addonsWith(stack, "Service", service, namespace)),
    );
    // The zone and the solver's identity are those of `https.azureDns`.
    const azure = plan.name === DEFAULT ? this.azure : undefined;
    return {
      cluster: this.cluster,
      plan,
      edge,
      after: needed.flatMap(({ ready }) => ready),
      backends,
      records: azure?.writeRecords(edge.output.addresses) ?? [],
      azureSolver: azure?.solver,
    };
  }
}

async function asLookupResult(output: pulumi.Output<string>): Promise<LookupResult<string>> {
  return { known: await valueIfKnown(output), output };
}

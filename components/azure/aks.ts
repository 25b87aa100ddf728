import * as pulumi from "@pulumi/pulumi";
import { type AksCluster, policiesOf, requireRunning, requireUnlocked } from "../../azure/aks-cluster";
import { unattendedKubeconfig } from "../../azure/entra";
import type { AksSettings } from "../../config/azure/sections";
import { NOT_KNOWN_YET } from "../../config/azure/values";
import { edgesIn } from "../../config/entries";
import type { Settings } from "../../config/settings";
import { allOrRefuse, Failure } from "../../errors/failure";
import { isFields, mergeAt, valueAt } from "../../kube/fields";
import type { LookupResult } from "../known";
import { warn } from "../messages";
import type { Arm } from "./arm";
import type { DeferredSettings } from "./deferred-settings";
import { sdk } from "./sdk";

const CLUSTER_SETTINGS = ["cluster.aks.name", "cluster.aks.resourceGroup"];

/** The cluster of `cluster.aks`. It is read once. */
export class Aks {
  private cluster: Promise<AksCluster> | undefined;

  constructor(
    private readonly arm: Arm,
    private readonly deferred: DeferredSettings,
    readonly settings: AksSettings,
  ) {}

  /** Like `DeferredSettings.lookUp`, for a lookup that also needs the cluster. */
  lookUp<T>(paths: readonly string[], look: (cluster: AksCluster) => T | Promise<T>): Promise<LookupResult<T>> {
    return this.deferred.lookUp([...CLUSTER_SETTINGS, ...paths], async () => {
      this.cluster ??= this.read();
      return look(await this.cluster);
    });
  }

  /**
   * Runs a check of the cluster. If this program also manages the cluster, the update may add what the cluster lacks
   * now. So in a preview a failed check only warns, and its result is unknown.
   */
  unlessAboutToChange<T>(read: () => T): T | string {
    try {
      return read();
    } catch (error) {
      const managed = this.deferred.isOutput("cluster.aks.name");
      if (!(error instanceof Failure && managed && pulumi.runtime.isDryRun())) throw error;
      warn(`Unless this update changes that, it will be refused: ${error.message}`);
      return NOT_KNOWN_YET;
    }
  }

  /** The settings as they were given, with `cluster.policies` filled in where Azure's description of the cluster tells it. */
  async withPolicies(given: unknown): Promise<unknown> {
    const policies = (await this.lookUp([], policiesOf)).known?.value;
    const isOpen = isFields(given) && valueAt(given, "cluster", "policies") === undefined;
    return policies && isOpen ? mergeAt(given, ["cluster"], { policies }) : given;
  }

  /** Refuses the settings that would make something in a locked node resource group. */
  async requireUnlockedGroups(settings: Settings): Promise<void> {
    const addresses = edgesIn(settings).flatMap(({ part, settings: edge }) =>
      edge?.publicIp && !edge.publicIp.existing ? [{ path: `${part}.publicIp`, ...edge.publicIp }] : [],
    );
    const identities = Object.entries(settings.identities).map(([name, one]) => ({
      path: `identities.${name}`,
      ...one,
    }));
    const checks = [...addresses, ...identities].map(({ path, resourceGroup }) => {
      const setting = `${path}.resourceGroup`;
      return this.lookUp([setting], (cluster) => requireUnlocked(cluster, resourceGroup, setting));
    });
    await allOrRefuse(checks);
  }

  kubeconfig(): Promise<LookupResult<string>> {
    const { name, resourceGroup, subscriptionId, login } = this.settings;
    return this.lookUp([], async (cluster) => {
      requireRunning(cluster);
      const { kubeconfigs } = await this.arm.get(
        {
          what: `the credentials of AKS cluster ${name}`,
          resourceGroup,
          subscriptionId,
          setting: "cluster.aks.resourceGroup",
          role: "Azure Kubernetes Service Cluster User Role",
        },
        (options) =>
          sdk("containerservice").listManagedClusterUserCredentials(
            { resourceName: name, resourceGroupName: resourceGroup, format: "exec" },
            options,
          ),
      );
      return unattendedKubeconfig(Buffer.from(kubeconfigs[0]?.value ?? "", "base64").toString(), login);
    });
  }

  private read(): Promise<AksCluster> {
    const { name, resourceGroup, subscriptionId } = this.settings;
    return this.arm.get(
      { what: `AKS cluster ${name}`, resourceGroup, subscriptionId, setting: "cluster.aks.resourceGroup" },
      (options) =>
        sdk("containerservice").getManagedCluster({ resourceName: name, resourceGroupName: resourceGroup }, options),
    );
  }
}

/** What the lookups of one stack share. */
export interface LookupContext {
  readonly arm: Arm;
  readonly deferred: DeferredSettings;
  /** Absent without `cluster.aks`. */
  readonly aks?: Aks;
}

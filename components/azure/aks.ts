import * as pulumi from "@pulumi/pulumi";
import { type AksCluster, requireRunning } from "../../azure/aks-facts";
import { unattendedKubeconfig } from "../../azure/entra";
import type { AksSettings } from "../../config/azure/sections";
import { NOT_KNOWN_YET } from "../../config/azure/values";
import { Failure } from "../../errors/failure";
import type { Found } from "../known";
import { warn } from "../messages";
import type { Arm } from "./arm";
import type { Given } from "./given";
import { sdk } from "./sdk";

const NAMED_BY = ["cluster.aks.name", "cluster.aks.resourceGroup"];

/** The cluster of `cluster.aks`. It is read once. */
export class Aks {
  private cluster: Promise<AksCluster> | undefined;

  constructor(
    private readonly arm: Arm,
    private readonly given: Given,
    readonly settings: AksSettings,
  ) {}

  /** As `Given.lookUp`, for what also needs the cluster. */
  lookUp<T>(paths: readonly string[], look: (cluster: AksCluster) => T | Promise<T>): Promise<Found<T>> {
    return this.given.lookUp([...NAMED_BY, ...paths], async () => {
      this.cluster ??= this.read();
      return look(await this.cluster);
    });
  }

  /** A preview reads the cluster as it is, although a program that manages it may be about to give it what it lacks. */
  unlessAboutToChange<T>(read: () => T): T | string {
    try {
      return read();
    } catch (error) {
      const managed = this.given.isOutput("cluster.aks.name");
      if (!(error instanceof Failure && managed && pulumi.runtime.isDryRun())) throw error;
      warn(`Unless this update changes that, it will be refused: ${error.message}`);
      return NOT_KNOWN_YET;
    }
  }

  kubeconfig(): Promise<Found<string>> {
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

/** What every lookup of a stack works with. */
export interface Surveyor {
  readonly arm: Arm;
  readonly given: Given;
  /** Absent without `cluster.aks`. */
  readonly aks?: Aks;
}

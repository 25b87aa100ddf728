import * as pulumi from "@pulumi/pulumi";
import { WORKLOAD_IDENTITY_LABELS } from "../../addons/cert-manager";
import { oidcIssuerOf } from "../../azure/aks-cluster";
import { nameForCluster } from "../../azure/ids";
import type { IdentitySettings } from "../../config/azure/sections";
import type { IdentityOutput } from "../../config/outputs";
import type { Aks, LookupContext } from "./aks";
import { sdk } from "./sdk";

export interface WorkloadIdentityArgs {
  /** As namespace/name. */
  readonly serviceAccount: string;
  readonly resourceGroup: pulumi.Output<string>;
  readonly cluster: pulumi.Output<{
    readonly identityName: string;
    readonly location: string;
    readonly issuer: string;
  }>;
  readonly provider: pulumi.ProviderResource | undefined;
}

/** `purpose` tells the identities of one cluster apart. `setting` is the section that holds `resourceGroup`. */
export async function lookUpIdentity(
  { arm, deferred }: LookupContext,
  aks: Aks,
  purpose: string,
  setting: string,
  { serviceAccount, resourceGroup, subscriptionId }: IdentitySettings,
): Promise<WorkloadIdentityArgs> {
  const cluster = await aks.lookUp([], (cluster) => ({
    identityName: `id-${nameForCluster(cluster.id, purpose)}`,
    location: cluster.location,
    issuer: aks.unlessAboutToChange(() => oidcIssuerOf(cluster, setting)),
  }));
  const group = await deferred.lookUp([`${setting}.resourceGroup`], async () => {
    await arm.resourceGroup({ resourceGroup, subscriptionId, setting: `${setting}.resourceGroup` });
    return resourceGroup;
  });
  const { provider } = await arm.subscription(subscriptionId);
  return { serviceAccount, resourceGroup: group.output, cluster: cluster.output, provider };
}

/** A managed identity that one ServiceAccount of one cluster may use. */
export class WorkloadIdentity extends pulumi.ComponentResource {
  readonly principalId: pulumi.Output<string>;
  /** Resolves once the ServiceAccount is trusted. */
  readonly output: pulumi.Output<IdentityOutput>;

  constructor(name: string, args: WorkloadIdentityArgs, opts?: pulumi.ComponentResourceOptions) {
    super("cluster-addons:azure:WorkloadIdentity", name, {}, opts);
    const { serviceAccount, resourceGroup: resourceGroupName, cluster, provider } = args;
    const { UserAssignedIdentity, FederatedIdentityCredential } = sdk("managedidentity");
    const identity = new UserAssignedIdentity(
      name,
      { resourceGroupName, resourceName: cluster.identityName, location: cluster.location },
      { parent: this, provider },
    );
    const credential = new FederatedIdentityCredential(
      name,
      {
        resourceGroupName,
        resourceName: identity.name,
        federatedIdentityCredentialResourceName: "kubernetes",
        issuer: cluster.issuer,
        subject: `system:serviceaccount:${serviceAccount.replace("/", ":")}`,
        audiences: ["api://AzureADTokenExchange"],
      },
      { parent: this, provider },
    );
    this.principalId = identity.principalId;
    this.output = pulumi.all([identity.clientId, identity.principalId, identity.tenantId, credential.id]).apply(
      ([clientId, principalId, tenantId]): IdentityOutput => ({
        clientId,
        principalId,
        tenantId,
        serviceAccount,
        serviceAccountAnnotations: {
          "azure.workload.identity/client-id": clientId,
          "azure.workload.identity/tenant-id": tenantId,
        },
        podLabels: WORKLOAD_IDENTITY_LABELS,
      }),
    );
    this.registerOutputs();
  }
}

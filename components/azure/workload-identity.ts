import * as pulumi from "@pulumi/pulumi";
import { WORKLOAD_IDENTITY_LABELS } from "../../addons/cert-manager";
import { oidcIssuerOf, regionOf } from "../../azure/aks-cluster";
import { explainPolicyError } from "../../azure/arm-errors";
import { nameForCluster } from "../../azure/ids";
import { planTags, type TagPlan, type Tags } from "../../azure/tags";
import type { IdentitySettings } from "../../config/azure/sections";
import type { IdentityOutput } from "../../config/outputs";
import type { Aks, LookupContext } from "./aks";
import type { Subscription } from "./arm";
import { explainingErrors } from "./error-hooks";
import { inSubscription, knownInPreview } from "./resource-options";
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
  readonly subscription: Subscription;
  /** The identity as Azure has it now. Undefined if this run makes it, or makes it anew. */
  readonly live: LiveIdentity | undefined;
  readonly tags: TagPlan;
}

type LiveIdentity = Readonly<Record<"name" | "clientId" | "principalId" | "tenantId", string>>;

/** `purpose` tells the identities of one cluster apart. `setting` is the section that holds `resourceGroup`. */
export async function lookUpIdentity(
  { arm, deferred }: LookupContext,
  aks: Aks,
  purpose: string,
  setting: string,
  { serviceAccount, resourceGroup, subscriptionId }: IdentitySettings,
  tags: Tags,
): Promise<WorkloadIdentityArgs> {
  const cluster = await aks.lookUp([], (cluster) => ({
    identityName: `id-${nameForCluster(cluster.id, purpose)}`,
    location: cluster.location,
    issuer: aks.unlessAboutToChange(() => oidcIssuerOf(cluster, setting)),
  }));
  const where = { resourceGroup, subscriptionId, setting: `${setting}.resourceGroup` };
  const group = await deferred.lookUp([where.setting], async () => {
    await arm.resourceGroup(where);
    return resourceGroup;
  });
  const planned = group.known && cluster.known?.value;
  const found =
    planned &&
    (await arm.find({ ...where, what: `managed identity ${planned.identityName}` }, (options) =>
      sdk("managedidentity").getUserAssignedIdentity(
        { resourceGroupName: resourceGroup, resourceName: planned.identityName },
        options,
      ),
    ));
  const live = planned && found && regionOf(found) === regionOf(planned) ? found : undefined;
  return {
    serviceAccount,
    resourceGroup: group.output,
    cluster: cluster.output,
    subscription: await arm.subscription(subscriptionId),
    live,
    tags: planTags(tags, live),
  };
}

/** A managed identity that one ServiceAccount of one cluster may use. */
export class WorkloadIdentity extends pulumi.ComponentResource {
  readonly principalId: pulumi.Output<string>;
  /** Resolves once the ServiceAccount is trusted. */
  readonly output: pulumi.Output<IdentityOutput>;

  constructor(name: string, args: WorkloadIdentityArgs, opts?: pulumi.ComponentResourceOptions) {
    super("cluster-addons:azure:WorkloadIdentity", name, {}, opts);
    const { serviceAccount, resourceGroup: resourceGroupName, cluster, live, tags } = args;
    const options = { parent: this, ...inSubscription(args.subscription) };
    const { UserAssignedIdentity, FederatedIdentityCredential } = sdk("managedidentity");
    const identity = new UserAssignedIdentity(
      name,
      { resourceGroupName, resourceName: cluster.identityName, location: cluster.location, tags: tags.tags },
      { ...options, ignoreChanges: tags.isSettled ? ["tags"] : [], hooks: explainingErrors(name, explainPolicyError) },
    );
    const idOf = (key: keyof LiveIdentity): pulumi.Output<string> =>
      knownInPreview(identity, identity[key], live?.[key]);
    const credential = new FederatedIdentityCredential(
      name,
      {
        resourceGroupName,
        resourceName: idOf("name"),
        federatedIdentityCredentialResourceName: "kubernetes",
        issuer: cluster.issuer,
        subject: `system:serviceaccount:${serviceAccount.replace("/", ":")}`,
        audiences: ["api://AzureADTokenExchange"],
      },
      options,
    );
    this.principalId = idOf("principalId");
    this.output = pulumi.all([idOf("clientId"), this.principalId, idOf("tenantId"), credential.id]).apply(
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

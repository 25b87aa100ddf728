// Run `npm ci` in the checkout and `npm install` here. Then:
//   pulumi config set azure-native:location westeurope
//   pulumi config set name <3 to 22 lower-case letters and digits, unique in all of Azure>
import { AgentPool, ManagedCluster } from "@pulumi/azure-native/containerservice";
import { ResourceGroup } from "@pulumi/azure-native/resources";
import { StorageAccount } from "@pulumi/azure-native/storage";
import * as pulumi from "@pulumi/pulumi";
import { ClusterAddons, type ClusterAddonsOutputs } from "cluster-addons";

export = async function program(): Promise<ClusterAddonsOutputs> {
  const name = new pulumi.Config().require("name");
  const group = new ResourceGroup("group", { resourceGroupName: `rg-${name}` });
  const nodes = { count: 2, vmSize: "Standard_D4s_v5", osType: "Linux" };

  const cluster = new ManagedCluster("cluster", {
    resourceGroupName: group.name,
    resourceName: `aks-${name}`,
    dnsPrefix: name,
    identity: { type: "SystemAssigned" },
    oidcIssuerProfile: { enabled: true },
    securityProfile: { workloadIdentity: { enabled: true } },
    agentPoolProfiles: [
      { ...nodes, name: "system", mode: "System", nodeTaints: ["CriticalAddonsOnly=true:NoSchedule"] },
    ],
  });
  new AgentPool("workload", {
    ...nodes,
    resourceGroupName: group.name,
    resourceName: cluster.name,
    agentPoolName: "workload",
    mode: "User",
    nodeTaints: ["workload=blast:NoSchedule"],
  });
  const account = new StorageAccount("data", {
    resourceGroupName: group.name,
    accountName: `st${name}`,
    kind: "StorageV2",
    sku: { name: "Standard_LRS" },
  });

  // Outputs, not the same names as text: a first preview would look for things that do not exist yet.
  const addons = await ClusterAddons.create("addons", {
    cluster: { aks: { name: cluster.name, resourceGroup: group.name } },
    edge: { dnsLabel: name },
    https: { acme: { server: "staging" } },
    identities: { site: { serviceAccount: "web/site", resourceGroup: group.name } },
    grants: [{ to: "site", storageAccount: account.name, storageResourceGroup: group.name }],
  });
  return addons.outputs;
};

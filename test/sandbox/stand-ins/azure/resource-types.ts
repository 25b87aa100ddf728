// Part of the Azure stand-in: where each resource type lives, and which changes replace it.

export interface ResourceType {
  /** Its ID, with the SDK's argument names in braces. Changing any of those replaces it. */
  path: string;
  /** The other arguments that replace it. */
  replaceOn?: string[];
}

const GROUP = "/subscriptions/{subscriptionId}/resourceGroups/{resourceGroupName}";
const ACCOUNT = `${GROUP}/providers/Microsoft.Storage/storageAccounts/{accountName}`;
const IDENTITY = `${GROUP}/providers/Microsoft.ManagedIdentity/userAssignedIdentities/{resourceName}`;
const NETWORK = `${GROUP}/providers/Microsoft.Network`;
const VAULT = `${GROUP}/providers/Microsoft.KeyVault/vaults/{vaultName}`;
const BUS = `${GROUP}/providers/Microsoft.ServiceBus/namespaces/{namespaceName}`;
const NSG = `${NETWORK}/networkSecurityGroups/{networkSecurityGroupName}`;

/** By the SDK's type token, less `azure-native:`. */
export const RESOURCE_TYPES = {
  "resources:ResourceGroup": { path: GROUP, replaceOn: ["location"] },
  "containerservice:ManagedCluster": {
    path: `${GROUP}/providers/Microsoft.ContainerService/managedClusters/{resourceName}`,
    replaceOn: ["location", "dnsPrefix"],
  },
  "containerservice:AgentPool": {
    path: `${GROUP}/providers/Microsoft.ContainerService/managedClusters/{resourceName}/agentPools/{agentPoolName}`,
  },
  "storage:StorageAccount": { path: ACCOUNT, replaceOn: ["location"] },
  "storage:BlobContainer": { path: `${ACCOUNT}/blobServices/default/containers/{containerName}` },
  "containerregistry:Registry": { path: `${GROUP}/providers/Microsoft.ContainerRegistry/registries/{registryName}` },
  "keyvault:Vault": { path: VAULT, replaceOn: ["location"] },
  "keyvault:Secret": { path: `${VAULT}/secrets/{secretName}` },
  "servicebus:Namespace": { path: BUS },
  "servicebus:Queue": { path: `${BUS}/queues/{queueName}` },
  // As in the real provider, a new role alone is planned as an update, which Azure then refuses.
  "authorization:RoleAssignment": {
    path: "{scope}/providers/Microsoft.Authorization/roleAssignments/{roleAssignmentName}",
    replaceOn: ["principalId"],
  },
  "managedidentity:UserAssignedIdentity": { path: IDENTITY, replaceOn: ["location"] },
  "managedidentity:FederatedIdentityCredential": {
    path: `${IDENTITY}/federatedIdentityCredentials/{federatedIdentityCredentialResourceName}`,
  },
  "network:PublicIPAddress": {
    path: `${NETWORK}/publicIPAddresses/{publicIpAddressName}`,
    replaceOn: ["location", "zones"],
  },
  "network:Subnet": { path: `${NETWORK}/virtualNetworks/{virtualNetworkName}/subnets/{subnetName}` },
  "network:NetworkSecurityGroup": { path: NSG },
  "network:SecurityRule": { path: `${NSG}/securityRules/{securityRuleName}` },
  "dns:Zone": { path: `${NETWORK}/dnszones/{zoneName}` },
  "dns:RecordSet": { path: `${NETWORK}/dnszones/{zoneName}/{recordType}/{relativeRecordSetName}` },
} satisfies Record<string, ResourceType>;

/** The stand-in serves every type in these versions. */
export const API_VERSIONS = ["2026-02-01-preview", "2025-11-01", "2023-07-01"];

export type TypeName = keyof typeof RESOURCE_TYPES;

function isTypeName(name: string): name is TypeName {
  return name in RESOURCE_TYPES;
}

/** Takes a resource's token, or that of the function that reads it. */
export function typeNameOf(token: string): TypeName {
  const name = token.replace("azure-native:", "").replace(":get", ":");
  if (isTypeName(name)) return name;
  throw new Error(`The Azure stand-in does not serve ${token}.`);
}

/** Whether an ID is the scope's own, or lies beneath it. */
export function within(id: string, scope: string): boolean {
  return `${id}/`.toLowerCase().startsWith(`${scope}/`.toLowerCase());
}

export function pathArguments(type: TypeName): string[] {
  return [...RESOURCE_TYPES[type].path.matchAll(/\{(\w+)\}/g)].map(([, name = ""]) => name);
}

export function replacingArguments(type: TypeName): string[] {
  const { replaceOn = [] }: ResourceType = RESOURCE_TYPES[type];
  return [...pathArguments(type), ...replaceOn];
}

export function idOf(type: TypeName, values: Readonly<Record<string, unknown>>): string {
  return RESOURCE_TYPES[type].path.replace(/\{(\w+)\}/g, (_, name: string) => {
    const value = values[name];
    if (typeof value !== "string" || value === "") throw new Error(`missing required property '${name}'`);
    return value;
  });
}

// Part of the Azure stand-in: shorthand for what a test finds in Azure before it starts.
import { type Fields, textAt } from "../../../../kube/fields";
import type { Arm } from "./arm";
import type { Stored } from "./directory";

export function putCluster(
  arm: Arm,
  resourceName: string,
  resourceGroupName: string,
  more: Fields = {},
  outputs: Fields = {},
) {
  const features = { oidcIssuerProfile: { enabled: true }, securityProfile: { workloadIdentity: { enabled: true } } };
  const cluster = arm.put(
    "containerservice:ManagedCluster",
    { resourceName, resourceGroupName, ...features, ...more },
    outputs,
  );
  return {
    ...cluster,
    kubelet: textAt(cluster.outputs, "identityProfile", "kubeletidentity", "objectId"),
    controlPlane: textAt(cluster.outputs, "identity", "principalId"),
  };
}

export function putAccount(arm: Arm, accountName: string, resourceGroupName: string, more: Fields = {}): Stored {
  return arm.put("storage:StorageAccount", { accountName, resourceGroupName, ...more });
}

export function putRegistry(arm: Arm, registryName: string, resourceGroupName: string, more: Fields = {}): Stored {
  return arm.put("containerregistry:Registry", { registryName, resourceGroupName, ...more });
}

/** The subnet `vnet/nodes`, behind an NSG whose last rule shuts everyone out. Returns its ID. */
export function putGuardedSubnet(arm: Arm, resourceGroupName: string, more: Fields = {}): string {
  const nsg = { resourceGroupName, networkSecurityGroupName: "nsg-nodes", ...more };
  const { id } = arm.put("network:NetworkSecurityGroup", nsg);
  const everyone = { protocol: "*", sourceAddressPrefix: "*", destinationPortRange: "*" };
  arm.put("network:SecurityRule", {
    ...nsg,
    ...everyone,
    securityRuleName: "deny-all",
    direction: "Inbound",
    access: "Deny",
    priority: 1000,
  });
  const subnet = { resourceGroupName, virtualNetworkName: "vnet", subnetName: "nodes", ...more };
  return arm.put("network:Subnet", { ...subnet, networkSecurityGroup: { id } }).id;
}

/** An assignment that somebody else made, under a random name. */
export function putAssignment(arm: Arm, scope: string, principalId: unknown, role: string, more: Fields = {}): Stored {
  const roleDefinitionId = `${scope.split("/").slice(0, 3).join("/")}/providers/Microsoft.Authorization/roleDefinitions/${role}`;
  const inputs = { scope, principalId, principalType: "ServicePrincipal", roleDefinitionId, ...more };
  return arm.put("authorization:RoleAssignment", { ...inputs, roleAssignmentName: crypto.randomUUID() });
}

/** From Azure's list of built-in roles, apart from the product's own table. */
export const ROLES = {
  blobContributor: "ba92f5b4-2d11-453d-a403-e96b0029c9fe",
  blobReader: "2a2b9908-6ea1-4ae2-8e65-a410df84e7d1",
  acrPull: "7f951dda-4ed3-4680-a7ca-43fe172d538d",
  network: "4d97b98b-1d4f-4787-a291-c67834d212e7",
  dnsZone: "befefa01-2a29-4197-83a8-272ff33ce314",
};

export function assignmentsIn(arm: Arm) {
  return arm.all("authorization:RoleAssignment").map(({ inputs }) => ({
    scope: inputs.scope,
    principal: inputs.principalId,
    role: textAt(inputs, "roleDefinitionId")?.split("/").at(-1),
  }));
}

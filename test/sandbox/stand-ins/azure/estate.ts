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

/** A vault on roles, unless `properties` says otherwise. They may also give its `vaultUri`. */
export function putVault(arm: Arm, vaultName: string, resourceGroupName: string, properties: Fields = {}): Stored {
  const inputs = { vaultName, resourceGroupName, properties: { enableRbacAuthorization: true, ...properties } };
  return arm.put("keyvault:Vault", inputs);
}

/** The subnet `vnet/nodes`, behind an NSG whose last rule shuts everyone out. Returns its ID. */
export function putGuardedSubnet(arm: Arm, resourceGroupName: string, more: Fields = {}): string {
  const nsg = { resourceGroupName, networkSecurityGroupName: "nsg-nodes", ...more };
  const { id } = arm.put("network:NetworkSecurityGroup", nsg);
  const everyone = {
    protocol: "*",
    sourceAddressPrefix: "*",
    destinationAddressPrefix: "*",
    destinationPortRange: "*",
  };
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

export { ROLES } from "./access";

export function assignmentsIn(arm: Arm) {
  return arm.all("authorization:RoleAssignment").map(({ inputs }) => ({
    scope: inputs.scope,
    principal: inputs.principalId,
    role: textAt(inputs, "roleDefinitionId")?.split("/").at(-1),
  }));
}

// Part of the Azure stand-in: the properties that Azure fills in. `npm run typecheck` holds them to the SDK's types.
import { randomUUID } from "node:crypto";
import type { GetRegistryResult } from "@pulumi/azure-native/containerregistry";
import type { GetManagedClusterResult } from "@pulumi/azure-native/containerservice";
import type { GetUserAssignedIdentityResult } from "@pulumi/azure-native/managedidentity";
import type { GetPublicIPAddressResult } from "@pulumi/azure-native/network";
import { type Fields, fieldsAt, textAt, valueAt } from "../../../../kube/fields";
import { type Directory, REGION, TENANT } from "./directory";
import type { TypeName } from "./resource-types";

/** `before` holds the outputs of the resource that an update overwrites. */
export function filledIn(arm: Directory, type: TypeName, inputs: Fields, before: Fields | undefined): Fields {
  const location = textAt(inputs, "location") ?? REGION;
  const kept = (make: () => string, ...path: string[]) => textAt(before, ...path) ?? make();
  const principal = (...path: string[]) => kept(() => arm.newPrincipal(), ...path);
  switch (type) {
    case "containerservice:ManagedCluster": {
      const oidc = valueAt(inputs, "oidcIssuerProfile", "enabled") === true;
      const issuerURL = kept(() => `https://oidc.example.test/${randomUUID()}/`, "oidcIssuerProfile", "issuerURL");
      return {
        location,
        powerState: { code: "Running" },
        nodeResourceGroup: `MC_${inputs.resourceGroupName}_${inputs.resourceName}_${location}`,
        identity: { type: "SystemAssigned", principalId: principal("identity", "principalId"), tenantId: TENANT },
        identityProfile: { kubeletidentity: { objectId: principal("identityProfile", "kubeletidentity", "objectId") } },
        oidcIssuerProfile: { enabled: oidc, issuerURL: oidc ? issuerURL : "" },
      } satisfies Partial<GetManagedClusterResult>;
    }
    case "managedidentity:UserAssignedIdentity":
      return {
        location,
        principalId: principal("principalId"),
        clientId: kept(randomUUID, "clientId"),
        tenantId: TENANT,
      } satisfies Partial<GetUserAssignedIdentityResult>;
    case "network:PublicIPAddress":
      return {
        location,
        ipAddress: kept(() => arm.newAddress(), "ipAddress"),
        idleTimeoutInMinutes: 4,
        zones: ["1", "2", "3"],
      } satisfies Partial<GetPublicIPAddressResult>;
    case "storage:StorageAccount":
      return { primaryEndpoints: { blob: `https://${inputs.accountName}.blob.azure.test/` } };
    case "containerregistry:Registry":
      return { loginServer: `${inputs.registryName}.registry.azure.test` } satisfies Partial<GetRegistryResult>;
    case "keyvault:Vault":
      return {
        properties: { vaultUri: `https://${inputs.vaultName}.vault.azure.test/`, ...fieldsAt(inputs, "properties") },
      };
    case "resources:ResourceGroup":
      return { location };
    default:
      return {};
  }
}

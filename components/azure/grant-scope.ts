/** The lookups behind every grant on a storage account or a registry. */

import { lastPartOf, partOf } from "../../azure/ids";
import type { GrantTarget } from "../../config/azure/grants";
import { sameInAzure } from "../../config/azure/values";
import { Failure } from "../../errors/failure";
import type { Arm } from "./arm";
import { sdk } from "./sdk";

/** The resource's own ID, never one that we put together. `prefix` leads to the grant in messages, such as `grants[0].`. */
export async function scopeOf(arm: Arm, target: GrantTarget, prefix: string): Promise<string> {
  const { subscriptionId } = target;
  if ("registry" in target) {
    const { registry: registryName, registryResourceGroup: resourceGroup } = target;
    const registry = await arm.get(
      { what: `registry ${registryName}`, resourceGroup, subscriptionId, setting: `${prefix}registryResourceGroup` },
      (options) => sdk("containerregistry").getRegistry({ registryName, resourceGroupName: resourceGroup }, options),
    );
    return registry.id;
  }
  const { storageAccount: accountName, storageResourceGroup: resourceGroup, container: containerName } = target;
  const where = { resourceGroup, subscriptionId, setting: `${prefix}storageResourceGroup` };
  const account = await arm.get({ ...where, what: `storage account ${accountName}` }, (options) =>
    sdk("storage").getStorageAccount({ accountName, resourceGroupName: resourceGroup }, options),
  );
  if (containerName === undefined) return account.id;
  const container = await arm.get(
    { ...where, what: `container ${containerName} of storage account ${accountName}` },
    (options) =>
      sdk("storage").getBlobContainer({ accountName, containerName, resourceGroupName: resourceGroup }, options),
  );
  return container.id;
}

/**
 * Pulumi would import any assignment, and then replace it with the wanted one: somebody else would lose their access.
 * Returns the ID as Azure spells it. `principalId` is absent while it is not known.
 */
export async function checkImport(
  arm: Arm,
  wanted: { importId: string; scope: string; principalId: string | undefined; roleId: string },
  prefix: string,
): Promise<string> {
  const { importId, scope, principalId, roleId } = wanted;
  const refuse = (problem: string): Failure =>
    new Failure(
      "bad-input",
      `${prefix}importId is not this grant: it ${problem}.`,
      "give the ID of the assignment with this grant's scope, principal and role, or remove importId.",
    );
  const name = lastPartOf(importId);
  if (!sameInAzure(importId, `${scope}/providers/Microsoft.Authorization/roleAssignments/${name}`)) {
    throw refuse(`is not on the scope ${scope}`);
  }
  const found = await arm.get(
    {
      what: `role assignment ${name}`,
      resourceGroup: partOf(scope, "resourceGroups"),
      subscriptionId: partOf(scope, "subscriptions"),
      setting: `${prefix}importId`,
    },
    (options) => sdk("authorization").getRoleAssignment({ scope, roleAssignmentName: name }, options),
  );
  const role = lastPartOf(found.roleDefinitionId);
  if (!sameInAzure(role, roleId)) throw refuse(`gives the role ${role}`);
  if (principalId && !sameInAzure(found.principalId, principalId))
    throw refuse(`is for the principal ${found.principalId}`);
  if (found.condition) throw refuse("has a condition");
  return found.id;
}

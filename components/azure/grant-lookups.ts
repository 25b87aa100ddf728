/** The lookups behind every grant: its scope, and the assignment that it adopts. */

import * as pulumi from "@pulumi/pulumi";
import { lastPartOf, partOf } from "../../azure/ids";
import type { Grant } from "../../config/azure/grants";
import { sameInAzure } from "../../config/azure/values";
import { Failure } from "../../errors/failure";
import { withPlainErrors } from "../messages";
import type { Arm } from "./arm";
import { getResourceId, sdk } from "./sdk";

/** The ID of the resource that a grant is on. `prefix` is the grant's path in messages, such as `grants[0].`. */
export function scopeOf(arm: Arm, { resource, subscriptionId }: Grant, prefix: string): Promise<string> {
  return resource.lookUpScope(({ what, resourceGroup, resourceGroupKey, module, getter, args }) =>
    arm.get({ what, resourceGroup, subscriptionId, setting: prefix + resourceGroupKey }, (options) =>
      getResourceId(module, getter, { ...args, resourceGroupName: resourceGroup }, options),
    ),
  );
}

/**
 * Checks that `importId` is the wanted assignment. Pulumi would import any assignment and then replace it with the
 * wanted one, so somebody else would lose their access.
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
  const existing = await arm.get(
    {
      what: `role assignment ${name}`,
      resourceGroup: partOf(scope, "resourceGroups"),
      subscriptionId: partOf(scope, "subscriptions"),
      setting: `${prefix}importId`,
    },
    (options) => sdk("authorization").getRoleAssignment({ scope, roleAssignmentName: name }, options),
  );
  const role = lastPartOf(existing.roleDefinitionId);
  if (!sameInAzure(role, roleId)) throw refuse(`gives the role ${role}`);
  if (principalId && !sameInAzure(existing.principalId, principalId))
    throw refuse(`is for the principal ${existing.principalId}`);
  if (existing.condition) throw refuse("has a condition");
  return existing.id;
}

/**
 * Runs `checkImport` once the principal and scope resolve. Returns the principal, so that the assignment waits for it.
 */
export function principalAfterImportCheck(
  arm: Arm,
  wanted: { importId: string; scope: pulumi.Output<string>; principalId: pulumi.Output<string>; roleId: string },
  prefix: string,
): pulumi.Output<string> {
  return pulumi.all([wanted.principalId, wanted.scope]).apply(async ([principalId, scope]) => {
    await withPlainErrors(() => checkImport(arm, { ...wanted, scope, principalId }, prefix));
    return principalId;
  });
}

/** The lookups behind every grant: its scope, and the assignment that it adopts. */

import * as pulumi from "@pulumi/pulumi";
import { requireUnassigned } from "../../azure/assignments";
import { lastPartOf, partOf } from "../../azure/ids";
import type { GrantProof, GrantScope } from "../../config/azure/grant-targets/target";
import type { Grant } from "../../config/azure/grants";
import { sameInAzure } from "../../config/azure/values";
import { Failure } from "../../errors/failure";
import { withPlainErrors } from "../messages";
import type { Arm } from "./arm";
import { GrantReader } from "./resource-reader";
import { sdk } from "./sdk";

/** Reads the resource that a grant is on. `prefix` is the grant's path in messages, such as `grants[0].`. */
export function scopeOf(arm: Arm, { resource, subscriptionId }: Grant, prefix: string): Promise<GrantScope> {
  return resource.lookUp(new GrantReader(arm, prefix, subscriptionId));
}

export function requireProvable({ id, endpoint, isPublic }: GrantScope, { service }: GrantProof, prefix: string): void {
  if (endpoint && !isPublic) return;
  const reason = isPublic ? "anybody may read it with no login" : `Azure gives that resource no ${service} endpoint`;
  throw new Failure(
    "bad-input",
    `The grant on ${lastPartOf(id)} cannot be proved: ${reason}.`,
    `remove ${prefix}prove.`,
  );
}

/** Refuses a grant that somebody else has assigned already, with the ID by which to adopt it. */
export async function checkUnassigned(
  arm: Arm,
  { id: scope, role }: GrantScope,
  principalId: string,
  prefix: string,
): Promise<void> {
  requireUnassigned({ scope, role, principalId }, (await arm.assignmentsAt(scope, principalId)) ?? [], prefix);
}

/**
 * Checks that `importId` is the wanted assignment. Pulumi would import any assignment and then replace it with the
 * wanted one, so somebody else would lose their access.
 * Returns the ID as Azure spells it. `principalId` is absent while it is not known.
 */
export async function checkImport(
  arm: Arm,
  wanted: { importId: string; scope: GrantScope; principalId: string | undefined },
  prefix: string,
): Promise<string> {
  const { importId, principalId } = wanted;
  const [scope, roleId] = [wanted.scope.id, wanted.scope.role.id];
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
 * Runs `checkImport`, or without an `importId` `checkUnassigned`, once the principal and scope resolve. Returns the
 * principal, so that the assignment waits for it.
 */
export function principalAfterCheck(
  arm: Arm,
  wanted: { importId: string | undefined; scope: pulumi.Output<GrantScope>; principalId: pulumi.Output<string> },
  prefix: string,
): pulumi.Output<string> {
  return pulumi.all([wanted.principalId, wanted.scope]).apply(async ([principalId, scope]) => {
    const { importId } = wanted;
    await withPlainErrors<unknown>(() =>
      importId
        ? checkImport(arm, { importId, scope, principalId }, prefix)
        : checkUnassigned(arm, scope, principalId, prefix),
    );
    return principalId;
  });
}

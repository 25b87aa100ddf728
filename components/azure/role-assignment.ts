import * as pulumi from "@pulumi/pulumi";
import { type ArmError, explainAssignmentError } from "../../azure/arm-errors";
import { assignmentName, lastPartOf, roleDefinitionId } from "../../azure/ids";
import type { PrincipalType } from "../../config/azure/grants";
import { type Role, roleSchema } from "../../config/azure/roles";
import type { GrantOutput } from "../../config/outputs";
import { textAt } from "../../kube/fields";
import { explainingErrors } from "./error-hooks";
import { sdk } from "./sdk";

export const ADOPT_WITH_IMPORT_ID = "adopt it by setting the grant's importId, or remove the grant.";

export interface RoleAssignmentArgs {
  readonly principalId: pulumi.Output<string>;
  /** The SDK's own default is User, which Azure refuses for a managed identity. */
  readonly principalType: PrincipalType;
  readonly scope: pulumi.Output<string>;
  readonly role: pulumi.Input<Role>;
  /** An existing assignment to adopt. It must have passed `checkImport`. */
  readonly importId?: string;
  readonly aliases?: readonly pulumi.Alias[];
  /** What the user can do if the principal has the role already. */
  readonly fixIfAssigned: string;
}

export interface Assigned {
  readonly resource: pulumi.CustomResource;
  /** Resolves once the assignment exists. */
  readonly output: pulumi.Output<GrantOutput>;
}

/**
 * Azure may spell these in another letter case at any time, which would replace the assignment. A real change also
 * changes the assignment's name, and Pulumi then makes the replacement from the new values.
 */
const IN_THE_NAME = ["scope", "principalId", "roleDefinitionId"];
/** An imported assignment may also differ from our inputs in these. */
const IGNORED_AFTER_IMPORT = [...IN_THE_NAME, "principalType", "roleAssignmentName", "description"];

/** The one place that makes a role assignment. */
export function assignRole(name: string, args: RoleAssignmentArgs, parent: pulumi.Resource): Assigned {
  const { principalId, principalType, scope, role, importId } = args;
  const derivedName = pulumi
    .all([scope, principalId, role])
    .apply(([scope, principal, role]) => assignmentName(scope, principal, role.id));
  const resource = new (sdk("authorization").RoleAssignment)(
    name,
    {
      roleAssignmentName: importId ? lastPartOf(importId) : derivedName,
      scope,
      principalId,
      principalType,
      roleDefinitionId: pulumi.all([scope, role]).apply(([scope, role]) => roleDefinitionId(scope, role.id)),
    },
    {
      parent,
      aliases: [...(args.aliases ?? [])],
      import: importId,
      ignoreChanges: importId ? IGNORED_AFTER_IMPORT : IN_THE_NAME,
      hooks: explainingErrors(name, (error, failed) => explain(error, failed, args.fixIfAssigned)),
    },
  );
  const output = pulumi
    .all([principalId, scope, role, resource.scope, resource.id])
    // The scope as it is spelt in the state, so that the outputs do not change with Azure's letter case.
    .apply(([principal, scope, role, stored]): GrantOutput => ({ principal, role: role.name, scope: stored ?? scope }));
  return { resource, output };
}

/** For what the lookups cannot foresee, such as an assignment that was made after them. */
function explain(error: ArmError, failed: pulumi.ErrorHookArgs, fixIfAssigned: string): string | undefined {
  const { failedOperation, newInputs } = failed;
  const [scope = "", principalId = ""] = ["scope", "principalId"].map((key) => textAt(newInputs, key));
  const role = roleSchema.safeParse(textAt(newInputs, "roleDefinitionId")).data?.name ?? "";
  return failedOperation === "create"
    ? explainAssignmentError(error, { scope, principalId, role }, fixIfAssigned)
    : undefined;
}

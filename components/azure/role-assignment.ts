import * as pulumi from "@pulumi/pulumi";
import { explainAssignmentError } from "../../azure/arm-errors";
import { assignmentName, lastPartOf, roleDefinitionId } from "../../azure/ids";
import type { PrincipalType } from "../../config/azure/grants";
import type { Role } from "../../config/azure/roles";
import type { GrantOutput } from "../../config/outputs";
import { textAt } from "../../kube/fields";
import { sdk } from "./sdk";

export const ADOPT_WITH_IMPORT_ID = "adopt it by setting the grant's importId, or remove the grant.";

export interface RoleAssignmentArgs {
  readonly principalId: pulumi.Output<string>;
  /** The SDK's own default is User, which Azure refuses for a managed identity. */
  readonly principalType: PrincipalType;
  readonly scope: pulumi.Output<string>;
  readonly role: Role;
  /** An assignment that `checkImport` vouches for. */
  readonly importId?: string;
  /** An earlier name in the state. */
  readonly formerly?: string;
  /** What the user can do if the principal has the role already. */
  readonly ifHeld: string;
}

export interface Assigned {
  readonly resource: pulumi.CustomResource;
  /** Resolves once the assignment exists. */
  readonly output: pulumi.Output<GrantOutput>;
}

/** An import spells these its own way, and any difference would replace the assignment. */
const SETTLED_BY_IMPORT = [
  "scope",
  "principalId",
  "principalType",
  "roleDefinitionId",
  "roleAssignmentName",
  "description",
];

/** The one place that makes a role assignment. */
export function assignRole(name: string, args: RoleAssignmentArgs, parent: pulumi.Resource): Assigned {
  const { principalId, principalType, scope, role, importId } = args;
  const derivedName = pulumi
    .all([scope, principalId])
    .apply(([scope, principal]) => assignmentName(scope, principal, role.id));
  const resource = new (sdk("authorization").RoleAssignment)(
    name,
    {
      roleAssignmentName: importId ? lastPartOf(importId) : derivedName,
      scope,
      principalId,
      principalType,
      roleDefinitionId: scope.apply((scope) => roleDefinitionId(scope, role.id)),
    },
    {
      parent,
      aliases: args.formerly ? [{ name: args.formerly }] : [],
      import: importId,
      ignoreChanges: importId ? SETTLED_BY_IMPORT : [],
      hooks: takesErrorHooks() ? { onError: [explainer(name, args)] } : undefined,
    },
  );
  const output = pulumi
    .all([principalId, scope, resource.id])
    .apply(([principal, scope]): GrantOutput => ({ principal, role: role.name, scope }));
  return { resource, output };
}

/** Pulumi's mocks claim to, and then crash. They run no hook anyway. */
function takesErrorHooks(): boolean {
  return pulumi.runtime.getMonitor()?.registerErrorHook !== undefined;
}

/** The provider cannot list assignments, so a twin under another name shows only when Azure refuses ours. */
function explainer(name: string, { role, ifHeld }: RoleAssignmentArgs): pulumi.ErrorHook {
  return new pulumi.ErrorHook(`cluster-addons:explain:${name}`, async ({ failedOperation, errors, newInputs }) => {
    const [scope = "", principalId = ""] = ["scope", "principalId"].map((key) => textAt(newInputs, key));
    const explanation = explainAssignmentError(errors[0] ?? "", { scope, principalId, role: role.name }, ifHeld);
    if (failedOperation === "create" && explanation) await pulumi.log.error(explanation);
    return false;
  });
}

import * as pulumi from "@pulumi/pulumi";
import { explainAssignmentError, parseArmError } from "../../azure/arm-errors";
import { assignmentName, lastPartOf, roleDefinitionId } from "../../azure/ids";
import type { PrincipalType } from "../../config/azure/grants";
import { type Role, roleSchema } from "../../config/azure/roles";
import type { GrantOutput } from "../../config/outputs";
import { textAt } from "../../kube/fields";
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
  /** Earlier names in the state. */
  readonly formerNames?: readonly string[];
  /** What the user can do if the principal has the role already. */
  readonly fixIfAssigned: string;
}

export interface Assigned {
  readonly resource: pulumi.CustomResource;
  /** Resolves once the assignment exists. */
  readonly output: pulumi.Output<GrantOutput>;
}

/** An imported assignment may spell these differently from our inputs, and any difference would replace it. */
const IGNORED_AFTER_IMPORT = [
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
      aliases: args.formerNames?.map((name) => ({ name })),
      import: importId,
      ignoreChanges: importId ? IGNORED_AFTER_IMPORT : [],
      hooks: supportsErrorHooks() ? { onError: [explainErrorsHook(name, args)] } : undefined,
    },
  );
  const output = pulumi
    .all([principalId, scope, role, resource.id])
    .apply(([principal, scope, role]): GrantOutput => ({ principal, role: role.name, scope }));
  return { resource, output };
}

/** Pulumi's mocks report that they support error hooks, but crash when one is registered. They run no hooks anyway. */
function supportsErrorHooks(): boolean {
  return pulumi.runtime.getMonitor()?.registerErrorHook !== undefined;
}

/** By run of a program: one process may run several. */
const hookCounts = new WeakMap<object, Map<string, number>>();

/** Resources of different types may share a name, but the engine refuses a second hook with one. */
function uniqueHookName(name: string): string {
  const run = pulumi.runtime.getMonitor() ?? hookCounts;
  const counts = hookCounts.get(run) ?? new Map<string, number>();
  const count = (counts.get(name) ?? 0) + 1;
  hookCounts.set(run, counts.set(name, count));
  return count === 1 ? name : `${name}#${count}`;
}

/** The provider cannot list assignments, so we learn of a duplicate under another name only when Azure refuses ours. */
function explainErrorsHook(name: string, { fixIfAssigned }: RoleAssignmentArgs): pulumi.ErrorHook {
  return new pulumi.ErrorHook(
    uniqueHookName(`cluster-addons:explain:${name}`),
    async ({ failedOperation, errors, newInputs }) => {
      const [scope = "", principalId = ""] = ["scope", "principalId"].map((key) => textAt(newInputs, key));
      const role = roleSchema.safeParse(textAt(newInputs, "roleDefinitionId")).data?.name ?? "";
      const error = parseArmError(errors[0] ?? "");
      const explanation = explainAssignmentError(error, { scope, principalId, role }, fixIfAssigned);
      if (failedOperation === "create" && explanation) await pulumi.log.error(explanation);
      return false;
    },
  );
}

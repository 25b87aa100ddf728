/** The grant components, for programs that need a role assignment and nothing else. */
import * as pulumi from "@pulumi/pulumi";
import { registry } from "../../config/azure/grant-targets/registry";
import { storage } from "../../config/azure/grant-targets/storage";
import type { GrantTarget } from "../../config/azure/grant-targets/target";
import { type Grant, grantArgsSchema } from "../../config/azure/grants";
import { NOT_KNOWN_YET } from "../../config/azure/values";
import type { GrantOutput } from "../../config/outputs";
import { badSettings, problemsOf } from "../../config/problems";
import { Failure } from "../../errors/failure";
import { isDeferred } from "../known";
import { plainError, withPlainErrors } from "../messages";
import { Arm } from "./arm";
import { principalAfterImportCheck, scopeOf } from "./grant-lookups";
import type { AssignmentOptions, TargetInputs } from "./inputs";
import { ADOPT_WITH_IMPORT_ID, assignRole } from "./role-assignment";

export interface StorageGrantArgs extends AssignmentOptions, TargetInputs<typeof storage> {
  /** The principal's object ID. */
  readonly principalId: pulumi.Input<string>;
}

export interface RegistryGrantArgs extends AssignmentOptions, TargetInputs<typeof registry> {
  /** The principal's object ID. */
  readonly principalId: pulumi.Input<string>;
}

type GrantArgs = AssignmentOptions & { readonly principalId: pulumi.Input<string> };
type Checked = Grant & { readonly principalId: string };

/** A role on a storage account or one of its containers. The role defaults to Storage Blob Data Contributor. */
export class StorageGrant extends pulumi.ComponentResource {
  /** Resolves once the assignment exists. */
  readonly output: pulumi.Output<GrantOutput>;

  constructor(name: string, args: StorageGrantArgs, opts?: pulumi.ComponentResourceOptions) {
    const assign = prepare(name, storage, args, opts);
    super("cluster-addons:azure:StorageGrant", name, {}, opts);
    this.output = assign(this);
    this.registerOutputs();
  }
}

/** A role on a container registry. The role defaults to AcrPull. */
export class RegistryGrant extends pulumi.ComponentResource {
  /** Resolves once the assignment exists. */
  readonly output: pulumi.Output<GrantOutput>;

  constructor(name: string, args: RegistryGrantArgs, opts?: pulumi.ComponentResourceOptions) {
    const assign = prepare(name, registry, args, opts);
    super("cluster-addons:azure:RegistryGrant", name, {}, opts);
    this.output = assign(this);
    this.registerOutputs();
  }
}

/**
 * Checks the plain arguments now, before anything is registered, and the Outputs once they resolve, before any lookup.
 */
function prepare(
  name: string,
  target: GrantTarget,
  args: GrantArgs,
  opts: pulumi.ComponentResourceOptions = {},
): (parent: pulumi.Resource) => pulumi.Output<GrantOutput> {
  const schema = grantArgsSchema(target);
  function check(values: unknown): Checked {
    const parsed = schema.safeParse(values);
    if (parsed.success) return parsed.data;
    throw plainError(badSettings(problemsOf(parsed.error.issues, [name]), { [name]: values }));
  }
  const plainArgs = Object.entries({ ...args }).map(([key, value]) => [key, isDeferred(value) ? NOT_KNOWN_YET : value]);
  const { role, principalType, importId } = check(Object.fromEntries(plainArgs));
  // NOT_KNOWN_YET is a GUID, so the schema would take it for a role's ID.
  if (isDeferred(args.role))
    throw plainError(new Failure("bad-input", `${name}.role is an Output or a promise.`, "give a plain value."));

  return (parent) => {
    const arm = new Arm(name, { ...opts, parent });
    const { principalId: principal, ...rest } = args;
    // The scope does not wait for the principal, so a wrong group fails the preview even if a new identity is unknown.
    const scope = pulumi.output(rest).apply((known) => {
      const checked = check({ ...known, principalId: NOT_KNOWN_YET });
      return withPlainErrors(() => scopeOf(arm, checked, `${name}.`));
    });
    const checkedPrincipal = pulumi
      .output(principal)
      .apply((principalId) => check({ ...Object.fromEntries(plainArgs), principalId }).principalId);
    const principalId = importId
      ? principalAfterImportCheck(arm, { importId, scope, principalId: checkedPrincipal, roleId: role.id }, `${name}.`)
      : checkedPrincipal;
    return assignRole(
      name,
      { principalId, principalType, scope, role, importId, fixIfAssigned: ADOPT_WITH_IMPORT_ID },
      parent,
    ).output;
  };
}

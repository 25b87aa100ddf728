/** The grant components, for programs that need a role assignment and nothing else. */
import * as pulumi from "@pulumi/pulumi";
import type * as z from "zod";
import {
  type GrantTarget,
  type PrincipalType,
  registryGrantSchema,
  storageGrantSchema,
} from "../../config/azure/grants";
import { NOT_KNOWN_YET } from "../../config/azure/values";
import type { GrantOutput } from "../../config/outputs";
import { badSettings, problemsOf } from "../../config/problems";
import { Failure } from "../../errors/failure";
import { isDeferred } from "../known";
import { plainError, withPlainErrors } from "../messages";
import { Arm } from "./arm";
import { checkImport, scopeOf } from "./grant-scope";
import { ADOPT_WITH_IMPORT_ID, assignRole } from "./role-assignment";

export interface AssignmentOptions {
  /** A built-in role's name, or any role's ID. Changing it replaces the assignment. */
  readonly role?: string;
  /** Default: ServicePrincipal, which managed identities are. */
  readonly principalType?: PrincipalType;
  /** Where the resource is. Default: the provider's subscription. */
  readonly subscriptionId?: string;
  /** The whole ID of an assignment with this scope, principal and role, to take over. A destroy then deletes it. */
  readonly importId?: string;
}

export interface StorageTarget extends AssignmentOptions {
  readonly storageAccount: pulumi.Input<string>;
  /** It has no default. */
  readonly storageResourceGroup: pulumi.Input<string>;
  /** Narrows the grant to one blob container. */
  readonly container?: pulumi.Input<string>;
}

export interface RegistryTarget extends AssignmentOptions {
  readonly registry: pulumi.Input<string>;
  /** It has no default. */
  readonly registryResourceGroup: pulumi.Input<string>;
}

export interface StorageGrantArgs extends StorageTarget {
  /** The principal's object ID. */
  readonly principalId: pulumi.Input<string>;
}

export interface RegistryGrantArgs extends RegistryTarget {
  /** The principal's object ID. */
  readonly principalId: pulumi.Input<string>;
}

type GrantArgs = StorageGrantArgs | RegistryGrantArgs;
type Checked = GrantTarget & { readonly principalId: string };

/** A role on a storage account or one of its containers. The role defaults to Storage Blob Data Contributor. */
export class StorageGrant extends pulumi.ComponentResource {
  /** Resolves once the assignment exists. */
  readonly output: pulumi.Output<GrantOutput>;

  constructor(name: string, args: StorageGrantArgs, opts?: pulumi.ComponentResourceOptions) {
    const assign = prepare(name, storageGrantSchema, args, opts);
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
    const assign = prepare(name, registryGrantSchema, args, opts);
    super("cluster-addons:azure:RegistryGrant", name, {}, opts);
    this.output = assign(this);
    this.registerOutputs();
  }
}

/** Checks the plain arguments now, before anything is registered, and the Outputs once they resolve, before any lookup. */
function prepare(
  name: string,
  schema: z.ZodType<Checked>,
  args: GrantArgs,
  opts: pulumi.ComponentResourceOptions = {},
): (parent: pulumi.Resource) => pulumi.Output<GrantOutput> {
  function check(given: unknown): Checked {
    const parsed = schema.safeParse(given);
    if (parsed.success) return parsed.data;
    throw plainError(badSettings(problemsOf(parsed.error.issues, [name]), { [name]: given }));
  }
  const outline = Object.entries({ ...args }).map(([key, value]) => [key, isDeferred(value) ? NOT_KNOWN_YET : value]);
  const { role, principalType, importId } = check(Object.fromEntries(outline));
  // The mark for an unknown value is a GUID, and would pass for a role's ID.
  if (isDeferred(args.role))
    throw plainError(new Failure("bad-input", `${name}.role is an Output or a promise.`, "give a plain value."));

  return (parent) => {
    const arm = new Arm(name, { ...opts, parent });
    const { principalId: principal, ...target } = args;
    // Apart from the principal, so that a wrong group fails the preview even while a new identity is not known.
    const scope = pulumi.output(target).apply((known) => {
      const checked = check({ ...known, principalId: NOT_KNOWN_YET });
      return withPlainErrors(() => scopeOf(arm, checked, `${name}.`));
    });
    const given = pulumi
      .output(principal)
      .apply((principalId) => check({ ...Object.fromEntries(outline), principalId }).principalId);
    const vouchedFor = (importId: string): pulumi.Output<string> =>
      pulumi.all([given, scope]).apply(async ([principalId, scope]) => {
        await withPlainErrors(() => checkImport(arm, { importId, scope, principalId, roleId: role.id }, `${name}.`));
        return principalId;
      });
    const principalId = importId ? vouchedFor(importId) : given;
    return assignRole(name, { principalId, principalType, scope, role, importId, ifHeld: ADOPT_WITH_IMPORT_ID }, parent)
      .output;
  };
}

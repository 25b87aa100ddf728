/** The grant components, for programs that need a role assignment and nothing else. */
import * as pulumi from "@pulumi/pulumi";
import { dnsZone } from "../../config/azure/grant-targets/dns-zone";
import { keyVault } from "../../config/azure/grant-targets/key-vault";
import { registry } from "../../config/azure/grant-targets/registry";
import { scope as anyScope } from "../../config/azure/grant-targets/scope";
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
import { principalAfterCheck, scopeOf } from "./grant-lookups";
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

export interface KeyVaultGrantArgs extends AssignmentOptions, TargetInputs<typeof keyVault> {
  /** The principal's object ID. */
  readonly principalId: pulumi.Input<string>;
}

export interface DnsZoneGrantArgs extends AssignmentOptions, TargetInputs<typeof dnsZone> {
  /** The principal's object ID. */
  readonly principalId: pulumi.Input<string>;
}

export interface ScopeGrantArgs extends AssignmentOptions, TargetInputs<typeof anyScope> {
  /** The principal's object ID. */
  readonly principalId: pulumi.Input<string>;
  /** A built-in role's name, or any role's ID. Changing it replaces the assignment. */
  readonly role: string;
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

/** A role on a container registry. The role defaults to AcrPull, or in ABAC mode to Container Registry Repository Reader. */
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

/** A role on a Key Vault or one of its secrets. The role defaults to Key Vault Secrets User. */
export class KeyVaultGrant extends pulumi.ComponentResource {
  /** Resolves once the assignment exists. */
  readonly output: pulumi.Output<GrantOutput>;

  constructor(name: string, args: KeyVaultGrantArgs, opts?: pulumi.ComponentResourceOptions) {
    const assign = prepare(name, keyVault, args, opts);
    super("cluster-addons:azure:KeyVaultGrant", name, {}, opts);
    this.output = assign(this);
    this.registerOutputs();
  }
}

/** A role on a public DNS zone. The role defaults to DNS Zone Contributor. */
export class DnsZoneGrant extends pulumi.ComponentResource {
  /** Resolves once the assignment exists. */
  readonly output: pulumi.Output<GrantOutput>;

  constructor(name: string, args: DnsZoneGrantArgs, opts?: pulumi.ComponentResourceOptions) {
    const assign = prepare(name, dnsZone, args, opts);
    super("cluster-addons:azure:DnsZoneGrant", name, {}, opts);
    this.output = assign(this);
    this.registerOutputs();
  }
}

/** A role on any resource or resource group, by its ID. */
export class ScopeGrant extends pulumi.ComponentResource {
  /** Resolves once the assignment exists. */
  readonly output: pulumi.Output<GrantOutput>;

  constructor(name: string, args: ScopeGrantArgs, opts?: pulumi.ComponentResourceOptions) {
    const assign = prepare(name, anyScope, args, opts);
    super("cluster-addons:azure:ScopeGrant", name, {}, opts);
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
  const { principalType, importId } = check(Object.fromEntries(plainArgs));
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
    const principalId = principalAfterCheck(arm, { importId, scope, principalId: checkedPrincipal }, `${name}.`);
    return assignRole(
      name,
      { principalId, principalType, scope: scope.id, role: scope.role, importId, fixIfAssigned: ADOPT_WITH_IMPORT_ID },
      parent,
    ).output;
  };
}

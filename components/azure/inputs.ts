/** A grant as the library takes it: Azure's names may be Outputs. */
import type * as pulumi from "@pulumi/pulumi";
import type * as z from "zod";
import type { GRANT_TARGETS } from "../../config/azure/grant-targets/table";
import type { GrantTarget } from "../../config/azure/grant-targets/target";
import type { PrincipalType } from "../../config/azure/grants";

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

type TargetSettings<Target extends GrantTarget> = z.input<z.ZodObject<Target["keys"]>>;

/** The keys of a grant target, as Inputs where the target allows that. */
export type TargetInputs<Target extends GrantTarget> = {
  readonly [Key in keyof TargetSettings<Target>]: Target["takesOutput"] extends Record<Key, true>
    ? pulumi.Input<NonNullable<TargetSettings<Target>[Key]>>
    : TargetSettings<Target>[Key];
};

type GrantOn<Target> = Target extends GrantTarget
  ? TargetInputs<Target> &
      AssignmentOptions &
      (Target["defaultRole"] extends undefined ? { readonly role: string } : unknown)
  : never;

export type GrantInput = GrantOn<(typeof GRANT_TARGETS)[number]> & {
  /** `kubelet`, a name under `identities`, or a principal's object ID. */
  readonly to: pulumi.Input<string>;
  /** Its name in the state. Needed only where two grants differ in nothing but their Outputs. */
  readonly name?: string;
  /** Waits until a pod has used the grant. For blobs or a Key Vault with an identity, and a registry with `kubelet`. */
  readonly prove?: boolean;
};

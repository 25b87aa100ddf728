/** Turns the errors of Azure Resource Manager (ARM) into messages that end in a fix. */
import { Failure } from "../errors/failure";

/** An error from the azure-native provider. */
export interface ArmError {
  /** Azure's error code, such as `ResourceGroupNotFound`. Absent if the request never reached Azure. */
  readonly code: string | undefined;
  /** Azure's own explanation. */
  readonly reason: string | undefined;
  /** All that the provider said. */
  readonly text: string;
}

/**
 * Our code for the provider's own refusal to create a resource whose ID is taken. That error has no code from Azure.
 */
const ID_TAKEN = "ProviderIdTaken";

/** The provider's errors reach us only as text. This is the one place that reads it; the rest goes by `code`. */
export function parseArmError(text: string): ArmError {
  return {
    code: text.includes("cannot create already existing resource") ? ID_TAKEN : /Code="(\w+)"/.exec(text)?.[1],
    reason: /Message="(.*?)"(?: Details=.*)?\s*$/s.exec(text)?.[1],
    text: text.trim(),
  };
}

/** Whether the resource is missing from a resource group that does exist. */
export function isResourceNotFound({ code }: ArmError): boolean {
  return code === "ResourceNotFound" || code === "NotFound";
}

/** What a lookup asks Azure for, in the terms that its error uses. */
export interface ArmRequest {
  /** Such as `storage account stdata`. Absent when the resource group itself is read. */
  readonly what?: string;
  readonly resourceGroup: string;
  readonly subscriptionId?: string;
  /** The setting that names the resource group. The fix tells the user to check it. */
  readonly setting: string;
  /** The role that a login needs for this lookup. Default: Reader. */
  readonly role?: string;
}

export function failedLookup(request: ArmRequest, subscriptionId: string, { code, reason, text }: ArmError): Failure {
  const { what, resourceGroup, setting, role = "Reader" } = request;
  const problem =
    `Cannot read ${what ? `${what} in ` : ""}resource group ${resourceGroup} of subscription ${subscriptionId}.\n` +
    `  ${code && reason ? `Azure answered ${code}: ${reason}` : text}`;
  const check = `check ${what ? "the name and " : ""}${setting}, and set subscriptionId if the group is in another subscription.`;
  if (code?.endsWith("NotFound")) return new Failure("bad-input", problem, check);
  if (code?.endsWith("AuthorizationFailed")) {
    const remedy = `${check} A login with narrow rights gets this answer for a wrong group too. If all is right, give the login ${role} there.`;
    return new Failure("bad-input", problem, remedy);
  }
  return new Failure("cannot-check", problem, "deal with what Azure names, and run it again.");
}

export interface Assignment {
  readonly scope: string;
  readonly principalId: string;
  /** The role's name or GUID. */
  readonly role: string;
}

/** Undefined if Azure's own message says enough. `fixIfAssigned` is the fix for an assignment that exists already. */
export function explainAssignmentError(
  { code, reason }: ArmError,
  wanted: Assignment,
  fixIfAssigned: string,
): string | undefined {
  const { scope, principalId, role } = wanted;
  if (code === ID_TAKEN) {
    return (
      `Principal ${principalId} already has ${role} on ${scope}, through an assignment that cluster-addons made.\n` +
      "Fix: if this stack has it under another name, as after a change of a grant's name or of how its to is written, undo " +
      "that or run pulumi state rename. Adopting it would have the old entry delete it. If another stack has it, remove the grant here, " +
      "or for the cluster's own role on a subnet or a group of addresses, turn off the setting that gives it: grantRole or subnetId."
    );
  }
  if (code === "RoleAssignmentExists") {
    const id = existingIdIn(reason, scope);
    const command = `az role assignment list --scope '${scope}' --role '${role}' --query "[?principalId=='${principalId}'].id" --output tsv`;
    return (
      `Principal ${principalId} already has ${role} on ${scope}, through an assignment that this stack does not own.\n` +
      `Fix: ${fixIfAssigned} ${id ? "Its ID is" : "This prints its ID"}:\n  ${id ?? command}`
    );
  }
  const problem = `Cannot give principal ${principalId} the role ${role} on ${scope}`;
  if (code === "AuthorizationFailed") {
    return `${problem}: this login may not assign roles there.\nFix: give it Role Based Access Control Administrator on that scope. Contributor is not enough.`;
  }
  if (code === "UnmatchedPrincipalType") {
    return `${problem}: it is another type of principal.\nFix: set the grant's principalType to the type that Azure names.`;
  }
  if (code === "PrincipalNotFound") {
    return `${problem}: the tenant has no such principal.\nFix: give its object ID, not an application's client ID.`;
  }
  return undefined;
}

/** Azure's refusal may end in the existing assignment's name, without its hyphens. */
function existingIdIn(reason: string | undefined, scope: string): string | undefined {
  const parts = /\b([0-9a-f]{8})([0-9a-f]{4})([0-9a-f]{4})([0-9a-f]{4})([0-9a-f]{12})\.?$/i.exec(reason ?? "");
  return parts ? `${scope}/providers/Microsoft.Authorization/roleAssignments/${parts.slice(1).join("-")}` : undefined;
}

export function explainPolicyError({ code }: ArmError): string | undefined {
  if (code !== "RequestDisallowedByPolicy") return undefined;
  return "An Azure policy refuses this resource.\nFix: if the policy that Azure names demands tags, give them in the setting tags.";
}

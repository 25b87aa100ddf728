/** Rewords the provider's errors. They reach us as text alone, in which only `Code="…"` is stable. */
import { Failure } from "../errors/failure";

/** What was asked of Azure. */
export interface Sought {
  /** Such as `storage account stdata`. Absent where the group itself is sought. */
  readonly what?: string;
  readonly resourceGroup: string;
  readonly subscriptionId?: string;
  /** The setting that named the group, for the remedy. */
  readonly setting: string;
  /** The role that lets a login do this. Default: Reader. */
  readonly role?: string;
}

export function armCodeOf(message: string): string | undefined {
  return /Code="(\w+)"/.exec(message)?.[1];
}

/** The group is there, and the thing is not. */
export function saysAbsent(message: string): boolean {
  return /^(Resource)?NotFound$/.test(armCodeOf(message) ?? "");
}

export function failedLookup(sought: Sought, subscriptionId: string, message: string): Failure {
  const { what, resourceGroup, setting, role = "Reader" } = sought;
  const code = armCodeOf(message);
  const reason = /Message="(.*?)"(?: Details=.*)?\s*$/s.exec(message)?.[1];
  const problem =
    `Cannot read ${what ? `${what} in ` : ""}resource group ${resourceGroup} of subscription ${subscriptionId}.\n` +
    `  ${code && reason ? `Azure answered ${code}: ${reason}` : message.trim()}`;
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

/** Undefined where Azure's own words say enough. `ifHeld` is what to do about an assignment that exists already. */
export function explainAssignmentError(message: string, wanted: Assignment, ifHeld: string): string | undefined {
  const { scope, principalId, role } = wanted;
  const code = armCodeOf(message);
  if (message.includes("cannot create already existing resource")) {
    return (
      `Principal ${principalId} already has ${role} on ${scope}, through an assignment that cluster-addons made.\n` +
      "Fix: if this stack has it under another name, as after a change of a grant's name or of how its to is written, undo " +
      "that or run pulumi state rename. Adopting it would have the old entry delete it. If another stack has it, remove the grant here."
    );
  }
  if (code === "RoleAssignmentExists") {
    return (
      `Principal ${principalId} already has ${role} on ${scope}, through an assignment that this stack does not own.\n` +
      `Fix: ${ifHeld} This prints its ID:\n` +
      `  az role assignment list --scope '${scope}' --role '${role}' --query "[?principalId=='${principalId}'].id" --output tsv`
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

import type { GrantSettings } from "../config/azure/grants";
import { wasUnnamed } from "../config/azure/roles";
import { NOT_KNOWN_YET } from "../config/azure/values";
import { Failure } from "../errors/failure";

export interface GrantName {
  readonly name: string;
  /**
   * The names that the grant had before the user gave it a `name`, or before we knew its role's name. Without an alias,
   * Pulumi would create the same assignment under the new name and then delete it under the old one.
   */
  readonly formerNames: readonly string[];
}

/**
 * Each grant's name in the state: its principal, resource and role. Order and letter case play no part, so duplicate
 * grants share a name.
 * Pass the settings with every Output still unknown: a name must be the same in a first preview as later.
 */
export function grantNames(grants: readonly GrantSettings[]): GrantName[] {
  const names = grants.map(nameOfGrant);
  for (const [index, grant] of grants.entries()) {
    const first = names.indexOf(nameOfGrant(grant));
    if (first === index || (grant.name === undefined && !partsOf(grant).includes(NOT_KNOWN_YET))) continue;
    throw nameTaken(`grants[${first}]`, `grants[${index}]`, nameOfGrant(grant));
  }
  const taken = new Set(names);
  return grants.map((grant) => {
    const roles = [grant.role, ...(wasUnnamed(grant.role) ? [{ ...grant.role, name: grant.role.id }] : [])];
    const derived = roles.map((role) => nameOfGrant({ ...grant, role, name: undefined }));
    const formerNames = derived.filter((name) => !taken.has(name));
    for (const name of formerNames) taken.add(name);
    return { name: nameOfGrant(grant), formerNames };
  });
}

export function nameTaken(first: string, second: string, name: string): Failure {
  return new Failure(
    "bad-input",
    `${first} and ${second} would both be called ${name}. Nothing was changed.`,
    "give each a name of its own, with the key name.",
  );
}

function partsOf({ to, resource, role }: GrantSettings): string[] {
  return [to, ...resource.nameParts, role.name];
}

function nameOfGrant(grant: GrantSettings): string {
  return grant.name ?? partsOf(grant).join("/").replaceAll(NOT_KNOWN_YET, "output");
}

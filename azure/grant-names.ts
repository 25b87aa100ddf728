import type { GrantSettings } from "../config/azure/grants";
import { NOT_KNOWN_YET } from "../config/azure/values";
import { Failure } from "../errors/failure";

export interface GrantName {
  readonly name: string;
  /**
   * The name that the grant had before the user gave it a `name`, for an alias. Without the alias, Pulumi would create
   * the same assignment under the new name and then delete it under the old one.
   */
  readonly formerName?: string;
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
    throw new Failure(
      "bad-input",
      `grants[${first}] and grants[${index}] would both be called ${names[index]}. Nothing was changed.`,
      "give each a name of its own, with the key name.",
    );
  }
  const derived = grants.map((grant) => nameOfGrant({ ...grant, name: undefined }));
  return grants.map((grant, index) => {
    const ownsDerivedName = derived.findIndex((name) => name === derived[index] && !names.includes(name)) === index;
    return { name: nameOfGrant(grant), formerName: ownsDerivedName ? derived[index] : undefined };
  });
}

function partsOf({ to, resource, role }: GrantSettings): string[] {
  return [to, ...resource.nameParts, role.name];
}

function nameOfGrant(grant: GrantSettings): string {
  return grant.name ?? partsOf(grant).join("/").replaceAll(NOT_KNOWN_YET, "output");
}

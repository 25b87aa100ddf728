import type { GrantSettings } from "../config/azure/grants";
import { NOT_KNOWN_YET } from "../config/azure/values";
import { Failure } from "../errors/failure";

export interface GrantName {
  readonly name: string;
  /** What it was called before the user named it. Under a new name alone, it would be made twice and then deleted. */
  readonly formerly?: string;
}

/**
 * Each grant's name in the state: who, on what, as what. Order and letter case play no part, so twins share a name.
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
    const free = derived.findIndex((name) => name === derived[index] && !names.includes(name)) === index;
    return { name: nameOfGrant(grant), formerly: free ? derived[index] : undefined };
  });
}

function partsOf({ to, resource, role }: GrantSettings): string[] {
  return [to, ...resource.nameParts, role.name];
}

function nameOfGrant(grant: GrantSettings): string {
  return grant.name ?? partsOf(grant).join("/").replaceAll(NOT_KNOWN_YET, "output");
}

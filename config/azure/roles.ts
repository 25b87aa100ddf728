import * as z from "zod";
import { nearest } from "../../errors/wording";
import { GUID, sameInAzure } from "./values";

/**
 * The built-in roles that can be given by name. Their IDs are the same in every tenant. A role's name is part of a
 * grant's name in the state, so adding a role here renames the grants that give that role by its ID.
 */
const BUILT_IN_ROLES = {
  "Storage Blob Data Contributor": "ba92f5b4-2d11-453d-a403-e96b0029c9fe",
  "Storage Blob Data Owner": "b7e6dc6d-f1e8-4753-8033-0f276bb0955b",
  "Storage Blob Data Reader": "2a2b9908-6ea1-4ae2-8e65-a410df84e7d1",
  "Storage Blob Delegator": "db58b8e5-c6ad-4a2a-8342-4190687cbf4a",
  "Storage File Data SMB Share Contributor": "0c867c2a-1d8c-454a-a3db-ab2ea1bdc8bb",
  "Storage File Data SMB Share Reader": "aba4ae5f-2193-4029-9191-0cb91df5e314",
  "Storage Queue Data Contributor": "974c5e8b-45b9-4653-ba55-5f855dd0fb88",
  "Storage Queue Data Message Processor": "8a0f0c08-91a1-4084-bc3d-661d67233fed",
  "Storage Queue Data Message Sender": "c6a89b2d-59bc-44d0-9896-0f6e12d7b80a",
  "Storage Queue Data Reader": "19e7f393-937e-4f77-808e-94535e297925",
  "Storage Account Contributor": "17d1049b-9a84-46fb-8f53-869881c3d3ab",
  "Storage Account Key Operator Service Role": "81a9662b-bebf-436f-a333-f67b29880f12",
  "Reader and Data Access": "c12c1c16-33a1-487b-954d-41c89c60f349",
  AcrPull: "7f951dda-4ed3-4680-a7ca-43fe172d538d",
  AcrPush: "8311e382-0749-4cb8-b61a-304f252e45ec",
  AcrDelete: "c2f4ef07-c644-48eb-af81-4b1b4947fb11",
  "Container Registry Repository Reader": "b93aa761-3e63-49ed-ac28-beffa264f7ac",
  "Container Registry Repository Writer": "2a1e307c-b015-4ebd-883e-5b7698a07328",
  "Container Registry Repository Contributor": "2efddaa5-3f1f-4df3-97df-af3f13818f4c",
  "Network Contributor": "4d97b98b-1d4f-4787-a291-c67834d212e7",
  "DNS Zone Contributor": "befefa01-2a29-4197-83a8-272ff33ce314",
  Reader: "acdd72a7-3385-48ef-bd42-f606fba81ae7",
  Contributor: "b24988ac-6180-42a0-ab88-20f7382dd24c",
} as const;

export interface Role {
  /** The role definition's GUID, in lower case. */
  readonly id: string;
  /** For a role that is not in the table, its GUID again. */
  readonly name: string;
}

export function builtInRole(name: keyof typeof BUILT_IN_ROLES): Role {
  return { id: BUILT_IN_ROLES[name], name };
}

const DEFINITION_PATH = /^(\/subscriptions\/[^/]+)?\/providers\/Microsoft\.Authorization\/roleDefinitions\//i;
const BY_ID = "give the role's ID, which az role definition list --name <role> shows";

/** Reads a role's name or ID. `extra` is one more role that may be given by name, such as a grant target's default. */
export function roleSchemaWith(extra: Role | undefined): z.ZodType<Role, string> {
  const roles = [...Object.entries(BUILT_IN_ROLES).map(([name, id]) => ({ name, id })), ...(extra ? [extra] : [])];
  const names = roles.map(({ name }) => name);
  return z.string("give a built-in role's name, or a role's ID").transform((text, context): Role => {
    const nameOrId = text.trim().replace(DEFINITION_PATH, "");
    const known = roles.find(({ name, id }) => sameInAzure(name, nameOrId) || sameInAzure(id, nameOrId));
    if (known) return known;
    if (GUID.test(nameOrId)) return { name: nameOrId.toLowerCase(), id: nameOrId.toLowerCase() };
    const guess = nameOrId && nearest(nameOrId, names);
    context.addIssue(guess ? `did you mean ${guess}? If not, ${BY_ID}` : BY_ID);
    return z.NEVER;
  });
}

export const roleSchema = roleSchemaWith(undefined);

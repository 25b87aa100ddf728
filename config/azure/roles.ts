import * as z from "zod";
import { nearest } from "../../errors/wording";
import { GUID, sameInAzure } from "./values";

/** Built-in roles have the same IDs in every tenant. Add new ones to LATER_ROLES. */
const FIRST_ROLES = {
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

/** Deployed stacks may give these by their IDs, and then have the ID in a grant's name in the state. */
const LATER_ROLES = {
  "Key Vault Administrator": "00482a5a-887f-4fb3-b363-3b7fe8e74483",
  "Key Vault Certificate User": "db79e9a7-68ee-4b58-9aeb-b90e7c24fcba",
  "Key Vault Certificates Officer": "a4417e6f-fecd-4de8-b567-7b0420556985",
  "Key Vault Crypto User": "12338af0-0e69-4776-bea7-57ae8d297424",
  "Key Vault Reader": "21090545-7ca7-4776-b22c-e363652d74d2",
  "Key Vault Secrets Officer": "b86a8fe4-44ce-4948-aee5-eccb2c155cd7",
  "Key Vault Secrets User": "4633458b-17de-408a-b874-0445c86b69e6",
  "Azure Service Bus Data Owner": "090c5cfd-751d-490a-894a-3ce6f1109419",
  "Azure Service Bus Data Receiver": "4f6d3b9b-027b-4f4c-9142-0e5a2a2247e0",
  "Azure Service Bus Data Sender": "69a216fc-b8fb-44d8-bc22-1f3c2cd27a39",
  "Azure Event Hubs Data Owner": "f526a384-b230-433a-b45c-95f59c4a2dec",
  "Azure Event Hubs Data Receiver": "a638d3c7-ab3a-418d-83e6-5f17a39d4fde",
  "Azure Event Hubs Data Sender": "2b629674-e913-4c01-ae53-ef4638d8f975",
  "Storage Table Data Contributor": "0a9a7e1f-b9d0-4cc4-a60d-0319b160aaa3",
  "Storage Table Data Reader": "76199698-9eea-4c19-bc75-cec21354c6b6",
  "App Configuration Data Reader": "516239f1-63e1-4d78-a4de-a74fb236a071",
  "Cognitive Services OpenAI User": "5e0bd9bd-7b93-4f28-af87-19fc36ad61bd",
  "Managed Identity Operator": "f1a07417-d97a-45cb-824c-7a7467783830",
  "Monitoring Metrics Publisher": "3913510d-42f4-4e42-8a64-420c390055eb",
  "Monitoring Reader": "43d0d8ad-25c7-4714-9337-8ba259a9fe05",
  "Private DNS Zone Contributor": "b12aa53e-6015-4669-85d0-8515ebb3ae7f",
} as const;

const BUILT_IN_ROLES = { ...FIRST_ROLES, ...LATER_ROLES };
const ROLES = Object.entries(BUILT_IN_ROLES).map(([name, id]): Role => ({ name, id }));

export type RoleName = keyof typeof BUILT_IN_ROLES;

export interface Role {
  /** The role definition's GUID, in lower case. */
  readonly id: string;
  /** For a role that is not in the table, its GUID again. */
  readonly name: string;
}

export function builtInRole(name: RoleName): Role {
  return { id: BUILT_IN_ROLES[name], name };
}

export function isOneOf({ id }: Pick<Role, "id">, ...names: RoleName[]): boolean {
  return names.some((name) => sameInAzure(BUILT_IN_ROLES[name], id));
}

/** Whether a deployed stack may know this role by its ID alone. */
export function wasUnnamed({ name }: Role): boolean {
  return name in LATER_ROLES;
}

const DEFINITION_PATH = /^(\/subscriptions\/[^/]+)?\/providers\/Microsoft\.Authorization\/roleDefinitions\//i;
const BY_ID = "give the role's ID, which az role definition list --name <role> shows";

/** Reads a role's name or ID. */
export const roleSchema = z.string("give a built-in role's name, or a role's ID").transform((text, context): Role => {
  const nameOrId = text.trim().replace(DEFINITION_PATH, "");
  const known = ROLES.find(({ name, id }) => sameInAzure(name, nameOrId) || sameInAzure(id, nameOrId));
  if (known) return known;
  if (GUID.test(nameOrId)) return { name: nameOrId.toLowerCase(), id: nameOrId.toLowerCase() };
  const guess = nameOrId && nearest(nameOrId, Object.keys(BUILT_IN_ROLES));
  context.addIssue(guess ? `did you mean ${guess}? If not, ${BY_ID}` : BY_ID);
  return z.NEVER;
});

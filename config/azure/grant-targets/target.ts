/** What the rest of the code needs to know about a kind of resource that a role can be granted on. */
import type * as z from "zod";
import type { Role } from "../roles";

/** A call to one of the `get…` functions of Azure's SDK, described as data so that no target loads the SDK. */
export interface ResourceQuery {
  /** The resource as an error names it, such as `storage account stdata`. */
  readonly what: string;
  readonly resourceGroup: string;
  /** The target's key that holds the resource group. An error tells the user to check it. */
  readonly resourceGroupKey: string;
  /** A module of `@pulumi/azure-native`, such as `storage`. */
  readonly module: string;
  /** A function of that module, such as `getStorageAccount`. */
  readonly getter: string;
  /** The function's arguments, apart from `resourceGroupName`. */
  readonly args: Readonly<Record<string, string>>;
}

/** Reads a resource in the grant's subscription and returns its ID. Fails if it does not exist. */
export type ReadResourceId = (query: ResourceQuery) => Promise<string>;

export interface GrantTarget<Keys extends z.ZodRawShape = z.ZodRawShape> {
  /** With its article, as in "this role allows nothing on a registry". */
  readonly noun: string;
  /** The settings that name the resource. They tell which target a grant is for, so no two targets may share one. */
  readonly keys: Keys;
  /** Whether a program may pass an Output for each key. The schema of such a key must be a `reference`. */
  readonly takesOutput: Readonly<Record<keyof Keys, boolean>>;
  /** Undefined if every grant must name its role. */
  readonly defaultRole: Role | undefined;
  /** Matches the names of roles that allow nothing here. Azure would assign them all the same, so we refuse them. */
  readonly uselessRoles: RegExp | undefined;
  /** The target's part of the grant's name in the state. It ends up in URNs, so it must never change. */
  nameParts(settings: z.output<z.ZodObject<Keys>>): readonly string[];
  /** The scope of the role assignment: the ID that Azure returns, so that a wrong name fails before any change. */
  lookUpScope(settings: z.output<z.ZodObject<Keys>>, readId: ReadResourceId): Promise<string>;
}

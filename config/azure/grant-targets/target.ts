/** What the rest of the code needs to know about a kind of resource that a role can be granted on. */
import type * as z from "zod";
import type { Fields } from "../../../kube/fields";
import type { Role, RoleName } from "../roles";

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

export type AzureResource = Fields & { readonly id: string };

/** Reads in the grant's subscription. Each read fails if the resource does not exist. */
export interface ResourceReader {
  read(query: ResourceQuery): Promise<AzureResource>;
  /** A resource of any type, or a group. `key` is the setting to check if it fails. Default version: the newest. */
  readById(id: string, key: string, apiVersion?: string): Promise<AzureResource>;
  /** A reader for a resource whose whole ID, with its subscription, is in the setting `key`. */
  namedBy(key: string, subscriptionId: string): ResourceReader;
}

export interface WantedRole {
  readonly role: Role;
  /** True if the grant names no role, so that the target may choose one that suits the resource. */
  readonly isDefault: boolean;
}

/** What the lookup of a grant's resource found. */
export interface GrantScope {
  /** The scope of the role assignment: the ID that Azure returns, so that a wrong name fails before any change. */
  readonly id: string;
  /** The role to assign. */
  readonly role: Role;
  /** Where the resource serves its data: a blob endpoint or a vault's URI, or a registry's login server. */
  readonly endpoint?: string;
  /** It answers a request that has no login, so using it proves no grant. */
  readonly isPublic?: boolean;
  /** The container or the secret, if the grant is narrowed to one. */
  readonly item?: string;
}

/** How `prove` uses a grant. */
export interface GrantProof {
  readonly service: "blob" | "vault" | "registry";
  /** What the role allows, and so what the proof tries. */
  readonly access: "read" | "write";
}

export interface ProofRule {
  readonly service: GrantProof["service"];
  /** Whose grants a pod can use: those of a name under `identities`, or the kubelet's. */
  readonly principal: "identity" | "kubelet";
  readonly roles: Readonly<Partial<Record<RoleName, GrantProof["access"]>>>;
}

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
  /** Undefined if no grant on this target can be proved. */
  readonly proof: ProofRule | undefined;
  /** The target's part of the grant's name in the state. It ends up in URNs, so it must never change. */
  nameParts(settings: z.output<z.ZodObject<Keys>>): readonly string[];
  /** Reads the resource, and refuses a role that it would ignore. */
  lookUp(settings: z.output<z.ZodObject<Keys>>, azure: ResourceReader, wanted: WantedRole): Promise<GrantScope>;
}

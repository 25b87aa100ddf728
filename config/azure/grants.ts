/** The schemas of grants. What differs from one kind of resource to another is in grant-targets/. */
import * as z from "zod";
import { flag, matching, section, shortName } from "../values";
import { type GRANT_TARGETS, targetOf } from "./grant-targets/table";
import type { GrantProof, GrantScope, GrantTarget, ResourceReader } from "./grant-targets/target";
import { proofOf } from "./proofs";
import { type Role, roleSchema } from "./roles";
import { GUID, lowerCase, reference, subscriptionId } from "./values";

const assignmentKeys = {
  principalType: z
    .enum(["ServicePrincipal", "User", "Group"], "use ServicePrincipal, User or Group")
    .default("ServicePrincipal"),
  subscriptionId: subscriptionId.optional(),
  importId: matching(
    /^\/subscriptions\/\S+\/providers\/Microsoft\.Authorization\/roleAssignments\/[-0-9a-f]{32,36}$/i,
    "give the assignment's whole ID, as az role assignment list --query '[].id' prints it",
  ).optional(),
};

const entryKeys = {
  to: reference(/^[-a-z0-9]+$/i, "use kubelet, a name under identities, or a principal's ID").transform(lowerCase),
  name: shortName.optional(),
  prove: flag.default(false),
};

const principalId = reference(GUID, "give the principal's object ID, a GUID").transform(lowerCase);

/** The resource that one grant is on: its target, applied to the grant's settings. */
export interface GrantResource {
  /** The settings that name the resource. */
  readonly keys: readonly string[];
  readonly nameParts: readonly string[];
  readonly lookUp: (azure: ResourceReader) => Promise<GrantScope>;
}

/** A checked grant, apart from its principal. */
export interface Grant extends z.output<z.ZodObject<typeof assignmentKeys>> {
  readonly resource: GrantResource;
  /** As the settings have it. The lookup may find that the resource needs another default. */
  readonly role: Role;
}

export type GrantSettings = Grant &
  z.output<z.ZodObject<typeof entryKeys>> & {
    /** Only with `prove`. */
    readonly proof?: GrantProof;
  };
export type PrincipalType = Grant["principalType"];

/** An entry of `grants` as the user writes it. settings.schema.json is made from this type. */
type GrantEntry<Target> = Target extends GrantTarget
  ? z.input<z.ZodObject<typeof entryKeys & Target["keys"] & RoleKey<Target> & typeof assignmentKeys>>
  : never;
type RoleKey<Target extends GrantTarget> = {
  role: Target["defaultRole"] extends Role ? z.ZodOptional<z.ZodString> : z.ZodString;
};

function roleOn({ noun, defaultRole, uselessRoles }: GrantTarget): z.ZodType<Role | undefined> {
  const role = roleSchema.refine(
    ({ name, id }) => name === id || !uselessRoles?.test(name),
    `choose another role: this one allows nothing on ${noun}`,
  );
  return defaultRole ? role.optional() : role;
}

function roleAndResource(
  target: GrantTarget,
  settings: Record<string, unknown> & { readonly role?: Role },
): Pick<Grant, "role" | "resource"> {
  const role = settings.role ?? target.defaultRole;
  if (!role) throw new Error(`A grant on ${target.noun} passed its schema without a role.`);
  const resource: GrantResource = {
    keys: Object.keys(target.keys),
    nameParts: target.nameParts(settings),
    lookUp: (azure) => target.lookUp(settings, azure, { role, isDefault: !settings.role }),
  };
  return { role, resource };
}

/** The arguments of a component such as StorageGrant. */
export function grantArgsSchema(target: GrantTarget): z.ZodType<Grant & { readonly principalId: string }> {
  const schema = section({ principalId, ...target.keys, role: roleOn(target), ...assignmentKeys });
  return schema.transform((args) => ({ ...args, ...roleAndResource(target, args) }));
}

/** The target is chosen first, because a union would report a registry's faults in a storage account's terms. */
export const grantSchema = z
  .custom<GrantEntry<(typeof GRANT_TARGETS)[number]>>()
  .transform((entry, context): GrantSettings => {
    const target = targetOf(entry);
    const schema = section({ ...entryKeys, ...target.keys, role: roleOn(target), ...assignmentKeys });
    const { data, error } = schema.safeParse(entry);
    for (const issue of error?.issues ?? []) context.addIssue({ ...issue });
    if (!data) return z.NEVER;
    const grant = { ...data, ...roleAndResource(target, data) };
    if (!grant.prove) return grant;
    const proof = proofOf(target, grant.to, grant.role);
    if (!("fix" in proof)) return { ...grant, proof };
    context.addIssue({ code: "custom", path: ["prove"], message: proof.fix });
    return z.NEVER;
  });

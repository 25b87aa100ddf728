import * as z from "zod";
import { valueAt } from "../../kube/fields";
import { matching, section, shortName } from "../values";
import { roleSchema } from "./roles";
import { GUID, lowerCase, reference, resourceGroupOf, subscriptionId } from "./values";

export const KUBELET = "kubelet";

/** Azure assigns any role at any scope, even where it allows nothing. */
function roleOtherThan(useless: RegExp, target: string): typeof roleSchema {
  return roleSchema.refine(
    ({ name }) => !useless.test(name),
    `choose another role: this one allows nothing on ${target}`,
  );
}

const assignment = {
  principalType: z
    .enum(["ServicePrincipal", "User", "Group"], "use ServicePrincipal, User or Group")
    .default("ServicePrincipal"),
  subscriptionId: subscriptionId.optional(),
  importId: matching(
    /^\/subscriptions\/\S+\/providers\/Microsoft\.Authorization\/roleAssignments\/[-0-9a-f]{32,36}$/i,
    "give the assignment's whole ID, as az role assignment list --query '[].id' prints it",
  ).optional(),
};

const storage = {
  storageAccount: reference(/^[a-z0-9]{3,24}$/i, "give the account's name: 3 to 24 letters and digits").transform(
    lowerCase,
  ),
  storageResourceGroup: resourceGroupOf("the storage account"),
  container: reference(/^(\$web|\$root|[a-z0-9][-a-z0-9]{1,61}[a-z0-9])$/i, "give a blob container's name")
    .transform(lowerCase)
    .optional(),
  role: roleOtherThan(/^(Acr|Container Registry)/, "a storage account").prefault("Storage Blob Data Contributor"),
  ...assignment,
};

const registry = {
  registry: reference(/^[a-z0-9]{5,50}$/i, "give the registry's name, without .azurecr.io").transform(lowerCase),
  registryResourceGroup: resourceGroupOf("the registry"),
  role: roleOtherThan(/^Storage/, "a registry").prefault("AcrPull"),
  ...assignment,
};

const principalId = reference(GUID, "give the principal's object ID, a GUID").transform(lowerCase);

/** The arguments of the two components. */
export const storageGrantSchema = section({ principalId, ...storage });
export const registryGrantSchema = section({ principalId, ...registry });

const entry = {
  to: reference(/^[-a-z0-9]+$/i, "use kubelet, a name under identities, or a principal's ID").transform(lowerCase),
  name: shortName.optional(),
};
const storageEntry = section({ ...entry, ...storage });
const registryEntry = section({ ...entry, ...registry });

export type GrantSettings = z.output<typeof storageEntry> | z.output<typeof registryEntry>;
export type GrantTarget = z.output<z.ZodObject<typeof storage>> | z.output<z.ZodObject<typeof registry>>;
export type PrincipalType = GrantTarget["principalType"];

/** The kind is chosen first, because a union would report a registry's faults in a storage account's terms. */
export const grantSchema = z
  .custom<z.input<typeof storageEntry> | z.input<typeof registryEntry>>()
  .transform((grant, context): GrantSettings => {
    const forRegistry = (valueAt(grant, "registry") ?? valueAt(grant, "registryResourceGroup")) !== undefined;
    const parsed = (forRegistry ? registryEntry : storageEntry).safeParse(grant);
    for (const issue of parsed.error?.issues ?? []) context.addIssue({ ...issue });
    return parsed.data ?? z.NEVER;
  });

/** The Azure settings other than grants. */
import * as z from "zod";
import { anyText, flag, mapOf, matching, section, shortName } from "../values";
import { lowerCase, reference, resourceGroupOf, subscriptionId } from "./values";

/** kubelogin's modes that need no person. */
const LOGINS = ["azurecli", "azd", "spn", "msi", "workloadidentity", "azurepipelines"] as const;

export const aksSchema = section({
  name: reference(/^[a-z0-9]([-\w]{0,61}[a-z0-9])?$/i, "give the AKS cluster's name"),
  resourceGroup: resourceGroupOf("the cluster"),
  subscriptionId: subscriptionId.optional(),
  login: z.enum(LOGINS, `use a mode that works unattended: ${LOGINS.join(", ")}`).default("azurecli"),
  subnetId: reference(
    /^\/subscriptions\/[^/]+\/resourceGroups\/[^/]+\/providers\/Microsoft\.Network\/virtualNetworks\/[^/]+\/subnets\/[^/]+$/i,
    "give the subnet's whole ID, as az aks show --query 'agentPoolProfiles[].vnetSubnetId' prints it",
  ).optional(),
  grantSubnetRole: flag.default(true),
  securityRule: flag.optional(),
});

export const dnsLabelSchema = matching(
  /^[a-z][-a-z0-9]{1,61}[a-z0-9]$/,
  "give the label alone: 3 to 63 lower-case letters, digits and hyphens, starting with a letter",
);

export const publicIpSchema = section({
  name: reference(
    /^(?!\d+(\.\d+){3}$)[a-z0-9]([-.\w]{0,78}\w)?$/i,
    "give the public IP's name, not its address or ID",
  ).optional(),
  resourceGroup: resourceGroupOf("the public IP"),
  subscriptionId: subscriptionId.optional(),
  existing: flag.default(false),
  grantRole: flag.default(true),
});

export const zoneSchema = reference(
  /^([-a-z0-9]+\.)+[-a-z0-9]+\.?$/i,
  "give the zone's name, such as example.org",
).transform(zoneName);

export const azureDnsSchema = section({
  zone: zoneSchema,
  resourceGroup: resourceGroupOf("the zone"),
  subscriptionId: subscriptionId.optional(),
});

const identitySchema = section({
  serviceAccount: matching(/^[a-z0-9][-a-z0-9]*\/[a-z0-9][-.a-z0-9]*$/, "write it as namespace/name"),
  resourceGroup: resourceGroupOf("the identity"),
  subscriptionId: subscriptionId.optional(),
});

export const identitiesSchema = mapOf(shortName, identitySchema);

/** Azure allows 50 on a resource. The rest are left for our own marks and for policies. */
const MOST_TAGS = 40;

export const tagsSchema = mapOf(
  matching(
    /^(?!cluster-addons-|k8s-azure-|service$)[^<>%&\\?/]{1,512}$/i,
    "give a name without < > % & \\ ? and /. The name service, and those that start with k8s-azure- or cluster-addons-, mark an IP's owner",
  ),
  anyText.max(256, "use at most 256 characters"),
)
  .refine((tags) => Object.keys(tags).length <= MOST_TAGS, `keep at most ${MOST_TAGS}`)
  .refine(
    (tags) => new Set(Object.keys(tags).map(lowerCase)).size === Object.keys(tags).length,
    "give each name once: Azure ignores their letter case",
  );

export type AksSettings = z.output<typeof aksSchema>;
export type PublicIpSettings = z.output<typeof publicIpSchema>;
export type AzureDnsSettings = z.output<typeof azureDnsSchema>;
export type IdentitySettings = z.output<typeof identitySchema>;

export function zoneName(text: string): string {
  return lowerCase(text).replace(/\.$/, "");
}

/** A host's name inside a zone, `@` for the zone itself. Undefined for a host outside it. */
export function nameInZone(host: string, zone: string): string | undefined {
  if (host === zone) return "@";
  return host.endsWith(`.${zone}`) ? host.slice(0, -zone.length - 1) : undefined;
}

/** The Azure settings other than grants. */
import * as z from "zod";
import { flag, mapOf, matching, section, shortName } from "../values";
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

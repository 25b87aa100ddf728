import { builtInRole } from "../roles";
import { zoneSchema } from "../sections";
import { lowerCase, resourceGroupOf } from "../values";
import type { GrantTarget } from "./target";

const keys = {
  dnsZone: zoneSchema,
  /** It has no default. */
  dnsZoneResourceGroup: resourceGroupOf("the DNS zone"),
};

/** A public DNS zone. */
export const dnsZone = {
  noun: "a public DNS zone",
  keys,
  takesOutput: { dnsZone: true, dnsZoneResourceGroup: true },
  defaultRole: builtInRole("DNS Zone Contributor"),
  uselessRoles: /^(?!DNS Zone|Network|Reader$|Contributor$|Monitoring)/,
  proof: undefined,
  // Unlike an account's or a vault's, a zone's name is unique only in its group.
  nameParts: ({ dnsZone, dnsZoneResourceGroup }) => ["zone", lowerCase(dnsZoneResourceGroup), dnsZone],
  async lookUp({ dnsZone: zoneName, dnsZoneResourceGroup }, azure, { role }) {
    const { id } = await azure.read({
      what: `DNS zone ${zoneName}`,
      resourceGroup: dnsZoneResourceGroup,
      resourceGroupKey: "dnsZoneResourceGroup",
      module: "dns",
      getter: "getZone",
      args: { zoneName },
    });
    return { id, role };
  },
} satisfies GrantTarget<typeof keys>;

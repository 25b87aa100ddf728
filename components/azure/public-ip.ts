import * as pulumi from "@pulumi/pulumi";
import { type AksCluster, controlPlanePrincipalOf } from "../../azure/aks-cluster";
import { requireLabelFree, requireOwnedByCluster, requireUsable, tagsFor } from "../../azure/public-ip-checks";
import { builtInRole } from "../../config/azure/roles";
import type { PublicIpSettings } from "../../config/azure/sections";
import { publicIpName } from "../../config/azure/service-annotations";
import { sameInAzure } from "../../config/azure/values";
import { Failure } from "../../errors/failure";
import type { Aks } from "./aks";
import type { Arm } from "./arm";
import { unlessAbsent } from "./deferred-settings";
import { assignRole } from "./role-assignment";
import { sdk } from "./sdk";

const SETTING = "edge.publicIp.resourceGroup";
const OPT_OUT = "edge.publicIp.grantRole";

/** Azure fills these in, and an import takes them for inputs. A difference in `zones` would replace the address. */
const CHOSEN_BY_AZURE = ["id", "ipAddress", "ipTags", "zones", "idleTimeoutInMinutes", "ddosSettings", "deleteOption"];

interface Address {
  readonly name: string;
  readonly resourceGroup: string;
  readonly location: string;
  readonly tags: Record<string, string>;
  /** Only for an IP that exists already, as is `ipAddress`. */
  readonly id?: string;
  readonly ipAddress?: string;
}

export interface PublicIpArgs {
  readonly existing: boolean;
  readonly dnsLabel: string | undefined;
  readonly address: pulumi.Output<Address>;
  /** The ID of our IP, if it exists already: it is in the state, or a destroy kept it. */
  readonly importId?: string;
  /** Absent where the cluster needs no role, or the user gives it. */
  readonly grant?: pulumi.Output<{ readonly scope: string; readonly principalId: string }>;
  readonly provider?: pulumi.ProviderResource;
}

export async function lookUpPublicIp(
  arm: Arm,
  aks: Aks,
  settings: PublicIpSettings,
  dnsLabel: string | undefined,
): Promise<PublicIpArgs> {
  const { resourceGroup, existing, grantRole } = settings;
  const { id: subscriptionId, provider } = await arm.subscription(aks.settings.subscriptionId);
  if (settings.subscriptionId !== undefined && settings.subscriptionId !== subscriptionId) {
    throw new Failure(
      "bad-input",
      `edge.publicIp is in subscription ${settings.subscriptionId}, and the cluster in ${subscriptionId}.`,
      "use an IP in the cluster's subscription: its load balancer looks nowhere else.",
    );
  }
  const where = { resourceGroup, subscriptionId, setting: SETTING };
  const name = publicIpName(aks.settings, settings);
  const address = await aks.lookUp(["edge.publicIp"], async (cluster): Promise<Address> => {
    const read = (options: pulumi.InvokeOptions) =>
      sdk("network").getPublicIPAddress({ resourceGroupName: resourceGroup, publicIpAddressName: name }, options);
    const request = { ...where, what: `public IP ${name}` };
    const ip = await (existing ? arm.get(request, read) : arm.find(request, read));
    if (ip) {
      if (existing) requireLabelFree(ip, dnsLabel);
      else requireOwnedByCluster(ip, cluster);
      requireUsable(ip, cluster);
    }
    return {
      name,
      resourceGroup,
      location: cluster.location,
      tags: tagsFor(cluster),
      id: ip?.id,
      ipAddress: ip?.ipAddress,
    };
  });
  // Azure's cloud controller lists the group's addresses, so a role on the IP alone is not enough.
  // The cluster already has that role on its own node resource group.
  const roleOnGroup = async (cluster: AksCluster) =>
    sameInAzure(cluster.nodeResourceGroup, resourceGroup)
      ? undefined
      : { principalId: controlPlanePrincipalOf(cluster, OPT_OUT), scope: await arm.resourceGroup(where) };
  const grant = grantRole ? unlessAbsent(await aks.lookUp([SETTING], roleOnGroup)) : undefined;
  return {
    existing,
    dnsLabel,
    address: address.output,
    importId: address.known?.value.id,
    grant: grant?.output,
    provider,
  };
}

/** The edge's static address, and the cluster's right to use it. */
export class PublicIp extends pulumi.ComponentResource {
  readonly ipAddress: pulumi.Output<string | undefined>;

  constructor(name: string, args: PublicIpArgs, opts?: pulumi.ComponentResourceOptions) {
    super("cluster-addons:azure:PublicIp", name, {}, opts);
    const { existing, address, grant } = args;
    this.ipAddress = existing ? address.apply(({ ipAddress }) => ipAddress) : this.create(name, args);
    if (grant) {
      const { principalId, scope } = grant;
      const role = builtInRole("Network Contributor");
      const fixIfAssigned = `set ${OPT_OUT} to false.`;
      assignRole(name, { principalId, principalType: "ServicePrincipal", scope, role, fixIfAssigned }, this);
    }
    this.registerOutputs();
  }

  private create(
    name: string,
    { address, dnsLabel, importId, provider }: PublicIpArgs,
  ): pulumi.Output<string | undefined> {
    const ip = new (sdk("network").PublicIPAddress)(
      name,
      {
        publicIpAddressName: address.name,
        resourceGroupName: address.resourceGroup,
        location: address.location,
        tags: address.tags,
        sku: { name: "Standard", tier: "Regional" },
        publicIPAllocationMethod: "Static",
        publicIPAddressVersion: "IPv4",
        dnsSettings: dnsLabel === undefined ? undefined : { domainNameLabel: dnsLabel },
      },
      // Retained: DNS records and allow-lists elsewhere hold this address, and a deleted address is gone for good.
      {
        parent: this,
        provider,
        retainOnDelete: true,
        import: importId,
        ignoreChanges: importId ? CHOSEN_BY_AZURE : [],
      },
    );
    return ip.ipAddress;
  }
}

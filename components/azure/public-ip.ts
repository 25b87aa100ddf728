import * as pulumi from "@pulumi/pulumi";
import { explainPolicyError } from "../../azure/arm-errors";
import {
  requireLabelFree,
  requireNotMadeByAks,
  requireOwnedByCluster,
  requireUsable,
  tagsFor,
} from "../../azure/public-ip-checks";
import { planTags, type TagPlan, type Tags } from "../../azure/tags";
import type { PublicIpSettings } from "../../config/azure/sections";
import { publicIpName } from "../../config/azure/service-annotations";
import { lowerCase, NOT_KNOWN_YET, sameInAzure } from "../../config/azure/values";
import { Failure } from "../../errors/failure";
import type { LookupResult } from "../known";
import type { Aks, LookupContext } from "./aks";
import type { Subscription } from "./arm";
import { unlessAbsent } from "./deferred-settings";
import { explainingErrors } from "./error-hooks";
import { type NetworkRole, neededRole } from "./network-roles";
import { inSubscription, knownInPreview } from "./resource-options";
import { sdk } from "./sdk";

/** Azure fills these in, and an import takes them for inputs. A difference in `zones` would replace the address. */
const CHOSEN_BY_AZURE = ["id", "ipAddress", "ipTags", "zones", "idleTimeoutInMinutes", "ddosSettings", "deleteOption"];

interface Address extends TagPlan {
  readonly name: string;
  readonly resourceGroup: string;
  readonly location: string;
  /** Only for an IP that exists already, as is `ipAddress`. */
  readonly id?: string;
  readonly ipAddress?: string;
}

/** An edge that has `publicIp`. */
export interface StaticEdge {
  readonly name: string;
  /** Such as `edges.public`. */
  readonly part: string;
  readonly publicIp: PublicIpSettings;
  readonly dnsLabel: string | undefined;
}

export interface PublicIpArgs {
  readonly edge: StaticEdge;
  readonly address: LookupResult<Address>;
  readonly subscription: Subscription;
}

export async function lookUpPublicIp(
  { arm }: LookupContext,
  aks: Aks,
  edge: StaticEdge,
  tags: Tags,
): Promise<PublicIpArgs> {
  const { part, publicIp, dnsLabel } = edge;
  const { resourceGroup, existing } = publicIp;
  const subscription = await arm.subscription(aks.settings.subscriptionId);
  if (publicIp.subscriptionId !== undefined && publicIp.subscriptionId !== subscription.id) {
    throw new Failure(
      "bad-input",
      `${part}.publicIp is in subscription ${publicIp.subscriptionId}, and the cluster in ${subscription.id}.`,
      "use an IP in the cluster's subscription: its load balancer looks nowhere else.",
    );
  }
  const name = publicIpName(aks.settings, publicIp, edge.name);
  const setting = `${part}.publicIp.resourceGroup`;
  const request = { what: `public IP ${name}`, resourceGroup, subscriptionId: subscription.id, setting };
  const address = await aks.lookUp([`${part}.publicIp`], async (cluster): Promise<Address> => {
    const read = (options: pulumi.InvokeOptions) =>
      sdk("network").getPublicIPAddress({ resourceGroupName: resourceGroup, publicIpAddressName: name }, options);
    const ip = await (existing ? arm.get(request, read) : arm.find(request, read));
    if (ip) {
      if (!existing) requireOwnedByCluster(ip, cluster, part);
      requireNotMadeByAks(ip, resourceGroup, part);
      requireUsable(ip, cluster, part);
      if (existing) requireLabelFree(ip, dnsLabel, part);
    }
    const plan = planTags(tags, ip, tagsFor(cluster));
    return {
      name,
      resourceGroup,
      location: cluster.location,
      tags: plan.tags,
      // A new label is written together with the tags, which must then be the live ones.
      isSettled: plan.isSettled && ip?.dnsSettings?.domainNameLabel === dnsLabel,
      // Pulumi imports it again whenever this text changes, and Azure's own spelling may. An import changes nothing in Azure.
      id:
        ip &&
        `/subscriptions/${subscription.id}/resourceGroups/${resourceGroup}/providers/Microsoft.Network/publicIPAddresses/${name}`,
      ipAddress: ip?.ipAddress,
    };
  });
  return { edge, address, subscription };
}

/** The cluster's role on a resource group that holds the addresses of one or more edges. */
export interface GroupRole {
  /** Its names in the state, the present one first. */
  readonly names: readonly string[];
  readonly edges: readonly StaticEdge[];
  readonly optOut: string;
  readonly role: pulumi.Output<NetworkRole>;
}

/**
 * Azure's cloud controller lists the group's addresses, so a role on the IP alone is not enough. Edges that share a
 * group share the role, which is named after the group so that it outlasts any one of them.
 */
export async function lookUpGroupRole(
  { arm, deferred }: LookupContext,
  aks: Aks,
  first: StaticEdge,
  edges: readonly StaticEdge[],
): Promise<GroupRole | undefined> {
  const settingOf = ({ part }: StaticEdge): string => `${part}.publicIp.resourceGroup`;
  const [setting, optOut] = [settingOf(first), `${first.part}.publicIp.grantRole`];
  const { resourceGroup } = first.publicIp;
  const found = await aks.lookUp([setting], async (cluster) => {
    // The cluster already has that role on its own node resource group.
    if (sameInAzure(cluster.nodeResourceGroup, resourceGroup)) return undefined;
    const scope = await arm.resourceGroup({ resourceGroup, subscriptionId: aks.settings.subscriptionId, setting });
    return neededRole(arm, cluster, scope, optOut);
  });
  const role = unlessAbsent(found)?.output;
  const byGroup = resourceGroup === NOT_KNOWN_YET ? [] : [`group/${lowerCase(resourceGroup)}`];
  const byEdge = edges.map(({ part }) => part);
  // A first preview does not know an Output's value, and must list the same names as the update.
  const isOutput = edges.every((edge) => deferred.isOutput(settingOf(edge)));
  return role && { names: isOutput ? [...byEdge, ...byGroup] : [...byGroup, ...byEdge], edges, optOut, role };
}

/** An edge's static address. */
export class PublicIp extends pulumi.ComponentResource {
  readonly ipAddress: pulumi.Output<string | undefined>;

  constructor(name: string, args: PublicIpArgs, opts?: pulumi.ComponentResourceOptions) {
    super("cluster-addons:azure:PublicIp", name, {}, opts);
    const { edge, address } = args;
    this.ipAddress = edge.publicIp.existing
      ? address.output.apply(({ ipAddress }) => ipAddress)
      : this.create(name, args);
    this.registerOutputs();
  }

  private create(name: string, args: PublicIpArgs): pulumi.Output<string | undefined> {
    const { dnsLabel } = args.edge;
    const [address, live] = [args.address.output, args.address.known?.value];
    const ip = new (sdk("network").PublicIPAddress)(
      name,
      {
        publicIpAddressName: address.name,
        resourceGroupName: address.resourceGroup,
        location: address.location,
        tags: address.apply(({ tags }) => tags ?? {}),
        sku: { name: "Standard", tier: "Regional" },
        publicIPAllocationMethod: "Static",
        publicIPAddressVersion: "IPv4",
        dnsSettings: dnsLabel === undefined ? undefined : { domainNameLabel: dnsLabel },
      },
      {
        parent: this,
        ...inSubscription(args.subscription),
        // DNS records and allow-lists elsewhere hold this address, and a deleted address is gone for good.
        retainOnDelete: true,
        // An IP of ours that exists is in the state, or a destroy has kept it.
        import: live?.id,
        ignoreChanges: [...(live?.id ? CHOSEN_BY_AZURE : []), ...(live?.isSettled ? ["tags"] : [])],
        hooks: explainingErrors(name, explainPolicyError),
      },
    );
    return knownInPreview(ip, ip.ipAddress, live?.ipAddress);
  }
}

/** The rules in the subnet's network security group (NSG) that let the internet reach the edges. */
import { isIP, isIPv4 } from "node:net";
import type * as pulumi from "@pulumi/pulumi";
import { lastPartOf, nameForCluster, partOf } from "../../azure/ids";
import { placeRules, WEB_PORTS } from "../../azure/security-rule";
import { Failure } from "../../errors/failure";
import type { LookupResult } from "../known";
import { plainError, warn } from "../messages";
import type { Aks } from "./aks";
import type { Arm, Subscription } from "./arm";
import { unlessAbsent } from "./deferred-settings";
import { inSubscription } from "./resource-options";
import { sdk } from "./sdk";

const SETTING = "cluster.aks.subnetId";
/** Reserved for documentation. A rule must have a destination. */
const NOWHERE = "192.0.2.0";

export interface PublicEdge {
  readonly name: string;
  /** Such as `edges.public`. */
  readonly part: string;
  /** Its static address, if that exists already. */
  readonly address: string | undefined;
}

interface RuleLocation {
  readonly resourceGroupName: string;
  readonly networkSecurityGroupName: string;
  readonly securityRuleName: string;
  readonly priority: number;
  readonly exists: boolean;
}

export interface ResolvedRule {
  readonly edge: PublicEdge;
  readonly location: LookupResult<RuleLocation>;
  /** Absent while the subnet is not known. */
  readonly subscription: Subscription | undefined;
}

/** `nsgId` is undefined for a subnet with no NSG, and for one that is not known yet. */
export async function lookUpRules(
  arm: Arm,
  aks: Aks,
  nsgId: string | undefined,
  edges: readonly PublicEdge[],
): Promise<ResolvedRule[]> {
  const { securityRule } = aks.settings;
  if (securityRule === false || edges.length === 0) return [];
  const found = await aks.lookUp([SETTING], async ({ id: clusterId }): Promise<RuleLocation[]> => {
    if (!nsgId) return [];
    const nsg = { resourceGroupName: partOf(nsgId, "resourceGroups"), networkSecurityGroupName: lastPartOf(nsgId) };
    const request = {
      what: `NSG ${nsg.networkSecurityGroupName}`,
      resourceGroup: nsg.resourceGroupName,
      subscriptionId: partOf(nsgId, "subscriptions"),
      setting: SETTING,
    };
    const live = await arm.get(request, (options) => sdk("network").getNetworkSecurityGroup(nsg, options));
    const wanted = edges.map((edge) => ({ ...edge, name: nameForCluster(clusterId, edge.part) }));
    return placeRules(live.name, live.securityRules ?? [], wanted, securityRule === true).map(
      ({ name, priority, exists, warning }) => {
        if (warning) warn(warning);
        return { ...nsg, securityRuleName: name, priority, exists };
      },
    );
  });
  const subscription = nsgId ? await arm.subscription(partOf(nsgId, "subscriptions")) : undefined;
  return edges.flatMap((edge, index) => {
    const { known, output } = found;
    const location = unlessAbsent({
      known: known && { value: known.value[index] },
      output: output.apply((all) => all[index]),
    });
    return location ? [{ edge, location, subscription }] : [];
  });
}

export function allowWebTraffic(
  name: string,
  { edge, location: { known, output: location }, subscription }: ResolvedRule,
  addresses: pulumi.Output<readonly string[]>,
  parent: pulumi.Resource,
): pulumi.Resource {
  return new (sdk("network").SecurityRule)(
    name,
    {
      resourceGroupName: location.resourceGroupName,
      networkSecurityGroupName: location.networkSecurityGroupName,
      securityRuleName: location.securityRuleName,
      priority: location.priority,
      description: "HTTP and HTTPS to the edge of cluster-addons",
      direction: "Inbound",
      access: "Allow",
      protocol: "Tcp",
      sourceAddressPrefix: "Internet",
      sourcePortRange: "*",
      // The load balancer passes packets on with its own address as their destination, not a node's.
      destinationAddressPrefix: addresses.apply((all) => destinationOf(edge, all)),
      destinationPortRanges: WEB_PORTS.map(String),
    },
    {
      parent,
      ...(subscription && inSubscription(subscription)),
      // The rule is in this NSG already, so only the letter case of these can differ, which would replace it.
      ignoreChanges: known?.value.exists ? ["resourceGroupName", "networkSecurityGroupName"] : [],
    },
  );
}

/** A load balancer in Azure has one address in each IP family. */
function destinationOf({ part }: PublicEdge, addresses: readonly string[]): string | undefined {
  const address = addresses.find((one) => isIPv4(one));
  // A run that leaves the edge out, as `--target` may, has no addresses and leaves the rule out too.
  if (address || addresses.length === 0) return address;
  if (!addresses.some((one) => isIP(one))) {
    warn(
      `${part} has a host name, so it is not behind the cluster's load balancer. Its rule in the NSG opens nothing.`,
    );
    return NOWHERE;
  }
  throw plainError(
    new Failure(
      "bad-input",
      `The NSG rule for ${part} needs its IPv4 address, and it has only ${addresses.join(", ")}.`,
      "set cluster.aks.securityRule to false, and open ports 80 and 443 yourself.",
    ),
  );
}

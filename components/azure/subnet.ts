/** The cluster's own subnet. AKS neither gives itself the role there, nor edits the subnet's NSG. */
import * as pulumi from "@pulumi/pulumi";
import { controlPlanePrincipalOf, requireNodesIn } from "../../azure/aks-cluster";
import { lastPartOf, nameForCluster, partOf } from "../../azure/ids";
import { priorityFor, WEB_PORTS } from "../../azure/security-rule";
import { builtInRole } from "../../config/azure/roles";
import type { Aks, LookupContext } from "./aks";
import type { Arm } from "./arm";
import { unlessAbsent } from "./deferred-settings";
import { assignRole } from "./role-assignment";
import { sdk } from "./sdk";

const SETTING = "cluster.aks.subnetId";
const OPT_OUT = "cluster.aks.grantSubnetRole";

interface RuleLocation {
  readonly resourceGroupName: string;
  readonly networkSecurityGroupName: string;
  readonly securityRuleName: string;
  readonly priority: number;
}

export interface ResolvedSubnet {
  readonly scope: pulumi.Output<string>;
  /** Absent where the user gives the role. */
  readonly principalId?: pulumi.Output<string>;
  /** Absent with no NSG, or no edge that faces the internet. */
  readonly rule?: pulumi.Output<RuleLocation>;
  readonly provider?: pulumi.ProviderResource;
}

export async function lookUpSubnet(
  { arm, deferred }: LookupContext,
  aks: Aks,
  subnetId: string,
  facesInternet: boolean,
): Promise<ResolvedSubnet> {
  await aks.lookUp([SETTING], (cluster) => aks.unlessAboutToChange(() => requireNodesIn(cluster, subnetId)));
  const subnet = await deferred.lookUp([SETTING], () => readSubnet(arm, subnetId));
  const nsgId = subnet.known?.value.nsgId;
  const principal = aks.settings.grantSubnetRole
    ? await aks.lookUp([], (cluster) => controlPlanePrincipalOf(cluster, OPT_OUT))
    : undefined;
  const rule = facesInternet
    ? unlessAbsent(await aks.lookUp([SETTING], async ({ id }) => (nsgId ? locateRule(arm, nsgId, id) : undefined)))
    : undefined;
  const provider = nsgId ? (await arm.subscription(partOf(nsgId, "subscriptions"))).provider : undefined;
  return { scope: subnet.output.id, principalId: principal?.output, rule: rule?.output, provider };
}

function requestFor(id: string): { resourceGroup: string; subscriptionId: string; setting: string } {
  return { resourceGroup: partOf(id, "resourceGroups"), subscriptionId: partOf(id, "subscriptions"), setting: SETTING };
}

async function readSubnet(arm: Arm, id: string): Promise<{ id: string; nsgId: string | undefined }> {
  const where = requestFor(id);
  const [virtualNetworkName, subnetName] = [partOf(id, "virtualNetworks"), lastPartOf(id)];
  const subnet = await arm.get({ ...where, what: `subnet ${virtualNetworkName}/${subnetName}` }, (options) =>
    sdk("network").getSubnet({ resourceGroupName: where.resourceGroup, virtualNetworkName, subnetName }, options),
  );
  return { id: subnet.id ?? id, nsgId: subnet.networkSecurityGroup?.id };
}

async function locateRule(arm: Arm, nsgId: string, clusterId: string): Promise<RuleLocation> {
  const where = requestFor(nsgId);
  const nsg = { resourceGroupName: where.resourceGroup, networkSecurityGroupName: lastPartOf(nsgId) };
  const { name, securityRules = [] } = await arm.get(
    { ...where, what: `NSG ${nsg.networkSecurityGroupName}` },
    (options) => sdk("network").getNetworkSecurityGroup(nsg, options),
  );
  const securityRuleName = nameForCluster(clusterId, "edge");
  return { ...nsg, securityRuleName, priority: priorityFor(securityRuleName, name, securityRules) };
}

export interface SubnetArgs extends ResolvedSubnet {
  /** The edge's address, or `*` where it has none before its Service exists. */
  readonly destination: pulumi.Input<string>;
}

export class Subnet extends pulumi.ComponentResource {
  constructor(name: string, args: SubnetArgs, opts?: pulumi.ComponentResourceOptions) {
    super("cluster-addons:azure:Subnet", name, {}, opts);
    const { scope, principalId, rule, destination, provider } = args;
    if (principalId) {
      const role = builtInRole("Network Contributor");
      const fixIfAssigned = `set ${OPT_OUT} to false.`;
      assignRole(name, { principalId, principalType: "ServicePrincipal", scope, role, fixIfAssigned }, this);
    }
    if (rule) {
      new (sdk("network").SecurityRule)(
        name,
        {
          resourceGroupName: rule.resourceGroupName,
          networkSecurityGroupName: rule.networkSecurityGroupName,
          securityRuleName: rule.securityRuleName,
          priority: rule.priority,
          description: "HTTP and HTTPS to the edge of cluster-addons",
          direction: "Inbound",
          access: "Allow",
          protocol: "Tcp",
          sourceAddressPrefix: "Internet",
          sourcePortRange: "*",
          // The load balancer passes packets on with its own address as their destination, not a node's.
          destinationAddressPrefix: destination,
          destinationPortRanges: WEB_PORTS.map(String),
        },
        { parent: this, provider },
      );
    }
    this.registerOutputs();
  }
}

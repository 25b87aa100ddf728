/** The cluster's own subnet. AKS neither gives itself the role there, nor edits the subnet's NSG. */
import * as pulumi from "@pulumi/pulumi";
import { controlPlanePrincipalOf, requireNodesIn } from "../../azure/aks-cluster";
import { lastPartOf, partOf } from "../../azure/ids";
import { isOneOf } from "../../config/azure/roles";
import { ANNOTATIONS } from "../../config/azure/service-annotations";
import { lowerCase, sameInAzure } from "../../config/azure/values";
import type { EdgeSettings } from "../../config/edge";
import type { Entry } from "../../config/entries";
import { allOrRefuse, Failure } from "../../errors/failure";
import type { Aks, LookupContext } from "./aks";
import type { Arm } from "./arm";
import { unlessAbsent } from "./deferred-settings";
import { assignNetworkRole, type NetworkRole, neededRole } from "./network-roles";
import { sdk } from "./sdk";
import { lookUpRules, type PublicEdge, type ResolvedRule } from "./security-rules";

const SETTING = "cluster.aks.subnetId";
const OPT_OUT = "cluster.aks.grantSubnetRole";

type InternalEdge = Entry<EdgeSettings | undefined>;

export interface ResolvedSubnet {
  /** Those that the cluster lacks. `suffix` tells their names in the state apart. */
  readonly roles: readonly { readonly suffix: string; readonly role: pulumi.Output<NetworkRole> }[];
  /** One for each edge that faces the internet. None, where the subnet has no NSG. */
  readonly rules: readonly ResolvedRule[];
}

export async function lookUpSubnet(
  context: LookupContext,
  aks: Aks,
  subnetId: string,
  edges: { readonly internal: readonly InternalEdge[]; readonly public: readonly PublicEdge[] },
): Promise<ResolvedSubnet> {
  const { arm, deferred } = context;
  await aks.lookUp([SETTING], (cluster) => aks.unlessAboutToChange(() => requireNodesIn(cluster, subnetId)));
  const nodes = await deferred.lookUp([SETTING], () => readSubnet(arm, subnetId, SETTING));
  const roleOn = async (suffix: string, read: () => Promise<{ id: string } | undefined>) => {
    const found = await aks.lookUp([SETTING], async (cluster) => {
      const subnet = await read();
      return subnet && aks.settings.grantSubnetRole ? neededRole(arm, cluster, subnet.id, OPT_OUT) : undefined;
    });
    const role = aks.settings.grantSubnetRole ? unlessAbsent(found)?.output : undefined;
    return role ? [{ suffix, role }] : [];
  };
  const others = [...ownSubnetsOf(edges.internal)].map(([name, { part }]) =>
    roleOn(`/${name}`, async () => {
      const id = siblingOf(subnetId, name);
      return sameInAzure(id, subnetId) ? undefined : readSubnet(arm, id, `${part}.serviceAnnotations`);
    }),
  );
  const roles = await allOrRefuse([roleOn("", async () => nodes.known?.value), ...others]);
  return { roles: roles.flat(), rules: await lookUpRules(arm, aks, nodes.known?.value.nsgId, edges.public) };
}

/** The subnets in which internal edges ask for their addresses, by name. */
function ownSubnetsOf(edges: readonly InternalEdge[]): Map<string, InternalEdge> {
  return new Map(
    edges.flatMap((edge): [string, InternalEdge][] => {
      const name = edge.settings?.serviceAnnotations[ANNOTATIONS.internalSubnet];
      return name ? [[lowerCase(name), edge]] : [];
    }),
  );
}

function siblingOf(subnetId: string, name: string): string {
  return `${subnetId.slice(0, subnetId.lastIndexOf("/"))}/${name}`;
}

async function readSubnet(arm: Arm, id: string, setting: string): Promise<{ id: string; nsgId: string | undefined }> {
  const where = { resourceGroup: partOf(id, "resourceGroups"), subscriptionId: partOf(id, "subscriptions"), setting };
  const [virtualNetworkName, subnetName] = [partOf(id, "virtualNetworks"), lastPartOf(id)];
  const subnet = await arm.get({ ...where, what: `subnet ${virtualNetworkName}/${subnetName}` }, (options) =>
    sdk("network").getSubnet({ resourceGroupName: where.resourceGroup, virtualNetworkName, subnetName }, options),
  );
  return { id: subnet.id ?? id, nsgId: subnet.networkSecurityGroup?.id };
}

/** Without `subnetId` we assign nothing, so an internal load balancer in the user's own network would stay pending. */
export async function requireSubnetRole(arm: Arm, aks: Aks, { part, settings }: InternalEdge): Promise<void> {
  if (!aks.settings.grantSubnetRole) return;
  await aks.lookUp([], async (cluster) => {
    const [nodes] = cluster.agentPoolProfiles?.flatMap(({ vnetSubnetID }) => vnetSubnetID ?? []) ?? [];
    if (!nodes || sameInAzure(partOf(nodes, "resourceGroups"), cluster.nodeResourceGroup)) return;
    const scope = siblingOf(nodes, settings?.serviceAnnotations[ANNOTATIONS.internalSubnet] ?? lastPartOf(nodes));
    const applying = await arm.assignmentsAt(scope, controlPlanePrincipalOf(cluster, OPT_OUT));
    // We cannot tell what a custom role allows, so any role but Reader passes.
    if (!applying || applying.some(({ roleId: id }) => !isOneOf({ id }, "Reader"))) return;
    throw new Failure(
      "bad-input",
      `${part} is internal, and the cluster's identity has no role on the subnet ${scope}, where its address would be.`,
      `set ${SETTING} to ${nodes}, and the stack assigns Network Contributor. If the cluster has it through a group, set ${OPT_OUT} to false.`,
    );
  });
}

/** The parent of what the stack makes for the subnet. */
export class Subnet extends pulumi.ComponentResource {
  readonly roles: readonly pulumi.Resource[];

  constructor(name: string, { roles }: ResolvedSubnet, opts?: pulumi.ComponentResourceOptions) {
    super("cluster-addons:azure:Subnet", name, {}, opts);
    this.roles = roles.map(({ suffix, role }) => assignNetworkRole(name + suffix, role, OPT_OUT, this));
    this.registerOutputs();
  }
}

/** What the edges need of Azure's network: static addresses, the cluster's roles, and rules in the subnet's NSG. */
import type * as pulumi from "@pulumi/pulumi";
import { ANNOTATIONS } from "../../config/azure/service-annotations";
import { lowerCase, NOT_KNOWN_YET } from "../../config/azure/values";
import { edgesIn } from "../../config/entries";
import type { Settings } from "../../config/settings";
import { DEFAULT } from "../../edges/names";
import { allOrRefuse } from "../../errors/failure";
import { textAt } from "../../kube/fields";
import { warn } from "../messages";
import type { Aks, LookupContext } from "./aks";
import { assignNetworkRole } from "./network-roles";
import {
  type GroupRole,
  lookUpGroupRole,
  lookUpPublicIp,
  PublicIp,
  type PublicIpArgs,
  type StaticEdge,
} from "./public-ip";
import { allowWebTraffic } from "./security-rules";
import { lookUpSubnet, type ResolvedSubnet, requireSubnetRole, Subnet } from "./subnet";

export interface ResolvedNetwork {
  readonly addresses: readonly PublicIpArgs[];
  readonly groupRoles: readonly GroupRole[];
  readonly subnet?: ResolvedSubnet;
}

export async function lookUpNetwork(context: LookupContext, aks: Aks, settings: Settings): Promise<ResolvedNetwork> {
  const edges = edgesIn(settings);
  const staticEdges = edges.flatMap(({ name, part, settings: edge }): StaticEdge[] =>
    edge?.publicIp ? [{ name, part, publicIp: edge.publicIp, dnsLabel: edge.dnsLabel }] : [],
  );
  const addresses = await allOrRefuse(staticEdges.map((edge) => lookUpPublicIp(context, aks, edge, settings.tags)));
  const groupRoles = await lookUpGroupRoles(context, aks, staticEdges);

  const internal = edges.filter((edge) => edge.settings?.internal);
  const facingInternet = edges
    .filter((edge) => edge.settings?.serviceAnnotations[ANNOTATIONS.internal] !== "true")
    .map(({ name, part }) => {
      const ip = addresses.find(({ edge }) => edge.name === name);
      return { name, part, address: ip?.address.known?.value.ipAddress };
    });
  if (facingInternet.length > 0) await warnOfRouteTable(aks);
  const { subnetId } = aks.settings;
  if (subnetId) {
    const subnet = await lookUpSubnet(context, aks, subnetId, { internal, public: facingInternet });
    return { addresses, groupRoles, subnet };
  }
  await allOrRefuse(internal.map((edge) => requireSubnetRole(context.arm, aks, edge)));
  return { addresses, groupRoles };
}

async function lookUpGroupRoles(context: LookupContext, aks: Aks, all: readonly StaticEdge[]): Promise<GroupRole[]> {
  const groupOf = ({ part, publicIp: { resourceGroup } }: StaticEdge): string =>
    resourceGroup === NOT_KNOWN_YET ? `/${part}` : lowerCase(resourceGroup);
  const edges = all.filter(({ publicIp }) => publicIp.grantRole);
  const lookups = edges.flatMap((edge) => {
    const sharing = edges.filter((other) => groupOf(other) === groupOf(edge));
    return sharing[0] === edge ? [lookUpGroupRole(context, aks, edge, sharing)] : [];
  });
  return (await allOrRefuse(lookups)).filter((role) => role !== undefined);
}

/** Not refused, because it works behind a firewall that translates its own address to the edge's. */
async function warnOfRouteTable(aks: Aks): Promise<void> {
  const found = await aks.lookUp([], (cluster) => textAt(cluster, "networkProfile", "outboundType"));
  if (found.known?.value !== "userDefinedRouting") return;
  warn(
    "The cluster's outbound type is userDefinedRouting, so a public load balancer's replies leave through your firewall and are lost. " +
      "Set internal on the edge, and have the firewall forward to it.",
  );
}

export class AzureNetwork {
  /** Done once Azure can make the load balancers. A rule for an address that Azure chooses comes later, in `admitFor`. */
  readonly prerequisites: readonly pulumi.Resource[];

  private readonly ips: ReadonlyMap<string, PublicIp>;
  private readonly subnet: Subnet | undefined;

  /** `name` is that of `parent`. */
  constructor(
    private readonly name: string,
    private readonly resolved: ResolvedNetwork | undefined,
    private readonly parent: pulumi.Resource,
  ) {
    const { addresses = [], groupRoles = [], subnet } = resolved ?? {};
    this.ips = new Map(
      addresses.map((args) => [args.edge.name, new PublicIp(this.nameFor("ip", args.edge.name), args, { parent })]),
    );
    this.subnet = subnet && new Subnet(`${name}-subnet`, subnet, { parent });
    const rules = [...this.ips].flatMap(
      ([edge, { ipAddress }]) => this.ruleFor(edge)?.(ipAddress.apply((address) => (address ? [address] : []))) ?? [],
    );
    const roles = [...groupRoles.map((role) => this.assignOnGroup(role)), ...(this.subnet?.roles ?? [])];
    this.prerequisites = [...this.ips.values(), ...roles, ...rules];
  }

  /** Only for an edge with `publicIp`. */
  staticIpOf(edge: string): pulumi.Output<string | undefined> | undefined {
    return this.ips.get(edge)?.ipAddress;
  }

  /** Opens the NSG for the address that Azure has chosen for an edge. Undefined if there is nothing left to open. */
  admitFor(edge: string): Admit | undefined {
    return this.ips.has(edge) ? undefined : this.ruleFor(edge);
  }

  private ruleFor(edge: string): Admit | undefined {
    const { subnet } = this;
    const rule = this.resolved?.subnet?.rules.find((rule) => rule.edge.name === edge);
    return subnet && rule && ((addresses) => [allowWebTraffic(this.nameFor("subnet", edge), rule, addresses, subnet)]);
  }

  private assignOnGroup({ names, edges, optOut, role }: GroupRole): pulumi.Resource {
    const [name = "", ...others] = names.map((name) => `${this.name}-ip-role/${name}`);
    // In released stacks, the role is a child of the default edge's IP.
    const ip = edges.some((edge) => edge.name === DEFAULT) ? this.ips.get(DEFAULT) : undefined;
    const aliases = [...others.map((name) => ({ name })), ...(ip ? [{ name: `${this.name}-ip`, parent: ip }] : [])];
    return assignNetworkRole(name, role, optOut, this.parent, aliases);
  }

  private nameFor(subject: string, edge: string): string {
    return `${this.name}-${subject}${edge === DEFAULT ? "" : `-${edge}`}`;
  }
}

type Admit = (addresses: pulumi.Output<readonly string[]>) => readonly pulumi.Resource[];

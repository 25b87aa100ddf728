/** Checks whether the edge may use a public IP that exists already. */
import { ANNOTATIONS } from "../config/azure/service-annotations";
import { lowerCase, sameInAzure } from "../config/azure/values";
import { Failure } from "../errors/failure";
import { type AksCluster, regionOf } from "./aks-cluster";
import { partOf } from "./ids";

export interface PublicIpAddress {
  readonly name: string;
  readonly location?: string;
  readonly sku?: { readonly name?: string; readonly tier?: string };
  readonly publicIPAddressVersion?: string;
  readonly dnsSettings?: { readonly domainNameLabel?: string };
  readonly ipConfiguration?: { readonly id?: string };
  readonly natGateway?: { readonly id?: string };
  readonly tags?: Readonly<Record<string, string>>;
}

const CLUSTER_TAG = "cluster-addons-cluster";

/** A destroy keeps the IP. These tags let the next `up` recognise it as ours. */
export function tagsFor({ id, name }: AksCluster): Record<string, string> {
  return { [CLUSTER_TAG]: lowerCase(`${partOf(id, "resourceGroups")}/${name}`) };
}

export function requireOwnedByCluster(ip: PublicIpAddress, cluster: AksCluster, part: string): void {
  const holder = ip.tags?.[CLUSTER_TAG];
  if (holder === tagsFor(cluster)[CLUSTER_TAG]) return;
  throw new Failure(
    "bad-input",
    `The public IP ${ip.name} exists already, and ${holder ? `belongs to the cluster ${holder}` : "was not made by cluster-addons"}.`,
    `choose another ${part}.publicIp.name, or set ${part}.publicIp.existing to true to use it as it is.`,
  );
}

/** The load balancer controller deletes an IP with one of these tags together with the last Service that uses it. */
const SERVICE_TAGS = ["k8s-azure-service", "service"];

export function requireNotMadeByAks({ name, tags = {} }: PublicIpAddress, resourceGroup: string, part: string): void {
  const tagged = (key: string): [string, string] | undefined =>
    Object.entries(tags).find(([own]) => sameInAzure(own, key));
  if (tagged("aks-managed-type")) {
    throw new Failure(
      "bad-input",
      `The public IP ${name} is one that AKS made for the cluster's own traffic, and may delete at any time.`,
      `remove ${part}.publicIp.existing and its name, and the stack makes an IP of its own.`,
    );
  }
  const [key, services] = SERVICE_TAGS.map(tagged).find((tag) => tag?.[1]) ?? [];
  if (!key) return;
  throw new Failure(
    "bad-input",
    `The public IP ${name} has the tag ${key}, so AKS takes it for its own, and deletes it with the Service ${services}.`,
    `if that Service exists, first annotate it with ${ANNOTATIONS.ipName}=${name}, or it gets a new address. Then run\n` +
      `  az network public-ip update --name ${name} --resource-group ${resourceGroup} --remove tags.${key}\n` +
      "An IP in the node resource group is still deleted with the cluster.",
  );
}

/** The resource that uses an IP, unless that is a load balancer of this cluster. */
function otherUserOf({ ipConfiguration, natGateway }: PublicIpAddress, cluster: AksCluster): string | undefined {
  const user = ipConfiguration?.id?.split("/").slice(0, -2).join("/");
  const isOwnBalancer =
    user &&
    /\/loadBalancers\/[^/]+$/i.test(user) &&
    sameInAzure(partOf(user, "resourceGroups"), cluster.nodeResourceGroup);
  return isOwnBalancer ? undefined : (user ?? natGateway?.id);
}

/** Azure would refuse each of these only later, in an event of a Service that stays pending. */
export function requireUsable(ip: PublicIpAddress, cluster: AksCluster, part: string): void {
  const user = otherUserOf(ip, cluster);
  if (user) {
    throw new Failure(
      "bad-input",
      `The public IP ${ip.name} is attached to ${user}.`,
      `set ${part}.publicIp to a free address. Or detach this one there, which ends the traffic that it carries now.`,
    );
  }
  const region = regionOf({ location: ip.location ?? "" });
  const faults = [
    ...(region === regionOf(cluster) ? [] : [`is in ${region}`]),
    ...(sameInAzure(ip.sku?.name, "Basic") ? ["has the Basic SKU"] : []),
    ...(sameInAzure(ip.sku?.tier, "Global") ? ["has the Global tier"] : []),
    ...(sameInAzure(ip.publicIPAddressVersion, "IPv6") ? ["is an IPv6 address"] : []),
  ];
  if (faults.length === 0) return;
  throw new Failure(
    "bad-input",
    `The public IP ${ip.name} ${faults.join(" and ")}.`,
    `set ${part}.publicIp to a Standard IPv4 address in ${regionOf(cluster)}, the cluster's region.`,
  );
}

/** The load balancer controller would overwrite the label, and the name that somebody relies on would be gone. */
export function requireLabelFree(ip: PublicIpAddress, dnsLabel: string | undefined, part: string): void {
  const held = ip.dnsSettings?.domainNameLabel;
  if (dnsLabel === undefined || held === undefined || held === dnsLabel) return;
  throw new Failure(
    "bad-input",
    `The public IP ${ip.name} has the DNS label ${held}, and ${part}.dnsLabel is ${dnsLabel}.`,
    `set ${part}.dnsLabel to ${held}, or take the label off the IP first, which ends the traffic to that name.`,
  );
}

/** Checks whether the edge may use a public IP that exists already. */
import { lowerCase, sameInAzure } from "../config/azure/values";
import { Failure } from "../errors/failure";
import { type AksCluster, regionOf } from "./aks-cluster";
import { partOf } from "./ids";

export interface PublicIpAddress {
  readonly name: string;
  readonly location?: string;
  readonly sku?: { readonly name?: string };
  readonly publicIPAddressVersion?: string;
  readonly dnsSettings?: { readonly domainNameLabel?: string };
  readonly tags?: Readonly<Record<string, string>>;
}

const CLUSTER_TAG = "cluster-addons-cluster";

/** A destroy keeps the IP. These tags let the next `up` recognise it as ours. */
export function tagsFor({ id, name }: AksCluster): Record<string, string> {
  return { [CLUSTER_TAG]: lowerCase(`${partOf(id, "resourceGroups")}/${name}`) };
}

export function requireOwnedByCluster(ip: PublicIpAddress, cluster: AksCluster): void {
  const holder = ip.tags?.[CLUSTER_TAG];
  if (holder === tagsFor(cluster)[CLUSTER_TAG]) return;
  throw new Failure(
    "bad-input",
    `The public IP ${ip.name} exists already, and ${holder ? `belongs to the cluster ${holder}` : "was not made by cluster-addons"}.`,
    "choose another edge.publicIp.name, or set edge.publicIp.existing to true to use it as it is.",
  );
}

/** Azure would refuse each of these only later, in an event of a Service that stays pending. */
export function requireUsable(ip: PublicIpAddress, cluster: AksCluster): void {
  const region = regionOf({ location: ip.location ?? "" });
  const faults = [
    ...(region === regionOf(cluster) ? [] : [`is in ${region}`]),
    ...(sameInAzure(ip.sku?.name, "Basic") ? ["has the Basic SKU"] : []),
    ...(sameInAzure(ip.publicIPAddressVersion, "IPv6") ? ["is an IPv6 address"] : []),
  ];
  if (faults.length === 0) return;
  throw new Failure(
    "bad-input",
    `The public IP ${ip.name} ${faults.join(" and ")}.`,
    `set edge.publicIp to a Standard IPv4 address in ${regionOf(cluster)}, the cluster's region.`,
  );
}

/** The load balancer controller would overwrite the label, and the name that somebody relies on would be gone. */
export function requireLabelFree(ip: PublicIpAddress, dnsLabel: string | undefined): void {
  const held = ip.dnsSettings?.domainNameLabel;
  if (dnsLabel === undefined || held === undefined || held === dnsLabel) return;
  throw new Failure(
    "bad-input",
    `The public IP ${ip.name} has the DNS label ${held}, and edge.dnsLabel is ${dnsLabel}.`,
    `set edge.dnsLabel to ${held}, or take the label off the IP first.`,
  );
}

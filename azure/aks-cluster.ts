/** Reads what the settings need from an AKS cluster. If the cluster lacks it, the error says how to turn it on. */

import { sameInAzure } from "../config/azure/values";
import type { PoliciesSetting } from "../config/cluster";
import { Failure } from "../errors/failure";
import { partOf } from "./ids";

/** The part of Azure's description of a cluster that we read. */
export interface AksCluster {
  readonly id: string;
  readonly name: string;
  readonly location: string;
  readonly nodeResourceGroup?: string;
  readonly powerState?: { readonly code?: string };
  readonly identity?: {
    readonly principalId?: string;
    readonly userAssignedIdentities?: Readonly<Record<string, { readonly principalId: string }>>;
  };
  readonly identityProfile?: Readonly<Record<string, { readonly objectId?: string }>>;
  readonly oidcIssuerProfile?: { readonly enabled?: boolean; readonly issuerURL?: string };
  readonly securityProfile?: { readonly workloadIdentity?: { readonly enabled?: boolean } };
  readonly sku?: { readonly name?: string };
  /** Null on AKS Automatic, whose system pool is hidden and whose other nodes belong to no pool. */
  readonly agentPoolProfiles?: readonly { readonly vnetSubnetID?: string; readonly mode?: string }[] | null;
  readonly apiServerAccessProfile?: { readonly subnetId?: string };
  readonly nodeResourceGroupProfile?: { readonly restrictionLevel?: string };
}

function refusal(cluster: AksCluster, problem: string, remedy: string): Failure {
  const where = `AKS cluster ${cluster.name} in resource group ${partOf(cluster.id, "resourceGroups")}`;
  return new Failure("bad-input", `${where} ${problem}.`, remedy);
}

function az(cluster: AksCluster, verb: string): string {
  return `az aks ${verb} --name ${cluster.name} --resource-group ${partOf(cluster.id, "resourceGroups")}`;
}

/** The cluster's region as it appears in host names, such as `westeurope`. */
export function regionOf({ location }: Pick<AksCluster, "location">): string {
  return location.toLowerCase().replaceAll(" ", "");
}

export function requireRunning(cluster: AksCluster): void {
  if (cluster.powerState?.code === "Stopped") throw refusal(cluster, "is stopped", az(cluster, "start"));
}

/** The identity that pulls images. Pods with no identity of their own also use it to reach storage. */
export function kubeletPrincipalOf(cluster: AksCluster): string {
  const principalId = cluster.identityProfile?.kubeletidentity?.objectId;
  if (principalId) return principalId;
  throw refusal(
    cluster,
    "has no kubelet identity, which a grant to kubelet needs",
    `run ${az(cluster, "update")} --enable-managed-identity, or set to: to the object ID of the cluster's service principal.`,
  );
}

/** The identity that makes load balancers. `optOut` is the setting with which the user assigns its role instead. */
export function controlPlanePrincipalOf(cluster: AksCluster, optOut: string): string {
  const [assigned] = Object.values(cluster.identity?.userAssignedIdentities ?? {});
  const principalId = cluster.identity?.principalId ?? assigned?.principalId;
  if (principalId) return principalId;
  throw refusal(
    cluster,
    "has no managed identity to give Network Contributor to",
    `run ${az(cluster, "update")} --enable-managed-identity, or give its service principal that role yourself and set ${optOut} to false.`,
  );
}

/** `setting` is the setting that needs a workload identity, for the error. */
export function oidcIssuerOf(cluster: AksCluster, setting: string): string {
  const issuer = cluster.oidcIssuerProfile?.enabled ? cluster.oidcIssuerProfile.issuerURL : undefined;
  const injects = cluster.securityProfile?.workloadIdentity?.enabled === true;
  if (issuer && injects) return issuer;
  const off = [...(issuer ? [] : ["the OIDC issuer"]), ...(injects ? [] : ["workload identity"])].join(" and ");
  throw refusal(
    cluster,
    `has ${off} turned off, which ${setting} needs`,
    `${az(cluster, "update")} --enable-oidc-issuer --enable-workload-identity`,
  );
}

function isAutomatic({ sku }: AksCluster): boolean {
  return sameInAzure(sku?.name, "Automatic");
}

/** Automatic clusters from before May 2026 list a system pool, which is the user's. They have only the Safeguards. */
export function policiesOf(cluster: AksCluster): PoliciesSetting | undefined {
  if (!isAutomatic(cluster)) return undefined;
  return cluster.agentPoolProfiles?.some(({ mode }) => sameInAzure(mode, "System"))
    ? "aks-safeguards"
    : "aks-automatic";
}

/** A deny assignment keeps even an Owner from writing to a locked node resource group. `setting` names the group. */
export function requireUnlocked(cluster: AksCluster, resourceGroup: string, setting: string): void {
  const level = cluster.nodeResourceGroupProfile?.restrictionLevel ?? (isAutomatic(cluster) ? "ReadOnly" : undefined);
  if (!sameInAzure(level, "ReadOnly") || !sameInAzure(cluster.nodeResourceGroup, resourceGroup)) return;
  throw refusal(
    cluster,
    `has locked its node resource group ${resourceGroup}, so nothing can be made there`,
    `set ${setting} to a resource group of your own, such as ${partOf(cluster.id, "resourceGroups")}.`,
  );
}

/** Auto-provisioned nodes may be in any subnet of the cluster's network, which the API server's subnet gives away. */
function requireInNetwork(cluster: AksCluster, subnetId: string): void {
  const apiServers = cluster.apiServerAccessProfile?.subnetId;
  if (!apiServers) return;
  const networkOf = (id: string): string => id.replace(/\/subnets\/[^/]+$/i, "");
  if (sameInAzure(networkOf(apiServers), networkOf(subnetId)) && !sameInAzure(apiServers, subnetId)) return;
  throw refusal(
    cluster,
    `has no nodes in the subnet ${subnetId}`,
    `set cluster.aks.subnetId to the nodeSubnetId that ${az(cluster, "show")} --query hostedSystemProfile prints.`,
  );
}

export function requireNodesIn(cluster: AksCluster, subnetId: string): void {
  if (policiesOf(cluster) === "aks-automatic") requireInNetwork(cluster, subnetId);
  else requirePoolIn(cluster, subnetId);
}

function requirePoolIn(cluster: AksCluster, subnetId: string): void {
  const subnets = [...new Set(cluster.agentPoolProfiles?.flatMap(({ vnetSubnetID }) => vnetSubnetID ?? []))];
  if (subnets.some((id) => sameInAzure(id, subnetId))) return;
  const remedy =
    subnets.length > 0
      ? `set cluster.aks.subnetId to ${subnets.join(" or ")}.`
      : "remove cluster.aks.subnetId: AKS manages this cluster's network itself.";
  throw refusal(cluster, `has no nodes in the subnet ${subnetId}`, remedy);
}

// Run by `npm run typecheck`, which fails if any line under a @ts-expect-error compiles.
import * as pulumi from "@pulumi/pulumi";
import {
  ClusterAddons,
  DnsZoneGrant,
  type GrantInput,
  KeyVaultGrant,
  RegistryGrant,
  ScopeGrant,
  StorageGrant,
} from "cluster-addons";

const later = pulumi.output("name");
const principalId = later;
const cluster = { aks: { name: later, resourceGroup: later } };

export function withGroups(): void {
  new StorageGrant("a", { principalId, storageAccount: later, storageResourceGroup: later, container: later });
  new RegistryGrant("b", { principalId, registry: "acr", registryResourceGroup: "rg", role: "AcrPush" });
  new KeyVaultGrant("c", { principalId, keyVault: later, keyVaultResourceGroup: later, secret: later });
  new DnsZoneGrant("d", { principalId, dnsZone: later, dnsZoneResourceGroup: later });
  new ScopeGrant("e", { principalId, scope: later, role: "Reader" });
  void ClusterAddons.create("c", {
    cluster,
    edge: { publicIp: { name: later, resourceGroup: later } },
    https: { hosts: ["example.org"], acme: { server: "staging" }, azureDns: { zone: later, resourceGroup: later } },
    grants: [
      { to: "kubelet", storageAccount: "st", storageResourceGroup: later },
      { to: "app", keyVault: later, keyVaultResourceGroup: "rg", prove: true },
      { to: "app", scope: later, role: "Reader" },
      { to: later, registry: later, registryResourceGroup: "rg" },
    ],
  });
}

export function withoutGroups(perhaps: pulumi.Output<string | undefined>): GrantInput[] {
  // @ts-expect-error: no storageResourceGroup
  new StorageGrant("a", { principalId, storageAccount: "st" });
  // @ts-expect-error: it may be undefined
  new StorageGrant("a", { principalId, storageAccount: "st", storageResourceGroup: perhaps });
  // @ts-expect-error: no keyVaultResourceGroup
  new KeyVaultGrant("c", { principalId, keyVault: "kv" });
  // @ts-expect-error: no dnsZoneResourceGroup
  new DnsZoneGrant("d", { principalId, dnsZone: "example.org" });
  // @ts-expect-error: no role
  new ScopeGrant("e", { principalId, scope: later });
  // @ts-expect-error: no registryResourceGroup
  new RegistryGrant("b", { principalId, registry: "acr" });
  // @ts-expect-error: no storageResourceGroup
  void ClusterAddons.create("c", { cluster, grants: [{ to: "kubelet", storageAccount: "st" }] });
  // @ts-expect-error: the cluster has no resourceGroup
  void ClusterAddons.create("c", { cluster: { aks: { name: "aks" } } });
  // @ts-expect-error: the identity has no resourceGroup
  void ClusterAddons.create("c", { cluster, identities: { site: { serviceAccount: "web/site" } } });
  // @ts-expect-error: the IP has no resourceGroup
  void ClusterAddons.create("c", { cluster, edge: { publicIp: { name: "pip" } } });
  return [
    // @ts-expect-error: no role
    { to: "kubelet", scope: later },
    // @ts-expect-error: no registryResourceGroup
    { to: "kubelet", registry: "acr" },
    // @ts-expect-error: the other kind's group does not do
    { to: "kubelet", registry: "acr", storageResourceGroup: "rg" },
  ];
}

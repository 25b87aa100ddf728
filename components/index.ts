/** The library's entry. */
export type {
  AddonOutput,
  DnsRecord,
  EdgeOutput,
  EndpointOutput,
  GrantOutput,
  IdentityOutput,
  ParentRef,
  SiteParentRef,
  StackOutputs,
  TeamsOutput,
} from "../config/outputs";
export type { ObjectRef } from "../kube/object";
export type { Toleration } from "../kube/tolerations";
export type { Placement } from "../transforms/placement";
export { placementTransformation } from "../transforms/pulumi-adapter";
export type { Addon } from "./addon";
export {
  DnsZoneGrant,
  type DnsZoneGrantArgs,
  KeyVaultGrant,
  type KeyVaultGrantArgs,
  RegistryGrant,
  type RegistryGrantArgs,
  ScopeGrant,
  type ScopeGrantArgs,
  StorageGrant,
  type StorageGrantArgs,
} from "./azure/grant-components";
export type { GrantInput } from "./azure/inputs";
export type { Cluster } from "./cluster";
export { ClusterAddons, type ClusterAddonsArgs, type ClusterAddonsOutputs } from "./cluster-addons";
export { objectsReady, ReadinessCheck, type ReadinessCheckArgs } from "./readiness-check";
export { Site, type SiteArgs } from "./team-site";

/** Which changes are destructive: they lose traffic, access, an address, a certificate or data. */

import { roleSchema } from "../config/azure/roles";
import { ANNOTATIONS } from "../config/azure/service-annotations";
import { NOT_KNOWN_YET } from "../config/azure/values";
import { type Fields, textAt, textsAt } from "../kube/fields";
import { ADDON, type Change } from "./changes";
import { deleteHookLines } from "./hooks";
import { code, codeList, fieldLine } from "./markdown";
import { crdsIn, runs } from "./tasks";
import { trafficLosses } from "./traffic/traffic";

export const GRANT = "azure-native:authorization:RoleAssignment";

/** A kind of resource whose removal or replacement is destructive. */
interface CriticalKind {
  readonly noun: string;
  readonly types: readonly string[];
  /** Narrows `types`, by the old inputs. */
  readonly only?: (before: Fields) => boolean;
  /** An update is destructive too if it changes a field whose path contains one of these. */
  readonly fields?: readonly string[];
}

const { probePath: _, ...ADDRESS_ANNOTATIONS } = ANNOTATIONS;
const ADDRESS_FIELDS = [...Object.values(ADDRESS_ANNOTATIONS), "loadBalancerIP", "loadBalancerClass"];

/** The most serious first, which is the order of the review. */
const CRITICAL_KINDS: readonly CriticalKind[] = [
  { noun: "Cluster", types: ["azure-native:containerservice:ManagedCluster"] },
  { noun: "Cluster", types: ["pulumi:providers:kubernetes"], fields: ["context", "clusterIdentifier"] },
  { noun: "Public IP", types: ["azure-native:network:PublicIPAddress"], fields: ["domainNameLabel"] },
  {
    noun: "Load balancer",
    types: ["Service"],
    only: (service) => textAt(service, "spec", "type") === "LoadBalancer",
    fields: [...ADDRESS_FIELDS, "spec.type"],
  },
  {
    noun: "Load balancer",
    types: ["Gateway.gateway.networking.k8s.io", "EnvoyProxy.gateway.envoyproxy.io"],
    fields: [...ADDRESS_FIELDS, "gatewayClassName", "spec.addresses", "envoyService.type", "envoyService.name"],
  },
  { noun: "Grant", types: [GRANT] },
  {
    noun: "Identity",
    types: ["azure-native:managedidentity:FederatedIdentityCredential"],
    fields: ["subject", "issuer"],
  },
  { noun: "Identity", types: ["azure-native:managedidentity:UserAssignedIdentity"] },
  {
    noun: "Issuer",
    types: ["ClusterIssuer.cert-manager.io", "Issuer.cert-manager.io"],
    fields: ["acme.server", "ca.secretName"],
  },
  { noun: "Certificate", types: ["Certificate.cert-manager.io"], fields: ["issuerRef", "spec.secretName"] },
  { noun: "Add-on", types: [ADDON] },
  { noun: "Volume", types: ["PersistentVolumeClaim", "PersistentVolume"] },
];

/** One line for each destructive change. */
export function destructiveChangesIn(changes: readonly Change[]): string[] {
  const existing = changes
    .filter(({ action }) => action !== "create" && action !== "import")
    // A retained object stays in the cluster, and goes on working.
    .filter(({ role, action, retained }) => !(role === "object" && action === "delete" && retained));
  const known = CRITICAL_KINDS.flatMap((critical) =>
    existing
      .filter(({ type, before }) => critical.types.includes(type) && (critical.only?.(before) ?? true))
      .flatMap((change) => lineFor(critical, change) ?? []),
  );
  // Most Kubernetes objects can be made again. Any other resource, such as a storage account, may hold data.
  const others = existing
    .filter(({ type }) => !CRITICAL_KINDS.some(({ types }) => types.includes(type)))
    .filter(
      ({ role, kind, retained }) =>
        !retained && (role === "resource" || /^(Namespace|CustomResourceDefinition)$/.test(kind)),
    )
    .flatMap((change) => lineFor({ noun: "Resource", types: [] }, change) ?? []);
  return [
    ...known,
    ...existing.flatMap(deleteHookLines),
    ...existing.flatMap(lostHosts),
    ...trafficLosses(changes),
    ...existing.flatMap(lostVersions),
    ...others,
  ];
}

function lineFor({ noun, fields = [] }: CriticalKind, change: Change): string | undefined {
  const { action, role, type, retained } = change;
  const criticalFields = change.fields
    .filter(({ path }) => fields.some((field) => path.includes(field)))
    // Setting or removing `kubeconfig` adds or drops clusterIdentifier, although the cluster stays the same.
    .filter(({ path, before, after }) => path !== "clusterIdentifier" || (before && after));
  if (action === "update" && criticalFields.length === 0) return undefined;
  // Removing a provider does not remove its cluster.
  if (action === "delete" && role === "provider") return undefined;
  const what = type === ADDON ? code(change.part) : type === GRANT ? grantIn(change.before) : code(change.label);
  const verb = action === "delete" ? "removed" : action === "replace" ? "replaced" : "changed";
  const notes = [
    ...criticalFields.slice(0, 3).map(fieldLine),
    ...(retained && action !== "update" ? ["the old one is kept"] : []),
  ];
  return `**${noun} ${verb}:** ${what}${notes.length > 0 ? ` (${notes.join("; ")})` : ""}`;
}

export function grantIn(inputs: Fields): string {
  const definition = textAt(inputs, "roleDefinitionId");
  const show = (text: string | undefined): string => (text && text !== NOT_KNOWN_YET ? code(text) : "(known after up)");
  const role = definition === NOT_KNOWN_YET ? undefined : (roleSchema.safeParse(definition).data?.name ?? definition);
  const scope = textAt(inputs, "scope")?.replace(
    /^\/subscriptions\/[^/]+\/resourceGroups\/|providers\/[^/]+\/[^/]+\//gi,
    "",
  );
  return `${show(role)} on ${show(scope)} for ${show(textAt(inputs, "principalId"))}`;
}

function lostHosts({ type, action, label, before, after }: Change): string[] {
  if (type !== "Certificate.cert-manager.io" || action !== "update") return [];
  const lost = textsAt(before, "spec", "dnsNames").filter((host) => !textsAt(after, "spec", "dnsNames").includes(host));
  return lost.length > 0 ? [`**Host removed:** ${codeList(lost, 5)} from ${code(label)}`] : [];
}

function lostVersions(change: Change): string[] {
  if (!runs(change, "apply-crds")) return [];
  const served = crdsIn(change.after);
  return [...crdsIn(change.before)].flatMap(([name, versions]) => {
    const lost = versions.filter((version) => served.get(name)?.includes(version) === false);
    return lost.length > 0 ? [`**API version removed:** ${codeList(lost, 5)} of ${code(name)}`] : [];
  });
}

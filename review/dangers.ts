/** Which changes are destructive: they lose traffic, access, an address, a certificate or data. */

import { roleSchema } from "../config/azure/roles";
import { ANNOTATIONS } from "../config/azure/service-annotations";
import { NOT_KNOWN_YET } from "../config/azure/values";
import { type Fields, textAt, textsAt } from "../kube/fields";
import { ADDON, type Change } from "./changes";
import { code, codeList, fieldLine } from "./markdown";
import { crdsIn, runs } from "./tasks";
import { trafficLosses } from "./traffic/traffic";

export const GRANT = "azure-native:authorization:RoleAssignment";

interface Subject {
  readonly noun: string;
  readonly types: readonly string[];
  /** Narrows `types`, by the old inputs. */
  readonly only?: (before: Fields) => boolean;
  /** A change in place to a field whose path has one of these is as bad as a replacement. */
  readonly fields?: readonly string[];
}

const { probePath: _, ...ADDRESS_ANNOTATIONS } = ANNOTATIONS;
const ADDRESS_FIELDS = [...Object.values(ADDRESS_ANNOTATIONS), "loadBalancerIP", "loadBalancerClass"];

/** The gravest first. */
const SUBJECTS: readonly Subject[] = [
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
export function dangersIn(changes: readonly Change[]): string[] {
  const existing = changes
    .filter(({ action }) => action !== "create" && action !== "import")
    // Such an object stays in the cluster, and goes on working.
    .filter(({ role, action, kept }) => !(role === "object" && action === "delete" && kept));
  const known = SUBJECTS.flatMap((subject) =>
    existing
      .filter(({ type, before }) => subject.types.includes(type) && (subject.only?.(before) ?? true))
      .flatMap((change) => dangerOf(subject, change) ?? []),
  );
  // A Kubernetes object can be made again. Of anything else, such as a storage account, nothing is assumed.
  const others = existing
    .filter(({ type }) => !SUBJECTS.some(({ types }) => types.includes(type)))
    .filter(
      ({ role, kind, kept }) => !kept && (role === "resource" || /^(Namespace|CustomResourceDefinition)$/.test(kind)),
    )
    .flatMap((change) => dangerOf({ noun: "Resource", types: [] }, change) ?? []);
  return [
    ...known,
    ...existing.flatMap(lostHosts),
    ...trafficLosses(changes),
    ...existing.flatMap(lostVersions),
    ...others,
  ];
}

function dangerOf({ noun, fields = [] }: Subject, change: Change): string | undefined {
  const { action, role, type, kept } = change;
  const grave = change.fields
    .filter(({ path }) => fields.some((field) => path.includes(field)))
    // A cluster's ID comes and goes with the kubeconfig setting.
    .filter(({ path, before, after }) => path !== "clusterIdentifier" || (before && after));
  if (action === "update" && grave.length === 0) return undefined;
  // A provider of the user's own that goes takes no cluster with it.
  if (action === "delete" && role === "provider") return undefined;
  const what = type === ADDON ? code(change.part) : type === GRANT ? grantIn(change.before) : code(change.label);
  const verb = action === "delete" ? "removed" : action === "replace" ? "replaced" : "changed";
  const notes = [...grave.slice(0, 3).map(fieldLine), ...(kept && action !== "update" ? ["the old one is kept"] : [])];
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

/** How the edge's Service asks Azure's load balancer controller for its label and its address. */

import { DEFAULT } from "../../edges/names";
import { digestOf } from "../../kube/digest";
import type { AksSettings, PublicIpSettings } from "./sections";
import { lowerCase, NOT_KNOWN_YET } from "./values";

const PREFIX = "service.beta.kubernetes.io/azure-";

export const ANNOTATIONS = {
  dnsLabel: `${PREFIX}dns-label-name`,
  ipName: `${PREFIX}pip-name`,
  ipAddress: `${PREFIX}load-balancer-ipv4`,
  ipGroup: `${PREFIX}load-balancer-resource-group`,
  internal: `${PREFIX}load-balancer-internal`,
  internalSubnet: `${PREFIX}load-balancer-internal-subnet`,
  probePath: `${PREFIX}load-balancer-health-probe-request-path`,
} as const;

/** Tells the address that `edge.publicIp` asked for from one that an adopted or patched Service names. */
export const STATIC_IP_ANNOTATION = "cluster-addons/static-ip";

interface AzureEdge {
  readonly internal?: boolean;
  readonly dnsLabel?: string;
  readonly publicIp?: PublicIpSettings;
}

/** The default name leaves out the subscription, since the IP is always in the cluster's. */
export function publicIpName({ name, resourceGroup }: AksSettings, publicIp: PublicIpSettings, edge: string): string {
  if (publicIp.name !== undefined) return publicIp.name;
  if ([name, resourceGroup].includes(NOT_KNOWN_YET)) return NOT_KNOWN_YET;
  // A name has at most 80 characters.
  const readable = edge === DEFAULT ? name : `${name.slice(0, 24)}-${edge}`;
  return `pip-${lowerCase(readable)}-${digestOf([resourceGroup, name].map(lowerCase)).slice(0, 10)}`;
}

export function azureAnnotations(
  aks: AksSettings,
  edge: string,
  { internal, dnsLabel, publicIp }: AzureEdge,
): Record<string, string> {
  // An IP that we create carries the label itself. If the controller also wrote the label, we would undo each other's change.
  const labelOnService = dnsLabel !== undefined && (!publicIp || publicIp.existing);
  return {
    ...(internal && { [ANNOTATIONS.internal]: "true" }),
    ...(labelOnService ? { [ANNOTATIONS.dnsLabel]: dnsLabel } : {}),
    ...(publicIp && {
      [ANNOTATIONS.ipName]: publicIpName(aks, publicIp, edge),
      [ANNOTATIONS.ipGroup]: publicIp.resourceGroup,
      [STATIC_IP_ANNOTATION]: "true",
    }),
  };
}

// Stand-in for what AKS does around a cluster: its load balancer controller, its admissions enforcer and its Entra login.
import type { V1Service } from "@kubernetes/client-node";
import { fieldsAt, listAt, textAt } from "../../../../kube/fields";
import type { Kubectl } from "../../cluster/kubectl";
import type { Dns } from "../dns";
import type { Arm } from "./arm";
import { REGION, SUBSCRIPTION } from "./directory";
import { ROLES } from "./estate";
import { idOf } from "./resource-types";

const PREFIX = "service.beta.kubernetes.io/azure-";

/** Returns the Service's address, or the error for its event. The sandbox is the newest cluster in `arm`. */
export function balance(arm: Arm, dns: Dns, service: V1Service, leased: string): string | Error {
  const cluster = arm.all("containerservice:ManagedCluster").at(-1)?.outputs;
  const principal = textAt(cluster, "identity", "principalId");
  const holdsRoleOn = (scope: string) =>
    [ROLES.network, ROLES.contributor].some((role) => arm.holds(principal, role, scope));
  const annotation = (key: string) => service.metadata?.annotations?.[`${PREFIX}${key}`];

  const nodes = textAt(cluster, "agentPoolProfiles", 0, "vnetSubnetID");
  const own = annotation("load-balancer-internal") === "true" ? annotation("load-balancer-internal-subnet") : undefined;
  const subnet = own ? nodes?.replace(/[^/]+$/, own) : nodes;
  if (subnet && !holdsRoleOn(subnet)) {
    return new Error(
      `LinkedAuthorizationFailed: the client may not perform 'Microsoft.Network/virtualNetworks/subnets/join/action' on the linked scope(s) '${subnet}'`,
    );
  }
  let [address, label] = [leased, annotation("dns-label-name")];
  const publicIpAddressName = annotation("pip-name");
  if (publicIpAddressName) {
    const where = { subscriptionId: SUBSCRIPTION, resourceGroupName: annotation("load-balancer-resource-group") };
    const group = idOf("resources:ResourceGroup", where);
    if (!holdsRoleOn(group)) {
      return new Error(
        `AuthorizationFailed: the client may not perform 'Microsoft.Network/publicIPAddresses/read' over scope '${group}'`,
      );
    }
    const ip = arm.at(idOf("network:PublicIPAddress", { ...where, publicIpAddressName }))?.outputs;
    if (!ip) return new Error(`public IP ${publicIpAddressName} doesn't exist`);
    address = String(ip.ipAddress);
    label ??= textAt(ip, "dnsSettings", "domainNameLabel");
  }
  if (label) dns.set(`${label}.${REGION}.cloudapp.azure.com`, { a: [address] });
  return address;
}

type Balance = (service: V1Service, leased: string) => string | Error;

/** After an error, the controller looks at a Service again only once it has changed, or after a pause that doubles. */
export function withBackOff(arm: Arm, decide: Balance, lookAgainIn: (ms: number) => void): Balance {
  const failures = new Map<string | undefined, { error: Error; version?: string; pauseMs: number; until: number }>();
  return (service, leased) => {
    const { uid, resourceVersion: version } = service.metadata ?? {};
    const last = failures.get(uid);
    if (last && last.version === version && arm.now() < last.until) return last.error;
    const result = decide(service, leased);
    failures.delete(uid);
    if (!(result instanceof Error)) return result;
    const pauseMs = Math.min(last ? last.pauseMs * 2 : arm.firstRetryMs, 300_000);
    failures.set(uid, { error: result, version, pauseMs, until: arm.now() + pauseMs });
    lookAgainIn(pauseMs);
    return result;
  };
}

const ENFORCED = [
  { key: "control-plane", operator: "NotIn", values: ["true"] },
  { key: "kubernetes.azure.com/managedby", operator: "NotIn", values: ["aks"] },
];

/** One pass of the admissions enforcer. Returns the names of the configurations that it edited. */
export async function enforceAdmissions({ list, kubectl }: Kubectl): Promise<string[]> {
  const edited: string[] = [];
  for (const object of await list("validatingwebhookconfigurations,mutatingwebhookconfigurations")) {
    const { name, labels, annotations } = object.metadata;
    if ({ ...labels, ...annotations }["admissions.enforcer/disabled"] === "true") continue;
    const webhooks = listAt(object, "webhooks").map((webhook) => {
      const own = listAt(webhook, "namespaceSelector", "matchExpressions");
      const missing = ENFORCED.filter(({ key }) => !own.some((term) => textAt(term, "key") === key));
      const namespaceSelector = { ...fieldsAt(webhook, "namespaceSelector"), matchExpressions: [...own, ...missing] };
      return { ...fieldsAt(webhook), namespaceSelector };
    });
    await kubectl(
      ["replace", "--field-manager=admissionsenforcer", "-f", "-"],
      JSON.stringify({ ...object, webhooks }),
    );
    edited.push(`${object.kind}/${name}`);
  }
  return edited;
}

/** What AKS hands out for a cluster on Entra ID. */
export function entraKubeconfig(cluster: unknown): string {
  const ids = ["--server-id", "aks-server", "--client-id", "aks-client", "--tenant-id", "tenant"];
  const exec = {
    apiVersion: "client.authentication.k8s.io/v1beta1",
    command: "kubelogin",
    args: ["get-token", "--environment", "AzurePublicCloud", ...ids, "--login", "devicecode"],
  };
  return JSON.stringify({
    apiVersion: "v1",
    kind: "Config",
    "current-context": "dev",
    clusters: [{ name: "dev", cluster }],
    users: [{ name: "clusterUser", user: { exec } }],
    contexts: [{ name: "dev", context: { cluster: "dev", user: "clusterUser" } }],
  });
}

/** A script that stands in for kubelogin. It gives a token only in the mode that needs no person. */
export function kubeloginScript(token: string): string {
  const credential = { apiVersion: "client.authentication.k8s.io/v1beta1", kind: "ExecCredential", status: { token } };
  return `#!/bin/sh
[ "$*" = "get-token --login azurecli --server-id aks-server" ] || { echo "kubelogin stand-in: refused $*" >&2; exit 1; }
echo '${JSON.stringify(credential)}'
`;
}

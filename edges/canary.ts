/** The canary is a reply on an ACME challenge's path that shows that a host's traffic reaches this edge. */

import type { KubeObject } from "../kube/object";
import { placePodSpec } from "../transforms/placement";
import type { CanaryPod, ServedSite } from "./descriptor";
import { EDGE_NAMESPACE } from "./names";

export const CANARY_TOKEN = "cluster-addons-canary";
export const CANARY_PATH = `/.well-known/acme-challenge/${CANARY_TOKEN}`;

export function canaryPort(hostIndex: number): number {
  return 8089 + hostIndex;
}

/**
 * An Ingress cannot answer by itself, so its canary needs a pod. cert-manager's own solver is that pod: it adds
 * no image, and it shows that a solver can be pulled, placed and reached. A solver serves one host, hence a container each.
 */
export function canaryBackend(
  name: string,
  { sampleHosts: hosts }: ServedSite,
  marker: string,
  { image, placement }: CanaryPod,
): KubeObject[] {
  const labels = { "app.kubernetes.io/name": name };
  const metadata = { name, namespace: EDGE_NAMESPACE, labels };
  const pod = {
    automountServiceAccountToken: false,
    enableServiceLinks: false,
    nodeSelector: { "kubernetes.io/os": "linux" },
    securityContext: { runAsNonRoot: true, seccompProfile: { type: "RuntimeDefault" } },
    containers: hosts.map((host, index) => ({
      name: `host-${index}`,
      image,
      args: [`--listen-port=${canaryPort(index)}`, `--domain=${host}`, `--token=${CANARY_TOKEN}`, `--key=${marker}`],
      resources: { requests: { cpu: "1m", memory: "16Mi" }, limits: { memory: "64Mi" } },
      securityContext: {
        allowPrivilegeEscalation: false,
        readOnlyRootFilesystem: true,
        capabilities: { drop: ["ALL"] },
      },
    })),
  };
  const ports = hosts.map((_, index) => ({ name: `host-${index}`, port: canaryPort(index) }));
  return [
    {
      apiVersion: "apps/v1",
      kind: "Deployment",
      metadata,
      spec: {
        selector: { matchLabels: labels },
        template: { metadata: { labels }, spec: placePodSpec(pod, placement) },
      },
    },
    { apiVersion: "v1", kind: "Service", metadata, spec: { selector: labels, ports } },
  ];
}

/**
 * An Ingress cannot answer by itself, so its canary needs a pod. cert-manager's own solver is that pod: it adds
 * no image, and it shows that a solver can be pulled, placed and reached. A solver serves one host, hence a container each.
 */

import { sampleOf } from "../../config/hosts";
import type { KubeObject } from "../../kube/object";
import { type Placement, placePodSpec } from "../../transforms/placement";
import { CANARY_TOKEN, EDGE_NAMESPACE } from "./entrance";

export interface CanaryPod {
  readonly image: string;
  readonly placement: Placement;
}

export function canaryPort(hostIndex: number): number {
  return 8089 + hostIndex;
}

export function canaryBackend(hosts: readonly string[], marker: string, { image, placement }: CanaryPod): KubeObject[] {
  const labels = { "app.kubernetes.io/name": CANARY_TOKEN };
  const metadata = { name: CANARY_TOKEN, namespace: EDGE_NAMESPACE, labels };
  const pod = {
    automountServiceAccountToken: false,
    enableServiceLinks: false,
    nodeSelector: { "kubernetes.io/os": "linux" },
    securityContext: { runAsNonRoot: true, seccompProfile: { type: "RuntimeDefault" } },
    containers: hosts.map((host, index) => ({
      name: `host-${index}`,
      image,
      args: [
        `--listen-port=${canaryPort(index)}`,
        `--domain=${sampleOf(host)}`,
        `--token=${CANARY_TOKEN}`,
        `--key=${marker}`,
      ],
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

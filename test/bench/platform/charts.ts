// The platform that every side installs: the same charts, values and order.
import { existsSync, readdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { SYSTEM_PLACEMENT } from "../../sandbox";

export interface Chart {
  name: string;
  path: string;
  namespace: string;
  values: object;
  dependsOn: string[];
}

// Helm has no other way to place pods, so every side gets these.
const placed = { tolerations: SYSTEM_PLACEMENT.tolerations };
// Pulumi's Chart runs no hooks, so no side may leave a webhook's certificate to one.
const admissionWebhooks = { certManager: { enabled: true } };
const afterCertManager = ["cert-manager"];

/** By the chart's name. */
const PLATFORM = {
  "cert-manager": {
    values: { crds: { enabled: true }, ...placed, webhook: placed, cainjector: placed, startupapicheck: placed },
  },
  "trust-manager": { values: placed, dependsOn: afterCertManager },
  traefik: { values: placed },
  // The name ingress-nginx is the built-in's.
  "ingress-nginx": {
    name: "nginx",
    values: { controller: { ...placed, admissionWebhooks } },
    dependsOn: afterCertManager,
  },
  "kube-prometheus-stack": {
    name: "monitoring",
    values: {
      prometheusOperator: {
        ...placed,
        admissionWebhooks,
        image: { registry: "sandbox.invalid", repository: "prometheus-operator" },
      },
      prometheus: { prometheusSpec: placed },
      alertmanager: { alertmanagerSpec: placed },
      grafana: placed,
      "kube-state-metrics": placed,
    },
    dependsOn: afterCertManager,
  },
  kyverno: { values: { global: placed } },
  "argo-cd": {
    values: {
      global: placed,
      // Another hook's work.
      redisSecretInit: { enabled: false },
      extraObjects: [
        { apiVersion: "v1", kind: "Secret", metadata: { name: "argocd-redis" }, stringData: { auth: "bench" } },
      ],
    },
  },
  "opentelemetry-operator": {
    values: { ...placed, manager: { collectorImage: { repository: "otel/opentelemetry-collector-k8s" } } },
    dependsOn: afterCertManager,
  },
  "external-dns": { values: placed },
  reloader: { values: { reloader: { deployment: placed } } },
};

/** `corpus` holds each chart as a folder or an archive, under its name and perhaps its version. */
export function chartsIn(corpus: string | undefined): Chart[] {
  const fix = `Fix: put ${Object.keys(PLATFORM).join(", ")} in a folder, and name it in CHART_CORPUS.`;
  if (!corpus || !existsSync(corpus)) throw new Error(`The platform benchmark needs real charts.\n${fix}`);
  const entries = readdirSync(corpus);
  return Object.entries(PLATFORM).map(([chart, { name = chart, values, dependsOn = [] }]) => {
    const found = entries.filter((entry) => entry.replace(/(-v?\d+\.\d.*|\.tgz)$/, "") === chart);
    if (found.length !== 1) throw new Error(`${corpus} has ${found.length} charts called ${chart}.\n${fix}`);
    return { name, path: resolve(join(corpus, found[0])), namespace: name, values, dependsOn };
  });
}

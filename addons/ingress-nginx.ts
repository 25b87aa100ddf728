import { JOB } from "../kube/kinds";
import { annotate, groupKind, type ObjectRef } from "../kube/object";
import { ready, type Verdict } from "../kube/verdict";
import { type BuiltIn, PROBE_NAME, type ProbeClient } from "./descriptor";

export const NGINX_CLASS = "nginx";
export const NGINX_SERVICE: ObjectRef = {
  apiVersion: "v1",
  kind: "Service",
  namespace: "ingress-nginx",
  name: "ingress-nginx-controller",
};

export const ingressNginx: BuiltIn = {
  name: "ingress-nginx",
  namespace: "ingress-nginx",
  defaultVersion: "controller-v1.15.1",
  pins: new Map([
    ["controller-v1.15.1", "502fddca66b09c20dd48b6d0a792a9671cd663a3a0d2a8bda5ae990d13b6c5b2"],
    ["controller-v1.11.3", "e043d5fde646af93e368a7cd379d76bf6383bb932229f61ad7635cc386124e96"],
  ]),
  oldestKubernetes: new Map(),
  releaseWarnings: new Map(),
  handover: undefined,
  url: (version) =>
    `https://raw.githubusercontent.com/kubernetes/ingress-nginx/${version}/deploy/static/provider/cloud/deploy.yaml`,
  ownSettings: {},
  requires: [],
  watchesGatewayApi: false,
  probe,
  probeCreates: [{ apiVersion: "networking.k8s.io/v1", kind: "Ingress" }],
  admits: "Ingress.networking.k8s.io",
  webhookSecret: undefined,
  signedSecrets: undefined,
  lease: undefined,
  neededFlags: [],
  finalizers: undefined,
  warning:
    "ingress-nginx was retired upstream in March 2026 and gets no more security fixes, and its releases before " +
    "1.11.5 have CVE-2025-1974. Prefer edge.controller: envoy-gateway.",
  // One Job writes the Secret that the controller mounts. The other writes the CA into the webhook configuration.
  phaseOf: (object) => {
    if (groupKind(object) !== JOB) return undefined;
    return object.metadata.name.endsWith("-patch") ? "late-jobs" : "setup";
  },
  reshape: undefined,
  adjust: (object, needs) =>
    groupKind(object) === "Service" && object.metadata.name === NGINX_SERVICE.name
      ? annotate(object, needs.serviceAnnotations)
      : object,
  checkExisting: undefined,
  checkChart: undefined,
};

async function probe(cluster: ProbeClient, namespace: string): Promise<Verdict> {
  const backend = { service: { name: PROBE_NAME, port: { number: 80 } } };
  const result = await cluster.tryCreate({
    apiVersion: "networking.k8s.io/v1",
    kind: "Ingress",
    metadata: { name: PROBE_NAME, namespace },
    spec: {
      ingressClassName: NGINX_CLASS,
      rules: [{ host: `${PROBE_NAME}.invalid`, http: { paths: [{ path: "/", pathType: "Prefix", backend }] } }],
    },
  });
  if (result.state === "unanswered") return result.verdict;
  if (result.state === "denied") throw result.error;
  return ready("its webhook admitted a dry-run Ingress");
}

import { mergeAt } from "../kube/fields";
import { CERT_MANAGER_API } from "../kube/kinds";
import { groupKind, type KubeObject } from "../kube/object";
import { flag } from "../kube/value-schemas";
import { progressing, ready, type Verdict } from "../kube/verdict";
import { viewOf } from "../kube/views";
import { argsOf, flagIn, withArgs } from "../transforms/containers";
import { type BuiltIn, PROBE_NAME, type ProbeClient, type Shortcoming } from "./descriptor";

const GATEWAY_FLAG = "--enable-gateway-api";
const SOLVER_IMAGE_FLAG = "--acme-http01-solver-image=";
const CONTAINER = "cert-manager-controller";
const WORKERS_FLAG = "--concurrent-workers";
/** Each HTTP-01 challenge holds one of 5 workers for the 10 s of its self-check. Up to this many, that is not worth a restart. */
const MOST_FOR_USUAL_WORKERS = 20;
/** As many as the challenges that cert-manager runs at once. */
const MANY_WORKERS = 60;
const POD_LABELS = ["spec", "template", "metadata", "labels"];

const OWN_SETTINGS = {
  /** Turns on Gateway API support, even if this stack's own challenges do not need it. */
  gatewayApi: flag.optional(),
};

export const certManager: BuiltIn<typeof OWN_SETTINGS> = {
  name: "cert-manager",
  namespace: "cert-manager",
  defaultVersion: "v1.21.2",
  pins: new Map([
    ["v1.21.2", "e03b668ec8675214af6b0a671699d088f2601fa3878e0dbe1b41d3feafd1879f"],
    ["v1.17.2", "dab2794176629d8042ce97b885f378dfe4ef7b5bed5859e9f06616ead9980f4b"],
  ]),
  oldestKubernetes: new Map(),
  releaseWarnings: new Map(),
  handover: undefined,
  url: (version) => `https://github.com/cert-manager/cert-manager/releases/download/${version}/cert-manager.yaml`,
  ownSettings: OWN_SETTINGS,
  requires: [],
  watchesGatewayApi: true,
  probe,
  probeCreates: [{ apiVersion: CERT_MANAGER_API, kind: "CertificateRequest" }],
  admits: undefined,
  webhookSecret: undefined,
  signedSecrets: undefined,
  lease: undefined,
  finalizers: { domain: "acme.cert-manager.io", kinds: [{ apiVersion: "acme.cert-manager.io/v1", kind: "Challenge" }] },
  neededFlags: ["--acme-http01-solver-image", "--cluster-resource-namespace"],
  warning: undefined,
  phaseOf: undefined,
  reshape: undefined,
  adjust: (object, needs) => {
    if (!isController(object)) return object;
    // Only on demand: with the flag, the controller exits wherever the Gateway API is not served.
    const solving = needs.gatewayApi ? withArgs(object, CONTAINER, [GATEWAY_FLAG], [GATEWAY_FLAG]) : object;
    const controller = (needs.httpChallenges ?? 0) > MOST_FOR_USUAL_WORKERS ? withMoreWorkers(solving) : solving;
    return needs.workloadIdentity ? mergeAt(controller, POD_LABELS, WORKLOAD_IDENTITY_LABELS) : controller;
  },
  checkExisting: (live, needs) =>
    needs.gatewayApi && lacksGatewayApi(live)
      ? {
          problem: "that cert-manager has no Gateway API support, which this stack's challenges need",
          fix: `have its owner start the controller with ${GATEWAY_FLAG}, or use an Ingress edge or DNS-01`,
        }
      : undefined,
  checkChart,
};

/** The user's own number stays, also one that may be in a --config file. */
function withMoreWorkers(controller: KubeObject): KubeObject {
  const isChosen = argsOf(controller, CONTAINER).some((arg) => [WORKERS_FLAG, "--config"].includes(flagIn(arg)));
  return isChosen ? controller : withArgs(controller, CONTAINER, [], [`${WORKERS_FLAG}=${MANY_WORKERS}`]);
}

function checkChart(objects: readonly KubeObject[], crds: readonly KubeObject[]): Shortcoming | undefined {
  if (argsOf(objects.find(isController), CONTAINER).length === 0) {
    return {
      problem: `has no Deployment cert-manager with the container ${CONTAINER}, which the edge and HTTPS need to adjust`,
      fix: "use upstream's chart with no releaseName, nameOverride or fullnameOverride, or give the add-on another name",
    };
  }
  return crds.some(({ metadata }) => metadata.name === "certificaterequests.cert-manager.io")
    ? undefined
    : {
        problem: "brings no CRDs, and no other add-on has them",
        fix: "set addons.cert-manager.values.crds.enabled to true",
      };
}

function isController(object: KubeObject): boolean {
  return groupKind(object) === "Deployment.apps" && object.metadata.name === "cert-manager";
}

/** A controller with --config may turn the support on in that file, which we do not read, so it passes. */
function lacksGatewayApi(objects: readonly KubeObject[]): boolean {
  const controller = objects.find(isController);
  const enables = (arg: string): boolean => /^--enable-gateway-api(=true)?$|^--config\b/.test(arg);
  return controller !== undefined && !argsOf(controller, CONTAINER).some(enables);
}

export function hasGatewayFlag(objects: readonly KubeObject[]): boolean {
  return argsOf(objects.find(isController), CONTAINER).some((arg) => /^--enable-gateway-api(=true)?$/.test(arg));
}

/** The image of the HTTP-01 solver pods, which only an argument of the controller names. */
export function solverImageIn(objects: readonly KubeObject[]): string | undefined {
  return argsOf(objects.find(isController), CONTAINER)
    .find((arg) => arg.startsWith(SOLVER_IMAGE_FLAG))
    ?.slice(SOLVER_IMAGE_FLAG.length);
}

/** AKS's webhook gives a federated token only to pods with this label. */
export const WORKLOAD_IDENTITY_LABELS = { "azure.workload.identity/use": "true" };

/** A well-formed request whose key was thrown away. No issuer ever sees it. */
const VALID_CSR = `-----BEGIN CERTIFICATE REQUEST-----
MIHcMIGDAgEAMCExHzAdBgNVBAMMFmNsdXN0ZXItYWRkb25zLmludmFsaWQwWTAT
BgcqhkjOPQIBBggqhkjOPQMBBwNCAARHug3pVfjG7ZruzHh9d0BpBniqN95tOhNN
krLnymuG6a49RubpTv6Gw/Ni4ziGOjlhVpFmLYl2wnP+qx/gwHIfoAAwCgYIKoZI
zj0EAwIDSAAwRQIhAOfm5AU11rgALYdUenYJQDoKuBRkgw8JOtEUKOfCmpvWAiAu
V52BaIyAa+Iw5ldJFcfv5yopr4I0NhHH80U7PnWv/g==
-----END CERTIFICATE REQUEST-----
`;

/** cert-manager's two webhooks are separate objects whose CAs are injected separately, so each needs a proof of its own. */
async function probe(cluster: ProbeClient, namespace: string): Promise<Verdict> {
  const request = (csr: string): KubeObject => ({
    apiVersion: CERT_MANAGER_API,
    kind: "CertificateRequest",
    metadata: { name: PROBE_NAME, namespace },
    spec: { request: Buffer.from(csr).toString("base64"), issuerRef: { name: PROBE_NAME } },
  });
  const good = await cluster.tryCreate(request(VALID_CSR));
  if (good.state === "unanswered") return good.verdict;
  // Until the mutating webhook is in force, the validating one denies the request for its missing requester.
  if (good.state === "denied") return progressing(`a valid CertificateRequest was denied (${good.error.message})`);
  const admitted = viewOf("CertificateRequest", good.object);
  if (!admitted?.spec?.username) return progressing("the mutating webhook is not in force yet");
  const bad = await cluster.tryCreate(request("not a certificate request"));
  if (bad.state === "unanswered") return bad.verdict;
  return bad.state === "denied" && bad.webhook === "webhook.cert-manager.io"
    ? ready("both webhooks answered a dry-run request")
    : progressing("the validating webhook is not in force yet");
}

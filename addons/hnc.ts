/**
 * The Hierarchical Namespace Controller. Upstream's manifest has it write its own certificate into a mounted Secret,
 * and then wait or restart until the kubelet projects that. Here cert-manager fills the Secret before the pod exists.
 */

import { type Fields, fieldsAt, isFields, listAt, mergeAt, textAt, textsAt } from "../kube/fields";
import { CERT_MANAGER_API, WEBHOOK_CONFIGURATIONS } from "../kube/kinds";
import { annotate, groupKind, groupOf, type KubeObject } from "../kube/object";
import { listOf, shortName } from "../kube/value-schemas";
import { progressing, ready, type Verdict } from "../kube/verdict";
import { forceConflicts } from "../transforms/annotations";
import { withArgs } from "../transforms/containers";
import { certManager } from "./cert-manager";
import { type BuiltIn, PROBE_NAME, type ProbeClient } from "./descriptor";

const HNC_GROUP = "hnc.x-k8s.io";
const NAMESPACE = "hnc-system";
const CONTROLLER = "hnc-controller-manager";
const CONTAINER = "manager";
const SERVICE = "hnc-webhook-service";
const SECRET = "hnc-webhook-server-cert";
const CERTIFICATE = "hnc-serving-cert";
const ELECTION = "--enable-leader-election";
const ROTATOR = ["--enable-internal-cert-management", "--cert-restart-on-secret-refresh"];
/** Upstream's own exclusions. */
const NEVER_MANAGED = ["kube-system", "kube-public", "kube-node-lease", NAMESPACE];
const WEBHOOK_PODS = { "control-plane": "controller-manager-ha" };

const OWN_SETTINGS = {
  /** More namespaces for HNC to leave alone. */
  excludedNamespaces: listOf(shortName).optional(),
};

export const hnc: BuiltIn<typeof OWN_SETTINGS> = {
  name: "hnc",
  namespace: NAMESPACE,
  defaultVersion: "v1.1.0",
  pins: new Map([["v1.1.0", "59a42a8e89d28a4f30158f911d90b5d8800e45897d5a41223aa2dc2ccbd5b6ff"]]),
  oldestKubernetes: new Map(),
  releaseWarnings: new Map(),
  handover: undefined,
  url: (version) =>
    `https://github.com/kubernetes-sigs/hierarchical-namespaces/releases/download/${version}/default.yaml`,
  ownSettings: OWN_SETTINGS,
  requires: [certManager.name],
  watchesGatewayApi: false,
  probe,
  probeCreates: [{ apiVersion: `${HNC_GROUP}/v1alpha2`, kind: "SubnamespaceAnchor" }],
  admits: undefined,
  lease: undefined,
  warning: "HNC was archived upstream in 2025. v1.1.0 is its last release, and it gets no more security fixes.",
  webhookSecret: SECRET,
  signedSecrets: undefined,
  finalizers: {
    domain: HNC_GROUP,
    kinds: ["HierarchyConfiguration", "SubnamespaceAnchor"].map((kind) => ({
      apiVersion: `${HNC_GROUP}/v1alpha2`,
      kind,
    })),
  },
  neededFlags: ["--excluded-namespace", "--webhook-server-port", "--webhooks-only", ELECTION],
  phaseOf: (object) => {
    if (groupOf(object.apiVersion) === "cert-manager.io") return "setup";
    // The Service switches to the webhook pods only once they are ready, so that growing from one replica interrupts nothing.
    if (groupKind(object) === "Service" && selectsWebhookPods(object)) return "late-services";
    // The fail-open webhook waits too: until HNC answers, it would only slow down every change to a namespace.
    return WEBHOOK_CONFIGURATIONS.includes(groupKind(object)) ? "webhooks" : undefined;
  },
  reshape: (objects, { replicas, namespaceUses }, { excludedNamespaces = [] }) => {
    // An add-on that holds HNC's own objects wants its namespaces managed.
    const ofStack = namespaceUses
      .filter(({ apiGroups }) => !apiGroups.includes(HNC_GROUP))
      .flatMap(({ namespaces }) => namespaces);
    const excluded = [...new Set([...NEVER_MANAGED, ...ofStack, ...excludedNamespaces])].sort();
    return [...objects.flatMap((object) => reshapeObject(object, replicas, excluded)), ...certificates()];
  },
  adjust: undefined,
  checkExisting: undefined,
  checkChart: undefined,
};

function reshapeObject(object: KubeObject, replicas: number, excluded: readonly string[]): KubeObject[] {
  const is = (kind: string, name: string): boolean => groupKind(object) === kind && object.metadata.name === name;
  // Upstream's cert-manager variant brings an issuer and a certificate, which ours replace.
  if (is("Secret", SECRET) || groupOf(object.apiVersion) === "cert-manager.io") return [];
  if (WEBHOOK_CONFIGURATIONS.includes(groupKind(object))) return [webhooksSparing(object, excluded)];
  if (is("Service", SERVICE) && replicas > 1) return [mergeAt(object, ["spec", "selector"], WEBHOOK_PODS)];
  if (!is("Deployment.apps", CONTROLLER)) return [object];
  const exclusions = excluded.map((name) => `--excluded-namespace=${name}`);
  const controller = withArgs(object, CONTAINER, [...ROTATOR, ELECTION], exclusions);
  return replicas > 1 ? [withArgs(controller, CONTAINER, [], [ELECTION]), webhookServer(controller)] : [controller];
}

function selectsWebhookPods(service: KubeObject): boolean {
  return Object.entries(WEBHOOK_PODS).every(([key, value]) => textAt(service, "spec", "selector", key) === value);
}

/** A replica that is not the leader knows no hierarchy, so it must not answer webhooks. Upstream's HA variant does the same. */
function webhookServer(controller: KubeObject): KubeObject {
  const named = mergeAt(controller, ["metadata"], { name: `${CONTROLLER}-ha`, labels: WEBHOOK_PODS });
  const selecting = mergeAt(named, ["spec", "selector", "matchLabels"], WEBHOOK_PODS);
  const labelled = mergeAt(selecting, ["spec", "template", "metadata", "labels"], WEBHOOK_PODS);
  return withArgs(labelled, CONTAINER, [], ["--webhooks-only"]);
}

/** Upstream's webhook on namespaces has no selector: while HNC is down, it would block every other add-on. */
function webhooksSparing(configuration: KubeObject, excluded: readonly string[]): KubeObject {
  const spare = (webhook: Fields): Fields => {
    const groups = listAt(webhook, "rules").flatMap((rule) => textsAt(rule, "apiGroups"));
    if (groups.every((group) => group === HNC_GROUP)) return webhook;
    const spared = { key: "kubernetes.io/metadata.name", operator: "NotIn", values: excluded };
    const matchExpressions = [...listAt(fieldsAt(webhook, "namespaceSelector"), "matchExpressions"), spared];
    return mergeAt(webhook, ["namespaceSelector"], { matchExpressions });
  };
  const spared = { ...configuration, webhooks: listAt(configuration, "webhooks").filter(isFields).map(spare) };
  // The injector keeps the CA current from then on, and so shares that field with us.
  return forceConflicts(annotate(spared, { "cert-manager.io/inject-ca-from": `${NAMESPACE}/${CERTIFICATE}` }));
}

/** A lasting CA signs the serving certificate, so that a renewal never changes what the API server trusts. */
function certificates(): KubeObject[] {
  const object = (kind: string, name: string, spec: Fields): KubeObject => ({
    apiVersion: CERT_MANAGER_API,
    kind,
    metadata: { name, namespace: NAMESPACE },
    spec,
  });
  const ca = "hnc-webhook-ca";
  return [
    object("Issuer", "hnc-self-signed", { selfSigned: {} }),
    object("Certificate", ca, {
      isCA: true,
      commonName: ca,
      secretName: ca,
      duration: "87600h",
      privateKey: { algorithm: "ECDSA", rotationPolicy: "Never" },
      issuerRef: { name: "hnc-self-signed" },
    }),
    object("Issuer", ca, { ca: { secretName: ca } }),
    object("Certificate", CERTIFICATE, {
      dnsNames: [`${SERVICE}.${NAMESPACE}.svc`],
      secretName: SECRET,
      privateKey: { algorithm: "ECDSA", rotationPolicy: "Always" },
      issuerRef: { name: ca },
    }),
  ];
}

/** HNC must refuse a subnamespace in its own namespace, which it never manages. */
async function probe(cluster: ProbeClient, namespace: string): Promise<Verdict> {
  const apiVersion = `${HNC_GROUP}/v1alpha2`;
  const config = await cluster.get({ apiVersion, kind: "HNCConfiguration", name: "config" });
  if (!config?.status) return progressing("HNCConfiguration config has no status yet", "look at HNC's log.");
  const anchor = { apiVersion, kind: "SubnamespaceAnchor", metadata: { name: PROBE_NAME, namespace } };
  const result = await cluster.tryCreate(anchor);
  if (result.state === "unanswered") return result.verdict;
  return result.state === "denied" && result.webhook === `subnamespaceanchors.${HNC_GROUP}`
    ? ready("its controller has a status, and its webhook answered a dry-run request")
    : progressing("the validating webhook is not in force yet");
}

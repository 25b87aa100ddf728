/** Proves a built-in add-on's webhooks by sending dry-run requests through them. */

import { HNC_GROUP } from "../../addons/hnc";
import { NGINX_CLASS } from "../../addons/ingress-nginx";
import { CERT_MANAGER_API } from "../../kube/kinds";
import { isKubeObject, type KubeObject } from "../../kube/object";
import { progressing, ready, type Verdict, type Waiting } from "../../kube/verdict";
import { viewOf } from "../../kube/views";
import { ApiError } from "../api/api-error";
import type { Client } from "../api/client";

const PROBE_NAME = "cluster-addons-probe";

/** A well-formed request whose key was thrown away. No issuer ever sees it. */
const VALID_CSR = `-----BEGIN CERTIFICATE REQUEST-----
MIHcMIGDAgEAMCExHzAdBgNVBAMMFmNsdXN0ZXItYWRkb25zLmludmFsaWQwWTAT
BgcqhkjOPQIBBggqhkjOPQMBBwNCAARHug3pVfjG7ZruzHh9d0BpBniqN95tOhNN
krLnymuG6a49RubpTv6Gw/Ni4ziGOjlhVpFmLYl2wnP+qx/gwHIfoAAwCgYIKoZI
zj0EAwIDSAAwRQIhAOfm5AU11rgALYdUenYJQDoKuBRkgw8JOtEUKOfCmpvWAiAu
V52BaIyAa+Iw5ldJFcfv5yopr4I0NhHH80U7PnWv/g==
-----END CERTIFICATE REQUEST-----
`;

type Admission = { admitted: unknown } | { deniedBy: ApiError } | Waiting;

async function tryAdmission(client: Client, object: KubeObject): Promise<Admission> {
  try {
    return { admitted: await client.dryRunCreate(object) };
  } catch (error) {
    if (!(error instanceof ApiError) || !error.webhook) throw error;
    if (error.webhook.outcome === "denied") return { deniedBy: error };
    return error.webhook.outcome === "untrusted"
      ? progressing(
          `the API server does not trust the webhook yet (${error.message})`,
          "look at the logs of what injects its CA.",
        )
      : progressing(
          `the webhook does not answer yet (${error.message})`,
          "check that the API server can reach the webhook's pod: firewalls and network policies often block it.",
        );
  }
}

/** cert-manager's two webhooks are separate objects whose CAs are injected separately, so each needs a proof of its own. */
export async function probeCertManager(client: Client, namespace: string): Promise<Verdict> {
  const request = (csr: string): KubeObject => ({
    apiVersion: CERT_MANAGER_API,
    kind: "CertificateRequest",
    metadata: { name: PROBE_NAME, namespace },
    spec: { request: Buffer.from(csr).toString("base64"), issuerRef: { name: PROBE_NAME } },
  });
  const good = await tryAdmission(client, request(VALID_CSR));
  if ("state" in good) return good;
  // Until the mutating webhook is in force, the validating one denies the request for its missing requester.
  if ("deniedBy" in good) return progressing(`a valid CertificateRequest was denied (${good.deniedBy.message})`);
  const admitted = isKubeObject(good.admitted) ? viewOf("CertificateRequest", good.admitted) : undefined;
  if (!admitted?.spec?.username) return progressing("the mutating webhook is not in force yet");
  const bad = await tryAdmission(client, request("not a certificate request"));
  if ("state" in bad) return bad;
  return "deniedBy" in bad && bad.deniedBy.webhook?.name === "webhook.cert-manager.io"
    ? ready("both webhooks answered a dry-run request")
    : progressing("the validating webhook is not in force yet");
}

export async function probeIngressNginx(client: Client, namespace: string): Promise<Verdict> {
  const backend = { service: { name: PROBE_NAME, port: { number: 80 } } };
  const result = await tryAdmission(client, {
    apiVersion: "networking.k8s.io/v1",
    kind: "Ingress",
    metadata: { name: PROBE_NAME, namespace },
    spec: {
      ingressClassName: NGINX_CLASS,
      rules: [{ host: `${PROBE_NAME}.invalid`, http: { paths: [{ path: "/", pathType: "Prefix", backend }] } }],
    },
  });
  if ("state" in result) return result;
  if ("deniedBy" in result) throw result.deniedBy;
  return ready("its webhook admitted a dry-run Ingress");
}

/** HNC must refuse a subnamespace in its own namespace, which it never manages. */
export async function probeHnc(client: Client, namespace: string): Promise<Verdict> {
  const apiVersion = `${HNC_GROUP}/v1alpha2`;
  const config = await client.get({ apiVersion, kind: "HNCConfiguration", name: "config" });
  if (!config?.status) return progressing("HNCConfiguration config has no status yet", "look at HNC's log.");
  const anchor = { apiVersion, kind: "SubnamespaceAnchor", metadata: { name: PROBE_NAME, namespace } };
  const result = await tryAdmission(client, anchor);
  if ("state" in result) return result;
  return "deniedBy" in result && result.deniedBy.webhook?.name === `subnamespaceanchors.${HNC_GROUP}`
    ? ready("its controller has a status, and its webhook answered a dry-run request")
    : progressing("the validating webhook is not in force yet");
}

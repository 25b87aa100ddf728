// Stand-in for AKS's workload identity webhook: a labelled pod gets a token to exchange, and the variables that Azure's SDKs read.
import type { V1Pod, V1ServiceAccount } from "@kubernetes/client-node";
import type { Api } from "../../cluster/api";
import { TENANT } from "../azure/directory";
import { type Call, json, type Reply } from "./exchange";

const VOLUME = "azure-identity-token";
const FOLDER = "/var/run/secrets/azure/tokens";

export function webhookConfiguration(url: string, ca: string) {
  const webhook = {
    name: "mutation.azure-workload-identity.io",
    admissionReviewVersions: ["v1"],
    sideEffects: "None",
    timeoutSeconds: 30,
    clientConfig: { url, caBundle: Buffer.from(ca).toString("base64") },
    objectSelector: { matchLabels: { "azure.workload.identity/use": "true" } },
    rules: [{ apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE"], resources: ["pods"] }],
  };
  return { metadata: { name: "azure-wi-webhook-mutating-webhook-configuration" }, webhooks: [webhook] };
}

export async function admitPod(api: Api, authority: string, { body }: Call): Promise<Reply> {
  const { uid, namespace, object }: { uid: string; namespace: string; object: V1Pod } = JSON.parse(body).request;
  const { serviceAccountName, containers = [], volumes = [] } = object.spec ?? {};
  const path = `/api/v1/namespaces/${namespace}/serviceaccounts/${serviceAccountName}`;
  const annotations = (await api.send<V1ServiceAccount>("GET", path)).metadata?.annotations ?? {};
  const variables = Object.entries({
    AZURE_CLIENT_ID: annotations["azure.workload.identity/client-id"] ?? "",
    AZURE_TENANT_ID: annotations["azure.workload.identity/tenant-id"] ?? TENANT,
    AZURE_FEDERATED_TOKEN_FILE: `${FOLDER}/${VOLUME}`,
    AZURE_AUTHORITY_HOST: authority,
  }).map(([name, value]) => ({ name, value }));
  const injected = containers.map(({ env = [], volumeMounts = [], ...container }) => ({
    ...container,
    env: [...env, ...variables.filter(({ name }) => !env.some((own) => own.name === name))],
    volumeMounts: [...volumeMounts, { name: VOLUME, mountPath: FOLDER, readOnly: true }],
  }));
  const serviceAccountToken = { path: VOLUME, audience: "api://AzureADTokenExchange", expirationSeconds: 3600 };
  const patch = [
    { op: "add", path: "/spec/containers", value: injected },
    {
      op: "add",
      path: "/spec/volumes",
      value: [...volumes, { name: VOLUME, projected: { sources: [{ serviceAccountToken }] } }],
    },
  ];
  const encoded = Buffer.from(JSON.stringify(patch)).toString("base64");
  const response = { uid, allowed: true, patchType: "JSONPatch", patch: encoded };
  return json(200, { apiVersion: "admission.k8s.io/v1", kind: "AdmissionReview", response });
}

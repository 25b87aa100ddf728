// Stand-in for kube-webhook-certgen, the program of ingress-nginx's two admission Jobs.

import type { V1Secret, V1ValidatingWebhookConfiguration } from "@kubernetes/client-node";
import { selfSigned } from "../../certificates";
import { Api, hasStatus } from "../../cluster/api";
import { flag } from "../flags";

const api = Api.inCluster();
const secrets = `/api/v1/namespaces/${flag("namespace")}/secrets`;
const secretName = flag("secret-name");

async function create(): Promise<void> {
  try {
    await api.send("GET", `${secrets}/${secretName}`);
    console.log("secret already exists");
  } catch (error) {
    if (!hasStatus(error, 404)) throw error;
    const { cert, key } = await selfSigned("openssl", "admission", flag("host")?.split(",") ?? []);
    await api.send("POST", secrets, { metadata: { name: secretName }, stringData: { ca: cert, cert, key } });
    console.log("created a new secret");
  }
}

async function patch(): Promise<void> {
  const secret = await api.send<V1Secret>("GET", `${secrets}/${secretName}`);
  const path = `/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/${flag("webhook-name")}`;
  const configuration = await api.send<V1ValidatingWebhookConfiguration>("GET", path);
  for (const webhook of configuration.webhooks ?? []) {
    webhook.clientConfig.caBundle = secret.data?.ca;
    webhook.failurePolicy = flag("patch-failure-policy") || webhook.failurePolicy;
  }
  await api.send("PUT", `${path}?fieldManager=kube-webhook-certgen`, configuration);
  console.log("patched the webhook configuration");
}

async function main(command: string | undefined): Promise<void> {
  if (command === "create") return create();
  if (command === "patch") return patch();
  throw new Error(`unknown command "${command}"`);
}

main(process.argv[2]).catch((error) => {
  console.error(String(error));
  process.exit(1);
});

// What a pod meets when it uses a grant. Blobs are served by Azurite. Entra ID, the check of roles, Key Vault, the
// registry and the workload identity webhook are stand-ins, written from documentation and never compared with Azure.
import { createServer } from "node:https";
import { text } from "node:stream/consumers";
import { addressIn, PROXY_RANGE } from "../../addresses";
import { selfSigned } from "../../certificates";
import type { Sandbox } from "../../sandbox";
import { listen } from "../../servers";
import { tool } from "../../tools/catalog";
import { startAzurite } from "./azurite";
import { Entra } from "./entra";
import type { Call, Reply } from "./exchange";
import { answerBlob, answerPull, answerVault } from "./services";
import { admitPod, webhookConfiguration } from "./webhook";

const ADDRESS = addressIn(PROXY_RANGE, 250);
const LOGIN = "login.azure.test";
const HOSTS = [LOGIN, "*.blob.azure.test", "*.vault.azure.test"];

/** Give it to `putCluster` as the cluster's outputs: it is what the sandbox's API server writes in its tokens. */
export const SANDBOX_ISSUER = { oidcIssuerProfile: { enabled: true, issuerURL: "https://kubernetes.default.svc" } };

export interface Answered {
  host: string;
  method: string;
  status: number;
}

/** Start it after the storage accounts are in `sandbox.arm`. The sandbox is the newest cluster there. */
export async function startDataPlane(sandbox: Sandbox) {
  const { arm, api, dns, kubelet } = sandbox;
  const tls = await selfSigned(tool("openssl"), "azure", [...HOSTS, ADDRESS, "127.0.0.1"]);
  const entra = new Entra(arm, await api.send("GET", "/openid/v1/jwks"));
  const azurite = await startAzurite(sandbox, tls, entra);
  const answered: Answered[] = [];
  /** The names of the accounts, vaults and registries whose network rules keep the cluster out. */
  const firewalled = new Set<string>();
  const listeners: ((answer: Answered) => void)[] = [];
  function record(answer: Answered): void {
    answered.push(answer);
    for (const listener of listeners) listener(answer);
  }

  async function answer(call: Call): Promise<Reply> {
    const { hostname } = call.url;
    if (hostname === LOGIN) return entra.exchange(call);
    if (hostname.endsWith(".vault.azure.test")) return answerVault({ arm, entra, firewalled }, call);
    return answerBlob({ arm, entra, firewalled }, call) ?? azurite.send(call);
  }

  const server = createServer(tls, async (request, response) => {
    const { method = "", headers } = request;
    const call = { method, headers, url: new URL(`https://${headers.host}${request.url}`), body: await text(request) };
    const isWebhook = call.url.hostname === ADDRESS;
    const reply = await (isWebhook ? admitPod(api, `https://${LOGIN}/`, call) : answer(call)).catch(
      (error): Reply => ({ status: 500, body: String(error) }),
    );
    if (!isWebhook) record({ host: call.url.hostname, method, status: reply.status });
    response.writeHead(reply.status, { "content-type": "application/json", ...reply.headers }).end(reply.body);
  });
  const close = await listen(server, ADDRESS, 443);
  for (const host of HOSTS) dns.set(host, { a: [ADDRESS] });
  kubelet.trust(tls.cert);
  kubelet.failPulls((image) => {
    const pull = answerPull({ arm, entra, firewalled }, image);
    if (pull) record({ host: image.replace(/\/.*/, ""), method: "PULL", status: pull.status });
    return pull?.body;
  });
  const configurations = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations";
  await api.send("POST", configurations, webhookConfiguration(`https://${ADDRESS}/`, tls.cert));

  return {
    answered,
    listeners,
    firewalled,
    /** Every token that was handed out or handed in, for a test that none was logged. */
    tokens: entra.seen,
    /** A request to Azurite past the check of roles, to set data up and to look at it. */
    asOwner: azurite.asOwner,
    async stop() {
      close();
      await azurite.stop();
    },
  };
}

// Stand-in for HNC's manager: its start-up, its namespace label and one rule of its webhooks. It manages no hierarchy.

import { existsSync, readFileSync } from "node:fs";
import http from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import type { KubernetesObject, V1Namespace, V1ValidatingWebhookConfiguration } from "@kubernetes/client-node";
import { selfSigned } from "../certificates";
import { Api, hasStatus } from "../cluster/api";
import { Informer } from "../cluster/informer";
import { Reconciler } from "../cluster/reconciler";
import { serveAdmission } from "./admission";
import { flag, flags, isSet } from "./flags";

const CERTIFICATES = "/tmp/k8s-webhook-server/serving-certs";
const INCLUDED = "hnc.x-k8s.io/included-namespace";
/** As measured on the real program. */
const ELECTION_MS = 11_000;

const api = Api.inCluster();
const excluded = flags("excluded-namespace");
const mounted = () => existsSync(`${CERTIFICATES}/tls.crt`);

/** The built-in rotator. It needs the lead, writes the Secret, and sees its own write only when the kubelet projects it. */
async function rotate(): Promise<void> {
  if (!mounted()) {
    const { cert, key } = await selfSigned("openssl", "hnc", ["hnc-webhook-service.hnc-system.svc"]);
    const stringData = { "tls.crt": cert, "tls.key": key, "ca.crt": cert };
    await api.send("PATCH", "/api/v1/namespaces/hnc-system/secrets/hnc-webhook-server-cert", { stringData });
    if (isSet("cert-restart-on-secret-refresh")) process.exit(0);
    while (!mounted()) await sleep(200);
  }
  const caBundle = readFileSync(`${CERTIFICATES}/ca.crt`, "base64");
  for (const kind of ["mutating", "validating"]) {
    const path = `/apis/admissionregistration.k8s.io/v1/${kind}webhookconfigurations/hnc-${kind}-webhook-configuration`;
    const { webhooks = [] } = await api.send<V1ValidatingWebhookConfiguration>("GET", path);
    await api.send("PATCH", path, { webhooks: webhooks.map(({ name }) => ({ name, clientConfig: { caBundle } })) });
  }
}

function objection(object: KubernetesObject | null, path: string): string | undefined {
  const namespace = object?.metadata?.namespace ?? "";
  const unmanaged = path.includes("subnamespaceanchors") && excluded.includes(namespace);
  return unmanaged ? `cannot create a subnamespace in the unmanaged namespace "${namespace}"` : undefined;
}

async function reconcile(namespaces: Informer<V1Namespace>): Promise<void> {
  for (const { metadata: { name = "", labels = {} } = {} } of namespaces.all()) {
    const wanted = excluded.includes(name) ? undefined : "true";
    if (labels[INCLUDED] === wanted) continue;
    await api.send("PATCH", `/api/v1/namespaces/${name}`, { metadata: { labels: { [INCLUDED]: wanted ?? null } } });
  }
  const status = { resources: [{ group: "rbac.authorization.k8s.io", version: "v1", resource: "roles" }] };
  const config = {
    apiVersion: "hnc.x-k8s.io/v1alpha2",
    kind: "HNCConfiguration",
    metadata: { name: "config" },
    status,
  };
  await api.send("POST", "/apis/hnc.x-k8s.io/v1alpha2/hncconfigurations", config).catch((error) => {
    if (!hasStatus(error, 409)) throw error;
  });
}

async function main(): Promise<void> {
  const election = sleep(isSet("enable-leader-election") ? ELECTION_MS : 0);
  if (isSet("enable-internal-cert-management") && !isSet("webhooks-only")) await election.then(rotate);
  const read = (name: string) => readFileSync(`${CERTIFICATES}/${name}`);
  serveAdmission(Number(flag("webhook-server-port")), { cert: read("tls.crt"), key: read("tls.key") }, objection);
  http.createServer((_request, response) => response.end("ok")).listen(8081);
  if (isSet("webhooks-only")) return;
  await election;
  const namespaces = await Informer.start<V1Namespace>(api, "/api/v1/namespaces", console.error);
  const reconciler = new Reconciler(() => reconcile(namespaces), console.error);
  namespaces.onChange(reconciler.request);
  void reconciler.request();
}

main().catch((error) => {
  console.error(String(error));
  process.exit(1);
});

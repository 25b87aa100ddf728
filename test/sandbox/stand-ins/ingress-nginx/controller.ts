// Stand-in for ingress-nginx's controller: a small proxy, the admission webhook and the Ingresses' status.

import { readFileSync } from "node:fs";
import http from "node:http";
import type { V1Ingress, V1LoadBalancerIngress } from "@kubernetes/client-node";
import { Api } from "../../cluster/api";
import { Reconciler } from "../../cluster/reconciler";
import { serveAdmission } from "../admission";
import { flag } from "../flags";
import { startProxy } from "./proxy";
import { objection } from "./rules";
import { type View, watchCluster } from "./view";

const HEALTH_PORT = 10254;

function serveWebhook(view: View, address: string): void {
  const read = (name: string) => readFileSync(flag(`validating-webhook-${name}`) ?? "");
  serveAdmission<V1Ingress>(
    Number(address.split(":")[1]),
    { cert: read("certificate"), key: read("key") },
    (ingress) => (view.isOurs(ingress) ? objection(ingress, view.ingresses()) : undefined),
  );
}

async function publishAddresses(api: Api, view: View): Promise<void> {
  const [namespace, name] = flag("publish-service")?.split("/") ?? [];
  const plain = (list: Pick<V1LoadBalancerIngress, "ip" | "hostname">[] = []) =>
    list.map(({ ip, hostname }) => ({ ip, hostname }));
  const ingress = plain(view.services.get(namespace, name)?.status?.loadBalancer?.ingress);
  for (const object of view.ingresses()) {
    if (JSON.stringify(plain(object.status?.loadBalancer?.ingress)) === JSON.stringify(ingress)) continue;
    const path = `/apis/networking.k8s.io/v1/namespaces/${object.metadata?.namespace}/ingresses/${object.metadata?.name}`;
    await api.send("PUT", `${path}/status`, { ...object, status: { loadBalancer: { ingress } } });
  }
}

async function main(): Promise<void> {
  const api = Api.inCluster();
  const view = await watchCluster(api);
  await startProxy(view);
  const webhookAddress = flag("validating-webhook");
  if (webhookAddress) serveWebhook(view, webhookAddress);
  const publisher = new Reconciler(() => publishAddresses(api, view), console.error);
  view.onChange(publisher.request);
  void publisher.request();
  http.createServer((_request, response) => response.end("ok")).listen(HEALTH_PORT);
  console.log("the ingress-nginx stand-in is serving");
}

main().catch((error) => {
  console.error(String(error));
  process.exit(1);
});

// The stacks that the benchmark and the soak deploy.

import { join } from "node:path";
import { parseSettings } from "../../config/settings";
import { loadPlan, type Plan } from "../../plan/stack";
import { storeAt } from "../../sources/store";
import type { Sandbox, Settings } from "../sandbox";
import { CONTEXT } from "../sandbox/cluster/control-plane";

export const CLUSTER = { cluster: { context: CONTEXT }, placement: { pool: "system" } };
export const ADDONS = { ...CLUSTER, addons: { "cert-manager": true, "envoy-gateway": true } };
export const APP = join(__dirname, "../demo/app.yaml");

export function hostsNumbering(count: number): string[] {
  return Array.from({ length: count }, (_, index) => `host-${index + 1}.shop.test`);
}

/** Also points the hosts at the address that the edge will get. */
export function siteSettings({ acme, dns, loadBalancer }: Sandbox, hosts: readonly string[]): Settings {
  for (const host of hosts) dns.set(host, { a: [loadBalancer.nextAddress] });
  const routes = hosts.map((host) => ({ host, namespace: "web", service: "site", port: 80 }));
  return {
    ...CLUSTER,
    addons: { site: { manifest: APP, namespace: "web" } },
    https: { hosts, acme: { server: acme.url, caBundle: acme.caBundle }, trustBundle: acme.root, routes },
  };
}

export function planOf(settings: Settings, mirror: string): Promise<Plan> {
  const store = { ...storeAt(__dirname, console.error), mirror };
  return loadPlan(parseSettings(settings), { project: "bench", stack: "bench" }, store);
}

// The move from ingress-nginx, whose programs are stand-ins, to the real Envoy Gateway, with a client that never stops.

import { Resolver } from "node:dns/promises";
import https from "node:https";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startSandbox } from "../sandbox";
import { hasReleases } from "../upstream";
import { faultsOf } from "./commands";
import { APP, CLUSTER, errorOf, expectQuiet, failedValidations, figure, httpsFrom, point, succeeded } from "./scenario";

const HOST = "shop.test";
const CACHED_MS = 5000;

/** Asks for a page again and again, each time on a new connection, and keeps a DNS answer for a while. */
function startClient(ca) {
  const seen = { requests: 0, failures: [], addresses: new Set() };
  let [stopped, address, until] = [false, "", 0];
  const request = () =>
    new Promise((resolve) => {
      const options = {
        host: address,
        servername: HOST,
        headers: { host: HOST },
        ca,
        agent: false,
        signal: AbortSignal.timeout(30_000),
      };
      https
        .get(options, (response) => resolve(response.resume().statusCode))
        .on("error", (error) => resolve(error.message));
    });
  const done = (async () => {
    while (!stopped) {
      if (Date.now() > until) [[address], until] = [await new Resolver().resolve4(HOST), Date.now() + CACHED_MS];
      const result = await request();
      seen.requests++;
      seen.addresses.add(address);
      if (result !== 200) seen.failures.push(`${new Date().toISOString()} ${address}: ${result}`);
      await sleep(100);
    }
  })();
  const stop = async () => {
    stopped = true;
    await done;
  };
  return { seen, stop };
}

describe.skipIf(!hasReleases)("from ingress-nginx to Envoy Gateway", () => {
  let sandbox, acme, stack, client, next;
  const NGINX = { edge: { controller: "ingress-nginx" } };
  const configure = (edges, more) =>
    stack.configure({ ...CLUSTER, addons: { site: APP }, https: httpsFrom(acme, [HOST], { edges }), ...more });

  beforeAll(async () => {
    sandbox = await startSandbox({ https: true });
    acme = sandbox.acme;
    point(sandbox, [HOST], sandbox.loadBalancer.nextAddress);
    stack = await sandbox.stack("dev", {});
    configure(undefined, NGINX);
    succeeded(await stack.up());
    client = startClient(acme.root);
  });
  afterAll(async () => {
    await client?.stop();
    await sandbox?.stop();
  });

  test("the new edge is proved at its own address with the same certificate, before DNS moves", async () => {
    configure(["default", "next"], { ...NGINX, edges: { next: {} } });
    const { output } = succeeded(await stack.up());
    [next] = (await stack.outputs()).edges.next.addresses;
    expect(output).toContain(`edges.next is proved at ${next}`);
    expect(acme.orders()).toBe(1);
    await expectQuiet(stack);
  });

  test("the old edge is kept while DNS or a team's Ingress needs it, and the refusal lists both", async () => {
    const backend = { service: { name: "site", port: { number: 80 } } };
    const rules = [{ host: "blog.test", http: { paths: [{ path: "/", pathType: "Prefix", backend }] } }];
    const metadata = { name: "blog", namespace: "web" };
    await sandbox.apply({
      apiVersion: "networking.k8s.io/v1",
      kind: "Ingress",
      metadata,
      spec: { ingressClassName: "nginx", rules },
    });
    configure(["next"], { edges: { next: {} } });
    expect(errorOf(await stack.up())).toMatch(/shop\.test, whose DNS record [\d.]+ leads there\s+Ingress web\/blog/);
    await sandbox.kubectl(["delete", "ingress", "blog", "-n", "web"]);
  });

  test("with DNS on the new edge, a challenge that is solved through the old one passes", async () => {
    point(sandbox, [HOST, "new.test"], next);
    // Pebble remembers a host's validation, so a renewal would make no challenge. A new host does.
    const sites = { fresh: { hosts: ["new.test"], edges: ["default", "next"] } };
    configure(["default", "next"], { ...NGINX, edges: { next: {} }, sites });
    succeeded(await stack.up());
    expect(acme.validations().at(-1)).toEqual({ host: "new.test", ok: true });
    expect(failedValidations(acme)).toEqual([]);
  });

  test("ingress-nginx is removed, no certificate is ordered, and no request has failed", async () => {
    const orders = acme.orders();
    configure(["next"], { edges: { next: {} }, sites: { fresh: { hosts: ["new.test"], edges: ["next"] } } });
    succeeded(await stack.up());
    expect([await sandbox.list("deployments", "ingress-nginx"), sandbox.loadBalancer.count, acme.orders()]).toEqual([
      [],
      1,
      orders,
    ]);
    expect(await faultsOf(stack)).toEqual([]);
    await expect.poll(() => client.seen.requests, { timeout: 200_000 }).toBeGreaterThan(1000);
    await client.stop();
    figure("requests during the move", client.seen.requests);
    expect([client.seen.failures, client.seen.addresses.size]).toEqual([[], 2]);
  });
});

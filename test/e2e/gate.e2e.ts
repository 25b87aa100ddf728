import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { visit } from "../demo/visitor";
import { hasReleases } from "../upstream";
import {
  errorOf,
  expectOnSystemNode,
  expectRedirects,
  expectSite,
  failedValidations,
  HOSTS,
  httpsFrom,
  point,
  startUp,
  succeeded,
} from "./scenario";
import { startWithTraefik } from "./traefik";

describe.skipIf(!hasReleases)("the gate, on an existing Gateway class", () => {
  let sandbox, stack, configure, acme, address;
  const expectNothingOrdered = async () => {
    expect(await sandbox.list("certificates")).toEqual([]);
    expect(acme.orders()).toBe(0);
  };

  beforeAll(async () => {
    ({ sandbox, stack, configure, acme, address } = await startWithTraefik());
  });
  afterAll(() => sandbox?.stop());

  test("a class that does not exist is refused, with those that do", async () => {
    configure(httpsFrom(acme, HOSTS), { edge: { gatewayClass: "trafik" } });
    expect(errorOf(await stack.preview())).toMatch(/no such GatewayClass\.\s+Fix: use one of traefik/);
  });

  test("with waitForDns: false, a first deploy succeeds as pending, with the address in the outputs and nothing ordered", async () => {
    configure(httpsFrom(acme, HOSTS, { waitForDns: false }));
    expect(succeeded(await stack.up()).output).toContain(
      `Create these DNS records, then run pulumi up again: shop.test A ${address}`,
    );
    const { endpoint, edge } = await stack.outputs();
    expect(endpoint).toMatchObject({ state: "pending", verified: false });
    expect(edge.addresses).toEqual([address]);
    await expectNothingOrdered();
  });

  test("Traefik reports the Gateway as not accepted meanwhile, so waiting on that would deadlock", async () => {
    const { status } = await sandbox.get("gateway", "cluster-addons", "cluster-addons");
    expect(status.conditions).toContainEqual(expect.objectContaining({ type: "Accepted", status: "False" }));
  });

  test("with port 80 closed to the outside, nothing is ordered, and the error names the outside", async () => {
    point(sandbox, HOSTS, address);
    const reopen = await sandbox.loadBalancer.close("outside");
    configure(httpsFrom(acme, HOSTS, { waitForDns: false }), { timeoutSeconds: 12 });
    const error = errorOf(await stack.up().finally(reopen));
    expect(error).toContain(`port 80 of ${address} cannot be reached from outside the cluster (timed out)`);
    await expectNothingOrdered();
  });

  test("with port 80 closed to the inside, the error names the inside, and the CA is not asked to validate", async () => {
    const reopen = await sandbox.loadBalancer.close("inside", "reject");
    configure(httpsFrom(acme, HOSTS, { waitForDns: false }), { timeoutSeconds: 20 });
    const error = errorOf(await stack.up().finally(reopen));
    expect(error).toMatch(/shop\.test: Waiting for HTTP-01 challenge propagation/);
    expect(error).toContain("fails from inside the cluster, although the edge answered from outside");
  });

  test("once the records are made and the port is open, up ends as ready, with no failed validation", async () => {
    configure(httpsFrom(acme, HOSTS, { waitForDns: false }));
    succeeded(await stack.up());
    expect((await stack.outputs()).endpoint).toMatchObject({ state: "ready", verified: true });
    expect(failedValidations(acme)).toEqual([]);
    await expectSite(HOSTS, acme.root);
    await expectRedirects(HOSTS);
    expectOnSystemNode(sandbox, ["cm-acme-http-solver"]);
  });

  test("once the Certificate exists, a DNS outage fails the run and does not remove it", async () => {
    const uids = async () => (await sandbox.list("certificates")).map(({ metadata }) => metadata.uid);
    const before = await uids();
    for (const host of HOSTS) sandbox.dns.clear(host);
    configure(httpsFrom(acme, HOSTS, { waitForDns: false }), { timeoutSeconds: 12 });
    const error = errorOf(await stack.up().finally(() => point(sandbox, HOSTS, address)));
    expect(error).toContain("shop.test is not in DNS yet");
    expect([before.length, await uids()]).toEqual([1, before]);
  });

  test("a record that is missing, points elsewhere or is a dead AAAA holds the order back, and a proxy in front passes", async () => {
    const host = "late.shop.test";
    const orders = acme.orders();
    configure(httpsFrom(acme, [...HOSTS, host]));
    const up = startUp(stack);
    await up.says(new RegExp(`${host} is not in DNS yet; create ${host} A ${address}`));
    const elsewhere = sandbox.loadBalancer.nextAddress;
    sandbox.dns.set(host, { a: [elsewhere] });
    await up.says(
      new RegExp(
        `${host} has the A record ${elsewhere}, which does not lead to this edge .*should be ${host} A ${address}`,
      ),
    );
    sandbox.dns.set(host, { a: [address], aaaa: [sandbox.deadIPv6] });
    await up.says(new RegExp(`${host} has the AAAA record ${sandbox.deadIPv6}, which does not lead`));
    expect(acme.orders()).toBe(orders);
    sandbox.dns.set(host, { a: [await sandbox.loadBalancer.proxyTo(address)] });
    succeeded(await up.done);
    expect(failedValidations(acme)).toEqual([]);
    await expectSite([host], acme.root);
  });

  test("when acme.server changes, to a CA with external account binding, the old certificate serves until the new one does", async () => {
    const next = await sandbox.startAcme({ externalAccountBinding: true });
    const https = httpsFrom(next, HOSTS);
    https.acme.externalAccountBinding = { keyID: next.eab.keyId, keySecretRef: { name: "eab", key: "hmac" } };
    configure(https);
    await stack.setSecret("https.acme.secrets.eab.hmac", next.eab.key);
    const up = startUp(stack);
    await up.says(/Waiting for the certificate .*shop\.test: /);
    await expectSite(HOSTS, acme.root);
    succeeded(await up.done);
    await expectSite(HOSTS, next.root);
    await expect(visit("https://shop.test/", acme.root)).rejects.toThrow(/issuer|verify/);
    expect(await sandbox.list("clusterissuers")).toHaveLength(1);
  });
});

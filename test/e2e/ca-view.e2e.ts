// What the CA sees and a naive gate does not, with a real caching resolver and a Traefik that redirects all plain HTTP.

import { resolve4 } from "node:dns/promises";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { CANARY_PATH } from "../../edges/canary";
import { visit } from "../demo/visitor";
import { startSandbox } from "../sandbox";
import { CAA_IDENTITY } from "../sandbox/edge/acme";
import { hasReleases } from "../upstream";
import {
  APP,
  CLUSTER,
  errorOf,
  expectQuiet,
  expectSite,
  failedValidations,
  httpsFrom,
  startUp,
  succeeded,
} from "./scenario";

describe.skipIf(!hasReleases)("the gate, behind a caching resolver and a controller that redirects all HTTP", () => {
  const [APEX, ALIAS, DELEGATED, ADDED] = ["shop.test", "www.shop.test", "api.eu.shop.test", "new.shop.test"];
  const HOSTS = [APEX, ALIAS, DELEGATED];
  let sandbox, stack, acme, address;
  const configure = (hosts) =>
    stack.configure({
      ...CLUSTER,
      edge: { ingressClass: "traefik" },
      https: httpsFrom(acme, hosts),
      addons: { site: APP },
    });

  beforeAll(async () => {
    sandbox = await startSandbox({ https: true, cachingDns: true });
    acme = sandbox.acme;
    for (const zone of ["shop.test", "eu.shop.test", "cdn.test"]) await sandbox.dns.delegate(zone);
    await sandbox.installTraefik({ redirectAll: true });
    address = sandbox.loadBalancer.addressOf("traefik", "traefik");
    stack = await sandbox.stack("dev", {});
  });
  afterAll(() => sandbox?.stop());

  test("the resolver remembers that a name was missing", async () => {
    await expect(resolve4("early.shop.test")).rejects.toMatchObject({ code: "ENOTFOUND" });
    sandbox.dns.set("early.shop.test", { a: [address] });
    await expect(resolve4("early.shop.test")).rejects.toMatchObject({ code: "ENOTFOUND" });
  });

  test("records that are made after the gate has asked are seen, and a CAA record then stops the run before any order", async () => {
    configure(HOSTS);
    const up = startUp(stack);
    await up.says(new RegExp(`${DELEGATED} is not in DNS yet`));
    sandbox.dns.set(APEX, { a: [address], caa: ['0 issue "other-ca.test"'] });
    sandbox.dns.set(DELEGATED, { a: [address] });
    sandbox.dns.set(ALIAS, { cname: "shop.cdn.test" });
    sandbox.dns.set("shop.cdn.test", { a: [address], caa: [`0 issue "${CAA_IDENTITY}"`] });
    const error = errorOf(await up.done);
    expect(error).toContain(`${DELEGATED}: CAA forbids this CA to issue`);
    expect(error).not.toContain(`${ALIAS}: CAA`);
    expect(error).toContain(`add the DNS record shop.test CAA 0 issue "${CAA_IDENTITY}"`);
    expect([await sandbox.list("certificates"), acme.orders()]).toEqual([[], 0]);
  });

  test("a paused account gets no retry, and the way to unpause it", async () => {
    const [{ status }] = await sandbox.list("clusterissuers");
    const permit = `0 issue "${CAA_IDENTITY}; accounturi=${status.acme.uri}; validationmethods=http-01"`;
    sandbox.dns.set(APEX, { a: [address], caa: ['0 issue "other-ca.test"', permit] });
    const result = await stack.up().finally(acme.pauseAccount());
    const [, command] = /Fix: unpause the account by opening the link that kubectl (.*) shows/.exec(errorOf(result));
    expect(await sandbox.kubectl(command.split(" "))).toContain("unpause?jwt=unpause-token");
    expect(result.output).not.toMatch(/unpause-token|retry 1 of/);
    expect((await sandbox.list("certificates"))[0].status.failedIssuanceAttempts).toBe(1);
  });

  test("once it is unpaused, the certificate is issued through the redirect, and the resolver knows every host", async () => {
    expect(await visit(`http://${APEX}${CANARY_PATH}`)).toMatchObject({ location: `https://${APEX}${CANARY_PATH}` });
    succeeded(await stack.up());
    expect((await stack.outputs()).endpoint).toMatchObject({ state: "ready", verified: true });
    expect(failedValidations(acme)).toEqual([]);
    await expectSite(HOSTS, acme.root);
  });

  test("a host that is added before its record is served in that run", async () => {
    configure([...HOSTS, ADDED]);
    const up = startUp(stack);
    await up.says(new RegExp(`${ADDED} is not in DNS yet`));
    sandbox.dns.set(ADDED, { a: [address] });
    expect(await resolve4(ADDED)).toEqual([address]);
    succeeded(await up.done);
    await expectSite([ADDED], acme.root);
  });

  test("where the zones' servers cannot be reached, the resolver is asked, and a missing name's error says so", async () => {
    const unblock = sandbox.dns.blockZones();
    await expectQuiet(stack);
    configure([...HOSTS, ADDED, "early.shop.test"]);
    const up = startUp(stack);
    await up.says(
      /early\.shop\.test is not in DNS yet.*may be an old answer: the name servers of shop\.test do not answer/,
    );
    unblock();
    // The gate then sees the record, but cert-manager's own check is behind the resolver.
    await up.says(/early\.shop\.test: Waiting for HTTP-01 challenge propagation.*no such host/);
    await sandbox.dns.flush();
    succeeded(await up.done);
    expect(failedValidations(acme)).toEqual([]);
  });
});

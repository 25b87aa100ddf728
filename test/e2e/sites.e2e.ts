// Many sites on a public and an internal edge, with the real Envoy Gateway, cert-manager and Pebble.

import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { parsePreview } from "../../review/preview";
import { reviewOf } from "../../review/review";
import { visit } from "../demo/visitor";
import { startSandbox } from "../sandbox";
import { issue } from "../unit/fixtures/certificates";
import { hasReleases } from "../upstream";
import { cli, faultsOf, status } from "./commands";
import {
  APP,
  CLUSTER,
  errorOf,
  expectQuiet,
  expectRedirects,
  expectSite,
  failedValidations,
  httpsFrom,
  point,
  startUp,
  succeeded,
} from "./scenario";

describe.skipIf(!hasReleases)("many sites", () => {
  let sandbox, acme, stack, sites, addresses;
  const ca = issue("bought-ca", ["ca.test"], { daysLeft: 900 });
  const site = (host, more = {}) => ({
    hosts: [host],
    routes: [{ host, namespace: "web", service: "site", port: 80 }],
    ...more,
  });
  const configure = (more = {}) =>
    stack.configure({
      ...CLUSTER,
      addons: { site: APP },
      https: httpsFrom(acme, ["shop.test"]),
      edges: { inner: { internal: true, serviceAnnotations: { "example.test/private": "true" } } },
      sites,
      ...more,
    });
  const certificates = async () =>
    (await sandbox.list("certificates")).map(({ metadata }) => metadata.name.replace("cluster-addons", ""));

  async function buy(daysLeft) {
    const bought = issue("pay", ["pay.test"], { ca, daysLeft });
    const stringData = { "tls.crt": bought.cert, "tls.key": bought.key };
    await sandbox.apply({
      apiVersion: "v1",
      kind: "Secret",
      metadata: { name: "ev", namespace: "default" },
      stringData,
    });
  }

  beforeAll(async () => {
    sandbox = await startSandbox({ https: true });
    acme = sandbox.acme;
    sites = {
      admin: site("admin.test", { edges: ["inner"] }),
      blog: site("blog.test"),
      customer: site("customer.test", { waitForDns: false }),
      late: site("late.test"),
      pay: site("pay.test", { certificate: { secret: "default/ev" }, trustBundle: ca.cert }),
    };
    stack = await sandbox.stack("dev", {});
    configure();
    await buy(20.5);
  });
  afterAll(() => sandbox?.stop());

  test("while one site waits for DNS the others are served, and one that need not wait is pending", async () => {
    const up = startUp(stack);
    await up.says(/admin\.test is not in DNS yet/);
    await up.says(/blog\.test is not in DNS yet/);
    const addressOf = async (name) => (await sandbox.get("gateway", name, "cluster-addons")).status.addresses[0].value;
    addresses = { public: await addressOf("cluster-addons"), inner: await addressOf("cluster-addons-inner") };
    point(sandbox, ["shop.test", "blog.test", "pay.test"], addresses.public);
    point(sandbox, ["admin.test"], addresses.inner);
    for (const name of ["admin", "blog", "pay"])
      await up.says(new RegExp(`sites.${name}: HTTPS: the chain and the name verify`));
    await up.says(/main-https-proof.*the chain and the name verify/);
    await expectSite(["shop.test", "blog.test", "admin.test"], acme.root);
    await expectSite(["pay.test"], ca.cert);
    expect(await certificates()).toEqual(["", "-admin", "-blog"]);

    point(sandbox, ["late.test"], addresses.public);
    expect(succeeded(await up.done).output).toContain("sites.customer is pending");
    await expectRedirects(["admin.test", "late.test", "pay.test"]);
    expect(failedValidations(acme)).toEqual([]);
    expect(await sandbox.list("clusterissuers")).toHaveLength(1);
    const outputs = await stack.outputs();
    const states = Object.entries(outputs.sites).map(([name, { state, verified }]) => `${name} ${state} ${verified}`);
    expect(states).toEqual([
      "admin ready true",
      "blog ready true",
      "customer pending false",
      "default ready true",
      "late ready true",
      "pay ready true",
    ]);
    expect(outputs.edges.inner.dnsRecords).toEqual([{ name: "admin.test", type: "A", value: addresses.inner }]);
  });

  test("each edge serves only its own sites", async () => {
    point(sandbox, ["admin.test"], addresses.public);
    point(sandbox, ["blog.test"], addresses.inner);
    for (const host of ["admin.test", "blog.test"])
      await expect(visit(`https://${host}/`, acme.root)).rejects.toThrow();
    point(sandbox, ["admin.test"], addresses.inner);
    point(sandbox, ["blog.test"], addresses.public);
  });

  test("a second up changes nothing, and status counts a bought certificate's days", async () => {
    await expectQuiet(stack);
    const { checks } = JSON.parse((await status(stack, "--json")).stdout);
    expect(checks.find(({ check }) => check === "the certificate of sites.pay").daysLeft).toBe(20);
    expect(checks.filter(({ ready }) => !ready).map(({ check }) => check)).toEqual(["HTTPS of sites.customer"]);
  });

  test("a site whose validation fails, and one with no DNS, fail the run by name while the others go on", async () => {
    point(sandbox, ["customer.test", "broken.test"], addresses.public);
    const mend = acme.failValidation("broken.test");
    await buy(80.5);
    sites = { ...sites, broken: site("broken.test"), absent: site("absent.test") };
    configure({ timeoutSeconds: 100 });
    const error = errorOf(await stack.up());
    expect(error.match(/sites\.\w+(?= is not served)/g)).toEqual(
      expect.arrayContaining(["sites.absent", "sites.broken"]),
    );
    expect(error).not.toMatch(/sites\.(admin|blog|customer|late|pay) is not served/);
    await expectSite(["customer.test", "blog.test"], acme.root);
    expect(await certificates()).not.toContain("-absent");
    expect((await faultsOf(stack)).filter((fault) => !/sites\.(absent|broken)/.test(fault))).toEqual([]);
    mend();
  });

  test("retry-certificate mends the one, and review flags the removal of the other", async () => {
    expect(succeeded(await cli(stack, "retry-certificate", "--stack", "dev")).output).toMatch(
      /sites\.broken: the certificate: issued/,
    );
    const { absent: _, late: __, ...kept } = sites;
    sites = kept;
    configure();
    const review = reviewOf(parsePreview(succeeded(await stack.preview(["--json"])).stdout, "preview"));
    expect([review.destructive, review.markdown]).toEqual([true, expect.stringContaining("late.test")]);
    succeeded(await stack.up());
    expect(await faultsOf(stack)).toEqual([]);
    expect(await certificates()).toEqual(["", "-admin", "-blog", "-broken", "-customer"]);
  });

  test("destroy leaves no Certificate and no load balancer", async () => {
    succeeded(await stack.destroy());
    expect([await certificates(), sandbox.loadBalancer.count]).toEqual([[], 0]);
  });
});

// A live HTTPS stack that breaks between two runs.
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startSandbox } from "../sandbox";
import { hasReleases } from "../upstream";
import { faultsOf } from "./commands";
import { APP, CLUSTER, errorOf, expectQuiet, expectSite, HOSTS, httpsFrom, point, succeeded } from "./scenario";

describe.skipIf(!hasReleases)("a live stack on Envoy Gateway", () => {
  let sandbox, acme, stack;
  const configure = (more = {}) =>
    stack.configure({ ...CLUSTER, addons: { site: APP }, https: httpsFrom(acme, HOSTS), ...more });
  const balancer = async () => (await sandbox.list("services")).find(({ spec }) => spec.type === "LoadBalancer");

  async function expectHealthy() {
    await expectSite(HOSTS, acme.root);
    expect(await faultsOf(stack)).toEqual([]);
  }

  beforeAll(async () => {
    sandbox = await startSandbox({ https: true });
    acme = sandbox.acme;
    point(sandbox, HOSTS, sandbox.loadBalancer.nextAddress);
    stack = await sandbox.stack("dev", {});
    configure();
    succeeded(await stack.up());
  });
  afterAll(() => sandbox?.stop());

  test("while it is healthy, up changes nothing", async () => {
    succeeded(await stack.up(["--expect-no-changes"]));
  });

  test("with its routes and a Service deleted, up fails with the cause, and up --refresh restores them", async () => {
    await sandbox.kubectl(["delete", "httproutes,services", "--all", "-n", "web"]);
    await sandbox.kubectl(["delete", "service", "cert-manager-webhook", "-n", "cert-manager"]);
    expect(errorOf(await stack.up())).toMatch(/(Service|HTTPRoute) \S+: missing/);
    succeeded(await stack.up(["--refresh"]));
    await expectHealthy();
  });

  test("with the load balancer back on another address, up waits for DNS to follow, and the outputs have the new address", async () => {
    const address = sandbox.loadBalancer.nextAddress;
    const { name, namespace } = (await balancer()).metadata;
    await sandbox.kubectl(["delete", "service", name, "-n", namespace]);
    await expect.poll(async () => (await sandbox.list("gateways"))[0].status.addresses?.[0].value).toBe(address);
    expect((await faultsOf(stack)).join()).toContain(`${address}, but the outputs say`);

    let output = "";
    const up = stack.up([], { onOutput: (text) => (output += text) });
    await expect.poll(() => output, { timeout: 120_000 }).toContain(`it should be shop.test A ${address}`);
    point(sandbox, HOSTS, address);
    succeeded(await up);
    expect((await stack.outputs()).edge.addresses).toEqual([address]);
    await expectHealthy();
    await expectQuiet(stack);
  });

  test("with DNS moved elsewhere, up fails and names the record", async () => {
    configure({ timeoutSeconds: 15 });
    succeeded(await stack.up());
    sandbox.dns.set(HOSTS[1], { a: [], aaaa: [sandbox.deadIPv6] });
    expect(errorOf(await stack.up())).toContain(`${HOSTS[1]} has the AAAA record ${sandbox.deadIPv6}`);
    point(sandbox, HOSTS, (await stack.outputs()).edge.addresses[0]);
  });

  test("removing the add-on behind the routes is refused in the preview", async () => {
    configure({ addons: {} });
    expect(errorOf(await stack.preview())).toMatch(/Service web\/site, which HTTPRoute \S+ needs/);
    expect(acme.orders()).toBe(1);
  });
});

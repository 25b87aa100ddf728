import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startSandbox } from "../sandbox";
import { hasReleases } from "../upstream";
import {
  APP,
  CLUSTER,
  errorOf,
  expectSite,
  failedValidations,
  httpsFrom,
  phasesOf,
  point,
  succeeded,
} from "./scenario";

const HOST = "shop.test";

describe.skipIf(!hasReleases)("interruptions and teardown, on Envoy Gateway", () => {
  let sandbox, acme, stack, address;
  const configure = (hosts, { addons, ...more } = {}) =>
    stack.configure({
      ...CLUSTER,
      addons: { site: APP, ...addons },
      https: httpsFrom(acme, hosts),
      timeoutSeconds: 240,
      ...more,
    });
  const balancers = async () => (await sandbox.list("services")).filter(({ spec }) => spec.type === "LoadBalancer");

  /** Kills Pulumi and all that it started, as soon as its update prints this. */
  async function killAt(pattern) {
    const abort = new AbortController();
    let output = "";
    const onOutput = (text) => {
      output += text;
      if (pattern.test(phasesOf(output).update)) abort.abort();
    };
    await stack.up([], { signal: abort.signal, onOutput });
    expect(abort.signal.aborted, output).toBe(true);
  }

  beforeAll(async () => {
    sandbox = await startSandbox({ https: true });
    acme = sandbox.acme;
    address = sandbox.loadBalancer.nextAddress;
    point(sandbox, [HOST, "new.shop.test"], address);
    stack = await sandbox.stack("dev", {});
  });
  afterAll(() => sandbox?.stop());

  test("up is killed among the objects, at a Job and during issuance: Pulumi names the one command that recovers, and then it converges", async () => {
    configure([HOST], { addons: { "envoy-gateway": { version: "v1.6.7" } } });
    await killAt(/main-envoy-gateway\/\w*Role\S+ created/);
    expect((await stack.up()).output).toContain("`pulumi cancel`");
    for (const next of [/Job\/envoy-gateway-system\/\S+ creating/, /Waiting for the certificate/]) {
      succeeded(await stack.run(["cancel", "--yes"]));
      await killAt(next);
    }
    succeeded(await stack.run(["cancel", "--yes"]));
    succeeded(await stack.up());
    await expectSite([HOST], acme.root);
    expect([acme.orders(), failedValidations(acme)]).toEqual([1, []]);
  });

  test("an upgrade of Envoy Gateway replaces its Job, proves the new proxy, keeps the address and orders nothing", async () => {
    const uids = async () =>
      [...(await sandbox.list("jobs")), ...(await balancers())].map(({ metadata }) => metadata.uid);
    const [job, balancer] = await uids();
    configure([HOST]);
    expect(succeeded(await stack.up()).output).toContain("the chain and the name verify");
    const running = (await sandbox.list("pods")).filter(({ metadata }) => !metadata.deletionTimestamp);
    const sidecars = running.flatMap(({ spec }) => spec.containers).filter(({ name }) => name === "shutdown-manager");
    expect(sidecars.map(({ image }) => image)).toEqual(["envoyproxy/gateway:v1.9.1"]);
    expect(await uids()).toEqual([expect.not.stringContaining(job), balancer]);
    expect(await stack.outputs()).toMatchObject({
      addons: { "envoy-gateway": { version: "v1.9.1" } },
      edge: { addresses: [address] },
    });
    await expectSite([HOST], acme.root);
    expect(acme.orders()).toBe(1);
  });

  test("destroy with a Challenge pending leaves no GatewayClass, load balancer or finalizer, and keeps what is others' or precious", async () => {
    const { clusterIssuer } = await stack.outputs();
    const spec = {
      secretName: "theirs",
      dnsNames: ["elsewhere.test"],
      issuerRef: { kind: "ClusterIssuer", name: clusterIssuer },
    };
    await sandbox.apply({ apiVersion: "cert-manager.io/v1", kind: "Certificate", metadata: { name: "theirs" }, spec });
    const reopen = await sandbox.loadBalancer.close("inside", "reject");
    configure([HOST, "new.shop.test"], { timeoutSeconds: 25 });
    expect(errorOf(await stack.up())).toContain("new.shop.test: Waiting for HTTP-01 challenge propagation");
    expect(await sandbox.list("challenges")).toHaveLength(2);
    const kept = async () => (await sandbox.list("crds,namespaces")).map(({ metadata }) => metadata.name);
    const before = await kept();

    succeeded(await stack.destroy().finally(reopen));
    expect([...(await sandbox.list("gatewayclasses,gateways,deployments")), ...(await balancers())]).toEqual([]);
    expect((await sandbox.list("certificates")).map(({ metadata }) => metadata.name)).toEqual(["theirs"]);
    const challenges = await sandbox.list("challenges");
    expect(challenges.map(({ metadata }) => [metadata.namespace, metadata.finalizers])).toEqual([
      ["default", undefined],
    ]);
    expect(await kept()).toEqual(before);
    expect(await sandbox.get("secret", `${clusterIssuer}-account`, "cert-manager")).toBeDefined();
  });

  test("the next up serves the certificate that was kept, and orders nothing", async () => {
    const orders = acme.orders();
    point(sandbox, [HOST], sandbox.loadBalancer.nextAddress);
    configure([HOST]);
    succeeded(await stack.up());
    await expectSite([HOST], acme.root);
    expect(acme.orders()).toBe(orders);
  });
});

import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { visit } from "../demo/visitor";
import { startSandbox } from "../sandbox";
import { hasReleases } from "../upstream";
import { faultsOf } from "./commands";
import {
  APP,
  CLUSTER,
  errorOf,
  expectOnSystemNode,
  expectQuiet,
  expectRedirects,
  expectSite,
  failedValidations,
  HOSTS,
  httpsFrom,
  point,
  startUp,
  succeeded,
} from "./scenario";
import { stallEnvoy } from "./stall-envoy";

describe.skipIf(!hasReleases)("HTTPS on Envoy Gateway", () => {
  let sandbox, acme, stack, address;
  const settings = (https, more = {}) => ({
    ...CLUSTER,
    addons: { site: APP },
    imageRegistry: "mirror.test",
    https,
    ...more,
  });
  const certificates = () => sandbox.list("certificates");

  beforeAll(async () => {
    sandbox = await startSandbox({ https: true, dns01: true });
    acme = sandbox.acme;
    address = sandbox.loadBalancer.nextAddress;
    point(sandbox, HOSTS, address);
    stack = await sandbox.stack("dev", settings(httpsFrom(acme, HOSTS)));
  });
  afterAll(() => sandbox?.stop());

  test("four hosts, with an edge that answers 20 s late: no Certificate before it answers, and no failed validation", async () => {
    const reopen = await sandbox.loadBalancer.close("outside", "reject");
    const up = startUp(stack);
    await up.says(/cannot be reached from outside the cluster/);
    await up.says(new RegExp(`DNS records to create: shop.test A ${address}, `));
    await sleep(20_000);
    expect(await certificates()).toEqual([]);
    await reopen();
    succeeded(await up.done);
    expect(acme.validations()).toHaveLength(4);
    expect(failedValidations(acme)).toEqual([]);
    await expectSite(HOSTS, acme.root);
    await expectRedirects(HOSTS);
  });

  test("the solver and proxy pods ran on the system node", () => {
    expectOnSystemNode(sandbox, [
      "cm-acme-http-solver",
      "envoy-cluster-addons",
      "envoy-gateway",
      "eg-gateway-helm-certgen",
    ]);
  });

  test("with imageRegistry, no pod pulled from elsewhere: not the solvers, Envoy or its shutdown manager", () => {
    const images = sandbox.kubelet.placements().flatMap(({ images }) => images);
    expect(images.filter((image) => !image.startsWith("mirror.test/"))).toEqual([]);
    expect(images).toContain("mirror.test/jetstack/cert-manager-acmesolver:v1.21.2");
    expect(images).toContainEqual(expect.stringMatching(/^mirror\.test\/envoyproxy\/envoy:distroless-v/));
  });

  test("the outputs tell an app where to attach and what to call", async () => {
    const outputs = await stack.outputs();
    expect(outputs.edge).toEqual({
      addresses: [address],
      dnsRecords: HOSTS.map((name) => ({ name, type: "A", value: address })),
      parentRef: { name: "cluster-addons", namespace: "cluster-addons", sectionName: "https" },
    });
    const urls = Object.fromEntries(HOSTS.map((host) => [host, `https://${host}`]));
    expect(outputs.endpoint).toEqual({ state: "ready", verified: true, url: "https://shop.test", urls });
    expect(await sandbox.get("clusterissuer", outputs.clusterIssuer)).toBeDefined();
  });

  test("a second up changes nothing", () => expectQuiet(stack));

  test("a new route works when up ends, although Envoy lags behind its backends", async () => {
    const https = httpsFrom(acme, HOSTS);
    https.routes.push({ ...https.routes[0], path: "/new" });
    stack.configure(settings(https));
    const cleanUp = await stallEnvoy(sandbox, HOSTS[0]);
    succeeded(await stack.up());
    expect((await visit(`https://${HOSTS[0]}/new`, acme.root)).status).toBe(200);
    await cleanUp();
  });

  test("a route's status that the controller has lost is written again", async () => {
    const [{ metadata }] = await sandbox.list("httproutes", "web");
    const lost = ["--subresource=status", "--type=merge", "-p", '{"status":{"parents":[]}}'];
    await sandbox.kubectl(["patch", "httproute", metadata.name, "-n", "web", ...lost]);
    const { output } = succeeded(await stack.up(["--replace", "**Command::main-https-proof"]));
    expect(output).toContain("Restarting Envoy Gateway's controller");
    await expect.poll(() => expectSite(HOSTS, acme.root).then(() => true), { timeout: 30_000 }).toBe(true);
  });

  test("when a host is added and its validation fails once, the old certificate serves until the new one does", async () => {
    const hosts = [...HOSTS, "new.shop.test"];
    point(sandbox, hosts, address);
    const before = await visit("https://shop.test/", acme.root);
    acme.failValidation("new.shop.test", 1);
    stack.configure(settings(httpsFrom(acme, hosts)));
    const up = startUp(stack);
    await up.says(/Issuance failed: new\.shop\.test: /);
    expect(await visit("https://shop.test/", acme.root)).toMatchObject({
      status: 200,
      serialNumber: before.serialNumber,
    });
    succeeded(await up.done);
    await expectSite(hosts, acme.root);
    expect((await visit("https://shop.test/", acme.root)).serialNumber).not.toBe(before.serialNumber);
    expect(acme.validations().slice(4)).toEqual([false, true].map((ok) => ({ host: "new.shop.test", ok })));
  });

  test("replicas scale Envoy's proxies with their controller, each with a disruption budget, on the same address", async () => {
    const orders = acme.orders();
    const addons = { site: APP, "envoy-gateway": { replicas: 2 } };
    stack.configure(settings(httpsFrom(acme, [...HOSTS, "new.shop.test"]), { addons }));
    succeeded(await stack.up());
    const inEdge = (resource) => sandbox.list(resource, "envoy-gateway-system");
    const available = async () => (await inEdge("deployments")).map(({ status }) => status.availableReplicas);
    await expect.poll(available).toEqual([2, 2]);
    expect((await inEdge("poddisruptionbudgets")).map(({ spec }) => spec.maxUnavailable)).toEqual([1, 1]);
    expect((await stack.outputs()).edge.addresses).toEqual([address]);
    expect(acme.orders()).toBe(orders);
  });

  test("Secrets that a cut-off certgen left with two CAs are named by status, and signed anew by up", async () => {
    const namespace = "envoy-gateway-system";
    const names = ["envoy-gateway", "envoy", "envoy-rate-limit"];
    const secrets = () => Promise.all(names.map((name) => sandbox.get("secret", name, namespace)));
    const cas = async () => new Set((await secrets()).map(({ data }) => data["ca.crt"]));
    const kubectl = (...args) => sandbox.kubectl(["-n", namespace, ...args]);
    // What the Job's second pod does, if its first has written only one Secret.
    const [{ spec }] = await sandbox.list("jobs", namespace);
    await kubectl("delete", "secret", "envoy", "envoy-rate-limit");
    const secondPod = JSON.stringify({ apiVersion: "v1", spec: spec.template.spec });
    await kubectl("run", "second", "--image=overridden", "--restart=Never", `--overrides=${secondPod}`);
    await kubectl("wait", "pod/second", "--for=jsonpath={.status.phase}=Succeeded", "--timeout=60s");
    await kubectl("delete", "pod", "second");
    expect((await cas()).size).toBe(2);
    expect(await faultsOf(stack)).toEqual([expect.stringContaining("do not share one CA")]);

    expect(succeeded(await stack.up()).output).toContain("signed anew");
    expect((await cas()).size).toBe(1);
    expect(await sandbox.list("jobs", namespace)).toHaveLength(1);
    await expectSite(HOSTS, acme.root);
    // A proxy that starts now must be trusted by the controller that was running all along.
    const proxies = ["-l", "app.kubernetes.io/component=proxy"];
    await kubectl("rollout", "restart", "deployment", ...proxies);
    await kubectl("rollout", "status", "deployment", ...proxies, "--timeout=120s");
    await expect.poll(() => faultsOf(stack), { timeout: 60_000 }).toEqual([]);
  });

  test("switching the edge's controller is refused with the two steps", async () => {
    stack.configure(settings(httpsFrom(acme, HOSTS), { edge: { controller: "ingress-nginx" } }));
    expect(errorOf(await stack.up())).toContain("take two steps: remove edge and https");
    expect(await sandbox.get("namespace", "ingress-nginx")).toBeUndefined();
  });

  test("a wildcard is issued over DNS-01 once a wrong solver is corrected, and its credential stays out of the state", async () => {
    const { zone, nameserver, tsigKeyName, tsigAlgorithm, tsigSecret } = sandbox.dns01;
    point(sandbox, [zone, `cluster-addons-probe.${zone}`, `app.${zone}`], address);
    const httpsWith = (tsigKeyName) => {
      const rfc2136 = { nameserver, tsigKeyName, tsigAlgorithm, tsigSecretSecretRef: { name: "tsig", key: "secret" } };
      const settings = { server: acme.url, caBundle: acme.caBundle, dns01: { rfc2136 } };
      return httpsFrom(acme, [`app.${zone}`], { hosts: [`*.${zone}`], acme: settings });
    };
    const configure = async (...args) => {
      stack.configure(settings(...args));
      await stack.setSecret("https.acme.secrets.tsig.secret", tsigSecret);
    };
    await configure(httpsWith("unknown-key"), { timeoutSeconds: 20 });
    expect(errorOf(await stack.up())).toContain(`*.${zone}: DNS update failed`);
    await configure(httpsWith(tsigKeyName));
    const up = succeeded(await stack.up());
    expect(up.output).toContain("which was never presented and holds its successor up");
    await expectSite([`app.${zone}`], acme.root);
    expect((await stack.outputs()).endpoint).toMatchObject({ state: "ready", verified: true });
    for (const secret of [tsigSecret, btoa(tsigSecret)]) expect(up.output + stack.stateText()).not.toContain(secret);
  });

  test("destroy waits for a slow cloud, leaves no GatewayClass and no load balancer, and keeps the certificate's Secret", async () => {
    const { metadata } = (await sandbox.list("services")).find(({ spec }) => spec.type === "LoadBalancer");
    const hold = (finalizers) =>
      sandbox.kubectl([
        "-n",
        metadata.namespace,
        "patch",
        "service",
        metadata.name,
        "--type=merge",
        "-p",
        JSON.stringify({ metadata: { finalizers } }),
      ]);
    await hold(["service.kubernetes.io/load-balancer-cleanup"]);
    let output = "";
    const destroyed = stack.destroy([], { onOutput: (text) => (output += text) });
    await expect.poll(() => output).toContain("Waiting for the load balancer's removal");
    expect(await sandbox.get("deployment", "envoy-gateway", metadata.namespace)).toBeDefined();
    await hold(null);
    succeeded(await destroyed);
    expect(await sandbox.list("gatewayclasses,gateways,certificates,clusterissuers,deployments")).toEqual([]);
    expect((await sandbox.list("services")).filter(({ spec }) => spec.type === "LoadBalancer")).toEqual([]);
    expect(await sandbox.get("secret", "cluster-addons-tls", "cluster-addons")).toBeDefined();
  });
});

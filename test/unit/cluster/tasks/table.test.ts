// Each task, from the text that a Command stores to its result, and again as `status` runs it.

import { describe, expect, test } from "vitest";
import { assignmentSchema, bindTask } from "../../../../cluster/tasks/table";
import { refTo } from "../../../../kube/object";
import { failureOf } from "../../fixtures/failures";
import { condition, crd, ESTABLISHED, object, warningAbout } from "../../fixtures/objects";
import { emptyStore, planOf } from "../../fixtures/plans";
import { ADDRESS, HOSTS, ISSUER, ROUTE, routeStatus, workingSite } from "../../fixtures/site";
import { CertManager } from "../../stand-ins/cert-manager";

const CERTIFICATE = object("cert-manager.io/v1", "Certificate", "cluster-addons/site", {
  spec: { dnsNames: HOSTS, issuerRef: { name: ISSUER.metadata.name } },
});
const READY = { status: { conditions: [condition("Ready", "True")] } };

function world(options = {}) {
  const session = workingSite({ timeoutSeconds: 120, ...options });
  const stored = (task) => assignmentSchema.parse({ context: "dev", timeoutSeconds: 1, task }).task;
  return {
    ...session,
    chain: { site: session.site, issuer: refTo(ISSUER), certificate: refTo(CERTIFICATE) },
    run: (task) => bindTask(stored(task)).run(session, emptyStore()),
    states: async (task, result = null) => {
      const findings = await bindTask(stored(task)).status(session, result);
      return findings.map(({ check, verdict }) => `${check}: ${verdict.state}`);
    },
  };
}

test("await-address gives the address, and with no hosts status also wants a reply", async () => {
  const { run, states, site, network } = world();
  const task = { do: "await-address", edge: site.edge, hosts: [], probe: true };
  expect(await run(task)).toEqual([ADDRESS]);
  network.http.clear();
  expect(await states(task, [ADDRESS])).toEqual(["the edge's address: progressing"]);
  expect(await states({ ...task, probe: false }, [ADDRESS])).toEqual(["the edge's address: ready"]);
  expect(await states({ ...task, hosts: HOSTS }, [ADDRESS])).toEqual(["the edge's address: ready"]);
});

test("await-issuer waits until the issuer is ready", async () => {
  const { run, states, api, clock } = world();
  const task = { do: "await-issuer", issuer: refTo(ISSUER) };
  expect(await states(task)).toEqual(["the issuer: progressing"]);
  clock.after(5000, () => api.update(ISSUER, READY));
  await run(task);
  expect(await states(task)).toEqual(["the issuer: ready"]);
});

test("pass-gate fetches the canary, issue-certificate waits for the certificate, and status tells of both", async () => {
  const { run, states, api, network, chain } = world();
  await run({ do: "pass-gate", ...chain });
  expect(network.gets).toHaveLength(5 * HOSTS.length);
  expect(await states({ do: "pass-gate", ...chain })).toEqual(["the edge: ready", "the certificate: failed"]);
  new CertManager(api);
  api.put(CERTIFICATE);
  await run({ do: "issue-certificate", ...chain });
  expect(await states({ do: "pass-gate", ...chain })).toEqual(["the edge: ready", "the certificate: ready"]);
  expect(await states({ do: "issue-certificate", ...chain })).toEqual([]);
});

test.each([true, false])("prove-https, with probe %s and no Secret, never says verified", async (probe) => {
  const { run, states, site } = world({ probe });
  const secret = refTo(object("v1", "Secret", "cluster-addons/tls"));
  const task = {
    do: "prove-https",
    proof: { site, secret, routes: [refTo(ROUTE)], backends: [], trust: "public", redirects: true },
  };
  expect(await states(task)).toEqual([probe ? "HTTPS: absent" : "HTTPS: ready"]);
  expect(await run(task).catch(({ message }) => message)).toEqual(probe && expect.stringContaining("Gave up on HTTPS"));
});

test("status misses a CRD that the last run had applied", async () => {
  const { states, api } = world();
  const task = { do: "apply-crds", source: { addon: "app", path: "app.yaml" }, digest: "", crds: [] };
  api.put({ ...crd("Widget", "example.test"), status: ESTABLISHED });
  expect(await states(task, ["widgets.example.test"])).toEqual(["the CRDs of app: ready"]);
  expect(await states(task, ["widgets.example.test", "gadgets.example.test"])).toEqual(["the CRDs of app: failed"]);
});

describe("a route whose status Envoy Gateway has lost", () => {
  async function withLostStatus(addon) {
    const session = world();
    const { controller } = (await planOf({ edge: {}, addons: { "envoy-gateway": addon } })).edges[0].layout.target;
    session.site.edge.controller = controller;
    const status = { phase: "Running", conditions: [condition("Ready", "True")] };
    const pod = (name, labels) => object("v1", "Pod", `envoy-gateway-system/${name}`, { metadata: { labels }, status });
    session.api.put(pod("controller", { "control-plane": "envoy-gateway" }), pod("proxy", {}));
    session.api.update(ROUTE, { status: null });
    return { ...session, pods: () => session.api.all("Pod").map(({ metadata }) => metadata.name) };
  }

  test("has the controller restarted after 30 s, and only once", async () => {
    const { run, chain, api, clock, pods, lines } = await withLostStatus({});
    clock.after(29_000, () => expect(pods()).toEqual(["controller", "proxy"]));
    clock.after(70_000, () => api.put(ROUTE));
    await run({ do: "pass-gate", ...chain });
    expect(pods()).toEqual(["proxy"]);
    expect(lines.filter((line) => line.startsWith("Restarting"))).toHaveLength(1);
  });

  test("restarts nothing for a route that the controller has refused", async () => {
    const { run, chain, api } = await withLostStatus({});
    api.update(ROUTE, { status: routeStatus(condition("Accepted", "False", "NotAllowedByListeners")) });
    expect((await failureOf(run({ do: "pass-gate", ...chain }))).message).toContain("NotAllowedByListeners");
    expect(api.writes()).toEqual([]);
  });

  test.each([
    ["the controller is somebody else's", { existing: true }, () => {}],
    [
      "the proxy is not ready either",
      {},
      (edge) => Object.assign(edge, { proxy: { namespace: "a", labelSelector: "" } }),
    ],
  ])("restarts nothing where %s", async (_, addon, change) => {
    const { run, chain, api, site } = await withLostStatus(addon);
    change(site.edge);
    expect((await failureOf(run({ do: "pass-gate", ...chain }))).message).toContain("has not reported on it yet");
    expect(api.writes()).toEqual([]);
  });
});

describe("at teardown", () => {
  test("await-release waits for the proxy's Service alone, and says what holds it", async () => {
    const { run, api, site } = world();
    const task = { do: "await-release", edge: { ...site.edge, proxy: { namespace: "edge", labelSelector: "" } } };
    const service = api.put(object("v1", "Service", "other/site"), object("v1", "Service", "edge/proxy"));
    api.put(warningAbout(service, "SyncLoadBalancerFailed", "locked"));
    expect((await failureOf(run(task))).message).toMatch(
      /\.\n {2}Service edge\/proxy: SyncLoadBalancerFailed: locked\nFix/,
    );
    api.remove(service);
    await expect(run(task)).resolves.toBeUndefined();
  });

  test("drop-finalizers takes off its own domain's, and writes to no other object", async () => {
    const { run, api, lines } = world();
    const challenge = (name, finalizers) =>
      object("acme.cert-manager.io/v1", "Challenge", `team/${name}`, { metadata: { finalizers } });
    api.put(
      challenge("held", ["acme.cert-manager.io/finalizer", "backup.test/keep"]),
      challenge("free", ["backup.test/keep"]),
    );
    await run({ do: "drop-finalizers", domain: "acme.cert-manager.io", kinds: [refTo(challenge("any"))] });
    expect(api.find("Challenge", "held").metadata.finalizers).toEqual(["backup.test/keep"]);
    expect(api.writes()).toHaveLength(1);
    expect(lines).toEqual(["Removed the finalizer from Challenge team/held"]);
  });
});

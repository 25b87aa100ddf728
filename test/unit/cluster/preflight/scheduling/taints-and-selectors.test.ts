import { describe, expect, test } from "vitest";
import { failureOf } from "../../../fixtures/failures";
import { manifestOf } from "../../../fixtures/files";
import { node, taintedNodes } from "../../../fixtures/nodes";
import { workload } from "../../../fixtures/objects";
import { HTTPS, SYSTEM_POOL } from "../../../fixtures/plans";
import { preflightOf } from "../../../fixtures/preflight";

const CERT_MANAGER = { addons: { "cert-manager": true } };
const CLEAR = { warnings: [] };

const on = (nodes, settings) => preflightOf(settings, [], { nodes });
const app = (pod, kind = "Deployment", spec = {}) => ({
  addons: { app: { manifest: manifestOf(workload(kind, "default/server", { pod, spec })) } },
});
const refusalOf = async (preflight) => (await failureOf(preflight)).message;

describe("on a cluster whose every node is tainted", () => {
  test("no placement is refused, naming each taint and the setting to change", async () => {
    const message = await refusalOf(on(taintedNodes(), CERT_MANAGER));
    expect(message).toMatch(/^cert-manager cannot be scheduled: no node fits .*cert-manager\/cert-manager-webhook/);
    expect(message).toContain("1 node  has the taint CriticalAddonsOnly=true:NoSchedule, which it does not tolerate");
    expect(message).toContain("2 nodes have the taint workload=blast:NoSchedule, which it does not tolerate");
    expect(message).toContain("Fix: set placement.pool to system");
  });

  test.each([
    ["the system pool", SYSTEM_POOL],
    [
      "another pool whose taint is tolerated",
      { placement: { pool: "blast", tolerations: ["workload=blast:NoSchedule"] } },
    ],
    ["no placement, with the preflight off", { preflight: false }],
  ])("%s passes", async (_, settings) => {
    expect(await on(taintedNodes(), { https: HTTPS, ...settings })).toMatchObject(CLEAR);
  });

  test("a toleration of one node and a selector of another are refused", async () => {
    const placement = { pool: "blast", tolerations: ["CriticalAddonsOnly:NoSchedule"] };
    const message = await refusalOf(on(taintedNodes(), { ...CERT_MANAGER, placement }));
    expect(message).toContain("1 node  has no label kubernetes.azure.com/agentpool=blast, which it selects");
  });

  test("an add-on with a placement of its own is told of that setting", async () => {
    const settings = { ...SYSTEM_POOL, addons: { "cert-manager": { placement: false } } };
    expect(await refusalOf(on(taintedNodes(), settings))).toContain("set addons.cert-manager.placement.pool to system");
  });

  test("Envoy's proxy pods are judged, although no manifest holds them", async () => {
    expect(await refusalOf(on(taintedNodes(), { edge: {} }))).toContain("no node fits Envoy's proxy pods");
  });

  test("a workload with no replicas needs no node", async () => {
    expect(await on(taintedNodes(), app({}, "Deployment", { replicas: 0 }))).toMatchObject(CLEAR);
  });
});

describe("a taint", () => {
  const tainted = (taint, toleration) => on([node("a", { taints: [taint] })], app({ tolerations: [toleration] }));

  test.each([
    ["a=1:NoSchedule", { key: "a", value: "1" }],
    ["a=1:NoExecute", { key: "a", operator: "Exists" }],
    ["a=1:NoExecute", { operator: "Exists" }],
    ["a=5:NoSchedule", { key: "a", operator: "Gt", value: "4" }],
    ["a=1:PreferNoSchedule", { key: "b", operator: "Exists" }],
  ])("%s lets in a pod that tolerates %j", async (taint, toleration) => {
    expect(await tainted(taint, toleration)).toMatchObject(CLEAR);
  });

  test.each([
    ["a=1:NoSchedule", { key: "a", value: "2" }],
    ["a=1:NoSchedule", { key: "a" }],
    ["a=1:NoSchedule", { key: "b", operator: "Exists" }],
    ["a=1:NoExecute", { key: "a", operator: "Exists", effect: "NoSchedule" }],
  ])("%s keeps out a pod that tolerates %j", async (taint, toleration) => {
    expect(await refusalOf(tainted(taint, toleration))).toContain(`the taint ${taint}`);
  });

  test.each([
    "node.kubernetes.io/not-ready",
    "node.cloudprovider.kubernetes.io/uninitialized",
    "node.cilium.io/agent-not-ready",
  ])("%s will clear by itself, so it is a warning", async (key) => {
    const { warnings } = await on([node("a", { taints: [`${key}:NoSchedule`] })], app({}));
    expect(warnings).toEqual([expect.stringContaining(`must wait for a node that has the taint ${key}`)]);
  });

  test("that will clear does not excuse one that will not", async () => {
    const nodes = [node("a", { taints: ["node.kubernetes.io/not-ready:NoSchedule", "a=1:NoSchedule"] })];
    expect(await refusalOf(on(nodes, app({})))).toContain("the taint a=1:NoSchedule");
  });
});

test("a cordoned node takes a DaemonSet's pod, and no other", async () => {
  const nodes = [node("a", { unschedulable: true })];
  expect(await on(nodes, app({}, "DaemonSet"))).toMatchObject(CLEAR);
  expect(await refusalOf(on(nodes, app({})))).toMatch(/has been cordoned\nFix: uncordon/);
});

test("a cluster with no nodes is refused", async () => {
  expect(await refusalOf(on([], app({})))).toContain("the cluster has no nodes");
});

test("a pod that names its node needs that node", async () => {
  expect(await refusalOf(on([node("a")], app({ nodeName: "b" })))).toMatch(
    /another name than b.*\nFix: correct the manifest.s nodeName/,
  );
});

describe("required node affinity", () => {
  const rule = (key, operator, ...values) => ({ key, operator, values });
  const term = (...matchExpressions) => ({ matchExpressions });
  const requiring = (nodeSelectorTerms) =>
    on(
      [node("a", { labels: { zone: "north", cores: "8" } })],
      app({ affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } } }),
    );

  test.each([
    ["In", [term(rule("zone", "In", "north", "south"))]],
    ["NotIn on a missing label", [term(rule("gpu", "NotIn", "yes"))]],
    ["Exists and DoesNotExist", [term(rule("zone", "Exists"), rule("gpu", "DoesNotExist"))]],
    ["Gt and Lt, as numbers", [term(rule("cores", "Gt", "4"), rule("cores", "Lt", "16"))]],
    ["either of two terms", [term(rule("gpu", "Exists")), term(rule("zone", "Exists"))]],
    ["the node's name", [{ matchFields: [rule("metadata.name", "In", "a")] }]],
  ])("is met by %s", async (_, terms) => {
    expect(await requiring(terms)).toMatchObject(CLEAR);
  });

  test.each([
    ["another value", [term(rule("zone", "In", "south"))]],
    ["an excluded value", [term(rule("zone", "NotIn", "north"))]],
    ["one of a term's two rules", [term(rule("zone", "Exists"), rule("gpu", "Exists"))]],
    ["Lt on a missing label", [term(rule("gpus", "Lt", "1"))]],
    ["an empty term", [{}]],
  ])("is not met by %s", async (_, terms) => {
    expect(await refusalOf(requiring(terms))).toContain("no match for its required node affinity");
  });
});

describe("what Kubernetes changes in a pod", () => {
  const tainted = (key) => [node("a", { taints: [`${key}=present:NoSchedule`] })];

  test("a selector with no value is never applied, and so is not judged", async () => {
    expect(await on([node("a")], app({ nodeSelector: { role: null } }))).toMatchObject(CLEAR);
  });

  test("a DaemonSet gets past a node's pressure", async () => {
    expect(await on(tainted("node.kubernetes.io/memory-pressure"), app({}, "DaemonSet"))).toMatchObject(CLEAR);
  });

  test("a pod that asks for a GPU may get past that GPU's taint, and no other", async () => {
    const gpu = app({ containers: [{ name: "a", image: "a", resources: { limits: { "nvidia.com/gpu": 1 } } }] });
    expect((await on(tainted("nvidia.com/gpu"), gpu)).warnings).toEqual([
      expect.stringContaining("may add a toleration"),
    ]);
    expect(await refusalOf(on(tainted("amd.com/gpu"), gpu))).toContain("no node fits");
  });
});

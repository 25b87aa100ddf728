import { describe, expect, test } from "vitest";
import { plannedPods } from "../../../../../cluster/preflight/scheduling/planned-pods";
import { requestsOf } from "../../../../../cluster/preflight/scheduling/requests";
import { partsOf } from "../../../../../plan/stack";
import { claim, markCrd } from "../../../../../transforms/annotations";
import { definition, resource } from "../../../fixtures/custom-resources";
import { failureOf } from "../../../fixtures/failures";
import { manifestOf } from "../../../fixtures/files";
import { taintedNodes } from "../../../fixtures/nodes";
import { ESTABLISHED, object } from "../../../fixtures/objects";
import { OWNER, planOf, SYSTEM_POOL } from "../../../fixtures/plans";
import { preflightOf } from "../../../fixtures/preflight";

const asks = (cpu) => ({ resources: { requests: { cpu } } });
const app = (given, own = {}) => ({ addons: { app: { manifest: manifestOf(given, definition(given.kind)), ...own } } });
const refusalOf = async (preflight) => (await failureOf(preflight)).message;
const CACHE = { podsOf: [{ kind: "Cache", at: "spec" }] };

/** The resource and its CRD, as an earlier run left them. */
const deployed = (given) => [
  { ...markCrd(definition(given.kind), {}), status: ESTABLISHED },
  claim(given, OWNER, "app"),
];
const podOn = (nodeName, labels, spec) =>
  object("v1", "Pod", "default/main-0", { metadata: { labels }, spec: { nodeName, ...spec } });

describe("the pods of", () => {
  const counted = async (given, own) => {
    const plan = await planOf(app(given, own));
    return plannedPods(plan, partsOf(plan)).map(({ count, life, spec }) => ({ count, life, ...requestsOf(spec) }));
  };

  test.each([
    ["Prometheus", { replicas: 2, shards: 3, ...asks("1") }, [{ count: 6, cpu: 1000 }]],
    [
      "Prometheus",
      { ...asks("1"), thanos: asks("100m"), containers: [{ name: "proxy", ...asks("10m") }] },
      [{ cpu: 1110 }],
    ],
    ["Prometheus", { ...asks("1"), containers: [{ name: "prometheus", ...asks("2") }] }, [{ cpu: 2000 }]],
    ["Prometheus", { replicas: 0 }, []],
    ["Prometheus", { paused: true }, []],
    ["PrometheusAgent", { mode: "DaemonSet" }, [{ life: "daemon" }]],
    ["Alertmanager", {}, [{ count: 1, memory: 200 * 2 ** 20 }]],
    ["OpenTelemetryCollector", { autoscaler: { minReplicas: 3 } }, [{ count: 3 }]],
    ["OpenTelemetryCollector", { mode: "sidecar" }, []],
    [
      "OpenTelemetryCollector",
      { ...asks("1"), targetAllocator: { enabled: true, replicas: 2, ...asks("50m") } },
      [
        { count: 1, cpu: 1000 },
        { count: 2, cpu: 50 },
      ],
    ],
    ["Cluster", { instances: 3, ...asks("2") }, [{ count: 3, cpu: 2000 }]],
    ["Pooler", { instances: 2, template: { spec: { containers: [asks("100m")] } } }, [{ count: 2, cpu: 100 }]],
  ])("%s with %j are %j", async (kind, spec, expected) => {
    expect(await counted(resource(kind, spec))).toMatchObject(expected);
  });

  test("a hibernating Cluster are none", async () => {
    const metadata = { annotations: { "cnpg.io/hibernation": "on" } };
    expect(await counted(resource("Cluster", {}, { metadata }))).toEqual([]);
  });

  test.each([
    ["spec", { replicas: 2, ...asks("1") }, 2],
    ["spec.template.spec", { replicas: 3, template: { spec: { containers: [asks("1")] } } }, 3],
    ["spec.exporter", { replicas: 3, exporter: asks("1") }, 1],
  ])("a kind in podsOf at %s follow the usual names", async (at, spec, count) => {
    const own = { podsOf: [{ kind: "Cache", at }] };
    expect(await counted(resource("Cache", spec), own)).toMatchObject([{ count, cpu: 1000 }]);
  });
});

describe("on tainted nodes", () => {
  const tainted = (settings, objects = []) => preflightOf(settings, objects, { nodes: taintedNodes() });

  test("a Prometheus is refused with no placement, and passes with one", async () => {
    expect(await refusalOf(tainted(app(resource("Prometheus"))))).toMatch(
      /no node fits the pods of Prometheus default\/main.*set placement.pool to system/s,
    );
    expect((await tainted({ ...SYSTEM_POOL, ...app(resource("Prometheus")) })).warnings).toEqual([]);
  });

  test.each([
    [{ patches: [{ target: { kind: "Prometheus" }, patch: { spec: { tolerations: [] } } }] }, "addons.app.patches"],
    [{ podsOf: [{ kind: "Prometheus", at: false }] }, "Prometheus default/main itself"],
  ])("the fix for a resource with %j names what places it", async (own, where) => {
    const message = await refusalOf(tainted({ ...SYSTEM_POOL, ...app(resource("Prometheus"), own) }));
    expect(message).toMatch(new RegExp(`Fix: .*${where}`));
  });

  describe("a database that runs already", () => {
    const database = resource("Cluster");
    const labels = { "cnpg.io/cluster": "main", "cnpg.io/podRole": "instance" };
    const volumes = [{ name: "data", persistentVolumeClaim: { claimName: "main-0" } }];
    const running = (nodeName, spec, own) =>
      tainted({ ...SYSTEM_POOL, ...app(database, own) }, [...deployed(database), podOn(nodeName, labels, spec)]);

    test("is not moved away from its volume unless podsOf asks for that", async () => {
      expect(await refusalOf(running("blast-0", { volumes }))).toMatch(
        /would move the pods of Cluster.*{ kind: Cluster, name: main, at: false }.*at: spec.affinity/s,
      );
      const { warnings } = await running(
        "blast-0",
        { volumes },
        { podsOf: [{ kind: "Cluster", at: "spec.affinity" }] },
      );
      expect(warnings).toEqual([expect.stringContaining("will restart them on other nodes")]);
    });

    test("stays in silence with at: false", async () => {
      const settings = { ...SYSTEM_POOL, ...app(database, { podsOf: [{ kind: "Cluster", at: false }] }) };
      const objects = [...deployed(database), podOn("plain", labels, { volumes })];
      expect((await preflightOf(settings, objects)).warnings).toEqual([]);
    });

    const placed = {
      tolerations: [{ key: "CriticalAddonsOnly", operator: "Exists" }],
      nodeSelector: { "kubernetes.azure.com/mode": "system" },
    };
    test.each([
      ["with no volume", "blast-0", {}, [expect.stringContaining("restart them on other nodes.")]],
      [
        "from one pool to another",
        "blast-0",
        { volumes, nodeSelector: { pool: "a" } },
        [expect.stringContaining("on other")],
      ],
      ["on the right node", "system-0", { volumes }, [expect.stringContaining("restart them.")]],
      ["as it is planned", "system-0", { volumes, ...placed }, []],
    ])("%s is told of a restart, if there is one", async (_, nodeName, spec, warnings) => {
      expect((await running(nodeName, spec)).warnings).toEqual(warnings);
    });
  });
});

describe("on a node with 4 CPUs", () => {
  test.each([
    [resource("Prometheus", { replicas: 2, shards: 3, ...asks("1") }), {}],
    [resource("Cache", { replicas: 6, ...asks("1") }), CACHE],
  ])("six pods of 1 CPU are refused", async (given, own) => {
    expect(await refusalOf(preflightOf(app(given, own)))).toMatch(/not enough CPU for the pods of .*needed: 6000m/s);
  });

  const named = (name) => ({ "app.kubernetes.io/name": name, "app.kubernetes.io/instance": "main" });
  const telemetry = (component) => ({
    "app.kubernetes.io/instance": "default.main",
    "app.kubernetes.io/component": `opentelemetry-${component}`,
  });
  const large = { ...asks("3"), template: { spec: { containers: [asks("3")] } } };
  const LARGE_POD = { containers: [{ resources: { requests: { cpu: "3", memory: "200Mi" } } }] };

  test.each([
    ["Prometheus", named("prometheus")],
    ["PrometheusAgent", named("prometheus-agent")],
    ["Alertmanager", named("alertmanager")],
    ["ThanosRuler", named("thanos-ruler")],
    ["OpenTelemetryCollector", telemetry("collector")],
    ["TargetAllocator", telemetry("targetallocator")],
    ["OpAMPBridge", telemetry("opamp-bridge")],
    ["Cluster", { "cnpg.io/cluster": "main", "cnpg.io/podRole": "instance" }],
    ["Pooler", { "cnpg.io/poolerName": "main" }],
  ])("the running pod of a %s does not count against it, and another's does", async (kind, labels) => {
    const given = resource(kind, large);
    const beside = (pod) => preflightOf(app(given), [...deployed(given), pod]);
    expect((await beside(podOn("plain", labels, LARGE_POD))).warnings).toEqual([]);
    expect(await refusalOf(beside(podOn("plain", {}, LARGE_POD)))).toContain("not enough CPU");
  });

  test("a kind whose pods cannot be recognised is counted only until it exists", async () => {
    const given = resource("Cache", large);
    const pod = podOn("plain", {}, LARGE_POD);
    expect(await refusalOf(preflightOf(app(given, CACHE), [pod]))).toContain("not enough CPU");
    expect((await preflightOf(app(given, CACHE), [...deployed(given), pod])).warnings).toEqual([]);
  });
});

import { describe, expect, test } from "vitest";
import { finishedObjects } from "../../../../plan/addon/addon-plan";
import { definition, FREE, mapWith, PLACEABLE, resource, TOLERATIONS } from "../../fixtures/custom-resources";
import { failureOf } from "../../fixtures/failures";
import { manifestOf } from "../../fixtures/files";
import { object, workload } from "../../fixtures/objects";
import { planOf, SYSTEM_POOL } from "../../fixtures/plans";

const tolerations = [{ key: "CriticalAddonsOnly", operator: "Exists" }];
const nodeSelector = { "kubernetes.azure.com/mode": "system" };
const PLACED = { tolerations, nodeSelector };
const OWN = { tolerations: [{ key: "pool", value: "metrics" }], nodeSelector: { pool: "metrics" } };

/** The finished spec of the first object, and the plan's warnings. */
async function planned(objects, own = {}, stack = SYSTEM_POOL) {
  const [first, ...others] = [objects].flat();
  const plan = await planOf({ ...stack, addons: { app: { manifest: manifestOf(first, ...others), ...own } } });
  const { spec } = finishedObjects(plan.addons[0]).find(({ kind }) => kind === first.kind);
  return { spec, warnings: plan.warnings };
}
const refusalOf = async (...given) => (await failureOf(planned(...given))).message;

describe("a built-in kind", () => {
  test.each([
    ["Prometheus", {}, PLACED],
    ["PrometheusAgent", {}, PLACED],
    ["Alertmanager", {}, PLACED],
    ["ThanosRuler", {}, PLACED],
    ["TargetAllocator", {}, PLACED],
    ["OpAMPBridge", {}, PLACED],
    ["OpenTelemetryCollector", {}, PLACED],
    [
      "OpenTelemetryCollector",
      { targetAllocator: { enabled: true } },
      { ...PLACED, targetAllocator: { enabled: true, ...PLACED } },
    ],
    ["Cluster", { affinity: { topologyKey: "zone" } }, { affinity: { topologyKey: "zone", ...PLACED } }],
    ["Pooler", {}, { template: { spec: { containers: [], ...PLACED } } }],
    [
      "Pooler",
      { template: { spec: { containers: [{ name: "pgbouncer" }] } } },
      { template: { spec: { containers: [{ name: "pgbouncer" }], ...PLACED } } },
    ],
  ])("%s with %j is placed where its operator reads it", async (kind, given, spec) => {
    expect(await planned(resource(kind, given))).toEqual({ spec, warnings: [] });
  });

  test("gains no empty map where there is no placement", async () => {
    expect((await planned(resource("Pooler"), { placement: false })).spec).toEqual({});
  });

  test("is told by its group too", async () => {
    expect((await planned(object("cluster.x-k8s.io/v1", "Cluster", "default/main", { spec: {} }))).spec).toEqual({});
  });

  test.each([[undefined], [[{ kind: "OpenTelemetryCollector", at: "spec" }]]])(
    "that is a sidecar is left alone, with podsOf %j",
    async (podsOf) => {
      const { spec } = await planned(resource("OpenTelemetryCollector", { mode: "sidecar" }), { podsOf });
      expect(spec).toEqual({ mode: "sidecar" });
    },
  );

  test("keeps its selector of an operating system, and a toleration is not repeated", async () => {
    const { spec } = await planned(
      resource("Prometheus", { tolerations, nodeSelector: { "kubernetes.io/os": "linux" } }),
    );
    expect(spec).toEqual({ tolerations, nodeSelector: { ...nodeSelector, "kubernetes.io/os": "linux" } });
  });

  const nodeSelectorTerms = [{ matchExpressions: [{ key: "pool", operator: "Exists" }] }];
  const nodeAffinity = { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } };
  test.each([{ nodeSelector: { pool: "db" } }, { nodeAffinity }])(
    "that picks its nodes with %j gets only tolerations",
    async (affinity) => {
      const { spec } = await planned(resource("Cluster", { affinity }));
      expect(spec).toEqual({ affinity: { ...affinity, tolerations } });
    },
  );

  test.each([
    ["Prometheus", OWN],
    ["Prometheus", PLACED],
    ["Prometheus", { tolerations: OWN.tolerations }],
    ["Alertmanager", { affinity: { nodeAffinity } }],
    ["Cluster", { affinity: OWN }],
  ])("%s that a patch places with %j is applied exactly as patched", async (kind, spec) => {
    const patches = [{ target: { kind }, patch: { spec } }];
    expect(await planned([resource(kind), definition(kind)], { patches })).toEqual({ spec, warnings: [] });
  });

  test.each([
    ["sets other fields", { target: { kind: "Prometheus" }, patch: { spec: { replicas: 2 } } }],
    ["places another resource", { target: { kind: "Prometheus", name: "other" }, patch: { spec: OWN } }],
  ])("is placed where a patch %s", async (_, patch) => {
    const both = [resource("Prometheus"), resource("Prometheus", {}, { name: "other" })];
    expect((await planned(both, { patches: [patch] })).spec).toMatchObject(PLACED);
  });

  test("that podsOf names gets the placement on top of a patch, once", async () => {
    const patches = [{ target: { kind: "Prometheus" }, patch: { spec: OWN } }];
    const { spec } = await planned(resource("Prometheus"), { patches, podsOf: [{ kind: "Prometheus", at: "spec" }] });
    expect(spec.tolerations).toEqual([...OWN.tolerations, ...tolerations]);
    expect(spec.nodeSelector).toEqual({ ...OWN.nodeSelector, ...nodeSelector });
  });

  test.each([
    ["main", {}],
    ["other", PLACED],
  ])("with at: false for the name %s gets %j", async (name, spec) => {
    const both = [resource("Prometheus"), resource("Prometheus", {}, { name: "other" })];
    expect((await planned(both, { podsOf: [{ kind: "Prometheus", name, at: false }] })).spec).toEqual(spec);
  });

  test("whose tolerations are not a list is refused, not overwritten", async () => {
    expect(await refusalOf(resource("Prometheus", { tolerations: { key: "a" } }))).toContain(
      "spec.tolerations must be a list",
    );
  });
});

describe("podsOf", () => {
  const at = (path, kind = "Cache") => ({ podsOf: [{ kind, at: path }] });

  test.each([
    ["spec", {}, PLACED],
    ["spec.server.pod", {}, { server: { pod: PLACED } }],
    ["spec.sets[1].pod", { sets: [{}, { name: "b" }] }, { sets: [{}, { name: "b", pod: PLACED }] }],
  ])("at %s places that map", async (path, given, spec) => {
    expect(await planned(resource("Cache", given), at(path))).toEqual({ spec, warnings: [] });
  });

  test("takes a kind with its group", async () => {
    expect((await planned(resource("Cache"), at("spec", "Cache.example.test"))).spec).toEqual(PLACED);
  });

  test("adds the empty list of containers that a pod template's schema requires", async () => {
    const crd = definition("Cache", mapWith({ pod: mapWith(PLACEABLE, { required: ["containers"] }) }));
    expect((await planned([resource("Cache"), crd], at("spec.pod"))).spec.pod).toEqual({ containers: [], ...PLACED });
  });

  test.each([{}, { nodeSelector: { type: "string" } }, { nodeSelector: mapWith({ matchLabels: FREE }) }])(
    "gives only tolerations, and says so, where the schema's selector is %j",
    async (selector) => {
      const crd = definition("Cache", mapWith({ ...TOLERATIONS, ...selector }));
      expect(await planned([resource("Cache"), crd], at("spec"))).toEqual({
        spec: { tolerations },
        warnings: [expect.stringContaining("gets the placement's tolerations only")],
      });
    },
  );

  test.each([
    [{ kind: "Cachee", at: "spec" }, /podsOf\[0\] matches nothing.*did you mean the kind Cache\?/s],
    [{ kind: "Cache", name: "mian", at: false }, /no custom resource Cache mian.*name one of main/s],
    [{ kind: "Deployment", at: "spec" }, /matches nothing.*one of the kinds Cache/s],
    [{ kind: "Cache", at: "spec.pods" }, /its CRD has no spec.pods.tolerations.\nFix: set at to spec.pod\./],
    [{ kind: "Cache", at: "spec.free[0]" }, /it has no spec.free\[0\]/],
    [{ kind: "Cache", at: "spec.free.size" }, /spec.free.size must be a map/],
    [{ kind: "Cache", at: "metadata" }, /podsOf\[0\].at is "metadata"\n.*such as spec/],
    [{ kind: "Cache" }, /podsOf\[0\].at is missing/],
  ])("%j is refused", async (entry, message) => {
    const crd = definition("Cache", mapWith({ pod: mapWith(PLACEABLE), free: FREE }));
    const given = resource("Cache", entry.at === "spec.free.size" ? { free: { size: 1 } } : {});
    expect(await refusalOf([given, crd, workload("Deployment", "default/operator")], { podsOf: [entry] })).toMatch(
      message,
    );
  });

  test.each([at("spec"), { daemonSets: "tolerate" }])("%j is refused for an existing add-on", async (own) => {
    expect(await refusalOf(resource("Cache"), { ...own, existing: true })).toContain("is never changed");
  });
});

describe("a kind whose schema has tolerations", () => {
  const crd = definition("Cache", mapWith({ backup: mapWith(PLACEABLE), server: mapWith(PLACEABLE) }));
  const cache = resource("Cache", { server: {} });

  test("gets a warning with the entry to add, for the map that the resource uses", async () => {
    expect((await planned([cache, crd])).warnings).toEqual([
      expect.stringMatching(/Add { kind: Cache, name: main, at: spec.server } to addons.app.podsOf.* at spec.backup/),
    ]);
  });

  test("gets it also where another add-on brings the CRD", async () => {
    const addons = { app: { manifest: manifestOf(cache) }, operator: { manifest: manifestOf(crd) } };
    expect((await planOf({ ...SYSTEM_POOL, addons })).warnings).toEqual([expect.stringContaining("nothing places it")]);
  });

  test.each([
    ["no placement", { placement: false }],
    ["an entry", { podsOf: [{ kind: "Cache", at: "spec.server" }] }],
    ["at: false", { podsOf: [{ kind: "Cache", at: false }] }],
    ["a patch", { patches: [{ target: { kind: "Cache" }, patch: { spec: { server: { tolerations } } } }] }],
  ])("gets none with %s", async (_, own) => {
    expect((await planned([cache, crd], own)).warnings).toEqual([]);
  });

  test.each([
    [[{ dns: {} }], []],
    [[{ dns: {} }, { http: {} }], [expect.stringContaining("at: spec.solvers[1].http.pod }")]],
  ])("in a list's alternatives is judged by the items %j", async (solvers, warnings) => {
    const items = mapWith({ dns: FREE, http: mapWith({ pod: mapWith(PLACEABLE) }) });
    const issuer = definition("Cache", mapWith({ solvers: { type: "array", items } }));
    expect((await planned([resource("Cache", { solvers }), issuer])).warnings).toEqual(warnings);
  });
});

describe("daemonSets", () => {
  const MODES = [
    [undefined, PLACED, [expect.stringContaining("set addons.app.daemonSets to everywhere")]],
    ["placed", PLACED, []],
    ["tolerate", { tolerations }, []],
    ["everywhere", { tolerations: [{ operator: "Exists" }] }, []],
  ];

  test.each(MODES)("%s gives a DaemonSet %j", async (daemonSets, expected, warnings) => {
    const found = await planned(workload("DaemonSet", "default/agent"), { daemonSets });
    expect(found.spec.template.spec).toEqual({ containers: expect.anything(), ...expected });
    expect(found.warnings).toEqual(warnings);
  });

  test.each(MODES)("%s gives a resource that runs as a DaemonSet %j", async (daemonSets, expected, warnings) => {
    for (const given of [
      resource("OpenTelemetryCollector", { mode: "daemonset" }),
      resource("PrometheusAgent", { mode: "DaemonSet" }),
    ]) {
      expect(await planned(given, { daemonSets })).toEqual({ spec: { ...given.spec, ...expected }, warnings });
    }
    const podsOf = [{ kind: "Network", at: "spec.nodeDaemonSet" }];
    expect(await planned(resource("Network"), { daemonSets, podsOf })).toEqual({
      spec: { nodeDaemonSet: expected },
      warnings,
    });
  });

  test("leaves the Deployment beside it placed", async () => {
    const both = [workload("Deployment", "default/controller"), workload("DaemonSet", "default/agent")];
    expect((await planned(both, { daemonSets: "everywhere" })).spec.template.spec).toMatchObject(PLACED);
  });
});

describe("imageRegistry", () => {
  const MIRROR = { imageRegistry: "acr.test" };

  test.each([
    ["Prometheus", (image) => ({ image, thanos: { image }, containers: [{ image }], initContainers: [{ image }] })],
    ["Alertmanager", (baseImage) => ({ baseImage })],
    [
      "OpenTelemetryCollector",
      (image) => ({ mode: "sidecar", image, targetAllocator: { image }, additionalContainers: [{ image }] }),
    ],
    ["Instrumentation", (image) => ({ java: { image, extensions: [{ image }] }, go: { image } })],
    ["Cluster", (image) => ({ imageName: image, postgresql: { extensions: [{ image: { reference: image } }] } })],
    ["Pooler", (image) => ({ template: { spec: { containers: [{ name: "pgbouncer", image }] } } })],
    ["ImageCatalog", (image) => ({ images: [{ image }, { image }] })],
  ])("covers the images of a %s", async (kind, specWith) => {
    expect(await planned(resource(kind, specWith("quay.io/a/b:1")), {}, MIRROR)).toEqual({
      spec: specWith("acr.test/a/b:1"),
      warnings: [],
    });
  });

  test.each([
    [{ image: "redis:7" }, { image: "acr.test/library/redis:7" }],
    [{ pod: { containers: [{ image: "redis" }] } }, { pod: { containers: [{ image: "acr.test/library/redis" }] } }],
    [{ image: "driver" }, { image: "driver" }],
    [
      { image: "driver:1", repository: "nvcr.io" },
      { image: "driver:1", repository: "nvcr.io" },
    ],
    [{ image: null }, { image: null }],
  ])("makes %j of a kind in podsOf %j", async (given, spec) => {
    const own = { podsOf: [{ kind: "Cache", at: "spec.pod" }] };
    expect((await planned(resource("Cache", given), own, MIRROR)).spec).toEqual(spec);
  });

  test("warns of an image that is left to the operator, and only with a mirror", async () => {
    expect((await planned(resource("Cluster"), {}, MIRROR)).warnings).toEqual([
      expect.stringContaining("Cluster default/main has no spec.imageName"),
    ]);
    expect((await planned(resource("Cluster", { imageCatalogRef: {} }), {}, MIRROR)).warnings).toEqual([]);
    expect((await planned(resource("Cluster"), {}, {})).warnings).toEqual([]);
  });
});

import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { parseSettings } from "../../../../config/settings";
import { Failure } from "../../../../errors/failure";
import { finishedObjects } from "../../../../plan/addon/addon-plan";
import { stepsOf } from "../../../../plan/addon/steps";
import { apisOf } from "../../../../plan/chart/capabilities";
import { emptyCluster } from "../../../../plan/chart/chart-cluster";
import { loadPlan } from "../../../../plan/stack";
import * as realHelm from "../../../../sources/chart/helm";
import { folderWith, manifestOf } from "../../fixtures/files";
import { emptyStore, OWNER, SYSTEM_POOL } from "../../fixtures/plans";

// Stand-in for Helm: a chart is a function of what its templates would be told.
const helm = { charts: {}, runs: [] };
beforeEach(() => {
  helm.runs.length = 0;
  vi.spyOn(realHelm, "describeChart").mockResolvedValue({ name: "app", version: "1.0.0", warnings: [] });
  vi.spyOn(realHelm, "renderChart").mockImplementation(async (request) => {
    helm.runs.push(request);
    const has = (api) => request.capabilities.apiVersions.includes(api);
    const {
      crds = [],
      objects = [],
      hooks = [],
    } = helm.charts[request.release]({ ...request, has, ...request.values.plain });
    const listed = (all) => all.filter(Boolean).map((object) => ({ object, origin: "templates/all.yaml" }));
    return { crds: listed(crds), objects: listed(objects), hooks: listed(hooks) };
  });
});
afterEach(() => vi.restoreAllMocks());

const configMap = (name, data = {}) => ({ apiVersion: "v1", kind: "ConfigMap", metadata: { name }, data });
const pod = { spec: { restartPolicy: "Never", containers: [{ name: "main", image: "example.test/main:1" }] } };
const hook = (name, events) => ({
  apiVersion: "batch/v1",
  kind: "Job",
  metadata: { name, annotations: { "helm.sh/hook": events } },
  spec: { template: pod },
});
const crd = (kind) => ({
  apiVersion: "apiextensions.k8s.io/v1",
  kind: "CustomResourceDefinition",
  metadata: { name: `${kind.toLowerCase()}s.example.test` },
  spec: { group: "example.test", scope: "Namespaced", names: { kind }, versions: [{ name: "v1", served: true }] },
});
const WEBHOOK = {
  apiVersion: "admissionregistration.k8s.io/v1",
  kind: "ValidatingWebhookConfiguration",
  metadata: { name: "app" },
  webhooks: [{ name: "app.example.test", clientConfig: {} }],
};

/** A cluster in memory. `install` leaves it as a run that reached this stage would. */
function newCluster() {
  const state = { apis: [], records: [], objects: [], helmRelease: undefined };
  const lookup = {
    ...emptyCluster(),
    apis: async () => ({ kubeVersion: "v1.34.0", apis: state.apis }),
    record: async ({ release }) => state.records.find(({ revision }) => revision.release === release),
    recordsOf: async (_, owners) => state.records.filter(({ owner }) => owners.includes(owner)),
    helmRelease: async () => state.helmRelease,
    liveObjects: async (refs) =>
      state.objects.filter((one) => refs.some(({ kind, name }) => kind === one.kind && name === one.metadata.name)),
  };
  const chart = folderWith({ "Chart.yaml": "name: app\nversion: 1.0.0\n" });
  const plan = async (given, more = {}) => {
    const addons = Object.entries(given).map(([name, own]) => [
      name,
      own.manifest ? own : { chart, namespace: "apps", ...own },
    ]);
    const settings = parseSettings({
      cluster: { context: "dev" },
      ...SYSTEM_POOL,
      ...more,
      addons: Object.fromEntries(addons),
    });
    helm.runs.length = 0;
    return loadPlan(settings, OWNER, emptyStore(), undefined, async () => lookup);
  };
  const install = async (given, stage = "post-hooks-done") => {
    const { addons } = await plan(given);
    const charts = addons.filter(({ chart }) => chart);
    state.records = charts.map(({ name, chart }) => ({
      ...chart,
      id: "1",
      owner: `cluster-addons/dev/${name}`,
      stage,
    }));
    state.objects = addons.flatMap((addon) => finishedObjects(addon));
    state.apis.push(...apisOf(state.objects));
    return addons;
  };
  const chartOf = async (given, more) => (await plan(given, more)).addons[0].chart;
  return { state, plan, install, chartOf };
}

const namesIn = (addons) => addons.flatMap((addon) => finishedObjects(addon)).map(({ metadata }) => metadata.name);

describe("a revision", () => {
  beforeEach(() => {
    helm.charts.app = ({ size, has }) => ({
      objects: [configMap("app", { size, extra: String(has("extra.test/v1")) }), WEBHOOK],
      hooks: [hook("seed", "post-install"), hook("migrate", "pre-upgrade,post-upgrade")],
    });
  });

  test("stays, with no run of Helm, while only placement or the timeout changes", async () => {
    const cluster = newCluster();
    await cluster.install({ app: {} });
    const chart = await cluster.chartOf({ app: { timeoutSeconds: 99, placement: false } });
    expect([chart.revision.number, chart.stage, helm.runs]).toEqual([1, "post-hooks-done", []]);
  });

  test("is rendered as an upgrade once a value changes", async () => {
    const cluster = newCluster();
    await cluster.install({ app: {} });
    const { revision, stage } = await cluster.chartOf({ app: { values: { size: "l" } } });
    expect([revision.number, revision.event, stage]).toEqual([2, "upgrade", "new"]);
    expect(helm.runs.map(({ isUpgrade }) => isUpgrade)).toEqual([true, true]);
  });

  test.each([
    ["new", "install"],
    ["pre-hooks-done", "install"],
    ["pre-delete-done", "install"],
    ["uninstalling", "upgrade"],
  ])("that follows an install which ended at %s is an %s", async (stage, event) => {
    const cluster = newCluster();
    await cluster.install({ app: {} }, stage);
    expect((await cluster.chartOf({ app: { values: { size: "l" } } })).revision.event).toBe(event);
  });

  test("stays for a new API that the chart ignores, and not for one that it asks about", async () => {
    const cluster = newCluster();
    await cluster.install({ app: {} });
    cluster.state.apis.push({ apiVersion: "other.test/v1", kind: "Thing" });
    const { revision } = await cluster.chartOf({ app: {} });
    expect([revision.number, revision.capabilities.apiVersions]).toEqual([1, ["other.test/v1", "other.test/v1/Thing"]]);
    cluster.state.apis.push({ apiVersion: "extra.test/v1", kind: "Thing" });
    expect((await cluster.chartOf({ app: {} })).revision.number).toBe(2);
  });

  test("is an upgrade where the record is gone and the objects are there", async () => {
    const cluster = newCluster();
    await cluster.install({ app: {} });
    cluster.state.records = [];
    expect((await cluster.chartOf({ app: {} })).revision.event).toBe("upgrade");
  });

  test("is new where a webhook that a hook fills was deleted, unless a patch did that", async () => {
    const cluster = newCluster();
    await cluster.install({ app: {} });
    cluster.state.objects = cluster.state.objects.filter(({ kind }) => kind !== WEBHOOK.kind);
    expect((await cluster.chartOf({ app: {} })).revision.number).toBe(2);
    const patches = [{ target: { kind: WEBHOOK.kind }, patch: { $patch: "delete" } }];
    expect((await cluster.chartOf({ app: { patches } })).revision.number).toBe(1);
  });

  test("keeps its release's name through a rename, and after formerly is removed", async () => {
    const cluster = newCluster();
    await cluster.install({ app: {} });
    const { warnings, addons } = await cluster.plan({ shop: { formerly: ["app"] } });
    expect([addons[0].chart.ref.release, addons[0].chart.revision.number]).toEqual(["app", 1]);
    expect(warnings.join()).toContain("Set addons.shop.releaseName to app");
    await cluster.install({ shop: { formerly: ["app"] } });
    expect((await cluster.chartOf({ shop: {} })).ref.release).toBe("app");
  });

  test("of another add-on or stack is refused", async () => {
    const cluster = newCluster();
    await cluster.install({ app: {} });
    await expect(cluster.plan({ shop: { releaseName: "app" } })).rejects.toThrow("set addons.shop.formerly to [app]");
    cluster.state.records[0].owner = "cluster-addons/prod/app";
    await expect(cluster.plan({ app: {} })).rejects.toThrow("set adopt to cluster-addons/prod");
    expect((await cluster.chartOf({ app: {} }, { adopt: "cluster-addons/prod" })).revision.number).toBe(1);
  });

  test("that two add-ons would share is refused", async () => {
    await expect(newCluster().plan({ app: {}, shop: { releaseName: "app" } })).rejects.toThrow(
      "app and shop are both the release apps/app",
    );
  });
});

describe("a generated password that only the cluster has", () => {
  const login = (annotations = {}) => ({
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name: "login", annotations },
    stringData: { password: crypto.randomUUID() },
  });
  const passwordIn = ({ revision }) =>
    [...revision.objects, ...revision.hooks].find(({ object }) => object.kind === "Secret").object.stringData.password;

  test("stays after a revision that left its Secret out, and never came to delete it", async () => {
    helm.charts.app = ({ db = true }) => ({ objects: [configMap("app"), db && login()] });
    const cluster = newCluster();
    const [{ chart }] = await cluster.install({ app: {} });
    const { objects } = cluster.state;
    await cluster.install({ app: { values: { db: false } } }, "new");
    cluster.state.objects = objects;
    expect(passwordIn(await cluster.chartOf({ app: {} }))).toBe(passwordIn(chart));
  });

  test.each([
    ["stays in a hook's Secret when the record is deleted", {}, true, true],
    ["stays in a hook's Secret that an uninstall has kept", { "helm.sh/resource-policy": "keep" }, false, true],
    ["is new where an install replaces a hook's leftover", {}, false, false],
  ])("%s", async (_, annotations, isInstalled, stays) => {
    helm.charts.app = () => ({
      objects: [configMap("app")],
      hooks: [login({ "helm.sh/hook": "pre-install,pre-upgrade", ...annotations })],
    });
    const cluster = newCluster();
    const [{ chart }] = await cluster.install({ app: {} });
    cluster.state.records = [];
    cluster.state.objects = [...(isInstalled ? cluster.state.objects : []), ...chart.finishedHooks];
    expect(passwordIn(await cluster.chartOf({ app: {} })) === passwordIn(chart)).toBe(stays);
  });
});

describe("the APIs that a chart is told of", () => {
  test("include other add-ons' CRDs, so the second run renders nothing", async () => {
    helm.charts.a = ({ has }) => {
      if (!has("example.test/v1/Gadget")) throw new Failure("bad-input", "Gadgets are required.");
      return { objects: [configMap("a"), has("example.test/v1/Widget") && configMap("for-widgets")] };
    };
    helm.charts.b = () => ({ objects: [crd("Gadget")] });
    const addons = { a: {}, b: {}, c: { manifest: manifestOf(crd("Widget")) } };
    const cluster = newCluster();
    expect(namesIn(await cluster.install(addons))).toContain("for-widgets");
    expect(namesIn((await cluster.plan(addons)).addons)).toContain("for-widgets");
    expect(helm.runs).toEqual([]);
  });

  test("leave out the CRDs of its own templates, which it might otherwise drop", async () => {
    helm.charts.app = ({ has }) => ({ objects: [configMap("app"), !has("example.test/v1") && crd("Widget")] });
    const cluster = newCluster();
    await cluster.install({ app: {} });
    expect(namesIn((await cluster.plan({ app: { values: { size: "l" } } })).addons)).toContain("widgets.example.test");
  });

  test("do not hide a chart's error", async () => {
    helm.charts.app = () => {
      throw new Failure("bad-input", "clusterName is required.");
    };
    await expect(newCluster().plan({ app: {} })).rejects.toThrow("clusterName is required.");
  });
});

describe("a chart's plan", () => {
  const daemonSet = { apiVersion: "apps/v1", kind: "DaemonSet", metadata: { name: "agent" }, spec: { template: pod } };
  beforeEach(() => {
    helm.charts.app = () => ({
      crds: [crd("Widget"), { ...crd("Widget"), status: {} }],
      objects: [crd("Gadget"), daemonSet, { apiVersion: "example.test/v1", kind: "Widget", metadata: { name: "own" } }],
      hooks: [hook("job", "pre-install"), hook("job", "post-install"), hook("clean", "pre-delete")],
    });
  });

  test("has crds/, the pre hooks, the objects, the post hooks, the check and the custom resources in that order", async () => {
    const [addon] = (await newCluster().plan({ app: {} })).addons;
    const lines = stepsOf(addon).flatMap((step) => {
      const names = (step.crds ?? step.objects ?? []).map(({ metadata }) => metadata.name).join();
      if (step.kind === "check") return step.name === "ready" ? "ready" : [];
      return step.kind === "hooks" ? step.event : step.kind === "record" ? "record" : names || [];
    });
    expect(lines).toEqual([
      "apps",
      "record",
      "widgets.example.test",
      "pre-install",
      "gadgets.example.test",
      "agent",
      "post-install",
      "ready",
      "own",
    ]);
  });

  test("places and patches the hooks, and lets a DaemonSet run on any node that it tolerates", async () => {
    const patches = [{ target: { kind: "Job", name: "clean" }, patch: { spec: { backoffLimit: 1 } } }];
    const [addon] = (await newCluster().plan({ app: { patches } }, { imageRegistry: "mirror.test" })).addons;
    const { metadata, spec } = addon.chart.finishedHooks.at(-1);
    expect([metadata.namespace, spec.backoffLimit]).toEqual(["apps", 1]);
    expect(spec.template.spec.containers[0].image).toMatch(/^mirror\.test\//);
    const agent = finishedObjects(addon, ["workloads"])[0].spec.template.spec;
    expect(agent.tolerations).toEqual(spec.template.spec.tolerations);
    expect([agent.tolerations.length > 0, agent.nodeSelector, spec.template.spec.nodeSelector]).toEqual([
      true,
      undefined,
      expect.any(Object),
    ]);
  });
});

describe("an adoption", () => {
  const secret = (password) => ({
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name: "app" },
    stringData: { password },
  });
  function withHelmRelease(changes = {}) {
    helm.charts.app = () => ({
      objects: [secret(crypto.randomUUID())],
      hooks: [hook("seed", "pre-install,post-upgrade")],
    });
    const cluster = newCluster();
    const chart = { name: "app", version: "1.0.0" };
    cluster.state.helmRelease = {
      uid: "u3",
      revision: 3,
      status: "deployed",
      chart,
      values: { db: { port: 5432 } },
      objects: [secret("as-helm-drew-it")],
      ...changes,
    };
    return cluster;
  }
  const adopting = { app: { adopt: true, values: { db: { port: 5432 }, empty: {} } } };

  test("runs no hook, keeps the password, and ends by retiring Helm's record", async () => {
    const [addon] = (await withHelmRelease().plan(adopting)).addons;
    const kinds = stepsOf(addon).map(({ kind }) => kind);
    expect([kinds.includes("hooks"), kinds.at(-1)]).toEqual([false, "retire-helm-release"]);
    expect(finishedObjects(addon, ["config"])[0].stringData.password).toBe("as-helm-drew-it");
  });

  test.each([
    [{ chart: { name: "other", version: "1.0.0" } }, "the chart's name is other in the release, and app here"],
    [{ chart: { name: "app", version: "0.9.0" } }, "the chart's version is 0.9.0 in the release, and 1.0.0 here"],
    [{ values: { db: { port: 1 } } }, "the value db.port is another in the release"],
    [
      { values: { db: { port: 5432, password: "hunter2" } } },
      "the value db.password is set in the release, and not here",
    ],
    [{ values: {} }, "the value db.port is set here, and not in the release"],
    [{ status: "pending-upgrade" }, "its revision 3 is pending-upgrade"],
  ])("of a release with %j is refused", async (changes, problem) => {
    const { message } = await withHelmRelease(changes)
      .plan(adopting)
      .catch((error) => error);
    expect(message).toContain(problem);
    expect(message).not.toContain("hunter2");
  });
});

describe("a chart under a built-in's name", () => {
  const controller = (name) => ({
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name },
    spec: { template: { spec: { containers: [{ name: "cert-manager-controller", image: "x", args: ["--v=2"] }] } } },
  });
  const requests = { ...crd("Request"), metadata: { name: "certificaterequests.cert-manager.io" } };
  const planned = (objects) => {
    helm.charts["cert-manager"] = () => ({ objects });
    return newCluster().plan({ "cert-manager": { namespace: "cert-manager" } });
  };

  test("keeps cert-manager's probe", async () => {
    expect((await planned([controller("cert-manager"), requests])).addons[0].probe).toBe("cert-manager");
  });

  test("is refused where the built-in's proofs would not work", async () => {
    await expect(planned([controller("cm"), requests])).rejects.toThrow("has no Deployment cert-manager");
    await expect(planned([controller("cert-manager")])).rejects.toThrow("values.crds.enabled");
    await expect(newCluster().plan({ "ingress-nginx": { namespace: "ingress-nginx" } })).rejects.toThrow(
      "ingress-nginx-chart with releaseName: ingress-nginx",
    );
  });
});

test.each([
  [{ chart: "./app" }, "give the namespace to install the chart in"],
  [{ chart: "./app", namespace: "a", manifest: "./a.yaml" }, "keep only one of manifest, chart"],
  [{ manifest: "./a.yaml", values: { a: 1 } }, "only a chart takes it"],
  [{ kustomize: "./a", sha256: "0".repeat(64) }, "a kustomization has none"],
])("the settings %j are refused", (app, fix) => {
  expect(() => parseSettings({ cluster: { context: "dev" }, addons: { app } })).toThrow(fix);
});

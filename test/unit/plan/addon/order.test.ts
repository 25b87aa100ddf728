import { describe, expect, test } from "vitest";
import { failureOf } from "../../fixtures/failures";
import { manifestOf } from "../../fixtures/files";
import { crd, object, workload } from "../../fixtures/objects";
import { planOf, renderedFrom, SYSTEM_POOL } from "../../fixtures/plans";
import { assignmentOf, runClusterAddons } from "../../stand-ins/engine";

const addon = (...objects) => ({ manifest: manifestOf(...objects), namespace: "app" });
const widget = (name, rest) => object("example.test/v1", "Widget", name, rest);
const WIDGETS = crd("Widget", "example.test");

describe("custom resources", () => {
  test("wait until the add-on with their CRD and webhook works, without being told, and are then judged", async () => {
    const addons = { app: addon(widget("one")), operator: addon(WIDGETS, workload("Deployment", "operator")) };
    const run = await runClusterAddons({ ...SYSTEM_POOL, addons });
    expect(run.before("main-app/Widget/app/one")).toContain("main-operator-ready");
    expect(assignmentOf(run.named("main-app-ready")).task.resources).toMatchObject([{ kind: "Widget", name: "one" }]);
  });

  test("of the add-on's own come after it works, and are judged unless they opt out", async () => {
    const unchecked = widget("two", { metadata: { annotations: { "cluster-addons/check": "false" } } });
    const addons = { app: addon(widget("one"), unchecked, WIDGETS, workload("Deployment", "operator")) };
    const run = await runClusterAddons({ ...SYSTEM_POOL, addons });
    expect(run.before("main-app/Widget/app/one")).toContain("main-app-ready");
    expect(assignmentOf(run.named("main-app-resources")).task.resources).toMatchObject([{ name: "one" }]);
  });

  test("get the add-on's namespace only where their kind has one", async () => {
    const global = [crd("Global", "example.test", { scope: "Cluster" }), object("example.test/v1", "Global", "one")];
    const { find } = await renderedFrom({ addons: { app: addon(WIDGETS, widget("one"), ...global) } });
    expect(["Widget", "Global"].map((kind) => find(kind, "one").metadata.namespace)).toEqual(["app", undefined]);
  });
});

test("an Ingress waits for ingress-nginx's webhook", async () => {
  const { addons } = await planOf({
    addons: { app: addon(object("networking.k8s.io/v1", "Ingress", "web")), "ingress-nginx": true },
  });
  expect(addons.map(({ name, dependsOn }) => [name, dependsOn])).toEqual([
    ["ingress-nginx", []],
    ["app", ["ingress-nginx"]],
  ]);
});

test("an add-on makes sure of a namespace that another brings, in place of racing it", async () => {
  const guest = { manifest: manifestOf(object("v1", "ConfigMap", "app/guest")) };
  const run = await runClusterAddons({
    ...SYSTEM_POOL,
    addons: { app: addon(object("v1", "ConfigMap", "host")), guest },
  });
  expect(run.before("main-guest/ConfigMap/app/guest")).toContain("main-guest/Namespace/app");
});

test("a cycle through a custom resource is refused, with each link's reason", async () => {
  const addons = { app: addon(widget("one")), operator: { ...addon(WIDGETS), dependsOn: ["app"] } };
  expect((await failureOf(planOf({ addons }))).message).toContain(
    "  app waits for operator: it has Widget app/one\n  operator waits for app: addons.operator.dependsOn says so",
  );
});

test.each([
  [{ a: ["b"], b: ["a"] }, "a would wait for itself"],
  [{ a: ["nobody"] }, "list it under addons, or name one of a"],
])("dependsOn %j is refused", async (waits, words) => {
  const addons = Object.fromEntries(
    Object.entries(waits).map(([name, dependsOn]) => [name, { manifest: "a.yaml", dependsOn }]),
  );
  expect((await failureOf(planOf({ addons }))).message).toContain(words);
});

describe("two add-ons that ship one object", () => {
  const settings = object("v1", "ConfigMap", "settings");

  test("are refused with the patch that settles it", async () => {
    const { message } = await failureOf(planOf({ addons: { a: addon(settings), b: addon(settings) } }));
    expect(message).toContain("ConfigMap app/settings belongs to both a and b");
    const patches = [{ target: JSON.parse(/target: (\{.*?\})/.exec(message)[1]), patch: { $patch: "delete" } }];
    const { objects } = await renderedFrom({ addons: { a: addon(settings), b: { ...addon(settings), patches } } });
    expect(objects.filter(({ kind }) => kind === "ConfigMap")).toHaveLength(1);
  });

  test("may share a CRD only if both say the same", async () => {
    const same = { a: { ...addon(WIDGETS), version: "v1" }, b: { ...addon(WIDGETS), version: "v2" } };
    expect((await planOf({ addons: same })).addons).toHaveLength(2);
    const newer = addon(crd("Widget", "example.test", { versions: ["v1", "v2"] }));
    expect((await failureOf(planOf({ addons: { ...same, b: newer } }))).message).toContain(
      "widgets.example.test belongs to both",
    );
  });
});

test("a token's Secret waits for its ServiceAccount, and the pods for both", async () => {
  const manifest = manifestOf(
    object("v1", "Secret", "app/token", { type: "kubernetes.io/service-account-token" }),
    object("v1", "ServiceAccount", "app/robot"),
    workload("Deployment", "app/web"),
  );
  const run = await runClusterAddons({ ...SYSTEM_POOL, addons: { app: { manifest, namespace: "app" } } });
  expect(run.before("main-app/Secret/app/token")).toContain("main-app/ServiceAccount/app/robot");
  expect(run.before("main-app/Deployment/app/web")).toContain("main-app/Secret/app/token");
});

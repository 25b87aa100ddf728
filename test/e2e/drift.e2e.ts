// A live stack that people have changed by hand, on small add-ons.

import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startSandbox } from "../sandbox";
import { faultsOf } from "./commands";
import { configMap, deployment, service, viewerBinding, WIDGET_CRD } from "./objects";
import { CLUSTER, errorOf, expectQuiet, manifestIn, succeeded } from "./scenario";

const SECRET = { apiVersion: "v1", kind: "Secret", metadata: { name: "pin" }, stringData: { pin: "one" } };
const WIDGET = { apiVersion: "example.test/v1", kind: "Widget", metadata: { name: "first" } };
const OBJECTS = [
  deployment("counted", { spec: { replicas: 2 } }),
  deployment("open"),
  service("open"),
  configMap("settings"),
  viewerBinding("shop"),
  SECRET,
  WIDGET_CRD,
  WIDGET,
];

describe("drift", () => {
  let sandbox, stack;
  const kubectl = (line, ...more) => sandbox.kubectl(["-n", "shop", ...line.split(" "), ...more]);
  const specOf = async (kind, name) => (await sandbox.get(kind, name, "shop")).spec;
  const configure = (objects) =>
    stack.configure({
      ...CLUSTER,
      addons: { shop: { manifest: manifestIn(stack, "shop", objects), namespace: "shop" } },
    });

  beforeAll(async () => {
    sandbox = await startSandbox();
    stack = await sandbox.stack("dev", {});
    configure(OBJECTS);
    succeeded(await stack.up());
  });
  afterAll(() => sandbox?.stop());

  test("labels, annotations, data keys and a number of replicas that the manifest leaves open are no drift", async () => {
    await kubectl("label deployment open team=a");
    await kubectl("scale deployment open --replicas=2");
    await kubectl("patch configmap settings -p", '{"data":{"mine":"kept"}}');
    await kubectl("rollout restart deployment counted");
    await expect.poll(() => faultsOf(stack)).toEqual([]);
    succeeded(await stack.up(["--expect-no-changes"]));
  });

  test("status names each object that was scaled away, edited or deleted, and up --refresh puts each back after its preview", async () => {
    await kubectl("scale deployment open counted --replicas=0");
    await kubectl("set image deployment/counted main=sandbox.invalid/idle:2");
    await kubectl("set env deployment/open DEBUG=1");
    await kubectl("patch service open -p", '{"spec":{"selector":{"extra":"label"}}}');
    await kubectl("patch secret pin -p", '{"stringData":{"pin":"two"}}');
    await kubectl("patch configmap settings -p", '{"data":{"key":null}}');
    await kubectl("delete clusterrolebinding shop");
    expect((await faultsOf(stack)).sort()).toEqual([
      "ClusterRoleBinding shop: missing",
      "ConfigMap shop/settings: data.key was removed",
      "Deployment shop/counted: it was scaled to 0\nspec.template.spec.containers[main].image was changed with kubectl-set",
      "Deployment shop/open: it was scaled to 0\nspec.template.spec.containers[main].env was added with kubectl-set",
      "Secret shop/pin: data.pin was changed with kubectl-patch",
      "Service shop/open: spec.selector was changed with kubectl-patch",
    ]);

    const { output } = succeeded(await stack.preview(["--refresh"]));
    expect(output).toMatch(/Deployment\/shop\/counted update/);
    expect(output).toMatch(/ClusterRoleBinding\/shop create/);
    succeeded(await stack.up(["--refresh"]));
    const [counted, open] = [await specOf("deployment", "counted"), await specOf("deployment", "open")];
    expect([counted.replicas, counted.template.spec.containers[0].image]).toEqual([2, "sandbox.invalid/idle:1"]);
    expect([open.replicas, open.template.spec.containers[0].env]).toEqual([1, undefined]);
    expect((await specOf("service", "open")).selector).toEqual({ app: "open" });
    expect((await sandbox.get("secret", "pin", "shop")).data).toEqual({ pin: btoa("one") });
    expect((await sandbox.get("configmap", "settings", "shop")).data.key).toBe("value");
    expect(await faultsOf(stack)).toEqual([]);
    await expectQuiet(stack);
  });

  test("a plain up puts an edit back, also a second time, and the run after it changes nothing", async () => {
    await kubectl("scale deployment open --replicas=0");
    expect(succeeded(await stack.up()).output).toContain("Deployment shop/open: it was scaled to 0");
    expect((await specOf("deployment", "open")).replicas).toBe(1);
    succeeded(await stack.up(["--expect-no-changes"]));
  });

  test("a plain up fails on a deleted object with the command that brings it back, and status sees it after a refresh too", async () => {
    await kubectl("delete service open");
    const error = errorOf(await stack.up());
    expect(error).toMatch(/Service shop\/open: missing\s+Fix: run pulumi up --refresh/);
    succeeded(await stack.run(["refresh", "--yes", "--skip-preview"]));
    expect(await faultsOf(stack)).toEqual(["Service shop/open: missing"]);
    succeeded(await stack.up());
    expect(await faultsOf(stack)).toEqual([]);
  });

  test("a deleted CRD is restored, with the objects that went with it", async () => {
    await kubectl("delete crd widgets.example.test");
    expect(await faultsOf(stack)).toContain("the CRDs of shop: CustomResourceDefinition widgets.example.test: missing");
    succeeded(await stack.up(["--refresh"]));
    expect(await sandbox.get("widget", "first", "shop")).toBeDefined();
    await expectQuiet(stack);
  });

  test("an unchanged stack whose pods no longer start fails with their cause", async () => {
    stack.configure({
      ...CLUSTER,
      timeoutSeconds: 8,
      addons: { shop: { manifest: "./shop.yaml", namespace: "shop" } },
    });
    succeeded(await stack.up());
    const release = sandbox.kubelet.hold("idle");
    await kubectl("delete pods -l app=open");
    expect(errorOf(await stack.up())).toMatch(/Deployment shop\/open: 0 of 1 pods available/);
    release();
    await expect.poll(() => faultsOf(stack)).toEqual([]);
  });

  test("after a failed up, up --target and destroy --run-program work, also with an object missing", async () => {
    const broken = deployment("broken", { image: "sandbox.invalid/idle:missing" });
    const manifest = manifestIn(stack, "shop", [...OBJECTS, broken]);
    stack.configure({ ...CLUSTER, timeoutSeconds: 3, addons: { shop: { manifest, namespace: "shop" } } });
    expect(errorOf(await stack.up())).toContain("ImagePullBackOff");
    succeeded(await stack.up(["--target", "**ConfigMap/shop/settings"]));
    await kubectl("delete configmap settings");
    succeeded(await stack.destroy(["--run-program"]));
    expect(await sandbox.list("deployments")).toEqual([]);
  });
});

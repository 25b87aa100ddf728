// What a stack must never delete, on small add-ons.

import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startSandbox } from "../sandbox";
import { status } from "./commands";
import { configMap, deployment, service } from "./objects";
import { CLUSTER, errorOf, expectQuiet, manifestIn, succeeded } from "./scenario";

const VOLUME = {
  apiVersion: "v1",
  kind: "PersistentVolume",
  metadata: { name: "data" },
  spec: { capacity: { storage: "1Gi" }, accessModes: ["ReadWriteOnce"], hostPath: { path: "/data" } },
};
const claim = (accessMode = "ReadWriteOnce") => ({
  apiVersion: "v1",
  kind: "PersistentVolumeClaim",
  metadata: { name: "data" },
  spec: { accessModes: [accessMode], resources: { requests: { storage: "1Gi" } }, volumeName: "data" },
});
const KEEPSAKE = configMap("keepsake", { annotations: { "helm.sh/resource-policy": "keep" } });
const STORE = [deployment("store"), VOLUME, claim(), KEEPSAKE];

function configure(stack, name, objects, addon = {}, more = {}) {
  const manifest = manifestIn(stack, "addon", objects);
  stack.configure({ ...CLUSTER, addons: { [name]: { manifest, namespace: "shop", ...addon } }, ...more });
}

describe("in one cluster", () => {
  let sandbox, stack;
  const uidsOf = async (kinds) =>
    (await sandbox.list(kinds, "shop")).map(({ metadata }) => [metadata.uid, metadata.deletionTimestamp]);
  const markOf = async (name) =>
    (await sandbox.get("deployment", name, "shop")).metadata.annotations["cluster-addons/owner"];

  beforeAll(async () => {
    sandbox = await startSandbox();
    stack = await sandbox.stack("dev", {});
    configure(stack, "store", STORE);
    succeeded(await stack.up());
  });
  afterAll(() => sandbox?.stop());

  test("a change that would replace a bound claim is refused in the preview", async () => {
    await expect.poll(async () => (await sandbox.get("pvc", "data", "shop")).status.phase).toBe("Bound");
    configure(stack, "store", [deployment("store"), VOLUME, claim("ReadWriteMany"), KEEPSAKE]);
    expect(errorOf(await stack.preview())).toContain(
      "PersistentVolumeClaim shop/data cannot take this change in place",
    );
  });

  test("a renamed add-on is refused with formerly as the fix, and with it nothing is made anew", async () => {
    const before = await uidsOf("pods,deployments,pvc");
    configure(stack, "depot", STORE);
    expect(errorOf(await stack.preview())).toContain("set addons.depot.formerly to [store]");
    configure(stack, "depot", STORE, { formerly: ["store"] });
    succeeded(await stack.up());
    expect([await uidsOf("pods,deployments,pvc"), await markOf("store")]).toEqual([before, "cluster-addons/dev/depot"]);
    configure(stack, "depot", STORE);
    await expectQuiet(stack);
  });

  test("a renamed stack takes its objects back with adopt, and no pod restarts", async () => {
    const before = await uidsOf("pods,deployments,pvc");
    succeeded(await stack.run(["stack", "rename", "live"]));
    const renamed = ["--stack", "live"];
    expect(errorOf(await stack.preview(renamed))).toContain("set adopt to cluster-addons/dev");
    succeeded(await stack.run(["config", "set", "--path", "addons.depot.adopt", "true", ...renamed]));
    succeeded(await stack.up(renamed));
    expect([await uidsOf("pods,deployments,pvc"), await markOf("store")]).toEqual([
      before,
      "cluster-addons/live/depot",
    ]);

    succeeded(await stack.run(["stack", "rename", "dev", ...renamed]));
    configure(stack, "depot", STORE, {}, { adopt: "cluster-addons/live" });
    succeeded(await stack.up());
    expect([await uidsOf("pods,deployments,pvc"), await markOf("store")]).toEqual([before, "cluster-addons/dev/depot"]);
  });

  test("an add-on's adopt does not take the objects of a stack that this one never was", async () => {
    const other = await sandbox.stack("other", {});
    configure(other, "depot", STORE, { adopt: true });
    expect(errorOf(await other.up())).toContain("Deployment shop/store (marked for cluster-addons/dev/depot)");
  });

  test("when the add-on is removed, its claim, its volume and its kept object stay, and are named", async () => {
    const before = await uidsOf("pvc,pv");
    stack.configure(CLUSTER);
    const { output } = succeeded(await stack.up());
    expect(output).toMatch(
      /Kept in the cluster.*PersistentVolume data, PersistentVolumeClaim shop\/data, ConfigMap shop\/keepsake/,
    );
    expect([await uidsOf("pvc,pv"), await uidsOf("deployments")]).toEqual([before, []]);
    expect(await sandbox.get("configmap", "keepsake", "shop")).toBeDefined();
  });

  test("a patch that drops a webhook's Service, or the pods behind it, is refused in the preview", async () => {
    const clientConfig = { service: { name: "hook", namespace: "shop" }, caBundle: btoa(sandbox.token) };
    const webhooks = [{ name: "a.example.test", admissionReviewVersions: ["v1"], sideEffects: "None", clientConfig }];
    const apiVersion = "admissionregistration.k8s.io/v1";
    const configuration = { apiVersion, kind: "ValidatingWebhookConfiguration", metadata: { name: "hook" }, webhooks };
    const objects = [deployment("hook"), service("hook"), configuration];
    configure(stack, "hook", objects);
    succeeded(await stack.up());
    for (const [kind, words] of [
      ["Service", "Service shop/hook, which ValidatingWebhookConfiguration hook needs"],
      ["Deployment", "Deployment shop/hook, which serves Service shop/hook"],
    ]) {
      configure(stack, "hook", objects, { patches: [{ target: { kind }, patch: { $patch: "delete" } }] });
      expect(errorOf(await stack.preview())).toContain(words);
    }
  });

  test("an object that has another owner's mark is deleted neither by up nor by destroy, and the fix works", async () => {
    configure(stack, "hook", [deployment("hook"), configMap("moved")]);
    succeeded(await stack.up());
    await sandbox.kubectl([
      "-n",
      "shop",
      "annotate",
      "--overwrite",
      "configmap",
      "moved",
      "cluster-addons/owner=a/b/c",
    ]);
    configure(stack, "hook", [deployment("hook")]);
    for (const result of [await stack.up(), await stack.destroy()]) {
      expect(errorOf(result)).toContain("ConfigMap shop/moved (marked for a/b/c)");
    }
    const [urn] = /urn:[^"]*ConfigMap\/shop\/moved/.exec(stack.stateText());
    succeeded(await stack.run(["state", "delete", "--yes", "--target-dependents", urn]));
    succeeded(await stack.up());
    succeeded(await stack.destroy());
    expect(await sandbox.get("configmap", "moved", "shop")).toBeDefined();
    expect(await uidsOf("deployments")).toEqual([]);
  });

  test("of two stacks that install one add-on at once, one is refused, and destroying it deletes nothing", async () => {
    const rivals = [await sandbox.stack("left", {}), await sandbox.stack("right", {})];
    for (const rival of rivals) configure(rival, "race", [deployment("race"), configMap("race")]);
    const results = await Promise.all(rivals.map((rival) => rival.up(["--skip-preview"])));
    const lost = results.findIndex(({ code }) => code !== 0);
    succeeded(results[1 - lost]);
    expect(errorOf(results[lost])).toContain("race cannot be installed");
    succeeded(await rivals[lost].destroy());
    expect(await markOf("race")).toBe(`cluster-addons/${rivals[1 - lost].name}/race`);
  });
});

describe("when the same context name leads to another cluster", () => {
  let sandbox, stack;
  const resources = () =>
    JSON.parse(stack.stateText())
      .checkpoint.latest.resources.filter(({ type }) => type.startsWith("kubernetes:"))
      .map(({ urn }) => urn);

  // The state comes from one cluster, and the next has the same add-on, with the same mark.
  beforeAll(async () => {
    const first = await startSandbox();
    const earlier = await first.stack("dev", {});
    configure(earlier, "store", [deployment("store"), configMap("settings")]);
    succeeded(await earlier.up());
    const state = succeeded(await earlier.run(["stack", "export"])).stdout;
    const stackFile = readFileSync(join(earlier.dir, "Pulumi.dev.yaml"));
    const store = await first.get("deployment", "store", "shop");
    cpSync(join(earlier.dir, "addon.yaml"), join(first.dir, "addon.yaml"));
    await first.stop();

    sandbox = await startSandbox();
    stack = await sandbox.stack("dev", {});
    writeFileSync(join(stack.dir, "Pulumi.dev.yaml"), stackFile);
    writeFileSync(join(stack.dir, "state.json"), state);
    cpSync(join(first.dir, "addon.yaml"), join(stack.dir, "addon.yaml"));
    succeeded(await stack.run(["stack", "import", "--file", "state.json"]));
    const metadata = { name: "store", namespace: "shop", annotations: store.metadata.annotations };
    await sandbox.kubectl(["create", "namespace", "shop"]);
    await sandbox.apply({ ...deployment("store"), metadata, spec: store.spec });
  });
  afterAll(() => sandbox?.stop());

  test("destroy, refresh, up and status are each refused, and neither the cluster nor the state loses an object", async () => {
    const before = resources();
    for (const args of [
      ["destroy", "--yes"],
      ["refresh", "--yes"],
      ["up", "--yes"],
      ["up", "--yes", "--refresh"],
    ]) {
      expect(errorOf(await stack.run(args)), args.join(" ")).toContain("leads to another cluster");
    }
    expect(await status(stack)).toMatchObject({ code: 2, output: expect.stringContaining("leads to another cluster") });
    expect(await sandbox.get("deployment", "store", "shop")).toBeDefined();
    expect(resources().sort()).toEqual(before.sort());
  });

  test("the fix for a cluster that really is new installs everything there, and is needed once", async () => {
    const [, name, id] = /once with (\w+)=([-\w]+)/.exec(errorOf(await stack.preview()));
    succeeded(await stack.up(["--refresh"], { env: { [name]: id } }));
    expect(await sandbox.get("configmap", "settings", "shop")).toBeDefined();
    await expectQuiet(stack);
    succeeded(await stack.destroy());
    expect(await sandbox.list("deployments")).toEqual([]);
  });
});

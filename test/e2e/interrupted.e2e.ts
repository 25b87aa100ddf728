// A run whose writes reached the cluster, but not the state.
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startSandbox } from "../sandbox";
import { faultsOf } from "./commands";
import { configMap } from "./objects";
import { CLUSTER, errorOf, expectQuiet, manifestIn, succeeded } from "./scenario";

let sandbox;
beforeAll(async () => {
  sandbox = await startSandbox();
});
afterAll(() => sandbox?.stop());

test("with the settings put back, status and up fail until up --refresh has undone the write", async () => {
  const stack = await sandbox.stack("dev", {});
  const configure = (level) => {
    const manifest = manifestIn(stack, "shop", [{ ...configMap("settings"), data: { level } }]);
    stack.configure({ ...CLUSTER, addons: { shop: { manifest, namespace: "shop" } } });
  };
  const saved = join(stack.dir, "state.json");
  configure("info");
  succeeded(await stack.up());
  succeeded(await stack.run(["stack", "export", "--file", saved]));
  configure("debug");
  succeeded(await stack.up());
  succeeded(await stack.run(["stack", "import", "--file", saved]));

  configure("info");
  expect((await faultsOf(stack)).join()).toContain("a run wrote another version of it");
  expect(errorOf(await stack.up())).toMatch(/shop\/settings: it is not the version .*\s+Fix: run pulumi up --refresh/);
  succeeded(await stack.up(["--refresh"]));
  expect((await sandbox.get("configmap", "settings", "shop")).data).toEqual({ level: "info" });
  await expectQuiet(stack);
});

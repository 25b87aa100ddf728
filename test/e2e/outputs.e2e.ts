// Outputs among the library's values, with the real engine, provider and Helm.

import { afterAll, beforeAll, expect, test } from "vitest";
import { startSandbox } from "../sandbox";
import { programIn } from "./linked-package";
import { expectQuiet, succeeded } from "./scenario";

let sandbox, stack;
const shop = () => sandbox.get("deployment", "shop", "shop");

beforeAll(async () => {
  sandbox = await startSandbox({ helm: 4 });
  stack = await programIn(sandbox, "test/e2e/outputs-program", { host: "first" });
});
afterAll(() => sandbox?.stop());

test("a first preview, which knows none of them, lists the objects", async () => {
  const { output } = succeeded(await stack.preview(["--diff"]));
  expect(output).toMatch(
    /platform-shop\/Deployment\/shop\/shop.*platform-sized\/Dep|platform-sized\/Dep.*platform-shop\/Dep/s,
  );
  expect(output).toMatch(/host\s*: (\[unknown\]|output<string>)/);
  expect(output.match(/Some values of \w+/g)).toEqual(["Some values of sized"]);
  expect(output).not.toMatch(/(url|password|host|token).*notknownyet/);
});

test("one update applies their values, and the secret ones are in neither its output nor the state", async () => {
  const { output } = succeeded(await stack.up(["--diff"]));
  const { metadata, spec } = await shop();
  expect(metadata.annotations).toMatchObject({ host: "first", token: "hunter2-token" });
  expect(spec.template.spec.containers[0].args).toEqual(["--url=postgres://first", "--password=hunter2-password"]);
  expect((await sandbox.get("deployment", "sized", "sized")).spec.replicas).toBe(2);
  const state = succeeded(await stack.run(["stack", "export"])).stdout;
  expect(state).toContain('"host": "first"');
  expect(output + state).not.toContain("hunter2");
});

test("placementTransformation places the objects of the program's own helm.v4.Chart", async () => {
  const { spec } = await sandbox.get("deployment", "own", "default");
  expect(spec.template.spec.tolerations).toEqual([{ key: "workload", operator: "Exists" }]);
});

test("a second update is quiet, and a change of the other resource reaches the objects", async () => {
  await expectQuiet(stack);
  stack.configure({ host: "second" });
  succeeded(await stack.up());
  expect((await shop()).spec.template.spec.containers[0].args[0]).toBe("--url=postgres://second");
});

test("is destroyed", async () => {
  succeeded(await stack.destroy());
  expect(await sandbox.list("deployments", "shop")).toEqual([]);
});

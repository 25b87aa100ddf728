import { expect, test } from "vitest";
import { finishedObjects, lastingObjects } from "../../../plan/addon/addon-plan";
import { failureOf } from "../fixtures/failures";
import { manifestOf } from "../fixtures/files";
import { crd, object, workload } from "../fixtures/objects";
import { planOf } from "../fixtures/plans";

const on = (events) => ({ metadata: { annotations: { "helm.sh/hook": events } } });
const job = (name, events) => workload("Job", name, on(events));
const APP = workload("Deployment", "web");

async function planned(objects, settings = {}) {
  const plan = await planOf({ addons: { app: { manifest: manifestOf(...objects), namespace: "app", ...settings } } });
  const names = finishedObjects(plan.addons[0]).map(({ metadata }) => metadata.name);
  return { ...plan, names: names.filter((name) => name !== "app") };
}

test("a rendered chart's uninstall Job and test Pod are not installed, and one warning names both", async () => {
  const smoke = object("v1", "Pod", "smoke", on("test"));
  const { names, warnings } = await planned([
    job("prepare", "pre-install,pre-upgrade"),
    job("uninstall", "pre-delete"),
    smoke,
  ]);
  expect(names).toEqual(["prepare"]);
  expect(warnings).toEqual([
    expect.stringMatching(/Job app\/uninstall \(pre-delete\), Pod app\/smoke \(test\)\. Only a chart can run them/),
  ]);
});

test.each(["post-delete", "pre-rollback", "post-rollback", "test-success", "test-failure", " Pre-Delete , test,"])(
  "a hook for %j is not installed",
  async (events) => expect((await planned([APP, job("hook", events)])).names).toEqual(["web"]),
);

test.each(["post-install", "pre-upgrade", "pre-delete, post-install", ""])(
  "a hook for %j is installed",
  async (events) => {
    expect(await planned([job("hook", events)])).toMatchObject({ names: ["hook"], warnings: [] });
  },
);

test("a skipped hook may be of any kind, have a generated name, or have the name of an ordinary object", async () => {
  const generated = { apiVersion: "v1", kind: "Pod", metadata: { generateName: "smoke-", ...on("test").metadata } };
  const hookCrd = crd("Probe", "example.test", on("test").metadata);
  const { names, warnings } = await planned([APP, workload("Deployment", "web", on("pre-delete")), generated, hookCrd]);
  expect(names).toEqual(["web"]);
  expect(warnings[0]).toContain("Pod app/smoke- (test)");
});

test("a patch that drops such a hook still passes", async () => {
  const patches = [{ target: { kind: "Job", name: "uninstall", namespace: "app" }, patch: { $patch: "delete" } }];
  expect((await planned([APP, job("uninstall", "pre-delete")], { patches })).names).toEqual(["web"]);
});

test("an existing add-on is not expected to have them", async () => {
  const { addons, warnings } = await planned([APP, workload("Deployment", "probe", on("test"))], { existing: true });
  expect([lastingObjects(addons[0]).map(({ metadata }) => metadata.name), warnings]).toEqual([["web"], []]);
});

test("a manifest with nothing else is refused", async () => {
  expect((await failureOf(planned([job("uninstall", "pre-delete")]))).message).toContain("but Helm's delete");
});

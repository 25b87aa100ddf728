import { writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { applyCrds } from "../../../../cluster/tasks/apply-crds";
import { digestOf } from "../../../../kube/digest";
import { finishedObjects } from "../../../../plan/addon/addon-plan";
import { failureOf } from "../../fixtures/failures";
import { manifestOf } from "../../fixtures/files";
import { crd, ESTABLISHED, object } from "../../fixtures/objects";
import { emptyStore, planOf } from "../../fixtures/plans";
import { standInSession } from "../../stand-ins/session";

const WIDGETS = crd("Widget", "example.test");

async function planned(...more) {
  const manifest = manifestOf(WIDGETS, ...more, object("v1", "ConfigMap", "default/settings"));
  const [addon] = (await planOf({ addons: { app: { manifest } } })).addons;
  const session = standInSession();
  const apply = () =>
    applyCrds(session, emptyStore(), { source: addon.source, digest: digestOf(finishedObjects(addon, ["crds"])) });
  return { ...session, manifest, apply };
}

test("applies only the CRDs, server-side, and waits until they are established", async () => {
  const { api, clock, apply } = await planned();
  clock.after(3000, () => api.update(WIDGETS, { status: ESTABLISHED }));
  await apply();
  expect(api.writes()).toMatchObject([{ contentType: "application/apply-patch+yaml", body: { kind: WIDGETS.kind } }]);
  expect(clock.slept()).toBeGreaterThanOrEqual(3000);
});

test("leaves another owner's CRDs as they are, and says so", async () => {
  const { api, apply, lines } = await planned();
  api.put({ ...WIDGETS, status: ESTABLISHED });
  await apply();
  expect(api.writes()).toEqual([]);
  expect(lines[0]).toContain("belong to another owner");
});

test("applies nothing if the manifest has changed since the plan", async () => {
  const { api, apply, manifest } = await planned();
  writeFileSync(manifest, JSON.stringify(crd("Gadget", "example.test")));
  expect((await failureOf(apply())).message).toContain("changed after this run was planned");
  expect(api.writes()).toEqual([]);
});

test("waits for the slowest CRD, and does not read the others again", async () => {
  const gadgets = crd("Gadget", "example.test");
  const { api, clock, apply } = await planned(gadgets);
  clock.after(100, () => api.update(WIDGETS, { status: ESTABLISHED }));
  clock.after(5000, () => api.update(gadgets, { status: ESTABLISHED }));
  expect(await apply()).toEqual(["widgets.example.test", "gadgets.example.test"]);
  expect(clock.slept()).toBeGreaterThanOrEqual(5000);
  expect(api.requests.filter(({ method, path }) => method === "GET" && path.includes("widgets"))).toHaveLength(3);
});

test("applies nothing if CRDs that it cannot work with have come since the preflight", async () => {
  const { api, apply } = await planned();
  api.put(crd("Widget", "example.test", { versions: ["v1alpha1"] }));
  expect((await failureOf(apply())).message).toContain("does not serve v1");
  expect(api.writes()).toEqual([]);
});

test("touches a CRD that a restarted API server has forgotten, and leaves no trace", async () => {
  const { api, clock, apply } = await planned();
  const patchedAt = [];
  api.intercept = ({ contentType }) => {
    if (contentType !== "application/merge-patch+json") return;
    patchedAt.push(clock.elapsed);
    clock.after(5000, () => api.update(WIDGETS, { status: ESTABLISHED }));
  };
  await apply();
  expect(patchedAt).toHaveLength(2);
  expect(patchedAt[0]).toBeGreaterThanOrEqual(15_000);
  expect(clock.slept()).toBeLessThan(25_000);
  expect(Object.keys(api.all(WIDGETS.kind)[0].metadata.annotations)).toEqual([
    "cluster-addons/release",
    "cluster-addons/fields",
  ]);
});

test("never touches another owner's", async () => {
  const { api, apply } = await planned();
  api.put(WIDGETS);
  expect((await failureOf(apply())).message).toContain("Gave up on the CRDs of app");
  expect(api.writes()).toEqual([]);
});

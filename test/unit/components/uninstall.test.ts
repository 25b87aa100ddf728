import { join } from "node:path";
import { expect, test } from "vitest";
import { folderWith } from "../fixtures/files";
import { crd, ESTABLISHED, object, workload } from "../fixtures/objects";
import { SYSTEM_POOL } from "../fixtures/plans";
import { assignmentOf, runClusterAddons, taintedCluster } from "../stand-ins/engine";

const service = (name, metadata = {}) =>
  object("v1", "Service", name, { metadata, spec: { selector: { app: name }, ports: [{ port: 443 }] } });
const pair = (name) => [service(name), workload("Deployment", name)];
const [STOP, RELEASE] = ["main-app/stop", "main-app/release/app/a"];

function deploy(objects, options = {}) {
  const folder = folderWith({ "app.yaml": objects.map((one) => JSON.stringify(one)).join("\n---\n") });
  const app = { manifest: join(folder, "app.yaml"), namespace: "app" };
  return runClusterAddons({ ...SYSTEM_POOL, addons: { app } }, options);
}

test("teardown takes the custom resources, the stop, the pods, the release and the Service in turn", async () => {
  const widget = object("example.test/v1", "Widget", "own");
  const others = ["b", "c", "d", "e", "f"].flatMap(pair);
  const run = await deploy([...pair("a"), ...others, crd("Widget", "example.test"), widget]);
  expect(run.before("main-app/Widget/app/own")).toContain(STOP);
  expect(run.named(STOP).dependsOn).toContain("main-app/Deployment/app/a");
  // Directly, although these workloads also wait through a milestone.
  expect(run.named("main-app/Deployment/app/b").dependsOn).toContain(RELEASE);
  expect(run.named(RELEASE).dependsOn.toSorted()).toEqual(["main-app-crds", "main-app/Service/app/a"]);
});

test("neither Command starts the runner on the way up, nor can be replaced", async () => {
  const run = await deploy(pair("a"));
  for (const name of [STOP, RELEASE]) {
    expect(Object.keys(run.named(name).inputs).filter((key) => /create|update|delete|triggers/.test(key))).toEqual([
      "delete",
    ]);
  }
});

test("an add-on that loses its last Service keeps its stop, with nothing to run", async () => {
  const kept = service("a", { annotations: { "helm.sh/resource-policy": "keep" } });
  const run = await deploy([kept, workload("Deployment", "a")]);
  expect(run.named(STOP).inputs).toEqual({});
  expect(run.resources.map(({ name }) => name)).not.toContain(RELEASE);
});

test("the stop has the add-on's mark, and the custom resources whose CRD is not the add-on's own", async () => {
  const api = taintedCluster();
  api.put({ ...crd("Widget", "example.test"), status: ESTABLISHED });
  const run = await deploy([...pair("a"), object("example.test/v1", "Widget", "app/early")], { api });
  expect(assignmentOf(run.named(STOP)).task).toMatchObject({
    owner: run.named("main-app/Service/app/a").inputs.metadata.annotations["cluster-addons/owner"],
    resources: [{ kind: "Widget", name: "early" }],
  });
});

test("with many Services, a workload waits only for the release of its own", async () => {
  const others = Array.from({ length: 20 }, (_, index) => service(`other-${index}`));
  const run = await deploy([...pair("a"), ...others]);
  expect(run.named("main-app/Deployment/app/a").dependsOn.filter((name) => name.includes("/release/"))).toEqual([
    RELEASE,
  ]);
});

import { join } from "node:path";
import { expect, test } from "vitest";
import { render } from "../../../cli/render";
import { folderWith, manifestOf } from "../fixtures/files";
import { crd, ESTABLISHED, object } from "../fixtures/objects";
import { renderedFrom } from "../fixtures/plans";
import { runClusterAddons, taintedCluster } from "../stand-ins/engine";
import { CERT_MANAGER_KINDS } from "../stand-ins/served-kinds";

const ISSUER = object("cert-manager.io/v1", "ClusterIssuer", "ca");
const custom = (kind, location = "it") => object("example.test/v1", kind, location);

async function deployed(given, more = {}) {
  const api = taintedCluster().serve(CERT_MANAGER_KINDS);
  const crds = [crd("Zone", "example.test", { scope: "Cluster" }), crd("ClusterPlan", "example.test")];
  api.put(...crds.map((one) => ({ ...one, status: ESTABLISHED })));
  const base = { manifest: manifestOf(object("v1", "ConfigMap", "default/base")) };
  const addons = { base, app: { manifest: manifestOf(given), namespace: "app", ...more } };
  const { resources } = await runClusterAddons({ addons }, { api });
  const { name, type, inputs, request } = resources.find((one) => one.inputs.kind === given.kind);
  const aliases = request.aliasesList
    .filter(({ spec }) => spec.name && spec.type === type)
    .map(({ spec }) => spec.name);
  return { namespace: inputs.metadata.namespace, names: [name, ...aliases].map((one) => one.replace("main-app/", "")) };
}

test.each([
  ["a ClusterIssuer", ISSUER, ["ClusterIssuer/ca", "ClusterIssuer/app/ca"]],
  ["a kind that the cluster says has none", custom("Zone"), ["Zone/it", "Zone/app/it"]],
  ["such a kind with a stray namespace", custom("Zone", "stray/it"), ["Zone/it", "Zone/stray/it"]],
])("%s gets no namespace, and answers to the first release's name", async (_, given, names) => {
  expect(await deployed(given)).toEqual({ namespace: undefined, names });
});

test("a namespaced kind gets the add-on's namespace, whatever its name suggests", async () => {
  expect((await deployed(custom("ClusterPlan"))).namespace).toBe("app");
});

test("a kind that may come at run time is planned alike in every run, and stays the same resource", async () => {
  expect(await deployed(custom("Zone"), { dependsOn: ["base"] })).toEqual({
    namespace: "app",
    names: ["Zone/app/it", "Zone/it"],
  });
});

test("a patch that names the add-on's namespace still finds its ClusterIssuer", async () => {
  const patches = [{ target: { kind: "ClusterIssuer", namespace: "app" }, patch: { spec: { selfSigned: {} } } }];
  const { find } = await renderedFrom({ addons: { app: { manifest: manifestOf(ISSUER), namespace: "app", patches } } });
  expect(find("ClusterIssuer", "ca").spec).toEqual({ selfSigned: {} });
});

test("render knows a ClusterIssuer, and says where it can only guess", async () => {
  const manifest = manifestOf(ISSUER, custom("ClusterStore"), custom("Monitor"), custom("ClusterPlan", "own/it"));
  const config = { cluster: { context: "dev" }, addons: { app: { manifest, namespace: "app" } } };
  const file = join(folderWith({ "Pulumi.dev.yaml": JSON.stringify({ config }) }), "Pulumi.dev.yaml");
  const lines = [];
  const [, ...objects] = JSON.parse(await render(file, true, (line) => lines.push(line)));
  expect(objects.map(({ metadata }) => metadata.namespace)).toEqual([undefined, undefined, "app", "own"]);
  expect(lines.join().split("\n").slice(1)).toEqual([
    "  ClusterStore.example.test is printed without one",
    "  Monitor.example.test is printed with one",
  ]);
});

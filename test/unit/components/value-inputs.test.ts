import * as pulumi from "@pulumi/pulumi";
import { afterEach, describe, expect, test, vi } from "vitest";
import { ClusterAddons } from "../../../components";
import { NOT_KNOWN_YET } from "../../../config/azure/values";
import { Failure } from "../../../errors/failure";
import * as helm from "../../../sources/chart/helm";
import { folderWith, manifestOf } from "../fixtures/files";
import { object, workload } from "../fixtures/objects";
import { HTTPS, withSmallManifests } from "../fixtures/plans";
import { isSecret, runProgram, taintedCluster } from "../stand-ins/engine";
import { serveApi } from "../stand-ins/loopback";

afterEach(() => vi.restoreAllMocks());

/** `settingsOf` gets a function that makes an Output of a new resource, which a preview does not know. */
async function run(settingsOf, options = {}) {
  const kubeconfig = await serveApi(taintedCluster());
  const result = await runProgram(async () => {
    const { id } = new pulumi.CustomResource("test:index:Database", "database", {});
    const settings = settingsOf((value) => id.apply(() => value));
    return (
      await ClusterAddons.fromConfig(
        "main",
        withSmallManifests({ kubeconfig, placement: { pool: "system" }, ...settings }),
      )
    ).outputs;
  }, options);
  const inputs = result.resources.map(({ name, inputs }) => [name, inputs]);
  return {
    ...result,
    names: result.resources.map(({ type, name }) => `${type} ${name}`).sort(),
    shown: JSON.stringify(inputs, (_, item) => (isSecret(item) ? "[secret]" : item)),
  };
}

const WEB = "main-app/Deployment/app/web";
const manifest = () => manifestOf(workload("Deployment", "web"), object("v1", "Secret", "login"));
const patched = (patch, kind = "Deployment") => ({
  addons: { app: { manifest: manifest(), namespace: "app", patches: [{ target: { kind }, patch }] } },
});
const inContainer = (fields) => ({ spec: { template: { spec: { containers: [{ name: "main", ...fields }] } } } });
const containerOf = ({ named }) => named(WEB).inputs.spec.template.spec.containers[0];

function chart(settings, template = ({ url }) => [object("v1", "ConfigMap", "settings", { data: { url } })]) {
  vi.spyOn(helm, "describeChart").mockResolvedValue({ name: "app", version: "1.0.0", warnings: [] });
  vi.spyOn(helm, "renderChart").mockImplementation(async ({ values }) => ({
    crds: [],
    hooks: [],
    objects: template({ ...values.plain, ...values.secret }).map((one) => ({ object: one, origin: "all.yaml" })),
  }));
  const folder = folderWith({ "Chart.yaml": "{ apiVersion: v2, name: app, version: 1.0.0 }" });
  return { addons: { app: { manifest: undefined, chart: folder, namespace: "app", ...settings } } };
}

const acme = (more) => ({ https: { ...HTTPS, acme: { server: "production", ...more } } });
const dns01 = (groupName) => ({ webhook: { groupName, solverName: "a" } });

describe.each([
  ["a variable in a patch", (v) => patched(inContainer({ env: [{ name: "A", value: v("hunter22") }] }))],
  ["a Secret's data in a patch", (v) => patched({ stringData: { a: v("hunter22") } }, "Secret")],
  ["a whole patch", (v) => patched(v({ metadata: { annotations: { a: "hunter22" } } }))],
  ["the registry", (v) => ({ ...patched({}), imageRegistry: v("hunter22.test") })],
  ["a Service's annotation", (v) => ({ https: HTTPS, edge: { serviceAnnotations: { "a.test/b": v("hunter22") } } })],
  ["all of a Service's annotations", (v) => ({ https: HTTPS, edge: { serviceAnnotations: v({ a: "hunter22" }) } })],
  ["the contact", (v) => acme({ email: v("hunter22@shop.org") })],
  ["a solver's field", (v) => acme({ dns01: dns01(v("hunter22.test")) })],
  ["an issuer's Secret", (v) => acme({ dns01: dns01("a.test"), secrets: { "dns.login": { token: v("hunter22") } } })],
  ["a chart's value", (v) => chart({ values: { url: v("hunter22") } })],
  ["a chart's secret value", (v) => chart({ secretValues: { url: v("hunter22") } })],
])("an Output as %s", (_, settingsOf) => {
  test("deploys what the plain value does, and its first preview lists the same resources", async () => {
    const [plain, update] = [await run(() => settingsOf((value) => value)), await run(settingsOf)];
    const objects = ({ resources }) =>
      Object.fromEntries(resources.filter(({ type }) => type.startsWith("kubernetes:")).map((r) => [r.name, r.inputs]));
    expect(objects(update)).toEqual(objects(plain));
    const preview = await run(settingsOf, { preview: true });
    expect(preview.names).toEqual(update.names);
    expect(JSON.stringify(objects(preview))).not.toMatch(/notknownyet|eG5vdGtub3du/);
  });

  test("stays secret if it is", async () => {
    const { shown } = await run((later) => settingsOf((value) => pulumi.secret(later(value))));
    expect(shown).not.toMatch(/hunter22|aHVudGVyMjI/);
  });
});

test("a preview shows the field as unknown, and its neighbours as they are", async () => {
  const env = (later) => [
    { name: "A", value: later("a") },
    { name: "B", value: pulumi.output("b") },
  ];
  const preview = await run((later) => patched(inContainer({ env: env(later) })), { preview: true });
  expect(containerOf(preview).env).toEqual([
    { name: "A", value: NOT_KNOWN_YET },
    { name: "B", value: "b" },
  ]);
});

test("a preview leaves out a patched field that may be no text, and says so", async () => {
  const settingsOf = (later) => patched(inContainer({ env: later([{ name: "A", value: "a" }]) }));
  const preview = await run(settingsOf, { preview: true });
  expect(containerOf(preview).env).toBeUndefined();
  expect(preview.warnings.join()).toMatch(/containers\[0\]\.env is an Output that is not known yet/);
  expect(containerOf(await run(settingsOf)).env).toEqual([{ name: "A", value: "a" }]);
});

test("a preview renders with the chart's default where text does not do, and says so", async () => {
  const template = ({ replicas = 1 }) => {
    if (typeof replicas !== "number") throw new Failure("bad-input", "replicas: want integer");
    return [workload("Deployment", "web", { spec: { replicas } })];
  };
  const settingsOf = (later) => chart({ values: { replicas: later(2) } }, template);
  const preview = await run(settingsOf, { preview: true });
  expect(preview.named(WEB).inputs.spec.replicas).toBe(1);
  expect(preview.warnings.join()).toMatch(/Some values of app are Outputs that are not known yet/);
  expect((await run(settingsOf)).named(WEB).inputs.spec.replicas).toBe(2);
});

test("a secret among a chart's values joins its secret values, with the list that it is in", async () => {
  const values = { auth: { user: "admin", password: pulumi.secret("p") }, args: ["-a", pulumi.secret("q")] };
  await run(() => chart({ values, secretValues: "auth: { token: t }" }, () => [object("v1", "ConfigMap", "a")]));
  expect(helm.renderChart.mock.calls[0][0].values).toEqual({
    plain: { auth: { user: "admin" } },
    secret: { auth: { password: "p", token: "t" }, args: ["-a", "q"] },
  });
});

test("a bought certificate that is not known yet passes the preview, and a bad one fails the update", async () => {
  const settingsOf = (later) => ({
    sites: { pay: { hosts: ["pay.test"], certificate: { crt: later("a"), key: later("b") } } },
  });
  expect((await run(settingsOf, { preview: true })).names.join()).toMatch(/Secret/);
  await expect(run(settingsOf)).rejects.toThrow("sites.pay.certificate cannot be served");
});

test("the add-ons are deleted before the resource that an Output came from", async () => {
  const { resources } = await run((later) => ({ ...patched({}), imageRegistry: later("a.test") }));
  expect(resources.find(({ type }) => type.endsWith(":ClusterAddons")).dependsOn).toEqual(["database"]);
});

test.each([
  [
    (later) => ({ addons: { app: { manifest: manifest(), namespace: later("app") } } }),
    "addons.app.namespace is an Output",
  ],
  [(later) => patched({ metadata: { name: later("a") } }), "patch.metadata.name is an Output"],
  [
    (later) => chart({ values: { name: later("a") } }, ({ name }) => [object("v1", "ConfigMap", name)]),
    "[an Output] is named after an Output that is not known yet",
  ],
])("an Output that names a resource is refused (%#)", async (settingsOf, message) => {
  await expect(run(settingsOf, { preview: true })).rejects.toThrow(message);
});

test("an update that does not know an Output applies no stand-in", async () => {
  const unknown = new pulumi.Output([], Promise.resolve(undefined), Promise.resolve(false), Promise.resolve(false));
  const resources = [];
  await expect(run(() => ({ ...patched({}), imageRegistry: unknown }), { resources })).rejects.toThrow(
    "imageRegistry is an Output that this update does not know",
  );
  expect(resources.filter(({ name }) => name.startsWith("main"))).toEqual([]);
});

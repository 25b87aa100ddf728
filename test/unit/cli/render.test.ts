import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { render } from "../../../cli/render";
import { readYaml } from "../../../kube/yaml";
import * as helm from "../../../sources/chart/helm";
import { failureOf } from "../fixtures/failures";
import { folderWith } from "../fixtures/files";
import { APP_IDENTITY, APP_OBJECTS, idOf } from "../fixtures/identities";
import { crd, object, workload } from "../fixtures/objects";
import { base64, renderingOf, secret } from "../fixtures/renderings";

const MANIFEST = [
  workload("DaemonSet", "app/agent"),
  object("v1", "ConfigMap", "app/settings", { data: { debug: "on", mode: "0644" } }),
  crd("Widget", "example.test"),
];
const STACK = `config:
  cluster-addons:cluster: { context: dev }
  cluster-addons:placement: { pool: system }
  cluster-addons:addons:
    app: { manifest: ./vendor/app.json, namespace: app }
`;

async function rendered(files = {}, json = true) {
  const folder = folderWith({ "Pulumi.prod.yaml": STACK, "vendor/app.json": JSON.stringify(MANIFEST), ...files });
  const lines = [];
  return { text: await render(join(folder, "Pulumi.prod.yaml"), json, (line) => lines.push(line)), lines };
}

const agentIn = async (files) => JSON.parse((await rendered(files)).text).at(-1);

test("gives the objects in order, CRDs included, from a path that starts at the stack file", async () => {
  const kinds = JSON.parse((await rendered()).text).map(({ kind }) => kind);
  expect(kinds).toEqual(["Namespace", "CustomResourceDefinition", "ConfigMap", "DaemonSet"]);
});

test("gives them as they would be applied: placed, and marked for the stack that the file's name tells", async () => {
  expect(await agentIn()).toMatchObject({
    metadata: { annotations: { "cluster-addons/owner": "cluster-addons/prod/app" } },
    spec: { template: { spec: { nodeSelector: { "kubernetes.azure.com/mode": "system" } } } },
  });
});

test("its YAML holds the same objects as its JSON, and its warnings go elsewhere", async () => {
  const { text, lines } = await rendered({}, false);
  expect(readYaml(text, "output").map(({ value }) => value)).toEqual(JSON.parse((await rendered()).text));
  expect(lines).toEqual([expect.stringMatching(/^warning: DaemonSet app\/agent/)]);
});

test("takes defaults from Pulumi.yaml, where a key needs no namespace", async () => {
  const agent = await agentIn({
    "Pulumi.yaml": "name: cluster-addons\nconfig:\n  placement: { value: { pool: tools } }",
    "Pulumi.prod.yaml": STACK.replace(/.*placement.*\n/, ""),
  });
  expect(agent.spec.template.spec.nodeSelector).toEqual({ "kubernetes.azure.com/agentpool": "tools" });
});

test("reads the stack file as Pulumi does, where a plain yes is text", async () => {
  const agent = await agentIn({ "Pulumi.prod.yaml": STACK.replace("pool: system", "nodeSelector: { gpu: yes }") });
  expect(agent.spec.template.spec.nodeSelector).toEqual({ gpu: "yes" });
});

test("needs no kubeconfig, so an encrypted one changes nothing", async () => {
  const stack = `${STACK}  cluster-addons:kubeconfig: { secure: "v1:abc" }\n`;
  expect(await agentIn({ "Pulumi.prod.yaml": stack })).toEqual(await agentIn());
});

const SECURE = { secure: "v1:abc" };
const stackWith = (settings, app = {}) => {
  const all = { cluster: { context: "dev" }, ...settings };
  all.addons = { app: { manifest: "./vendor/app.json", namespace: "app", ...app } };
  const config = Object.fromEntries(Object.entries(all).map(([key, value]) => [`cluster-addons:${key}`, value]));
  return { "Pulumi.prod.yaml": JSON.stringify({ config }) };
};

test("shows a placeholder wherever a secret setting lands", async () => {
  const containers = [{ name: "main", args: [SECURE], env: [{ name: "A", value: SECURE }] }];
  const patches = [{ target: { kind: "DaemonSet" }, patch: { spec: { template: { spec: { containers } } } } }];
  const placement = { pool: SECURE, nodeSelector: { team: SECURE }, tolerations: [SECURE] };
  const agent = await agentIn(stackWith({ imageRegistry: SECURE, placement }, { patches, version: SECURE }));
  expect(agent.spec.template.spec).toMatchObject({
    containers: [{ image: "[secret]/library/app:1", args: ["[secret]"], env: [{ value: "[secret]" }] }],
    nodeSelector: { team: "[secret]", "kubernetes.azure.com/agentpool": "[secret]" },
    tolerations: [{ key: "[secret]" }],
  });
});

test("says which secrets it cannot stand in for: a patch as text, a number and a checksum", async () => {
  const patches = [{ target: { kind: "DaemonSet" }, patch: SECURE }];
  const { text, lines } = await rendered(stackWith({ timeoutSeconds: SECURE }, { patches, sha256: SECURE }));
  expect(JSON.parse(text).at(-1).metadata.annotations["cluster-addons/secret-patch"]).toBe("[secret]");
  expect(lines.map((line) => line.split(" ")[1])).toEqual([
    "addons.app.patches[0].patch",
    "timeoutSeconds",
    "addons.app.sha256",
  ]);
});

test("prints a Secret's data only when asked to", async () => {
  const secret = object("v1", "Secret", "app/a", {
    data: { a: "aHVudGVyMg==", empty: "" },
    stringData: { b: "hunter2" },
  });
  const files = { "Pulumi.prod.yaml": STACK, "vendor/app.json": JSON.stringify(secret) };
  expect(await agentIn(files)).toMatchObject({ data: { a: "[secret]", empty: "" }, stringData: { b: "[secret]" } });
  expect(await render(join(folderWith(files), "Pulumi.prod.yaml"), false, () => {}, true)).toContain("b: hunter2");
});

test.each([
  ["no config", "name: app", "has no config section"],
  ["a secret name", STACK.replace("namespace: app", "namespace: { secure: abc }"), "namespace cannot stay secret"],
  ["a secret manifest", STACK.replace("./vendor/app.json", "{ secure: abc }"), "cannot find the manifest without it"],
  ["an ESC environment", `${STACK}environment: [shared]`, "imports a Pulumi ESC environment"],
  ["a second document", `${STACK}---\nconfig: {}`, "Pulumi.prod.yaml:7 starts a second document"],
])("refuses a stack file with %s", async (_, stack, words) => {
  const failure = await failureOf(rendered({ "Pulumi.prod.yaml": stack }));
  expect(failure).toMatchObject({ exitCode: 2, message: expect.stringContaining(words) });
});

test.each([
  [
    "a setting that is not indented",
    `${STACK}cluster-addons:imageRegistry: a.test`,
    "imageRegistry outside its config",
  ],
  ["a wildcard with no quotes", `${STACK}  cluster-addons:https: { hosts: [*.a.test] }`, "put a wildcard in quotes"],
  ["a misspelt path", STACK.replace("app.json", "ap.json"), "Fix: check addons.app.manifest"],
])("names %s", async (_, text, words) => {
  expect((await failureOf(rendered({ "Pulumi.prod.yaml": text }))).message).toContain(words);
});

test("shows a placeholder for each ID of an identity", async () => {
  const patches = [{ target: { kind: "ConfigMap" }, patch: { data: { tenant: `is ${idOf("app", "tenantId")}` } } }];
  const config = {
    "cluster-addons:cluster": { aks: { name: "aks", resourceGroup: "rg" } },
    "cluster-addons:identities": APP_IDENTITY,
    "cluster-addons:addons": { app: { manifest: "./vendor/app.json", identity: "app", patches } },
  };
  const files = { "Pulumi.prod.yaml": JSON.stringify({ config }), "vendor/app.json": JSON.stringify(APP_OBJECTS) };
  const [account, , settings] = JSON.parse((await rendered(files)).text);
  expect(account.metadata.annotations["azure.workload.identity/client-id"]).toBe("[clientId of app]");
  expect(settings.data).toEqual({ tenant: "is [tenantId of app]" });
});

test("--show-secrets prints no stand-in for a secret value that a chart has encoded", async () => {
  onTestFinished(() => void vi.restoreAllMocks());
  vi.spyOn(helm, "describeChart").mockResolvedValue({ name: "app", version: "1.0.0", warnings: [] });
  vi.spyOn(helm, "renderChart").mockImplementation(async ({ values }) =>
    renderingOf([secret("login", { user: "admin", url: `db://a:${values.secret.password}@db` })]),
  );
  const chart = "chart: ./app, secretValues: { password: { secure: v1:abc } }";
  const stack = STACK.replace("manifest: ./vendor/app.json", chart);
  const folder = folderWith({ "Pulumi.prod.yaml": stack, "app/Chart.yaml": "name: app" });
  const text = await render(join(folder, "Pulumi.prod.yaml"), true, () => {}, true);
  expect(JSON.parse(text).at(-1).data).toEqual({ user: base64("admin"), url: "[secret]" });
});

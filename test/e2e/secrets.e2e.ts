// Secrets on the real engine, provider and API server: the cluster gets each value, and nothing else shows one.

import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { render } from "../../cli/render";
import { parsePreview } from "../../review/preview";
import { reviewOf } from "../../review/review";
import { startSandbox } from "../sandbox";
import { crd, object, workload } from "../unit/fixtures/objects";
import { CLUSTER, errorOf, expectQuiet, manifestIn, succeeded } from "./scenario";

/** Every secret here has this word or this number in it. The last is the word in base64. */
const LEAK = /.{0,120}(hunter2|73519046|aHVudGVyM).{0,60}/;
const IDLE = { containers: [{ name: "main", image: "sandbox.invalid/idle:1" }] };
const LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration";
const hookOn = (events) => ({ annotations: { "helm.sh/hook": events } });

const backend = { service: { name: "web", port: { number: 80 } } };
const ROUTE = object("networking.k8s.io/v1", "Ingress", "web", {
  metadata: { annotations: { "cluster-addons/check": "false" } },
  spec: { rules: [{ host: "shop.test", http: { paths: [{ path: "/cart", pathType: "Prefix", backend }] } }] },
});

const OBJECTS = [
  crd("Widget", "example.test"),
  workload("Deployment", "web", { pod: IDLE }),
  object("v1", "ConfigMap", "settings", { data: { colour: "blue" } }),
  object("v1", "Secret", "exported", {
    metadata: { annotations: { [LAST_APPLIED]: '{"kind":"Secret","stringData":{"password":"hunter2"}}' } },
    data: { password: "aHVudGVyMg==" },
  }),
  ROUTE,
  object("batch/v1", "Job", "uninstall", {
    metadata: hookOn("pre-delete"),
    spec: { template: { spec: { ...IDLE, restartPolicy: "Never" } } },
  }),
  object("v1", "Pod", "smoke", { metadata: hookOn("test"), spec: IDLE }),
];
OBJECTS[0].spec.versions[0].schema = { openAPIV3Schema: { type: "object" } };

const CONTAINER = "addons.app.patches[0].patch.spec.template.spec.containers[0]";
const PATCHES = [
  {
    target: { kind: "Deployment" },
    patch: { spec: { template: { spec: { containers: [{ name: "main", env: [{ name: "GREETING" }] }] } } } },
  },
  { target: { kind: "ConfigMap" } },
  { target: { kind: "CustomResourceDefinition" }, patch: { metadata: { annotations: {} } } },
];
const SECRETS = {
  [`${CONTAINER}.env[0].value`]: "hunter2-env",
  [`${CONTAINER}.args[0]`]: "--greeting=hunter2-arg",
  "addons.app.patches[0].patch.metadata.annotations.note": "hunter2-note",
  "addons.app.patches[1].patch": 'data: { motto: hunter2-text, number: "73519046" }',
  "addons.app.patches[2].patch.metadata.annotations.note": "hunter2-crd",
  "addons.app.version": "hunter2-version",
};

let sandbox, stack;
const stackFile = () => join(stack.dir, `Pulumi.${stack.name}.yaml`);
const live = async (...what) => sandbox.kubectl(["get", "-n", "app", ...what, "-o", "json"]);
const up = (...args) => stack.run(["up", "--yes", "--diff", ...args]);

function expectNoLeak(...texts) {
  for (const text of [...texts, stack.stateText()]) expect(text.match(LEAK)?.[0]).toBeUndefined();
}

async function reviewed(...args) {
  const { stdout } = succeeded(await stack.preview(["--json", ...args]));
  const { markdown } = reviewOf(parsePreview(stdout, "preview"));
  expectNoLeak(stdout, markdown);
  return markdown;
}

beforeAll(async () => {
  sandbox = await startSandbox();
  stack = await sandbox.stack("secrets", CLUSTER);
  const app = { manifest: manifestIn(stack, "app", OBJECTS), namespace: "app", patches: PATCHES };
  stack.configure({ ...CLUSTER, addons: { app } });
  for (const [path, value] of Object.entries(SECRETS)) await stack.setSecret(path, value);
});
afterAll(() => sandbox?.stop());

test("secret settings and a manifest's Secret reach the cluster, and no state, log, preview, review or render", async () => {
  expect(await reviewed()).toContain("Adds `Deployment app/web`");
  const { output } = succeeded(await up());
  const rendered = await render(stackFile(), false, () => {});
  expectNoLeak(output, rendered, JSON.stringify(await stack.outputs()));
  expect(rendered).toMatch(/name: GREETING\s+value: .\[secret\]/);
  const inCluster = await live("deployment/web", "configmap/settings", "secret/exported", "crd/widgets.example.test");
  for (const end of ["env", "arg", "note", "text", "crd", "version"]) expect(inCluster).toContain(`hunter2-${end}`);
  expect(inCluster).toContain("aHVudGVyMg==");
  expect(output).toMatch(/not installed: Job app\/uninstall \(pre-delete\), Pod app\/smoke \(test\)/);
});

test("the delete and test hooks were never created", async () => {
  expect(await live("jobs,pods")).not.toMatch(/uninstall|smoke/);
  expect(sandbox.kubelet.placements().map(({ name }) => name)).toEqual([expect.stringMatching(/^web-/)]);
});

test("a second up changes nothing, and a refresh does not store the copies that kubectl leaves", async () => {
  for (const target of ["secret/exported", "deployment/web"]) {
    await sandbox.kubectl(["annotate", "-n", "app", target, `${LAST_APPLIED}={"copy":"hunter2"}`]);
  }
  // No controller runs here, and on a refresh the provider takes an Ingress with no address for broken.
  const status = JSON.stringify({ status: { loadBalancer: { ingress: [{ ip: "192.0.2.1" }] } } });
  await sandbox.kubectl(["patch", "-n", "app", "ingress/web", "--subresource=status", "--type=merge", "-p", status]);
  await expectQuiet(stack);
  expectNoLeak();
});

test("a changed secret is applied, and the review says which field changes", async () => {
  await stack.setSecret(`${CONTAINER}.env[0].value`, "hunter2-next");
  expect(await reviewed()).toMatch(/`spec\.template\.spec\.containers[^`]*`: changed \(hidden\)/);
  expectNoLeak(succeeded(await up()).output);
  expect(await live("deployment/web")).toContain("hunter2-next");
});

test("beside hidden containers, the review still flags a removed route and a workload scaled to 0", async () => {
  const scaled = (one) => (one.kind === "Deployment" ? { ...one, spec: { ...one.spec, replicas: 0 } } : one);
  manifestIn(stack, "app", OBJECTS.filter((one) => one !== ROUTE).map(scaled));
  const markdown = await reviewed();
  manifestIn(stack, "app", OBJECTS);
  expect(markdown).toContain("**Route removed:** `Ingress app/web` no longer serves `shop.test/cart`");
  expect(markdown).toContain("**Scaled to 0:** `Deployment app/web`");
});

test("with --config-file, the secrets that the usual file does not show stay secret", async () => {
  const usual = readFileSync(stackFile(), "utf8");
  await stack.setSecret("addons.app.patches[0].patch.metadata.annotations.other", "hunter2-other");
  renameSync(stackFile(), join(stack.dir, "other.yaml"));
  writeFileSync(stackFile(), usual.replace(/^config:\n( .*\n)*/m, ""));
  const { output } = succeeded(await up("--config-file", "other.yaml"));
  writeFileSync(stackFile(), usual);
  expectNoLeak(output);
  expect(output).toMatch(/stored in clear: .*addons\.app\.namespace/);
  expect(await live("deployment/web")).toContain("hunter2-other");
});

test("a number in a Secret, a bad secret setting and a secret name are each refused without the value", async () => {
  manifestIn(stack, "app", [...OBJECTS, object("v1", "Secret", "pin", { stringData: { pin: 73519046 } })]);
  const cases = [
    [undefined, /app\.yaml:\d+ Secret pin: stringData\.pin must be text/],
    ["imageRegistry", /imageRegistry is not valid \(its value is not shown\)/, `hunter2 ${"long ".repeat(30)}`],
    ["addons.app.namespace", /addons\.app\.namespace cannot stay secret/, "hunter2"],
  ];
  for (const [path, words, value] of cases) {
    if (path) await stack.setSecret(path, value);
    const result = await stack.run(["up", "--yes"]);
    expect(errorOf(result)).toMatch(words);
    expectNoLeak(result.output);
  }
});

import * as pulumi from "@pulumi/pulumi";
import { afterEach, expect, test, vi } from "vitest";
import { deployConfig } from "../../../components/secret-settings";
import { folderWith, manifestOf } from "../fixtures/files";
import { crd, object, workload } from "../fixtures/objects";
import { HTTPS, withSmallManifests } from "../fixtures/plans";
import { isSecret, runProgram, taintedCluster } from "../stand-ins/engine";
import { serveApi } from "../stand-ins/loopback";

/** A value that was set with --secret. */
class Secret {
  constructor(readonly value) {}
}
const secret = (value) => new Secret(value);
const replacing = (root, by) =>
  JSON.parse(JSON.stringify(root, (_, value) => (value instanceof Secret ? by(value.value) : value)));
const inClear = (value) => JSON.stringify(value, (_, item) => (isSecret(item) ? "[secret]" : item));

afterEach(() => vi.unstubAllEnvs());

/** Runs the program as Pulumi would. `written` is what the stack file has, if not these settings. */
async function deploy(given, written = given) {
  const settings = withSmallManifests({ preflight: false, ...given });
  const encrypted = replacing(withSmallManifests(written), () => ({ secure: "v1:abc" }));
  const config = Object.fromEntries(Object.entries(encrypted).map(([key, value]) => [`cluster-addons:${key}`, value]));
  const keys = Object.keys(given).filter((key) =>
    JSON.stringify(replacing([given[key]], () => "SECRET")).includes("SECRET"),
  );
  vi.stubEnv("PULUMI_CONFIG_SECRET_KEYS", JSON.stringify(keys.map((key) => `cluster-addons:${key}`)));
  const folder = folderWith({ "Pulumi.dev.yaml": JSON.stringify({ config }) });
  const plain = { ...replacing(settings, (value) => value), kubeconfig: await serveApi(taintedCluster()) };
  const secretOutputs = [];
  const run = await runProgram(async () => {
    const { addons, edge, endpoint } = await deployConfig("main", plain, folder);
    for (const [name, output] of Object.entries({ ...addons, edge, endpoint })) {
      if (output && (await pulumi.isSecret(output))) secretOutputs.push(name);
    }
  });
  return { ...run, secretOutputs, shown: inClear(run.resources.map(({ name, inputs }) => [name, inputs])) };
}

const OBJECTS = [
  workload("Deployment", "web"),
  workload("Deployment", "other"),
  object("v1", "Secret", "login"),
  crd("Widget", "example.test"),
];
const app = (more) => ({ addons: { app: { manifest: manifestOf(...OBJECTS), namespace: "app", ...more } } });
const patched = (patch, target = { kind: "Deployment", name: "web" }) => app({ patches: [{ target, patch }] });
const inContainer = (fields) => ({ spec: { template: { spec: { containers: [{ name: "main", ...fields }] } } } });
const acme = (more) => ({ https: { ...HTTPS, acme: { server: "production", ...more } } });

test.each([
  ["a variable", () => patched(inContainer({ env: [{ name: "A", value: secret("hunter2") }] }))],
  [
    "an image that is mirrored",
    () => ({ ...patched(inContainer({ image: secret("a.test/hunter2") })), imageRegistry: "b.test" }),
  ],
  ["a patch as text", () => patched(secret("metadata: { annotations: { a: hunter2 } }\nspec: { replicas: 73519046 }"))],
  ["a CRD's patch", () => patched(secret("spec: { a: hunter2 }"), { kind: "CustomResourceDefinition" })],
  ["a registry", () => ({ ...app(), imageRegistry: secret("hunter2.test/") })],
  ["a taint", () => ({ ...app(), placement: { pool: "system", tolerations: [secret("a=hunter2:NoSchedule")] } })],
  ["the edge's annotation", () => ({ edge: { serviceAnnotations: { a: secret("hunter2") } } })],
  [
    "the edge's patch",
    () => ({ edge: { patches: [{ target: { kind: "Gateway" }, patch: secret("spec: { a: hunter2 }") }] } }),
  ],
  [
    "an issuer",
    () => acme({ email: secret("hunter2@a.test"), dns01: { webhook: { config: { a: secret("hunter2") } } } }),
  ],
  [
    "a route's path",
    () => ({
      https: {
        ...HTTPS,
        routes: [{ host: "example.test", path: secret("/hunter2/"), namespace: "a", service: "a", port: 80 }],
      },
    }),
  ],
])("a secret in %s is registered, and only as a secret", async (_, settings) => {
  const { shown, resources } = await deploy(settings());
  expect(JSON.stringify(resources.map(({ inputs }) => inputs))).toContain("hunter2");
  expect(shown.match(/.{0,80}(hunter2|73519046)/)?.[0]).toBeUndefined();
});

test("a secret hides neither other objects, nor names, nor the tasks that do not hold it", async () => {
  const { named, secretOutputs } = await deploy(patched(inContainer({ args: [secret("web")] })));
  expect(inClear(named("main-app/Deployment/app/other").inputs)).not.toContain("[secret]");
  expect(named("main-app/Deployment/app/web").inputs.metadata).toMatchObject({ name: "web" });
  expect([isSecret(named("main-app-crds").inputs.environment), secretOutputs]).toEqual([false, []]);
});

test("the digests that a secret could be guessed from are secret", async () => {
  const { named } = await deploy(patched(inContainer({ args: [secret("1234")] })));
  expect(named("main-app-ready").inputs.triggers.map(isSecret)).toEqual([true, true]);
});

test("only the output that holds a secret is secret", async () => {
  const { secretOutputs } = await deploy({ ...app({ version: secret("hunter2") }), edge: {} });
  expect(secretOutputs).toEqual(["app"]);
});

test("the issuer's credentials alone change nothing else", async () => {
  const { resources } = await deploy(acme({ secrets: { dns: { token: secret("cert-manager") } } }));
  const hiding = resources.filter(({ inputs: { stdin, kubeconfig, ...rest } }) => inClear(rest).includes("[secret]"));
  expect(hiding.map(({ name }) => name)).toEqual(["main-https/Secret/cert-manager/dns"]);
});

test("where the stack file has other values, as with ESC, all that it does not show is secret", async () => {
  const noted = (a, b) => patched({ metadata: { annotations: { a, b } } });
  const { shown } = await deploy(noted("plain", secret("hunter2")), noted(secret("x"), "old"));
  expect(shown).not.toContain("hunter2");
  const { warnings } = await deploy(noted("plain", secret("hunter2")), {});
  expect(warnings).toContainEqual(expect.stringMatching(/stored in clear: addons\.app\.namespace, /));
});

test.each([
  ["a namespace", () => app({ namespace: secret("hunter2") }), "addons.app.namespace cannot stay secret"],
  ["a host", () => ({ https: { ...HTTPS, hosts: [secret("hunter2.test")] } }), "https.hosts[0] cannot stay secret"],
  [
    "a whole section with names",
    () => ({ https: secret({ ...HTTPS, hosts: ["hunter2.test"] }) }),
    "cannot stay secret",
  ],
  [
    "a bad value",
    () => ({ imageRegistry: secret("hunter2 !") }),
    "imageRegistry is not valid (its value is not shown)",
  ],
  ["a list with a bad value", () => ({ placement: [secret("hunter2")] }), "its value is not shown"],
  ["a patch that is not YAML", () => patched(secret("a: *hunter2")), "its value is not shown"],
  [
    "a patch that does not fit",
    () => patched(secret(JSON.stringify(inContainer({ name: "hunter2" })))),
    "no container [secret]",
  ],
  [
    "a number for a variable",
    () => patched(secret(JSON.stringify(inContainer({ env: [{ name: "A", value: 73519046 }] })))),
    "is not text",
  ],
  ["a bad label", () => patched(secret("metadata: { labels: { a: hunter2! } }")), "is not a label's value"],
  [
    "a Secret's annotation",
    () => patched({ metadata: { annotations: { a: secret("hunter2") } } }, { kind: "Secret" }),
    "hides only data",
  ],
])("%s given as a secret is refused without its value", async (_, settings, words) => {
  const message = await deploy(settings()).then(
    () => "It passed.",
    (error) => error.message,
  );
  expect(message).toContain(words);
  expect(message).not.toMatch(/hunter2|73519046/);
});

test("a secret name is refused also where the stack file does not show it, if nothing else can be the secret", async () => {
  await expect(deploy({ cluster: { context: secret("hunter2") } }, {})).rejects.toThrow("context cannot stay secret");
});

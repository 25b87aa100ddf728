// What a chart generates stays from run to run, and what is secret shows nowhere: with the real Helm, engine and API server.

import { createPrivateKey, X509Certificate } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { parsePreview } from "../../review/preview";
import { reviewOf } from "../../review/review";
import { startSandbox } from "../sandbox";
import { cli, status } from "./commands";
import { CLUSTER, errorOf, expectQuiet, succeeded } from "./scenario";

const DAY_MS = 86_400_000;
const CHART = {
  "Chart.yaml": "apiVersion: v2\nname: vault\nversion: 1.0.0\n",
  "values.yaml": "colour: blue\ntoken: ''\n",
  "values.schema.json": JSON.stringify({ properties: { token: { type: "string", pattern: "^[-a-z0-9]*$" } } }),
  "templates/all.yaml": `
{{- $password := randAlphaNum 24 }}
{{- $ca := genCA "vault-ca" 365 }}
{{- $tls := genSignedCert "vault" nil (list "vault.app.svc") 365 $ca }}
apiVersion: v1
kind: Secret
metadata: { name: vault }
stringData:
  password: {{ $password | quote }}
  tls.crt: {{ $tls.Cert | quote }}
  tls.key: {{ $tls.Key | quote }}
---
apiVersion: v1
kind: ConfigMap
metadata: { name: facts }
data:
  colour: {{ .Values.colour }}
  rendered: {{ now | quote }}
  url: postgres://vault:{{ $password }}@{{ .Values.colour }}:5432
  login: token={{ .Values.token }}
  shouted: {{ upper .Values.token | quote }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: vault
  annotations: { cluster-addons/check: "false" }
webhooks:
  - name: vault.example.test
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: { url: "https://vault.invalid", caBundle: {{ b64enc $ca.Cert }} }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: vault }
spec:
  selector: { matchLabels: { app: vault } }
  template:
    metadata:
      labels: { app: vault }
      annotations:
        checksum/secret: {{ print $password $tls.Cert | sha256sum }}
        checksum/token: {{ sha256sum .Values.token }}
    spec:
      volumes: [{ name: tls, secret: { secretName: vault } }]
      containers:
        - name: main
          image: sandbox.invalid/idle:1
          args: [--plain, "--token={{ .Values.token }}"]
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: client }
spec:
  selector: { matchLabels: { app: client } }
  template:
    metadata: { labels: { app: client } }
    spec:
      containers: [{ name: main, image: "sandbox.invalid/idle:1", envFrom: [{ configMapRef: { name: facts } }] }]
`,
};

let sandbox, stack, first;
const setToken = (token) => stack.setSecret("addons.vault.secretValues.token", token);
const up = (options) => stack.up(["--diff"], options);

async function live() {
  const what = ["secret/vault", "configmap/facts", "validatingwebhookconfiguration/vault", "deployment/vault"];
  const [secret, facts, { webhooks }, { spec }] = JSON.parse(
    await sandbox.kubectl(["get", "-n", "app", ...what, "-o", "json"]),
  ).items;
  const decoded = (text) => Buffer.from(text, "base64").toString();
  const [password, cert, key] = ["password", "tls.crt", "tls.key"].map((name) => decoded(secret.data[name]));
  const ca = decoded(webhooks[0].clientConfig.caBundle);
  const certificate = new X509Certificate(cert);
  expect(certificate.verify(new X509Certificate(ca).publicKey)).toBe(true);
  expect(certificate.checkPrivateKey(createPrivateKey(key))).toBe(true);
  return { password, cert, ca, facts: facts.data, pod: spec.template };
}

/** Every secret value here has the word hunter2 in it. */
function expectNoLeak(...texts) {
  const { password, pod } = first;
  const leak = new RegExp(`.{0,120}(hunter2|${password}|${pod.metadata.annotations["checksum/token"]}).{0,60}`, "i");
  for (const text of [...texts, stack.stateText()]) expect(text.match(leak)?.[0]).toBeUndefined();
}

beforeAll(async () => {
  sandbox = await startSandbox({ helm: 4 });
  stack = await sandbox.stack("values", CLUSTER);
  for (const [file, text] of Object.entries(CHART)) {
    const path = join(stack.dir, "vault", file);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text);
  }
  stack.configure({ ...CLUSTER, addons: { vault: { chart: "./vault", namespace: "app" } } });
  await setToken("hunter2-first");
});
afterAll(() => sandbox?.stop());

test("a secret value reaches a ConfigMap and an argument, and no state, log, status or render", async () => {
  const { output } = succeeded(await up());
  first = await live();
  expect(first.facts).toMatchObject({ login: "token=hunter2-first", shouted: "HUNTER2-FIRST" });
  expect(first.pod.spec.containers[0].args).toEqual(["--plain", "--token=hunter2-first"]);
  const rendered = succeeded(await cli(stack, "render", `Pulumi.${stack.name}.yaml`)).output;
  expect(rendered).toMatch(/login: .\[secret\].\s+shouted: .\[secret\]/);
  expectNoLeak(output, rendered, succeeded(await status(stack)).output);
  expect(stack.stateText()).toContain('"colour":"blue"');
});

test("a second up from another machine changes nothing", async () => {
  await stack.move();
  await expectQuiet(stack);
  expect(await live()).toEqual(first);
  expectNoLeak();
});

test("after a change of one value the password and the certificate stay, and no pod restarts", async () => {
  succeeded(await stack.run(["config", "set", "--path", "addons.vault.values.colour", "green"]));
  const { output } = succeeded(await up());
  const { facts, ...rest } = await live();
  expect(first).toMatchObject(rest);
  expect(facts).toMatchObject({ colour: "green", url: `postgres://vault:${first.password}@green:5432` });
  expect(sandbox.kubelet.placements()).toHaveLength(2);
  expectNoLeak(output);
});

test("a changed secret value is applied, and the review says only which fields change", async () => {
  await setToken("hunter2-next");
  const { stdout } = succeeded(await stack.preview(["--json"]));
  const { markdown } = reviewOf(parsePreview(stdout, "preview"));
  expect(markdown).toContain("ConfigMap app/facts");
  expectNoLeak(stdout, markdown, succeeded(await up()).output);
  expect((await live()).facts.login).toBe("token=hunter2-next");
});

test("status warns of a certificate that is due, and up renews it, restarts its pods and keeps the password", async () => {
  const env = { NODE_OPTIONS: `--require ${__dirname}/shifted-clock.cjs`, CLOCK_SHIFT_MS: String(300 * DAY_MS) };
  const later = { name: stack.name, dir: stack.dir, env: { ...stack.env, ...env } };
  expect((await status(later)).output).toMatch(/the chart of vault generated expires on/);
  const pods = sandbox.kubelet.placements().length;
  const { output } = succeeded(await up({ env }));
  expect(output).toContain("certificates are renewed");
  const { password, cert, ca } = await live();
  expect([password, cert === first.cert, ca === first.ca]).toEqual([first.password, false, false]);
  expect(sandbox.kubelet.placements()).toHaveLength(pods + 1);
  expectNoLeak(output);
  await expectQuiet(stack);
});

test("a schema error does not show the value, also where secretValues is one text", async () => {
  await stack.setSecret("addons.vault.secretValues", "token: hunter2 has spaces");
  const result = await stack.up();
  expect(errorOf(result)).toMatch(/do not fit the chart's schema.*token/s);
  expectNoLeak(result.output);
});

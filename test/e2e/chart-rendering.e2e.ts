// Rendering, with the real Helm 3, Helm 4, kustomize and kubectl.
import { once } from "node:events";
import { cpSync, existsSync, readdirSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { describeChart, renderChart } from "../../sources/chart/helm";
import { valuesOf } from "../../sources/chart/values";
import { LIMITS } from "../../sources/program";
import { loadManifest } from "../../sources/source";
import { insideSandbox, startSandbox } from "../sandbox";
import { execute } from "../sandbox/processes";
import { tool } from "../sandbox/tools/catalog";
import { pathWith } from "../sandbox/tools/renderers";
import { archiveBytes, chartWith, chartYaml, requestFor } from "../unit/fixtures/chart-folders";
import { failureOf } from "../unit/fixtures/failures";
import { folderWith } from "../unit/fixtures/files";
import { configMap, deployment, WIDGET_CRD } from "./objects";
import { CLUSTER, errorOf, expectOnSystemNode, expectQuiet, succeeded } from "./scenario";

const json = JSON.stringify;
const namesIn = (objects) => objects.map(({ object }) => object.metadata.name);
const hook = (name, events, more) => json(configMap(name, { annotations: { "helm.sh/hook": events }, ...more }));
const showing = (expression) => ({
  "templates/shown.yaml": `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: shown}\ndata:\n  json: {{ ${expression} | toJson | b64enc }}\n`,
});
const decoded = (text) => JSON.parse(Buffer.from(text, "base64").toString());
const shownBy = async (request) => decoded((await renderChart(request)).objects[0].object.data.json);

/** A server on loopback that notes what it is asked for. */
async function fileServer() {
  // In new namespaces, loopback is down until a sandbox starts.
  if (insideSandbox()) await execute(tool("ip"), ["link", "set", "lo", "up"]);
  const asked = [];
  const server = createServer((request, response) => {
    asked.push(request.url);
    response.end("{}");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return { url: `http://127.0.0.1:${server.address().port}`, asked };
}

afterEach(() => void vi.unstubAllEnvs());

describe.each(["helm3", "helm4"])("%s", (helm) => {
  beforeEach(() => void vi.stubEnv("PATH", pathWith(helm)));

  test("a folder and its archive give the same CRDs, objects and hooks, a packed subchart's too", async () => {
    const packed = archiveBytes(
      chartWith({
        "Chart.yaml": chartYaml("db"),
        "crds/all.yaml": `---\r\n${json(configMap("db-crd"))}\r\n`,
        "templates/crds/a.yaml": json(configMap("db-object")),
      }),
    );
    const folder = chartWith({
      "Chart.yaml": chartYaml("shop", "dependencies: [{name: db, version: 1.2.3, alias: store}]"),
      "charts/db-1.2.3.tgz": packed,
      "crds/all.yaml": `\uFEFF${json(configMap("crd-a"))}\n---\n# Source: shop/templates/b.yaml\n${json(configMap("crd-b"))}`,
      "templates/a.yaml": [json(deployment("web")), "# nothing", json(configMap("settings"))].join("\r\n---\r\n"),
      "templates/hooks.yaml": [
        hook(undefined, "pre-install", { generateName: "migrate-" }),
        hook("probe", "test"),
        hook("undo", "pre-rollback"),
        hook("drain", "pre-delete"),
      ].join("\n---\n"),
      "templates/NOTES.txt": "Thank you.",
    });
    const destination = folderWith();
    await execute("helm", ["package", folder.path, "--destination", destination]);
    const rendering = await renderChart(requestFor(folder));
    expect(Object.values(rendering).map(namesIn)).toEqual([
      ["crd-a", "crd-b", "db-crd"],
      ["db-object", "settings", "web"],
      ["migrate-", "drain"],
    ]);
    const archive = { path: join(destination, readdirSync(destination)[0]) };
    expect(await renderChart(requestFor(archive))).toEqual(rendering);
  });

  test("a chart sees the release and the cluster's APIs, and none of the user's Helm settings", async () => {
    vi.stubEnv("HELM_NAMESPACE", "other");
    vi.stubEnv("KUBECONFIG", join(folderWith({ config: "not: [a kubeconfig" }), "config"));
    const parts =
      '.Release.Name .Release.Namespace .Release.IsUpgrade .Capabilities.KubeVersion.Minor (.Capabilities.APIVersions.Has "example.test/v1/Widget") (lookup "v1" "Namespace" "" "default")';
    const capabilities = {
      kubeVersion: "v1.31.4-eks-2d5f260",
      apiVersions: ["example.test/v1", "example.test/v1/Widget"],
    };
    const request = requestFor(chartWith(showing(`list ${parts}`)), { capabilities, isUpgrade: true });
    expect(await shownBy(request)).toEqual(["front", "web", true, "31", true, {}]);
  });

  test("values files mean what they mean to helm -f", async () => {
    const files = {
      "a.yaml": `\uFEFFflags: [yes, Off, n, "no", ~]\r\nbase: &base {a: 1, b: 2}\r\ncopy: {<<: *base, b: 3}\r\nprobe: null\r\non: 1\r\n`,
      "b.yaml": String.raw`numbers: [0755, 0x1F, 1_000, 1e3, 1.10, 12345678901234567890, 1e21, 1e-7, 1:30, 2020-01-01]
text: ["\x7f\x85\u2028\0", "😀", "{{ a }}", "a: #b"]
base: {a: null, c: [1]}
limits: {cpu: null}`,
      "empty.yaml": "",
    };
    const folder = folderWith(files);
    const defaults = { "values.yaml": "probe: {path: /}\nlimits: {cpu: 1, memory: 2}" };
    const chart = chartWith({ ...defaults, ...showing(".Values") });
    const flags = Object.keys(files).map((name) => `--values=${join(folder, name)}`);
    const expected = decoded(/json: (\S+)/.exec(await execute("helm", ["template", chart.path, ...flags]))[1]);
    const ours = await shownBy(
      requestFor(chart, await valuesOf("shop", { valuesFiles: Object.keys(files) }, { folder })),
    );
    expect(ours).toEqual(expected);
    expect([ours.probe, ours.limits]).toEqual([undefined, { memory: 2 }]);
  });

  const template = (text) => ({ "templates/a.yaml": text });

  test.each([
    [
      "a template error",
      template("\n{{ .Values.a.b }}"),
      /cannot render the chart of shop.*shop\/templates\/a.yaml:2.*nil pointer/s,
    ],
    [
      "a required value",
      template('{{ required "set clusterName" .Values.a }}'),
      /set clusterName\nFix: correct values/,
    ],
    ["bad YAML", template("a: b: c"), /YAML parse error on shop\/templates\/a.yaml.*\nFix/],
    [
      "a missing dependency",
      { "Chart.yaml": chartYaml("shop", "dependencies: [{name: db, version: 1.0.0}]") },
      /lacks a dependency.*: db\nFix: run helm dependency build/s,
    ],
    [
      "another Kubernetes",
      { "Chart.yaml": chartYaml("shop", "kubeVersion: <1.20.0") },
      /not made for this version of Kubernetes.*<1.20.0.*v1.34.1/s,
    ],
    [
      "a template that includes itself",
      template('{{ define "a" }}{{ include "a" . }}{{ end }}{{ include "a" . }}'),
      /nested reference name: a/,
    ],
    [
      "gigabytes of output",
      template('{{ range until 100000 }}{{ repeat 1000000 "x" }}{{ end }}'),
      /used more than 1024 MiB of memory/,
    ],
  ])("%s is named", async (_what, files, words) => {
    expect((await failureOf(renderChart(requestFor(chartWith(files))))).message).toMatch(words);
  });

  test("a chart that never ends is stopped", async () => {
    const chart = chartWith(
      template("{{ $all := until 99999 }}{{ range $all }}{{ range $all }}{{ range $all }}{{ end }}{{ end }}{{ end }}"),
    );
    const { message } = await failureOf(renderChart(requestFor(chart), { ...LIMITS, seconds: 2 }));
    expect(message).toContain("did not finish in 2 s");
  });

  const schema = (rule) => ({ "values.schema.json": json({ properties: { password: rule } }) });

  test.each([
    ["a schema's pattern", schema({ pattern: "^x$" }), `Zq'7"Zq\\7\nZq7`, /do not fit the chart's schema.*\/password/s],
    ["a schema's bound", schema({ maximum: 3 }), 77777777, /do not fit the chart's schema.*\/password/s],
    [
      "a template's failure",
      template("{{ fail (cat (quote .Values.password) (b64enc .Values.password) (toJson .Values)) }}"),
      'Zq"7<Zq7',
      /cannot render/,
    ],
  ])("a secret value stays out of the error from %s", async (_what, files, password, words) => {
    const { message } = await failureOf(renderChart(requestFor(chartWith(files), { secret: { password } })));
    expect(message).toMatch(words);
    expect(message).toContain("[secret]");
    expect(message).not.toMatch(/Zq|77|WnEi/);
  });

  test("a schema's remote reference, which Helm alone would download, is not, and gets a warning", async () => {
    const { url, asked } = await fileServer();
    const chart = chartWith({
      ...schema({ $ref: `${url}/password.json` }),
      ...showing(".Values"),
      "values.yaml": "password: a",
    });
    const request = requestFor(chart);
    expect(await shownBy(request)).toEqual({ password: "a" });
    expect(asked).toEqual([]);
    expect((await describeChart("shop", chart, request.values)).warnings).toEqual([
      expect.stringContaining("not checked"),
    ]);
    await execute("helm", ["template", chart.path]);
    expect(asked).toContain("/password.json");
  });
});

const KUSTOMIZATION = {
  "base/kustomization.yaml": json({
    resources: ["all.yaml"],
    configMapGenerator: [{ name: "settings", literals: ["a=b"] }],
  }),
  "base/all.yaml": [
    WIDGET_CRD,
    { apiVersion: "example.test/v1", kind: "Widget", metadata: { name: "one" } },
    deployment("web"),
  ]
    .map((object) => json(object))
    .join("\n---\n"),
  // Kustomize warns that `bases` is deprecated.
  "live/kustomization.yaml": json({ bases: ["../base"], namespace: "shop", replicas: [{ name: "web", count: 2 }] }),
};

describe("kustomize", () => {
  const load = (folder) => loadManifest({ addon: "shop", kustomize: "live" }, { folder });

  test("kustomize and kubectl give the same objects", async () => {
    const folder = folderWith(KUSTOMIZATION);
    vi.stubEnv("PATH", pathWith("kustomize"));
    const built = await load(folder);
    expect(namesIn(built)).toEqual(["widgets.example.test", expect.stringMatching(/^settings-/), "web", "one"]);
    vi.stubEnv("PATH", dirname(tool("kubectl")));
    expect(await load(folder)).toEqual(built);
  });

  test("a base's remote entry is refused, and not downloaded", async () => {
    vi.stubEnv("PATH", pathWith("kustomize"));
    const { url, asked } = await fileServer();
    const folder = folderWith({ ...KUSTOMIZATION, "base/kustomization.yaml": json({ resources: [`${url}/a.yaml`] }) });
    expect((await failureOf(load(folder))).message).toContain("base/kustomization.yaml has a remote entry");
    expect(asked).toEqual([]);
  });

  test("a missing file is named", async () => {
    vi.stubEnv("PATH", pathWith("kustomize"));
    const folder = folderWith({ "live/kustomization.yaml": "resources: [absent.yaml]" });
    expect((await failureOf(load(folder))).message).toMatch(/kustomize build failed for shop.*absent.yaml/s);
  });
});

describe("in a stack", () => {
  let sandbox;
  beforeAll(async () => {
    sandbox = await startSandbox({ helm: 4 });
  });
  afterAll(() => sandbox?.stop());

  test("a kustomization is previewed, installed and placed, stays quiet, and is destroyed", async () => {
    const stack = await sandbox.stack("dev", {
      ...CLUSTER,
      addons: { shop: { kustomize: "./shop/live", namespace: "shop" } },
    });
    cpSync(folderWith(KUSTOMIZATION), join(stack.dir, "shop"), { recursive: true });
    const found = (kinds) => sandbox.kubectl(["get", kinds, "--namespace=shop", "--output=name"]);
    expect(succeeded(await stack.preview()).output).toMatch(/Deployment .*web/);
    succeeded(await stack.up());
    expect(await found("deployments,widgets")).toMatch(/deployment.apps\/web\s+widget.example.test\/one/);
    expectOnSystemNode(sandbox, ["web"]);
    await expectQuiet(stack);
    succeeded(await stack.destroy());
    expect(await found("deployments")).not.toContain("web");
  });

  test("without helm, or with a template error, a preview fails and names the cause", async () => {
    const { path } = chartWith({ "templates/a.yaml": '{{ required "set clusterName" .Values.clusterName }}' });
    const stack = await sandbox.stack("broken", { ...CLUSTER, addons: { shop: { chart: path, namespace: "shop" } } });
    expect(errorOf(await stack.preview())).toContain("set clusterName");
    const folders = stack.env.PATH.split(":").filter((folder) => !existsSync(join(folder, "helm")));
    expect(errorOf(await stack.preview([], { env: { PATH: folders.join(":") } }))).toContain("no helm on the PATH");
  });
});

// Charts beside other add-ons, and releases that the real Helm has installed.

import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startSandbox } from "../sandbox";
import { execute } from "../sandbox/processes";
import { pathWith } from "../sandbox/tools/renderers";
import { cli, faultsOf } from "./commands";
import { configMap, deployment, WIDGET_CRD } from "./objects";
import { CLUSTER, errorOf, expectQuiet, succeeded } from "./scenario";

let sandbox;
beforeAll(async () => {
  sandbox = await startSandbox({ helm: 3 });
});
afterAll(() => sandbox?.stop());

/** Writes a chart into the stack's folder. A file is text, or an object. */
function chartIn(stack, name, files) {
  const all = { "Chart.yaml": { apiVersion: "v2", name, version: "1.0.0" }, ...files };
  for (const [file, content] of Object.entries(all)) {
    const path = join(stack.dir, name, file);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, typeof content === "string" ? content : JSON.stringify(content));
  }
  return `./${name}`;
}

const onlyIf = (condition, object) => `{{- if ${condition} }}\n${JSON.stringify(object)}\n{{- end }}\n`;
const TOLERANT = { tolerations: [{ operator: "Exists" }] };

function hook(name, events, pod = {}) {
  const containers = [{ name: "main", image: "sandbox.invalid/shell:1", args: ["true"] }];
  return {
    apiVersion: "batch/v1",
    kind: "Job",
    metadata: { name, annotations: { "helm.sh/hook": events } },
    spec: { template: { spec: { restartPolicy: "Never", containers, ...pod } } },
  };
}

test("a chart sees the APIs that other add-ons bring, and is rendered only when something has changed", async () => {
  const stack = await sandbox.stack("apis", {});
  const widget = { apiVersion: "example.test/v1", kind: "Widget", metadata: { name: "own" } };
  const user = chartIn(stack, "user", {
    "templates/app.yaml": configMap("user"),
    "templates/widget.yaml": onlyIf('.Capabilities.APIVersions.Has "example.test/v1/Widget"', widget),
    "templates/hook.yaml": hook("migrate", "pre-upgrade"),
  });
  const widgets = chartIn(stack, "widgets", {
    "crds/widget.yaml": WIDGET_CRD,
    "templates/app.yaml": deployment("widgets"),
  });
  const unreported = {
    target: { kind: "Widget" },
    patch: { metadata: { annotations: { "cluster-addons/check": "false" } } },
  };
  const addons = {
    user: { chart: user, namespace: "user", patches: [unreported] },
    widgets: { chart: widgets, namespace: "widgets" },
  };
  stack.configure({ ...CLUSTER, addons });
  expect(succeeded(await cli(stack, "render", "Pulumi.apis.yaml", "--kube-version", "1.34.0")).stdout).toContain(
    "kind: Widget\n",
  );
  succeeded(await stack.up());
  expect(await sandbox.get("widget", "own", "user")).toBeDefined();
  expect((await stack.outputs()).addons.user).toEqual({ namespace: "user", version: "1.0.0" });

  const PATH = stack.env.PATH.split(":")
    .filter((folder) => folder !== pathWith("helm3"))
    .join(":");
  const expectNoRender = async () => succeeded(await stack.preview(["--expect-no-changes"], { env: { PATH } }));
  await expectNoRender();
  const names = { kind: "Gadget", plural: "gadgets" };
  await sandbox.apply({
    ...WIDGET_CRD,
    metadata: { name: "gadgets.example.test" },
    spec: { ...WIDGET_CRD.spec, names },
  });
  await sandbox.kubectl(["wait", "--for=condition=Established", "crd/gadgets.example.test"]);
  await expectQuiet(stack);
  await expectNoRender();
  expect(await sandbox.list("job", "user")).toEqual([]);

  await sandbox.kubectl(["delete", "configmap", "user", "-n", "user"]);
  expect((await faultsOf(stack)).join()).toContain("ConfigMap user/user");
  succeeded(await stack.destroy());
  expect(await sandbox.list("secret", "user")).toEqual([]);
});

test("a new version updates the CRDs in crds/, and a step back leaves them", async () => {
  const stack = await sandbox.stack("versions", {});
  const names = { kind: "Gizmo", plural: "gizmos" };
  async function install(version, shortNames) {
    const crd = {
      ...WIDGET_CRD,
      metadata: { name: "gizmos.versions.test" },
      spec: { ...WIDGET_CRD.spec, group: "versions.test", names: { ...names, shortNames } },
    };
    const files = {
      "Chart.yaml": { apiVersion: "v2", name: "gizmos", version },
      "crds/gizmo.yaml": crd,
      "templates/app.yaml": configMap("gizmos"),
    };
    stack.configure({
      ...CLUSTER,
      addons: { gizmos: { chart: chartIn(stack, "gizmos", files), namespace: "gizmos" } },
    });
    succeeded(await stack.up());
    return (await sandbox.get("crd", crd.metadata.name)).spec.names.shortNames;
  }
  await install("1.9.0", ["old"]);
  expect(await install("1.10.0", ["new"])).toEqual(["new"]);
  expect(await install("1.9.0", ["old"])).toEqual(["new"]);
});

test("a hook that fits no node is refused before anything changes", async () => {
  const stack = await sandbox.stack("unfit", {});
  const chart = chartIn(stack, "unfit", {
    "templates/app.yaml": configMap("unfit"),
    "templates/hook.yaml": hook("seed", "post-install", { nodeSelector: { gpu: "yes" } }),
  });
  stack.configure({ ...CLUSTER, addons: { unfit: { chart, namespace: "unfit" } } });
  expect(errorOf(await stack.up())).toContain("the hook Job unfit/seed");
  expect(await sandbox.get("namespace", "unfit")).toBeUndefined();
});

test.each([3, 4])("a release that Helm %i installed is adopted as it runs", async (version) => {
  const name = `shop${version}`;
  const stack = await sandbox.stack(name, {});
  const password =
    "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\nstringData: {password: {{ randAlphaNum 20 | quote }} }\n";
  const settings = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\ndata: {{ toJson .Values.settings }}\n";
  const app = deployment("shop", { pod: TOLERANT });
  app.spec.template.metadata.annotations = {
    checksum: "{{ include (print $.Template.BasePath `/password.yaml`) . | sha256sum }}",
  };
  const chart = chartIn(stack, name, {
    "values.yaml": { settings: {} },
    "templates/password.yaml": password,
    "templates/settings.yaml": settings,
    "templates/app.yaml": app,
    "templates/hook.yaml": hook("migrate", "pre-install,pre-upgrade", TOLERANT),
  });
  const helm = (...args) =>
    execute(join(pathWith(`helm${version}`), "helm"), [...args, "-n", name], { env: stack.env, cwd: stack.dir });
  await helm("install", name, chart, "--create-namespace", "--wait", "--set", "settings.old=a,settings.size=s");
  const running = async () => ({
    pods: (await sandbox.list("pod", name)).map(({ metadata }) => metadata.uid),
    password: (await sandbox.get("secret", "db", name)).data.password,
  });
  const before = await running();
  const configure = (values, adopt) =>
    stack.configure({
      ...CLUSTER,
      addons: { [name]: { chart, namespace: name, placement: false, values: { settings: values }, adopt } },
    });

  configure({ old: "a", size: "s" }, false);
  expect(errorOf(await stack.preview())).toContain(`Helm release ${name}`);
  configure({ old: "a", size: "l" }, true);
  expect(errorOf(await stack.preview())).toContain("the value settings.size is another in the release");
  configure({ old: "a", size: "s" }, true);
  succeeded(await stack.up());
  expect(await running()).toEqual(before);
  expect(await helm("list", "-q")).toBe("");
  await expectQuiet(stack);

  configure({ size: "l" }, false);
  succeeded(await stack.up());
  expect((await sandbox.get("configmap", "settings", name)).data).toEqual({ size: "l" });
  expect((await running()).password).toBe(before.password);
  succeeded(await stack.destroy());
  await expect.poll(() => sandbox.list("secret", name), { timeout: 60_000 }).toEqual([]);
});

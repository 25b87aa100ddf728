import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { readStackFile } from "../../../cli/stack-file";
import { parseSettings } from "../../../config/settings";
import { stackSettings } from "../../../config/stack-settings";
import { failureOf } from "../fixtures/failures";
import { folderWith } from "../fixtures/files";

const BASE = `
placement: { pool: system, tolerations: [a:NoSchedule] }
timeoutSeconds: 100
addons:
  hnc: true
  app: { manifest: ./app.yaml, namespace: app }
`;

function read(own, files = { "platform.yaml": BASE }, listed = "[./platform.yaml]") {
  const stack = `config:\n  cluster: { context: dev }\n  extends: ${listed}\n${own.replace(/^/gm, "  ")}`;
  return readStackFile(join(folderWith({ "Pulumi.dev.yaml": stack, ...files }), "Pulumi.dev.yaml"));
}

test("maps merge deeply, a list replaces, and null removes", async () => {
  const own =
    "placement: { tolerations: [b:NoSchedule] }\naddons: { hnc: null, gone: null, app: { namespace: web } }\ntimeoutSeconds:";
  expect((await read(own)).settings).toEqual({
    cluster: { context: "dev" },
    placement: { pool: "system", tolerations: ["b:NoSchedule"] },
    addons: { app: { manifest: "./app.yaml", namespace: "web" } },
  });
});

test("the program, to which Pulumi gives a null as empty text or not at all, removes the same", async () => {
  const given = { extends: ["./platform.yaml"], addons: { hnc: "", app: { version: "" } } };
  const spelled = { "cluster-addons:addons": { hnc: null, app: { version: "" } }, "cluster-addons:placement": null };
  const { settings } = await stackSettings(given, spelled, folderWith({ "platform.yaml": BASE }));
  expect(settings).toEqual({
    timeoutSeconds: 100,
    addons: { app: { manifest: "./app.yaml", namespace: "app", version: "" } },
  });
});

test("later files win, and a base that two share does not undo the first", async () => {
  const files = {
    "base.yaml": "timeoutSeconds: 1\npreflight: true",
    "a.yaml": "extends: base.yaml\ntimeoutSeconds: 2\nadopt: a/a",
    "b.yaml": "extends: [base.yaml]\nadopt: b/b",
  };
  expect((await read("", files, "[a.yaml, b.yaml]")).settings).toMatchObject({
    timeoutSeconds: 2,
    preflight: true,
    adopt: "b/b",
  });
});

test("a path is relative to the file that has it, and stays relative", async () => {
  const addons = {
    a: { manifest: "./a.yaml" },
    b: { chart: "charts/b", valuesFiles: ["../values.yaml"] },
    c: { chart: "traefik", repo: "https://charts.test" },
    d: { chart: "oci://registry.test/d" },
    e: { kustomize: "../../overlay" },
  };
  const { settings } = await read("", { "shared/base.yaml": JSON.stringify({ addons }) }, "[shared/base.yaml]");
  expect(settings.addons).toEqual({
    ...addons,
    a: { manifest: "./shared/a.yaml" },
    b: { chart: "./shared/charts/b", valuesFiles: ["./values.yaml"] },
    e: { kustomize: "../overlay" },
  });
});

test("a chart's values merge also as text, and a null with nothing beneath it is left for Helm", async () => {
  const files = { "platform.yaml": 'addons: { app: { values: "a: 1\\nb: { c: 2, d: 3 }" } }' };
  const { settings } = await read("addons: { app: { values: { a: null, b: { c: 4 }, e: null } } }", files);
  expect(settings.addons.app.values).toEqual({ b: { c: 4, d: 3 }, e: null });
});

test("a file that Windows saved gives the same settings", async () => {
  const saved = Buffer.from(`\uFEFF${BASE.replaceAll("\n", "\r\n")}`, "utf16le");
  expect((await read("", { "platform.yaml": saved })).settings).toEqual((await read("")).settings);
});

describe("an error names the file", () => {
  test.each([
    ["that is missing", undefined, "The stack extends ./platform.yaml. Cannot read ./platform.yaml"],
    ["that is empty", "# nothing\n", "./platform.yaml holds no map of settings"],
    ["that is not YAML", "a: 1\nb: [", "./platform.yaml:2 is not valid YAML"],
    [
      "with a misspelt key",
      "placment: {}",
      "./platform.yaml has placment, which is not a setting. Nothing was changed.\nFix: did you mean placement?",
    ],
    ["with the stack file's prefix", "cluster-addons:placement: {}", "./platform.yaml is written like a stack file"],
    ["with a secret", "kubeconfig: { secure: v1:abc }", "./platform.yaml has the secret kubeconfig"],
    [
      "that extends itself",
      "extends: [./platform.yaml]",
      "./platform.yaml extends ./platform.yaml, which leads back to it",
    ],
    ["that extends a URL", "extends: [https://example.test/a.yaml]", "extends in ./platform.yaml must list files"],
  ])("%s", async (_, text, message) => {
    expect((await failureOf(read("", text ? { "platform.yaml": text } : {}))).message).toContain(message);
  });

  test("that leads back to itself through a link", async () => {
    const folder = folderWith({ "a.yaml": "extends: [loop/a.yaml]" });
    symlinkSync(".", join(folder, "loop"));
    expect((await failureOf(stackSettings({ extends: ["a.yaml"] }, {}, folder))).message).toContain("leads back");
  });

  test("of each bad setting that is not the stack's own", async () => {
    const base = "timeoutSeconds: 0\nplacement: { pool: Bad, tolerations: [x] }\nhttps: { acme: { server: staging } }";
    const { settings, explaining } = await read("placement: { pool: Worse }", { "platform.yaml": base });
    const { message } = await failureOf(explaining(async () => parseSettings(settings)));
    expect(message.match(/^ {2}\S.* is /gm)).toEqual([
      "  placement.pool is ",
      "  placement.tolerations[0] (in ./platform.yaml) is ",
      "  https.hosts (in ./platform.yaml) is ",
      "  timeoutSeconds (in ./platform.yaml) is ",
    ]);
  });
});

test("under stackConfigDir, paths start at the project, as they do for Pulumi", async () => {
  const stack = "config:\n  cluster-addons:extends: [./platform.yaml]\n";
  const project = folderWith({
    "Pulumi.yaml": "name: shop\nstackConfigDir: env/stacks\n",
    "platform.yaml": BASE,
    "env/stacks/Pulumi.dev.yaml": stack,
    "other/Pulumi.dev.yaml": "config: {}",
  });
  expect(await readStackFile(join(project, "env/stacks/Pulumi.dev.yaml"))).toMatchObject({
    folder: project,
    owner: { project: "shop" },
    settings: { timeoutSeconds: 100 },
  });
  expect((await readStackFile(join(project, "other/Pulumi.dev.yaml"))).folder).toBe(join(project, "other"));
});

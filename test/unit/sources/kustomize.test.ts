// kustomize and kubectl are stand-ins here. test/e2e/chart-rendering.e2e.ts runs the real ones.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { buildKustomization } from "../../../sources/kustomize";
import { LIMITS } from "../../../sources/program";
import { loadManifest, sourceForState, sourceOf, sourceSchema } from "../../../sources/source";
import { failureOf } from "../fixtures/failures";
import { folderWith } from "../fixtures/files";
import { standInPrograms } from "../fixtures/stand-in-programs";

const REMOTE = "https://files.invalid/a.yaml";
const printing = (name) =>
  `echo '# Warning: old field' >&2; echo "{apiVersion: v1, kind: ConfigMap, metadata: {name: ${name}-$1}}"`;
const PLAIN = { "app/kustomization.yaml": "resources: [a.yaml]" };

function load(files = PLAIN, kustomize = "./app") {
  const stored = sourceSchema.parse(JSON.parse(JSON.stringify(sourceForState(sourceOf("shop", { kustomize })))));
  return loadManifest(stored, { folder: folderWith(files) });
}

test.each([
  [["kustomize", "kubectl"], "kustomize-build"],
  [["kubectl"], "kubectl-kustomize"],
])("with %j a stored source is built by %s, whatever it warns of", async (programs, name) => {
  standInPrograms(Object.fromEntries(programs.map((program) => [program, printing(program)])));
  expect(await load()).toMatchObject([{ object: { metadata: { name } }, origin: "the output of ./app:1" }]);
});

test.each([
  [{}, "neither kustomize nor kubectl is on the PATH"],
  [
    { kustomize: "echo 'Error: no a.yaml' >&2; exit 1", kubectl: printing("a") },
    "failed for shop:\n  Error: no a.yaml",
  ],
  [{ kustomize: "" }, "yields no objects"],
  [{ kustomize: "exec yes" }, "printed more than 32 MiB"],
])("the programs %j fail with: %s", async (programs, words) => {
  standInPrograms(programs);
  expect((await failureOf(load())).message).toContain(words);
});

test("a build that never ends is stopped", async () => {
  standInPrograms({ kustomize: "exec sleep 600" });
  const store = { folder: folderWith(PLAIN) };
  const build = buildKustomization({ addon: "shop", kustomize: "app" }, store, { ...LIMITS, seconds: 0.1 });
  expect((await failureOf(build)).message).toContain("did not finish in 0.1 s");
});

test.each(["./absent", ".", "./app/kustomization.yaml", "https://git.invalid/org/repo"])(
  "%s is no kustomization's folder",
  async (path) => {
    expect((await failureOf(load(PLAIN, path))).message).toContain("Fix: set addons.shop.kustomize to the folder");
  },
);

const top = (text) => ({ "app/kustomization.yaml": text });
const PLUGIN = `{apiVersion: builtin, kind: PatchTransformer, metadata: {name: p}, path: "${REMOTE}"}`;

test.each([
  ...[
    "resources",
    "Resources",
    "bases",
    "components",
    "crds",
    "configurations",
    "patchesStrategicMerge",
    "generators",
    "validators",
  ].map((field) => [field, top(`${field}: ["${REMOTE}"]`)]),
  ...["patches", "patchesJson6902", "replacements"].map((field) => [field, top(`${field}: [{path: "${REMOTE}"}]`)]),
  ...["github.com/org/repo/base?ref=v1", "git@git.invalid:org/repo", "git::ssh://git.invalid/repo"].map((entry) => [
    entry,
    top(`resources: ["${entry}"]`),
  ]),
  ["openapi", top(`openapi: {path: "${REMOTE}"}`)],
  ["a generator's file", top(`configMapGenerator: [{files: ["key=${REMOTE}"]}]`)],
  ["a generator's variables", top(`secretGenerator: [{envs: ["${REMOTE}"]}]`)],
  [
    "a component's base",
    {
      ...top("components: [../c]"),
      "c/Kustomization": "resources: [b]",
      "c/b/kustomization.yml": `\uFEFFresources:\r\n- ${REMOTE}\r\n`,
    },
  ],
  ["a plugin as text", top(`transformers: ['${PLUGIN}']`)],
  ["a plugin's file", { ...top("transformers: [p.yaml]"), "app/p.yaml": PLUGIN }],
  [
    "a folder of plugins",
    { ...top("transformers: [p]"), "app/p/kustomization.yaml": "resources: [p.yaml]", "app/p/p.yaml": PLUGIN },
  ],
  ["helmCharts", top("helmCharts: [{name: db, repo: 'https://charts.invalid'}]")],
])("a remote entry is refused before kustomize runs: %s", async (_where, files) => {
  const folder = standInPrograms({ kustomize: ': >"$HERE/ran"' });
  expect((await failureOf(load(files))).message).toMatch(/^[\w/.]+ has .* with no pin/);
  expect(existsSync(join(folder, "ran"))).toBe(false);
});

test("the refusal leaves out a URL's login and query", async () => {
  const { message } = await failureOf(load(top("resources: ['https://me:hunter22@git.invalid/repo?token=hunter22']")));
  expect(message).toContain("with no pin: https://git.invalid/repo\n");
});

test("a URL that is only data, a file with @ in its name, and a cycle are left to kustomize", async () => {
  standInPrograms({ kustomize: printing("a") });
  const kustomization = {
    resources: ["app@v1.yaml", "."],
    commonAnnotations: { path: REMOTE },
    configMapGenerator: [{ literals: [`url=${REMOTE}`] }],
    patches: [{ patch: `- {op: add, path: /data/url, value: "${REMOTE}"}` }],
    helmCharts: [],
  };
  expect(await load({ ...top(JSON.stringify(kustomization)), "app/app@v1.yaml": "" })).toHaveLength(1);
});

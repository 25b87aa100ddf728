// Helm is a stand-in here. test/e2e/chart-rendering.e2e.ts runs the real ones.
import { chmodSync, readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { renderChart } from "../../../../sources/chart/helm";
import { LIMITS } from "../../../../sources/program";
import { chartWith, requestFor } from "../../fixtures/chart-folders";
import { failureOf } from "../../fixtures/failures";
import { standInPrograms } from "../../fixtures/stand-in-programs";

function standInHelm(script, { version = "v3.19.0+gabc", output = "" } = {}) {
  const helm = `echo "$1" >>"$HERE/runs"; if [ "$1" = version ]; then echo '${version}'; exit; fi\n${script}`;
  const folder = standInPrograms({ helm }, { output });
  return { folder, read: (name) => readFileSync(join(folder, name), "utf8") };
}

const RECORDING = 'printf "%s\\n" "$@" >"$HERE/arguments"; env >"$HERE/variables"; cat >"$HERE/input"';
const printed = (origin, text) => `---\n# Source: ${origin}\n${text}\n`;
const map = (metadata) => `apiVersion: v1\nkind: ConfigMap\nmetadata: ${JSON.stringify(metadata)}`;
const hook = (name, events) => map({ name, annotations: { "helm.sh/hook": events } });
const namesIn = (objects) => objects.map(({ object }) => object.metadata.name);

function rendered(sections, files = {}) {
  standInHelm('cat "$HERE/output"', { output: sections.join("") });
  return renderChart(requestFor(chartWith(files)));
}

describe("what Helm is given", () => {
  test("values arrive on stdin alone, with the secret ones last and nulls kept", async () => {
    const { read } = standInHelm(RECORDING);
    const values = {
      plain: { db: { user: "shopper", password: "" }, probe: null },
      secret: { db: { password: "hunter22" } },
    };
    await renderChart(requestFor(chartWith(), values));
    expect(JSON.parse(read("input"))).toEqual({ db: { user: "shopper", password: "hunter22" }, probe: null });
    expect(read("arguments") + read("variables")).not.toMatch(/hunter22|shopper/);
  });

  test("the user's cluster, Helm settings and chart logins stay out", async () => {
    const { read } = standInHelm(RECORDING);
    for (const name of [
      "KUBECONFIG",
      "HELM_KUBETOKEN",
      "HELM_PLUGINS",
      "HELM_DATA_HOME",
      "CLUSTER_ADDONS_CHART_LOGINS",
    ]) {
      vi.stubEnv(name, "the-users-own");
    }
    vi.stubEnv("ASDF_HELM_VERSION", "3.19.0");
    await renderChart(requestFor(chartWith()));
    expect(read("variables")).not.toContain("the-users-own");
    expect(read("variables")).toMatch(/^KUBECONFIG=\/dev\/null$/m);
    expect(read("variables")).toMatch(/^ASDF_HELM_VERSION=3.19.0$/m);
  });

  test("each render is one run, and no more run at once than there are cores", async () => {
    const { read } = standInHelm(
      ': >"$HERE/busy-$$"; sleep 0.1; echo "$HERE"/busy-* >>"$HERE/seen"; rm "$HERE/busy-$$"',
    );
    const request = requestFor(chartWith());
    const renders = 2 * availableParallelism() + 1;
    await Promise.all(Array.from({ length: renders }, () => renderChart(request)));
    expect(read("runs")).toBe(`version\n${"template\n".repeat(renders)}`);
    const atOnce = read("seen")
      .split("\n")
      .map((line) => line.split(" ").length);
    expect(Math.max(...atOnce)).toBeLessThanOrEqual(availableParallelism());
  });

  test.each([
    [{ properties: { a: { $ref: "https://schemas.invalid/a.json#/b" } } }, true],
    [{ $id: "https://schemas.invalid/own.json", allOf: [{ $ref: "other.json" }] }, true],
    [{ $schema: "https://schemas.invalid/draft" }, true],
    [{ $schema: "http://json-schema.org/draft-07/schema#", $ref: "#/$defs/all" }, false],
    [{ $id: "https://schemas.invalid/own.json", $ref: "https://schemas.invalid/own.json#/a" }, false],
    [{ properties: { $ref: { type: "string" } } }, false],
  ])("a subchart's schema %j is kept from Helm: %s", async (schema, isKept) => {
    const { read } = standInHelm(RECORDING);
    await renderChart(requestFor(chartWith({ "charts/db/values.schema.json": `\uFEFF${JSON.stringify(schema)}` })));
    expect(read("arguments").includes("--skip-schema-validation")).toBe(isKept);
  });
});

describe("what Helm prints", () => {
  test("crds/ folders, objects and hooks come apart, each in Helm's order", async () => {
    const { crds, objects, hooks } = await rendered([
      printed("shop/crds/all.yaml", `---\n${map({ name: "z" })}\n---\n${hook("y", "pre-install")}`),
      printed("shop/charts/crds/crds/deep/one.yaml", map({ name: "x" })),
      printed("shop/templates/crds/b.yaml", map({ name: "b" })),
      printed("shop/charts/crds/templates/a.yaml", map({ name: "a" })),
      printed("shop/templates/hooks.yaml", hook("last", "post-delete")),
      printed("shop/templates/hooks.yaml", hook("both", "test, Pre-Upgrade")),
    ]);
    expect([crds, objects, hooks].map(namesIn)).toEqual([
      ["z", "y", "x"],
      ["b", "a"],
      ["last", "both"],
    ]);
    expect(objects.map(({ origin }) => origin)).toEqual([
      "shop/templates/crds/b.yaml",
      "shop/charts/crds/templates/a.yaml",
    ]);
  });

  test("a chart called crds has templates like any other", async () => {
    const paths = ["crds/crds/a.yaml", "crds/templates/b.yaml", "crds/charts/sub/templates/c.yaml"];
    const { crds, objects } = await rendered(paths.map((path) => printed(path, map({ name: path.at(-6) }))));
    expect([crds, objects].map(namesIn)).toEqual([["a"], ["b", "c"]]);
  });

  test("a file in crds/ that helm template once wrote stays in crds/", async () => {
    const file = ["a", "b"].map((name) => printed("shop/templates/crd.yaml", map({ name }))).join("");
    const { crds, objects } = await rendered(
      [printed("shop/crds/all.yaml", file), printed("shop/templates/c.yaml", map({ name: "c" }))],
      { "crds/all.yaml": file },
    );
    expect([crds, objects].map(namesIn)).toEqual([["a", "b"], ["c"]]);
  });

  test("tests and rollback hooks are dropped, even malformed ones", async () => {
    const hooks = [hook("t", "test"), hook(undefined, "test-success"), hook("r", "pre-rollback,post-rollback")];
    expect(await rendered(hooks.map((text) => printed("shop/templates/h.yaml", text)))).toEqual({
      crds: [],
      objects: [],
      hooks: [],
    });
  });

  test("a hook's generateName is also its name", async () => {
    const metadata = { generateName: "migrate-", annotations: { "helm.sh/hook": "pre-install" } };
    const { hooks } = await rendered([printed("shop/templates/h.yaml", map(metadata))]);
    expect(hooks[0].object.metadata).toEqual({ ...metadata, name: "migrate-" });
  });

  test("repeated keys, nulls, lists and empty documents are read as kubectl reads them", async () => {
    const { objects } = await rendered([
      printed("shop/templates/a.yaml", "# only a comment about helm.sh/hook"),
      printed(
        "shop/templates/a.yaml",
        `${map({ name: "a", annotations: null })}\ndata: {k: one, k: two}\nimmutable: yes`,
      ),
      printed(
        "shop/templates/a.yaml",
        "apiVersion: v1\nkind: List\nitems:\n- {apiVersion: v1, kind: Secret, metadata: {name: b}}",
      ),
    ]);
    expect(objects.map(({ object }) => object)).toMatchObject([
      { data: { k: "two" }, immutable: true },
      { kind: "Secret" },
    ]);
  });

  test("a malformed object is refused with its template, and without a secret in its name", async () => {
    const output = printed("shop/templates/a.yaml", map({ name: "hunter22", namespace: 7 }));
    standInHelm('cat "$HERE/output"', { output });
    const { message } = await failureOf(renderChart(requestFor(chartWith(), { secret: { name: "hunter22" } })));
    expect(message).toMatch(/shop\/templates\/a.yaml:1 ConfigMap 7\/\[secret\]: metadata.namespace must be text/);
  });
});

describe("failures", () => {
  const messageFor = async (limits = {}, request = {}) =>
    (await failureOf(renderChart(requestFor(chartWith(), request), { ...LIMITS, ...limits }))).message;

  test("no helm", async () => {
    standInPrograms({});
    expect(await messageFor()).toMatch(/no helm on the PATH.\nFix: install Helm/);
  });

  test("a helm that may not be run", async () => {
    chmodSync(join(standInHelm("").folder, "helm"), 0o644);
    expect(await messageFor()).toMatch(/Cannot start helm: .*EACCES/);
  });

  test.each(["Client: v2.17.0+ga690bad", "v3.15.4+gfa9efb0", "v5.0.0", "No version is set for helm"])(
    "a helm whose version is %s",
    async (version) => {
      const { read } = standInHelm("", { version });
      expect(await messageFor()).toContain(`${version}\nFix: install Helm 3.16 or later`);
      expect(read("runs")).toBe("version\n");
    },
  );

  test("a render that never ends is killed", async () => {
    const { read } = standInHelm('echo $$ >"$HERE/pid"; exec sleep 600');
    expect(await messageFor({ seconds: 1 })).toContain("did not finish in 1 s for the chart of shop");
    await vi.waitFor(() => expect(() => process.kill(Number(read("pid")), 0)).toThrow("ESRCH"), 30_000);
  });

  test("a render that prints without end", async () => {
    standInHelm("exec yes");
    expect(await messageFor()).toContain("printed more than 32 MiB");
  });

  test.runIf(process.platform === "linux")("a render that fills the memory", async () => {
    standInHelm("exec sleep 600");
    expect(await messageFor({ memoryBytes: 1 })).toMatch(/used more than .* of memory/);
  });

  test("a helm that is killed, and has not read its values", async () => {
    standInHelm("kill -9 $$");
    expect(await messageFor({}, { plain: { big: "x".repeat(2 ** 21) } })).toContain("It ended with SIGKILL");
  });

  test("a long error loses its middle", async () => {
    standInHelm('cat "$HERE/output" >&2; exit 1', { output: `Error: ${"wrong ".repeat(100_000)}the cause` });
    expect(await messageFor()).toMatch(/^.{0,4000}the cause\nFix/s);
  });
});

import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { describeChart } from "../../../../sources/chart/helm";
import { archiveBytes, archiveOf, chartWith, chartYaml } from "../../fixtures/chart-folders";
import { failureOf } from "../../fixtures/failures";
import { folderWith } from "../../fixtures/files";

const NONE = { plain: {}, secret: {} };
const LOOKUP = '{{- $old := (lookup "v1" "Secret" .Release.Namespace "db") }}';
const warningsOf = async (files, values = {}) =>
  (await describeChart("app", chartWith(files), { ...NONE, ...values })).warnings;

test("a plain chart has a name, a version and no warning", async () => {
  expect(await describeChart("app", chartWith(), NONE)).toEqual({ name: "shop", version: "1.2.3", warnings: [] });
});

test.each(["ustar", "pax", "gnu"])(
  "a lookup is found in a packed subchart, under a long name in %s",
  async (format) => {
    const path = `templates/${"d".repeat(60)}/${"f".repeat(60)}.yaml`;
    const inner = archiveBytes(chartWith({ [path]: LOOKUP }), `--format=${format}`);
    const { warnings } = await describeChart("app", archiveOf(chartWith({ "charts/db-1.tgz": inner })), NONE);
    expect(warnings).toEqual([expect.stringContaining(`calls lookup, in charts/db-1.tgz/${path}.`)]);
  },
);

test.each([
  "# a lookup of names",
  "{{/* lookup is not used, and it's {{ fine }} */}}",
  '{{ fail "no lookup" }}',
  "{{ .Values.lookup }} {{ $lookup := 1 }}",
])("%s is no call of lookup", async (text) => {
  expect(await warningsOf({ "templates/a.yaml": text })).toEqual([]);
});

test("a template with many unclosed actions and comments is read", async () => {
  expect(await warningsOf({ "templates/a.yaml": `{{ ${"/* a */ ".repeat(500)}${'{{ "'.repeat(5000)}` })).toEqual([]);
});

test("a schema that is not checked gets a warning", async () => {
  const warnings = await warningsOf({ "values.schema.json": '{"$ref": "https://schemas.invalid/a.json"}' });
  expect(warnings).toEqual([expect.stringContaining("not checked against the chart's schema: values.schema.json")]);
});

test("an unknown value gets a warning, with the nearest known one", async () => {
  const values = { plain: { tolerashions: [], zebra: 1 }, secret: { pasword: "hunter22", "password:hunter22": null } };
  expect(await warningsOf({ "values.yaml": "tolerations: []\npassword:" }, values)).toEqual([
    "The chart of app does not know the value tolerashions. Did you mean tolerations?",
    "The chart of app does not know the value zebra.",
    "The chart of app does not know the value pasword. Did you mean password?",
    "The chart of app does not know one of the keys in addons.app.secretValues.",
  ]);
});

const dependency = (fields) => `dependencies: [${JSON.stringify({ name: "db", ...fields })}]`;

test.each([
  ["a comment", { "values.yaml": "# extra: 1\r\n" }],
  ["the schema", { "values.schema.json": '{"properties": {"extra": {}}}' }],
  [
    "a part of the schema",
    {
      "values.schema.json":
        '{"$ref": "#/$defs/a", "$defs": {"a": {"allOf": [{"$ref": "#"}, {"properties": {"extra": {}}}]}}}',
    },
  ],
  ["a template", { "templates/a.yaml": "{{ $.Values.extra.size }}" }],
  ["a template's index", { "templates/a.yaml": '{{ index .Values "extra" }}' }],
  ["a template in a default", { "values.yaml": 'host: "{{ .Values.extra }}"' }],
  ["a subchart", { "charts/x/Chart.yaml": chartYaml("extra") }],
  ["an alias", { "Chart.yaml": chartYaml("shop", dependency({ alias: "extra" })) }],
  ["a condition", { "requirements.yaml": dependency({ condition: "db.on, extra.on" }) }],
  [
    "a library",
    { "charts/x/Chart.yaml": chartYaml("x", "type: library"), "charts/x/templates/_a.tpl": "{{ .Values.extra }}" },
  ],
])("a value is known from %s", async (_where, files) => {
  expect(await warningsOf(files, { plain: { extra: 1, global: {}, tags: {} } })).toEqual([]);
});

test("a subchart's own value is not known at the top", async () => {
  const files = { "charts/x/Chart.yaml": chartYaml("x"), "charts/x/templates/a.yaml": "{{ .Values.extra }}" };
  expect(await warningsOf(files, { plain: { extra: 1 } })).toHaveLength(1);
});

test.each([
  ["is not gzip", () => "text", "incorrect header check"],
  ["is not tar", () => gzipSync("text ".repeat(200)), "is no tar archive"],
  ["has no chart", () => gzipSync(Buffer.alloc(1024)), "it has no Chart.yaml"],
  ["unpacks to too much", () => Buffer.concat(Array(101).fill(gzipSync(Buffer.alloc(2 ** 20)))), "more than 100 MiB"],
])("an archive that %s is refused", async (_what, bytes, words) => {
  const path = join(folderWith({ "a.tgz": bytes() }), "a.tgz");
  expect((await failureOf(describeChart("app", { path }, NONE))).message).toContain(words);
});

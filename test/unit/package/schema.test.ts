import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Ajv } from "ajv";
import { load } from "js-yaml";
import { describe, expect, test } from "vitest";
import outputs from "../../../outputs.schema.json";
import schema from "../../../settings.schema.json";
import { checkout } from "../../sandbox/checkout";
import { outputsSchema } from "../../schema/outputs-schema";
import { stackFileSchema } from "../../schema/stack-file-schema";

const validate = new Ajv({ allowUnionTypes: true }).compile(schema);
const accepts = (key, value) => validate({ config: { [`cluster-addons:${key}`]: value } });

describe("settings.schema.json", () => {
  test("is in step with the settings", () => {
    expect(schema, "Run npm run schema.").toEqual(stackFileSchema());
  });

  const examples = readdirSync(join(checkout, "examples")).filter((name) => name.startsWith("Pulumi."));
  test.each(["Pulumi.dev.yaml", ...examples.map((name) => `examples/${name}`)])("accepts %s", (file) => {
    validate(load(readFileSync(join(checkout, file), "utf8")));
    expect(validate.errors).toBeNull();
  });

  test("accepts what pulumi config set writes, and other namespaces", () => {
    expect([accepts("kubeconfig", { secure: "v1:a" }), accepts("timeoutSeconds", "300")]).toEqual([true, true]);
    expect(validate({ encryptionsalt: "v1:a", config: { "azure-native:location": "westeurope" } })).toBe(true);
  });

  test("accepts a file that stacks extend, and the parts and nulls of a stack that extends one", () => {
    const part = { addons: { hnc: null }, https: { acme: { email: "a@b.test" } } };
    expect(validate({ extends: ["./base.yaml"], ...part })).toBe(true);
    const config = Object.fromEntries(Object.entries(part).map(([key, value]) => [`cluster-addons:${key}`, value]));
    expect(validate({ config: { ...config, "cluster-addons:extends": ["./base.yaml"] } })).toBe(true);
    expect(validate({ config })).toBe(false);
  });

  test.each([
    { placment: {} },
    { addons: { hnc: { replica: 2 } } },
    { "cluster-addons:edge": {} },
    { config: {}, edge: {} },
  ])("refuses the file %j", (file) => expect(validate(file)).toBe(false));

  test.each([
    ["placment", {}],
    ["edge", { controller: "nginx" }],
    ["https", { hosts: "example.org" }],
    ["addons", { hnc: { replica: 2 } }],
    ["grants", [{ to: "kubelet", storageAccount: "stdata" }]],
  ])("refuses %s: %j", (key, value) => {
    expect(accepts(key, value)).toBe(false);
  });
});

describe("outputs.schema.json", () => {
  const fits = new Ajv().compile(outputs);
  const released = join(checkout, "test/released/stacks");

  test("is in step with the outputs", () => {
    expect(outputs, "Run npm run schema.").toEqual(outputsSchema());
  });

  test.each(["azure", "envoy-gateway", "ingress-nginx"])(
    "accepts what the release exported for %s, and more",
    (name) => {
      const recorded = JSON.parse(readFileSync(join(released, `${name}.json`), "utf8")).outputs;
      fits({ ...recorded, more: 1 });
      expect(fits.errors).toBeNull();
      expect(fits({ ...recorded, endpoint: { ...recorded.endpoint, state: "up" } })).toBe(false);
    },
  );
});

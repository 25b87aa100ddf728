import { expect, test } from "vitest";
import { asMeant } from "../../../config/as-meant";

const annotated = (value) => ({
  addons: { app: { patches: [{ patch: { metadata: { annotations: { "a.test/b": value } } } }] } },
});

// The first column is what Pulumi 3.248 gives a program for the second. Undefined stands for no file.
test.each([
  ["2024-03-01 00:00:00 +0000 UTC", "2024-03-01", "2024-03-01"],
  ["2024-03-01 00:00:00 +0000 UTC", "2024-03-01T00:00:00Z", "2024-03-01T00:00:00Z"],
  ["2024-03-01 00:00:00 +0000 UTC", "2024-03-01 00:00:00 +0000 UTC", "2024-03-01"],
  ["2024-03-01 00:00:00 +0000 UTC", "2025-01-01", "2024-03-01"],
  ["2024-03-01 10:00:00 +0200 +0200", undefined, "2024-03-01T10:00:00+02:00"],
  [288, "0440", "0440"],
  [288, "7", "288"],
  [1.1, "1.10", "1.10"],
  [true, "true", "true"],
  [80, undefined, "80"],
  ["", null, null],
  ["", "", ""],
])("an annotation that arrives as %j, and is written as %j, is %j", (given, written, meant) => {
  expect(asMeant(annotated(given), annotated(written))).toEqual(annotated(meant));
});

test("a number or a flag stays one wherever text is not required", () => {
  const patch = { spec: { replicas: 2, volumes: [{ secret: { defaultMode: 288 } }], data: { on: true } } };
  const settings = {
    timeoutSeconds: 5,
    addons: { app: { patches: [{ patch }], values: { annotations: { enabled: false } } } },
  };
  expect(asMeant(settings, undefined)).toEqual(settings);
});

test("it becomes text in a Service's annotation, a version, a selector, a variable and an argument", () => {
  const withValue = (value) => ({
    edges: { a: { serviceAnnotations: { "a.test/b": value } } },
    placement: { nodeSelector: { spot: value } },
    addons: {
      app: { version: value, patches: [{ patch: { spec: { containers: [{ env: [{ value }], args: [value] }] } } }] },
    },
  });
  expect(asMeant(withValue(2), undefined)).toEqual(withValue("2"));
});

import { expect, test } from "vitest";
import { withoutEmptyMaps } from "../../../kube/empty-maps";
import { object } from "../fixtures/objects";

const pruned = (spec, apiVersion = "example.test/v1") =>
  withoutEmptyMaps(object(apiVersion, "Widget", "a", { spec })).spec;

test.each([
  [{ service: { type: "LoadBalancer", annotations: {} } }, { service: { type: "LoadBalancer" } }],
  [{ pools: [{ size: 1, podLabels: {} }] }, { pools: [{ size: 1 }] }],
  [{ size: 1, podMetadata: { labels: {}, annotations: {} } }, { size: 1 }],
])("a custom resource is written without its empty annotations and labels: %j", (spec, written) => {
  expect(pruned(spec)).toEqual(written);
});

test.each([
  { size: 1, selfSigned: {}, podSelector: {}, selector: { matchLabels: {} } },
  { size: 1, annotations: { a: "b" } },
  { size: 1, metrics: { annotations: {} } },
])("what may mean something stays: %j", (spec) => {
  expect(pruned(spec)).toEqual(spec);
});

test("an object of a built-in kind stays as it is", () => {
  expect(pruned({ size: 1, annotations: {} }, "apps/v1")).toEqual({ size: 1, annotations: {} });
});

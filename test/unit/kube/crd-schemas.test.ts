import { expect, test } from "vitest";
import { schemaChanges } from "../../../kube/crd-schemas";
import { crdWith, fields, TEXT } from "../fixtures/crd-schemas";

const OPEN = { "x-kubernetes-preserve-unknown-fields": true };
const list = (items, more = {}) => ({ type: "array", items, ...more });
const map = (additionalProperties) => ({ type: "object", additionalProperties });
const summary = (live, wanted) =>
  schemaChanges(live, wanted).map(({ change, version, paths }) => `${version} ${change} ${paths.join(" ")}`);
const [A, AB] = [fields({ a: TEXT }), fields({ a: TEXT, b: TEXT })];

test.each([
  ["a removed field", AB, A, ["v1 removed spec.b"]],
  ["a removed map, without its own fields", fields({ a: TEXT, b: AB }), A, ["v1 removed spec.b"]],
  ["a field of a list's items", list(AB), list(A), ["v1 removed spec[].b"]],
  ["a field of a map's values", map(AB), map(A), ["v1 removed spec.*.b"]],
  ["a map that gets fixed keys", map(TEXT), A, ["v1 removed spec.*"]],
  ["unknown fields that are no longer kept", OPEN, A, ["v1 removed spec.*"]],
  [
    "a named field beneath one that keeps unknown fields",
    fields({ a: AB }),
    fields({ a: A }, OPEN),
    ["v1 removed spec.a.b"],
  ],
  ["a field that is called constructor", fields({ constructor: TEXT }), A, ["v1 removed spec.constructor"]],
  ["a field that becomes required", AB, { ...AB, required: ["b"] }, ["v1 required spec.b"]],
  [
    "a renamed, required field",
    A,
    fields({ b: TEXT }, { required: ["b"] }),
    ["v1 removed spec.a", "v1 required spec.b"],
  ],
])("%s is found", (_, before, after, found) => {
  expect(summary(crdWith({ v1: before }), crdWith({ v1: after }))).toEqual(found);
});

test.each([
  ["a new optional field", A, AB],
  ["a field that was required already", { ...A, required: ["a"] }, { ...AB, required: ["a"] }],
  ["a required field with a default", A, fields({ a: { ...TEXT, default: "" } }, { required: ["a"] })],
  ["a required field inside a new one", A, fields({ a: TEXT, b: { ...A, required: ["a"] } })],
  ["fields that are kept as unknown ones", fields({ a: AB, b: list(AB) }), OPEN],
  ["items whose list keeps unknown fields", list(AB), list(A, OPEN)],
  ["fields that become a map's keys", AB, map(TEXT)],
  ["unknown fields that stay kept", OPEN, { ...A, ...OPEN }],
  ["an embedded object's metadata", fields({ metadata: A }), fields({}, { "x-kubernetes-embedded-resource": true })],
])("%s is no loss", (_, before, after) => {
  expect(summary(crdWith({ v1: before }), crdWith({ v1: after }))).toEqual([]);
});

test("each version is compared with its namesake, unless it is neither served nor stored", () => {
  const wanted = crdWith({ v1alpha1: A, v1beta1: A, v1: AB });
  wanted.spec.versions[0].served = false;
  expect(summary(crdWith({ v1alpha1: AB, v1beta1: AB, v1: A }), wanted)).toEqual(["v1beta1 removed spec.b"]);
});

test("a new storage version prunes the stored objects, unless a webhook converts them", () => {
  const [live, wanted] = [crdWith({ v1: AB }), crdWith({ v1: AB, v2: A })];
  expect(summary(live, wanted)).toEqual(["v2 removed spec.b"]);
  wanted.spec.conversion = { strategy: "Webhook" };
  expect(summary(live, wanted)).toEqual([]);
});

import { expect, test } from "vitest";
import { parseSettings } from "../../../config/settings";
import { APP_IDENTITY, idOf } from "../fixtures/identities";

const AKS = { cluster: { aks: { name: "aks", resourceGroup: "rg" } }, identities: APP_IDENTITY };
const CHART = { chart: "./app", namespace: "app" };
const patching = (patch) => ({ patches: [{ target: { kind: "ConfigMap" }, patch }] });

test.each([
  [
    "an identity that is not listed",
    { a: { ...CHART, identity: "apps" } },
    /a.identity is "apps"\s+Fix: did you mean app/,
  ],
  [
    "one identity for two add-ons",
    { a: { ...CHART, identity: "app" }, b: { ...CHART, identity: "app" } },
    /b.identity .*\s+Fix: give it an identity of its own/,
  ],
  ["an existing add-on's identity", { a: { ...CHART, existing: true, identity: "app" } }, /never changed/],
  [
    "a reference to no identity",
    { a: { ...CHART, values: { id: [idOf("vault")] } } },
    /values.id\[0\] holds .*\s+Fix: list/,
  ],
  ["a reference to no ID", { a: { ...CHART, values: `id: ${idOf("app", "clientID")}` } }, /end it in one of .clientId/],
  ["a wrong reference in a key", { a: { ...CHART, ...patching({ data: { [idOf("x")]: "" } }) } }, /patch.data holds/],
  ["a reference that nothing would fill in", { a: { manifest: `./${idOf("app")}` } }, /only an add-on's values and/],
])("%s is refused", (_, addons, message) => {
  expect(() => parseSettings({ ...AKS, addons })).toThrow(message);
});

test("an edge's patch cannot refer to an identity", () => {
  expect(() => parseSettings({ ...AKS, edge: patching({ data: { id: idOf("app") } }) })).toThrow(/only an add-on's/);
});

test("a wrong reference among secret values does not show the text around it", () => {
  const addons = { a: { ...CHART, secretValues: { login: `hunter2:${idOf("vault")}` } } };
  expect(() => parseSettings({ ...AKS, addons })).toThrow(/^(?!.*hunter2).*secretValues.login holds/s);
});

test("other text with dollars and braces stays text", () => {
  const values = { dashboard: idOf("app").replace("identities", "data"), escaped: `$${idOf("vault")}` };
  expect(parseSettings({ ...AKS, addons: { a: { ...CHART, values } } }).addons.a.values).toEqual(values);
});

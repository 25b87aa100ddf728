import { expect, test } from "vitest";
import { parseSettings } from "../../../config/settings";
import { SecretLandings } from "../../../plan/secret-landings";

test.each([
  ["envoy-gateway", true],
  ["cert-manager", false],
])("with a secret patch for %s, whether the handover's task is secret is %s", (addon, isSecret) => {
  const patch = "data: { token: s3cret-value }";
  const settings = parseSettings({
    cluster: { context: "test" },
    addons: { [addon]: { patches: [{ target: { kind: "ConfigMap" }, patch }] } },
  });
  const secret = { path: ["addons", addon, "patches", 0, "patch"], value: patch, certain: true };
  const landings = new SecretLandings([secret], settings);
  const task = { do: "hand-over", configMaps: [{ name: "config", data: { token: "s3cret-value" } }] };
  expect(landings.isInAssignment({ task })).toBe(isSecret);
  expect(landings.isInAssignment({ task: { do: "await-address" } })).toBe(false);
});

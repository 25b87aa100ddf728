import { expect, test } from "vitest";
import { parseEncrypted, withoutChartSecrets } from "../../../cli/placeholders";
import { configMap } from "../fixtures/renderings";

const ENCRYPTED = { secure: "v1:abc" };

function warningsFor(app) {
  const warnings = [];
  const settings = { cluster: { context: "dev" }, addons: { app: { chart: "./app", namespace: "app", ...app } } };
  parseEncrypted(settings, (line) => warnings.push(line));
  return warnings;
}

test("a secret value that is not encrypted is named, without its text", () => {
  const warnings = warningsFor({ secretValues: { token: ENCRYPTED, auth: { password: "hunter2" } } });
  expect(warnings).toEqual([
    expect.stringMatching(/^addons.app.secretValues.auth.password is not encrypted(?!.*hunter2)/),
  ]);
});

test.each([
  [{ values: { auth: { token: ENCRYPTED } } }, "move it to addons.app.secretValues.auth.token"],
  [{ releaseName: ENCRYPTED }, "releaseName cannot stay secret"],
  [{ chart: ENCRYPTED }, "addons.app.chart is secret"],
])("%j is refused", (app, words) => {
  expect(() => warningsFor(app)).toThrow(words);
});

test("a chart's secret field gets a placeholder", () => {
  const fields = [{ of: { kind: "ConfigMap", name: "file" }, path: ["data", "a"], value: "hunter2" }];
  expect(withoutChartSecrets(configMap("file", { a: "hunter2", b: "plain" }), fields).data).toEqual({
    a: "[secret]",
    b: "plain",
  });
});

import { expect, test } from "vitest";
import { parseSettings } from "../../../config/settings";
import { identityTransform } from "../../../plan/identity/workload-identity";
import { APP_IDENTITY, APP_OBJECTS } from "../fixtures/identities";
import { object } from "../fixtures/objects";

const STACK = parseSettings({ cluster: { aks: { name: "aks", resourceGroup: "rg" } }, identities: APP_IDENTITY });
const identify = identityTransform("app", { identity: "app" }, STACK, APP_OBJECTS);
const LABELLED = { metadata: { labels: { "azure.workload.identity/use": "true" } } };
const AS_MAIN = { spec: { serviceAccountName: "main" } };

test.each([
  ["a Pod", "v1", "Pod", (pod) => pod],
  ["a Job", "batch/v1", "Job", (template) => ({ spec: { template } })],
  ["a CronJob", "batch/v1", "CronJob", (template) => ({ spec: { jobTemplate: { spec: { template } } } })],
])("the label goes on the pod of %s", (_, apiVersion, kind, around) => {
  expect(identify(object(apiVersion, kind, "app/one", around(AS_MAIN)))).toMatchObject(around(LABELLED));
});

test("the older field serviceAccount counts too", () => {
  expect(identify(object("v1", "Pod", "app/one", { spec: { serviceAccount: "main" } }))).toMatchObject(LABELLED);
});

test("a ServiceAccount of the same name in another namespace is left alone, with its pods", () => {
  for (const other of [object("v1", "ServiceAccount", "else/main"), object("v1", "Pod", "else/one", AS_MAIN)]) {
    expect(identify(other)).toBe(other);
  }
});

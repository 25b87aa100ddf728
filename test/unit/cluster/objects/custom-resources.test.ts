import { expect, test } from "vitest";
import { judgeResource } from "../../../../cluster/objects/custom-resources";
import { awaitObjects } from "../../../../cluster/tasks/await-objects";
import { refTo } from "../../../../kube/object";
import { failureOf } from "../../fixtures/failures";
import { condition, crd, ESTABLISHED, object } from "../../fixtures/objects";
import { standInSession } from "../../stand-ins/session";

const widget = (status) => object("example.test/v1", "Widget", "default/one", { metadata: { generation: 2 }, status });
const having = (...conditions) => widget({ conditions });
const PLAIN = crd("Widget", "example.test");
const PROMISING = structuredClone({ ...PLAIN, status: ESTABLISHED });
PROMISING.spec.versions[0].additionalPrinterColumns = [{ jsonPath: '.status.conditions[?(@.type == "Ready")].status' }];

test.each([
  ["no conditions, and none promised", widget(undefined), PLAIN, "ready"],
  ["only conditions of trouble", having(condition("SyncError", "False")), PLAIN, "ready"],
  ["no conditions yet, but a Ready column", widget(undefined), PROMISING, "progressing"],
  ["Ready", having(condition("Ready", "True")), PROMISING, "ready"],
  ["Ready is Unknown", having(condition("Ready", "Unknown")), PLAIN, "progressing"],
  [
    "Accepted but not Programmed",
    having(condition("Accepted", "True"), condition("Programmed", "False")),
    PLAIN,
    "progressing",
  ],
  ["Ready for an older spec", having({ ...condition("Ready", "True"), observedGeneration: 1 }), PLAIN, "progressing"],
  ["a stale observedGeneration", widget({ observedGeneration: 1 }), PLAIN, "progressing"],
  ["Stalled", having(condition("Stalled", "True")), PLAIN, "failed"],
  ["absent", undefined, PLAIN, "absent"],
])("a custom resource with %s", (_what, resource, definition, state) => {
  expect(judgeResource(resource, definition).state).toBe(state);
});

const writtenBy = (manager, field) => ({ manager, fieldsV1: { [`f:${field}`]: {} } });
const PENDING = { conditions: [condition("Ready", "Unknown", "Pending")] };

test.each([
  ["no status", undefined, [], "never-reported"],
  ["an empty status", {}, [], "never-reported"],
  ["its schema's default status", PENDING, [writtenBy("cluster-addons", "spec")], "never-reported"],
  ["a default observedGeneration", { observedGeneration: -1 }, [writtenBy("cluster-addons", "spec")], "never-reported"],
  ["the status in its manifest", PENDING, [writtenBy("cluster-addons", "status")], "never-reported"],
  ["a controller's condition", PENDING, [writtenBy("operator", "status")], "condition-unmet"],
  ["a controller's status with no condition", { phase: "New" }, [writtenBy("operator", "status")], "status-missing"],
  ["a status whose writer is not recorded", PENDING, [], "condition-unmet"],
])("a custom resource with %s waits for its own reason", (_what, status, managedFields, reason) => {
  const resource = widget(status);
  resource.metadata.managedFields = managedFields;
  expect(judgeResource(resource, PROMISING).reasons).toEqual([reason]);
});

test("the check learns from the live CRD, read once, that a new object must become Ready", async () => {
  const session = standInSession({ timeoutSeconds: 5 });
  session.api.put(PROMISING);
  const resources = [refTo(session.api.put(widget({ phase: "Starting" })))];
  const { message } = await failureOf(awaitObjects(session, { subject: "app", objects: [], resources }));
  expect(message).toContain("Widget default/one: not Ready: its controller has not reported on it yet");
  expect(session.api.requests.filter(({ path }) => path.endsWith("/widgets.example.test"))).toHaveLength(1);
});

test("an object that the stack applied and that is gone fails at once, with the way to make it again", async () => {
  const session = standInSession();
  const objects = [{ apiVersion: "apps/v1", kind: "Deployment", namespace: "default", name: "app" }];
  const { message } = await failureOf(awaitObjects(session, { subject: "app", objects, applied: true }));
  expect(message).toMatch(/failed after 0\.0 s.*pulumi up --refresh/s);
});

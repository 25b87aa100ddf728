import { expect, test } from "vitest";
import { untilWithLending } from "../../../../cluster/objects/lending";
import { refTo } from "../../../../kube/object";
import { progressing, ready } from "../../../../kube/verdict";
import { failureOf } from "../../fixtures/failures";
import { object, webhookConfiguration, workload } from "../../fixtures/objects";
import { kinds } from "../../stand-ins/served-kinds";
import { standInSession } from "../../stand-ins/session";

const OPERATOR = workload("Deployment", "default/operator");
const WEBHOOK = webhookConfiguration("hooks", { failurePolicy: "Fail" });
const CONFIG = object("example.test/v1", "Config", "default/main");
const CRASHED = () => ({ restartCount: 1, state: { waiting: { reason: "CrashLoopBackOff" } } });

/** The operator gets ready once an object of the kind that it `needs` is there. */
function waitFor(needs, container, { probe = {}, timeoutSeconds = 300, present = [], ownerReferences } = {}) {
  const session = standInSession({ timeoutSeconds });
  const { api, clock } = session;
  const pod = object("v1", "Pod", "default/operator-1", {
    metadata: { labels: { app: "operator" }, ownerReferences },
    spec: { containers: [{ name: "main", readinessProbe: probe }] },
    status: { containerStatuses: [{ name: "main", ...container(clock.timestamp()) }] },
  });
  api.serve(kinds("example.test/v1", ["Config"])).put(OPERATOR, pod, ...present);
  const done = untilWithLending(session, "the pods", [refTo(OPERATOR)], [[WEBHOOK], [CONFIG]], async () =>
    api.all(needs).length > 0 ? ready("ready") : progressing("not ready"),
  );
  return { ...session, done };
}

test("a crashing operator gets its webhook configuration within seconds, disarmed, and no more than that", async () => {
  const { api, clock, done } = waitFor(WEBHOOK.kind, CRASHED);
  await done;
  expect(api.all(WEBHOOK.kind)[0].webhooks[0].failurePolicy).toBe("Ignore");
  expect(api.all("Config")).toEqual([]);
  expect(clock.slept()).toBeLessThan(4000);
});

test("its own resources follow once that has not helped", async () => {
  const { clock, done } = waitFor("Config", CRASHED);
  await done;
  expect(clock.slept()).toBeGreaterThan(20_000);
});

test("a running container gets its probe's delay and some more to become ready by itself", async () => {
  const { clock, done } = waitFor(WEBHOOK.kind, (startedAt) => ({ state: { running: { startedAt } } }), {
    probe: { initialDelaySeconds: 60 },
  });
  await done;
  expect(clock.slept()).toBeGreaterThan(80_000);
  expect(clock.slept()).toBeLessThan(100_000);
});

test("a pod with no image is lent nothing", async () => {
  const { api, done } = waitFor(WEBHOOK.kind, () => ({ state: { waiting: { reason: "ImagePullBackOff" } } }));
  await failureOf(done);
  expect(api.writes()).toEqual([]);
});

test("a Job's pod that has the operator's labels gets nothing lent", async () => {
  const ownerReferences = [{ kind: "Job", name: "migrate", controller: true }];
  const { api, done } = waitFor(WEBHOOK.kind, CRASHED, { ownerReferences });
  await failureOf(done);
  expect(api.writes()).toEqual([]);
});

test("a webhook that did not help is removed before the deadline, and a resource stays", async () => {
  const { api, lines, done } = waitFor("Miracle", CRASHED, { timeoutSeconds: 60 });
  await failureOf(done);
  expect([api.all(WEBHOOK.kind).length, api.all("Config").length]).toEqual([0, 1]);
  expect(lines).toContain("Applying Config default/main early did not help. It stays.");
});

test("a webhook that is there already is neither disarmed nor removed", async () => {
  const { api, done } = waitFor("Miracle", CRASHED, { timeoutSeconds: 60, present: [WEBHOOK] });
  await failureOf(done);
  expect(api.all(WEBHOOK.kind)[0].webhooks[0].failurePolicy).toBe("Fail");
});

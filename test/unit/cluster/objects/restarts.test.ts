import { describe, expect, test } from "vitest";
import { probeObject, probeObjects } from "../../../../cluster/objects/probes";
import { refTo } from "../../../../kube/object";
import { failureOf } from "../../fixtures/failures";
import { AVAILABLE, condition, object, workload } from "../../fixtures/objects";
import { refusal } from "../../stand-ins/api-server";
import { START_OF_TIME } from "../../stand-ins/clock";
import { standInSession } from "../../stand-ins/session";

const SERVER = workload("Deployment", "app/server", { status: AVAILABLE });
const PROBED = { readinessProbe: { tcpSocket: { port: 80 } } };

const ago = (seconds) => new Date(START_OF_TIME - seconds * 1000).toISOString().replace(".000", "");
const exit = (startedAt, finishedAt) => ({ terminated: { exitCode: 1, reason: "Error", startedAt, finishedAt } });

/** A container that has run for `seconds`, after `restartCount` runs of which the last took `previous` seconds. */
function running(seconds, restartCount = 0, previous = 0) {
  const lastState = restartCount ? exit(ago(seconds + 10 + previous), ago(seconds + 10)) : {};
  return { name: "main", restartCount, state: { running: { startedAt: ago(seconds) } }, lastState };
}

function pod(container, { location = "app/server-1", spec = {}, metadata = {}, phase = "Running" } = {}) {
  return object("v1", "Pod", location, {
    metadata: { labels: { app: "server" }, creationTimestamp: ago(3600), ...metadata },
    spec: { containers: [{ name: "main", ...spec }] },
    status: { phase, conditions: [condition("Ready", "True")], containerStatuses: [container] },
  });
}

function look(pods, target = SERVER) {
  const { api, client } = standInSession();
  api.put(target, ...pods);
  return probeObjects(client, [refTo(target)]);
}

const outcomeOf = (verdict) => verdict.reasons?.join() ?? verdict.state;
const CRASHING = running(0, 3, 1);

describe("one look at an available Deployment whose container", () => {
  test.each([
    ["has no probe and has run for 2 s", "just-started", running(2)],
    ["has no probe and has run for 3 s", "ready", running(3)],
    ["has just passed its probe", "ready", running(0), PROBED],
    ["has just been restarted after a run of 1 s", "restarting", running(4, 1, 1)],
    ["passes its probe between crashes", "restarting", running(20, 2, 30), PROBED],
    ["has outlived its one short run", "ready", running(6, 1, 1)],
    ["has outlived its last run, but by too little for 6 restarts", "restarting", running(25, 6, 1)],
    ["crashes every 90 s", "restarting", running(85, 4, 90)],
    ["has been up for 2 minutes after 500 restarts", "ready", running(120, 500, 100)],
    ["restarted once, a day ago", "ready", running(86_400, 1, 0)],
    ["has just restarted for the first time, after 5 minutes", "ready", running(3, 1, 300)],
    ["has just restarted with its node, as it has before", "ready", running(3, 7, 86_400)],
    ["has restarted, with no record of the last run", "restarting", { ...running(4, 2), lastState: {} }],
    [
      "could not even be started the last time",
      "restarting",
      { ...running(4, 2), lastState: exit("1970-01-01T00:00:00Z", ago(15)) },
    ],
    ["has exited, unknown to the Deployment", "restarting", { ...running(0), state: exit(ago(9), ago(0)) }],
    ["has exited with code 0", "restarting", { ...running(0), state: { terminated: { exitCode: 0 } } }],
    ["is backing off", "restarting", { ...CRASHING, state: { waiting: { reason: "CrashLoopBackOff" } } }],
    ["runs on a node whose clock is an hour ahead", "ready", running(-3600)],
  ])("%s gives %s", async (_, outcome, container, spec = {}) => {
    expect(outcomeOf(await look([pod(container, { spec })]))).toBe(outcome);
  });
});

const ON_ONE_NODE = { observedGeneration: 1, desiredNumberScheduled: 1, updatedNumberScheduled: 1, numberAvailable: 1 };

test.each([
  ["DaemonSet", workload("DaemonSet", "app/server", { status: ON_ONE_NODE })],
  ["StatefulSet", workload("StatefulSet", "app/server", { status: AVAILABLE })],
  ["ReplicaSet", workload("ReplicaSet", "app/server", { status: AVAILABLE })],
  [
    "ReplicationController",
    object("v1", "ReplicationController", "app/server", { spec: { selector: { app: "server" } }, status: AVAILABLE }),
  ],
  ["Pod", pod(CRASHING)],
])("a %s that keeps restarting is not ready", async (_, target) => {
  expect(outcomeOf(await look([pod(CRASHING)], target))).toBe("restarting");
});

test("a workload that is probed alone, such as an edge's proxy, is judged by its restarts too", async () => {
  const { api, client } = standInSession();
  api.put(pod(CRASHING));
  expect(outcomeOf(await probeObject(client, api.put(SERVER)))).toBe("restarting");
});

test.each([
  ["a sidecar's restarts count", "Always", "restarting"],
  ["those of an init container that has succeeded do not", undefined, "ready"],
])("%s", async (_, restartPolicy, outcome) => {
  const { spec, status, ...rest } = pod(running(600));
  const state = restartPolicy ? CRASHING.state : { terminated: { exitCode: 0 } };
  const withInit = {
    ...rest,
    spec: { ...spec, initContainers: [{ name: "init", restartPolicy }] },
    status: { ...status, initContainerStatuses: [{ ...CRASHING, name: "init", state }] },
  };
  expect(outcomeOf(await look([withInit]))).toBe(outcome);
});

const ownedBy = (kind, name) => ({ metadata: { ownerReferences: [{ kind, name, uid: "other", controller: true }] } });

test.each([
  ["its own ReplicaSet's pod", "restarting", ownedBy("ReplicaSet", "server-5d9c")],
  ["a Job's pod with the same labels", "ready", ownedBy("Job", "server-migrate")],
  ["another Deployment's pod with the same labels", "ready", ownedBy("ReplicaSet", "server-canary-5d9c")],
  ["another app's pod", "ready", { metadata: { labels: { app: "other" } } }],
  ["a pod that is being deleted", "ready", { metadata: { deletionTimestamp: ago(0) } }],
  ["an evicted pod", "ready", { phase: "Failed" }],
])("beside a healthy pod, a crash in %s gives %s", async (_, outcome, options) => {
  const pods = [pod(running(600)), pod(CRASHING, { location: "app/server-2", ...options })];
  expect(outcomeOf(await look(pods))).toBe(outcome);
});

describe("a wait", () => {
  function waitFor(container) {
    const session = standInSession({ timeoutSeconds: 60 });
    const stored = session.api.put(SERVER, pod(container));
    return {
      ...session,
      stored,
      run: () => session.wait.until("app", () => probeObjects(session.client, [refTo(SERVER)])),
    };
  }

  test("for a healthy container with no probe sleeps about 3 s", async () => {
    const { run, clock } = waitFor(running(0));
    await run();
    expect(clock.slept()).toBeGreaterThanOrEqual(3000);
    expect(clock.slept()).toBeLessThan(3400);
  });

  test("for a container that is Ready at every look, and restarts every 2 s, fails with its exit code and log", async () => {
    const { run, api, clock, stored } = waitFor(running(0));
    api.logs.set("server-1/main/previous", "fatal: no Gateway API\n");
    clock.every(2000, () => {
      const containerStatuses = [running(-clock.elapsed / 1000, clock.elapsed / 2000, 2)];
      api.update(stored, { status: { containerStatuses } });
    });
    expect((await failureOf(run())).message).toMatch(
      /Deployment app\/server: pod server-1: container main has restarted \d+ times, last after 2 s with exit code 1 .*no Gateway API\nFix: deal with what makes/,
    );
  });
});

describe.each([1, 10])("with workloads in %i namespaces", (namespaces) => {
  function crashing(count) {
    const session = standInSession();
    const workloads = Array.from({ length: count }, (_, index) => {
      const location = `team-${index % namespaces}/server-${index}`;
      session.api.put(pod(CRASHING, { location, metadata: { labels: { app: `server-${index}` } } }));
      return session.api.put(workload("Deployment", location, { status: AVAILABLE }));
    });
    return { ...session, probe: () => probeObjects(session.client, workloads.map(refTo)) };
  }

  test("200 take no more requests than 20, and each is named", async () => {
    const [few, many] = [crashing(20), crashing(200)];
    await few.probe();
    expect((await many.probe()).detail.split("\n")).toHaveLength(200);
    expect(many.api.requests.length).toBe(few.api.requests.length);
  });

  test("a user who may not list the whole cluster's pods gets the same verdict", async () => {
    const { api, probe } = crashing(20);
    api.intercept = ({ path }) => (path.startsWith("/api/v1/pods") ? refusal(403, "pods is forbidden") : undefined);
    expect((await probe()).detail.split("\n")).toHaveLength(20);
  });
});

import { describe, expect, test } from "vitest";
import { probeObjects } from "../../../../cluster/objects/probes";
import { refTo } from "../../../../kube/object";
import { failureOf } from "../../fixtures/failures";
import { AVAILABLE, condition, object, warningAbout, workload } from "../../fixtures/objects";
import { standInSession } from "../../stand-ins/session";

const SERVER = workload("Deployment", "app/server", { status: { ...AVAILABLE, availableReplicas: 0 } });

const pod = (status, { name = "server-1", ...metadata } = {}) =>
  object("v1", "Pod", `app/${name}`, { metadata: { labels: { app: "server" }, ...metadata }, status });
const waiting = (reason, message, more = {}) => [{ name: "main", state: { waiting: { reason, message } }, ...more }];

const PULLING = { containerStatuses: waiting("ImagePullBackOff", 'Back-off pulling image "app:1"') };
const CRASHING = {
  containerStatuses: waiting("CrashLoopBackOff", "back-off 10s", {
    lastState: { terminated: { exitCode: 2, reason: "Error" } },
  }),
};

/** `arrange` may return another object to wait for. */
async function stuckWith(arrange) {
  const { api, client, wait, lines } = standInSession({ timeoutSeconds: 2 });
  api.put(SERVER);
  const target = arrange(api) ?? SERVER;
  const { message } = await failureOf(wait.until("app", () => probeObjects(client, [refTo(target)])));
  return { message, lines };
}

describe("shows, while waiting and in the error,", () => {
  test.each([
    [
      "the scheduler's reason",
      (api) => void api.put(pod({ conditions: [condition("PodScheduled", "False", "Unschedulable", "0/3 nodes")] })),
      "pod server-1: Unschedulable: 0/3 nodes",
    ],
    [
      "ImagePullBackOff",
      (api) => void api.put(pod(PULLING)),
      'pod server-1: container main: ImagePullBackOff: Back-off pulling image "app:1"',
    ],
    [
      "an init container's trouble",
      (api) => void api.put(pod({ initContainerStatuses: waiting("CreateContainerConfigError", "no secret") })),
      "CreateContainerConfigError: no secret",
    ],
    [
      "CrashLoopBackOff, with the last lines of the run that crashed",
      (api) => {
        api.put(pod(CRASHING));
        api.logs.set("server-1/main/previous", "1\n2\n3\n4\n5\npanic: no config\n");
      },
      "CrashLoopBackOff: back-off 10s; exit code 2 (Error); last log lines: 2 | 3 | 4 | 5 | panic: no config",
    ],
    [
      "CrashLoopBackOff, even if the log cannot be read",
      (api) => void api.put(pod(CRASHING)),
      "exit code 2 (Error); its log cannot be read",
    ],
    [
      "FailedMount, from the pod's newest warning",
      (api) => {
        const stored = api.put(pod({ containerStatuses: waiting("ContainerCreating") }));
        api.put(
          warningAbout(stored, "FailedMount", 'secret "tls" not found', { lastTimestamp: "2026-03-01T12:05:00Z" }),
          warningAbout(stored, "FailedScheduling", "an older one"),
          warningAbout(stored, "Pulled", "no warning", { type: "Normal", lastTimestamp: "2026-03-01T12:06:00Z" }),
        );
      },
      'pod server-1: FailedMount: secret "tls" not found',
    ],
    [
      "a quota that refuses a Deployment's pods",
      (api) => {
        const conditions = [condition("ReplicaFailure", "True", "FailedCreate", "exceeded quota: pods")];
        api.update(SERVER, { status: { conditions } });
      },
      "FailedCreate: exceeded quota: pods",
    ],
    [
      "Pod Security refusing a DaemonSet's pods",
      (api) => {
        const status = { observedGeneration: 1, desiredNumberScheduled: 1 };
        const agent = api.put(workload("DaemonSet", "app/agent", { status }));
        api.put(warningAbout(agent, "FailedCreate", 'violates PodSecurity "restricted:latest"'));
        return agent;
      },
      'FailedCreate: violates PodSecurity "restricted:latest"',
    ],
  ])("%s", async (_, arrange, words) => {
    const { message, lines } = await stuckWith(arrange);
    expect(lines[0]).toContain(words);
    expect(message).toContain(words);
  });
});

test.each([
  ["another app's pod", { labels: { app: "other" } }],
  ["a Job's pod with the same labels", { ownerReferences: [{ kind: "Job", name: "migrate", controller: true }] }],
  ["a pod that is being deleted", { deletionTimestamp: "2026-03-01T12:00:00Z" }],
])("does not blame %s", async (_, metadata) => {
  const { message } = await stuckWith((api) => void api.put(pod(PULLING, metadata)));
  expect(message).toContain("0 of 1 pods available\n");
});

test("does not blame a hook's bare Pod with the same labels", async () => {
  const { message } = await stuckWith((api) => void api.put({ ...pod(PULLING), spec: { restartPolicy: "Never" } }));
  expect(message).toContain("0 of 1 pods available\n");
});

test("prefers a pod with a reason to a newer one that is only starting", async () => {
  const newer = pod({ phase: "Pending" }, { name: "server-2", creationTimestamp: "2026-03-02T00:00:00Z" });
  const { message } = await stuckWith((api) => void api.put(pod(PULLING), newer));
  expect(message).toMatch(/pod server-1: .*\nFix: check the image's name/);
});

test("finds pods by matchExpressions too", async () => {
  const matchExpressions = [
    { key: "app", operator: "In", values: ["server", "web"] },
    { key: "canary", operator: "DoesNotExist" },
  ];
  const { message } = await stuckWith((api) => {
    api.put(pod(CRASHING, { name: "canary", labels: { app: "server", canary: "yes" } }), pod(PULLING));
    return api.put(workload("StatefulSet", "app/db", { spec: { selector: { matchExpressions } } }));
  });
  expect(message).toContain("pod server-1:");
});

test("a failed Job's error has its pod's last log lines", async () => {
  const { message } = await stuckWith((api) => {
    const containerStatuses = [{ name: "main", state: { terminated: { exitCode: 1, reason: "Error" } } }];
    api.put(pod({ phase: "Failed", containerStatuses }));
    api.logs.set("server-1/main", "cannot write the secret\n");
    return api.put(workload("Job", "app/server", { status: { conditions: [condition("Failed", "True")] } }));
  });
  expect(message).toContain("exit code 1 (Error); last log lines: cannot write the secret");
});

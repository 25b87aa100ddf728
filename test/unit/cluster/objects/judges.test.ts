import { describe, expect, test } from "vitest";
import { judge } from "../../../../cluster/objects/judges";
import { AVAILABLE, condition, ESTABLISHED, object } from "../../fixtures/objects";

const STALE = { metadata: { generation: 2 } };
const NOT_SEEN = "has not seen the latest change";
const having = (...conditions) => ({ status: { conditions } });

function judges(apiVersion, kind, rows) {
  describe(`${kind} (${apiVersion})`, () => {
    test.each(rows)("%s is %s", (_, state, fields, words) => {
      const verdict = judge(object(apiVersion, kind, "app/it", { metadata: { generation: 1 }, ...fields }));
      expect(verdict).toMatchObject({ state, detail: expect.stringContaining(words) });
    });
  });
}

const deployment = (status) => ({ status: { ...AVAILABLE, ...status } });
judges("apps/v1", "Deployment", [
  ["with its pod available", "ready", deployment({}), "1 of 1 pods available"],
  ["scaled to zero", "ready", { spec: { replicas: 0 }, status: { observedGeneration: 1 } }, "0 of 0"],
  ["with no status", "progressing", {}, NOT_SEEN],
  ["with a stale observedGeneration", "progressing", { ...STALE, ...deployment({}) }, NOT_SEEN],
  ["with its pod not available", "progressing", deployment({ availableReplicas: 0 }), "0 of 1 pods available"],
  ["with no pod updated", "progressing", deployment({ updatedReplicas: 0 }), "0 of 1 pods updated"],
  ["with an old ReplicaSet still serving", "progressing", deployment({ replicas: 2 }), "1 old pod is still serving"],
  [
    "past its progress deadline, which Kubernetes does not give up at",
    "progressing",
    deployment({ conditions: [condition("Progressing", "False", "ProgressDeadlineExceeded", "timed out")] }),
    "ProgressDeadlineExceeded: timed out",
  ],
  [
    "whose earlier spec passed its deadline",
    "progressing",
    { ...STALE, ...deployment({ conditions: [condition("Progressing", "False", "ProgressDeadlineExceeded")] }) },
    NOT_SEEN,
  ],
  [
    "being deleted",
    "progressing",
    { metadata: { deletionTimestamp: "2026-03-01T12:00:00Z" }, ...deployment({}) },
    "deleted",
  ],
]);

const daemonSet = (status) => ({
  status: {
    observedGeneration: 1,
    desiredNumberScheduled: 3,
    updatedNumberScheduled: 3,
    numberAvailable: 3,
    ...status,
  },
});
const ON_DELETE = { spec: { updateStrategy: { type: "OnDelete" } } };
judges("apps/v1", "DaemonSet", [
  ["available on every node", "ready", daemonSet({}), "3 of 3 pods available"],
  ["that wants 0 pods", "progressing", daemonSet({ desiredNumberScheduled: 0, numberAvailable: 0 }), "wants 0 pods"],
  ["with a stale observedGeneration", "progressing", { ...STALE, ...daemonSet({}) }, NOT_SEEN],
  ["rolling out", "progressing", daemonSet({ updatedNumberScheduled: 1 }), "1 of 3 pods updated"],
  ["missing a pod", "progressing", daemonSet({ numberAvailable: 2 }), "2 of 3 pods available"],
  ["with old pods under OnDelete", "ready", { ...ON_DELETE, ...daemonSet({ updatedNumberScheduled: 0 }) }, "3 of 3"],
]);

const statefulSet = (status, spec = {}) => ({
  spec: { replicas: 3, ...spec },
  status: { observedGeneration: 1, updatedReplicas: 3, availableReplicas: 3, ...status },
});
const PARTITION = { updateStrategy: { rollingUpdate: { partition: 2 } } };
judges("apps/v1", "StatefulSet", [
  ["with all pods available", "ready", statefulSet({}), "3 of 3 pods available"],
  ["with a stale observedGeneration", "progressing", { ...STALE, ...statefulSet({}) }, NOT_SEEN],
  ["rolling out", "progressing", statefulSet({ updatedReplicas: 2 }), "2 of 3 pods updated"],
  ["missing a pod", "progressing", statefulSet({ availableReplicas: 2 }), "2 of 3 pods available"],
  ["updated down to its partition", "ready", statefulSet({ updatedReplicas: 1 }, PARTITION), "3 of 3"],
]);

judges("apps/v1", "ReplicaSet", [
  ["with its pod available", "ready", { status: AVAILABLE }, "1 of 1"],
  ["with a stale observedGeneration", "progressing", { ...STALE, status: AVAILABLE }, NOT_SEEN],
]);

judges("batch/v1", "Job", [
  ["that completed", "ready", having(condition("Complete", "True")), "complete"],
  ["that is retrying", "progressing", { status: { active: 1, failed: 2 } }, "0 of 1 completions"],
  ["that is suspended", "progressing", { spec: { suspend: true } }, "suspended"],
  ["that failed", "failed", having(condition("Failed", "True", "DeadlineExceeded")), "DeadlineExceeded"],
  [
    "that is bound to fail",
    "failed",
    having(condition("FailureTarget", "True", "PodFailurePolicy")),
    "PodFailurePolicy",
  ],
]);

judges("v1", "Pod", [
  ["with the condition Ready", "ready", having(condition("Ready", "True")), "ready"],
  ["that only runs", "progressing", { status: { phase: "Running" } }, "Running, not ready"],
  ["that failed", "failed", { status: { phase: "Failed" } }, "failed"],
]);

judges("apiextensions.k8s.io/v1", "CustomResourceDefinition", [
  ["established", "ready", { status: ESTABLISHED }, "established"],
  ["with only its names accepted", "progressing", having(condition("NamesAccepted", "True")), "not Established"],
  ["whose names are taken", "failed", having(condition("NamesAccepted", "False", "KindConflict")), "KindConflict"],
]);

judges("apiregistration.k8s.io/v1", "APIService", [
  ["available", "ready", having(condition("Available", "True")), "available"],
  ["with no endpoints", "progressing", having(condition("Available", "False", "MissingEndpoints")), "MissingEndpoints"],
]);

judges("batch.example.test/v1", "Job", [
  ["with Ready=True", "ready", having(condition("Ready", "True")), "ready"],
  ["with only a batch Job's condition", "progressing", having(condition("Complete", "True")), "has not reported"],
  ["with Ready=Unknown", "progressing", having(condition("Ready", "Unknown")), "Unknown"],
  [
    "with Ready=True for an earlier spec",
    "progressing",
    { ...STALE, ...having({ ...condition("Ready", "True"), observedGeneration: 1 }) },
    NOT_SEEN,
  ],
]);

test("an object that does not exist is absent", () => {
  expect(judge(undefined).state).toBe("absent");
});

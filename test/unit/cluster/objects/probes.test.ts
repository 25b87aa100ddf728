import { expect, test } from "vitest";
import { probeObjects } from "../../../../cluster/objects/probes";
import { refTo } from "../../../../kube/object";
import { node } from "../../fixtures/nodes";
import { workload } from "../../fixtures/objects";
import { standInSession } from "../../stand-ins/session";

test.each([
  ["windows", "ready"],
  ["linux", "progressing"],
])("on Linux nodes, ten DaemonSets for %s that want no pods are %s", async (os, state) => {
  const { api, client } = standInSession();
  const pod = { nodeSelector: { "kubernetes.io/os": os } };
  const status = { observedGeneration: 1, desiredNumberScheduled: 0 };
  const all = Array.from({ length: 10 }, (_, index) =>
    workload("DaemonSet", `default/agent-${index}`, { pod, status }),
  );
  for (const each of [node("a"), ...all]) api.put(each);
  expect((await probeObjects(client, all.map(refTo))).state).toBe(state);
});

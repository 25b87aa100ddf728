import { expect, test } from "vitest";
import { awaitObjects } from "../../../../cluster/tasks/await-objects";
import { refTo } from "../../../../kube/object";
import { object } from "../../fixtures/objects";
import { standInSession } from "../../stand-ins/session";

const [ACQUIRED, RENEWED] = ["2026-03-01T12:00:00.000000Z", "2026-03-01T12:00:02.000000Z"];
const leaseOf = (pod, leaseTransitions, renewTime) =>
  object("coordination.k8s.io/v1", "Lease", "edge/leader", {
    spec: { holderIdentity: `${pod}_0b1c`, leaseTransitions, acquireTime: ACQUIRED, renewTime },
  });
const OLD_LEASE = leaseOf("old", 0, RENEWED);

function clusterWith(...objects) {
  const session = standInSession();
  session.api.put(object("v1", "Pod", "edge/new"), ...objects);
  return { ...session, run: () => awaitObjects(session, { subject: "edge", objects: [], lease: refTo(OLD_LEASE) }) };
}

test.each([
  ["is gone", []],
  ["is stopping", [object("v1", "Pod", "edge/old", { metadata: { deletionTimestamp: ACQUIRED } })]],
])("where the leader %s, the new pod must take the Lease over and renew it", async (_, pods) => {
  const { run, api, clock, lines } = clusterWith(OLD_LEASE, ...pods);
  clock.after(15_000, () => api.put(leaseOf("new", 1, ACQUIRED)));
  clock.after(19_000, () => api.put(leaseOf("new", 1, RENEWED)));
  await run();
  expect(clock.slept()).toBeGreaterThanOrEqual(19_000);
  expect(lines.slice(1)).toEqual([
    expect.stringContaining("no present pod has taken Lease edge/leader over"),
    expect.stringContaining("new has just taken over"),
    expect.stringContaining("the leader of edge: ready"),
  ]);
});

test.each([
  ["with no Lease yet", []],
  ["whose pod has just made the Lease", [leaseOf("new", 0, ACQUIRED)]],
])("a first install %s does not wait", async (_, objects) => {
  const { run, clock } = clusterWith(...objects);
  await run();
  expect(clock.sleeps).toEqual([]);
});

test("a Lease that nobody takes is waited for a minute, and then named", async () => {
  const { run, lines } = clusterWith(OLD_LEASE);
  await run();
  expect(lines.at(-1)).toMatch(/going on, although no present pod .* \(after 6[0-4]\./);
});

import { expect, test } from "vitest";
import { manifestOf } from "../../../fixtures/files";
import { taintedNodes } from "../../../fixtures/nodes";
import { workload } from "../../../fixtures/objects";
import { SYSTEM_POOL } from "../../../fixtures/plans";
import { preflightOf } from "../../../fixtures/preflight";

const TWO_NODES = { placement: { pool: "blast", tolerations: ["workload=blast:NoSchedule"] } };

async function warningsOf(pod, settings = SYSTEM_POOL, replicas = 2) {
  const server = workload("Deployment", "default/server", { pod, spec: { replicas } });
  server.spec.template.metadata = { labels: { role: "server" } };
  const addons = { app: { manifest: manifestOf(server) } };
  return (await preflightOf({ ...settings, addons }, [], { nodes: taintedNodes() })).warnings;
}

const listening = (port) => ({ containers: [{ name: "main", image: "server:1", ports: [port] }] });
const avoiding = (labelSelector, more = {}) => ({
  affinity: {
    podAntiAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: [
        { labelSelector, topologyKey: "kubernetes.io/hostname", ...more },
      ],
    },
  },
});
const OWN = { matchLabels: { role: "server" } };
const byExpression = (operator) => ({ matchExpressions: [{ key: "role", operator, values: ["server"] }] });

test.each([
  ["the host port 90", listening({ containerPort: 80, hostPort: 90 })],
  ["the host port 80", { ...listening({ containerPort: 80 }), hostNetwork: true }],
  ["their anti-affinity", avoiding(OWN)],
  ["their anti-affinity", avoiding(byExpression("In"))],
])("replicas that are kept apart by %s need a node each", async (why, pod) => {
  expect(await warningsOf(pod)).toEqual([
    expect.stringContaining(
      `default/server has 2 pods that cannot share a node, because of ${why}, but only 1 node fits`,
    ),
  ]);
  expect(await warningsOf(pod, TWO_NODES)).toEqual([]);
  expect(await warningsOf(pod, SYSTEM_POOL, 1)).toEqual([]);
});

test.each([
  ["an ordinary port", listening({ containerPort: 80 })],
  ["anti-affinity to other pods", avoiding({ matchLabels: { role: "client" } })],
  ["anti-affinity to all pods but these", avoiding(byExpression("NotIn"))],
  ["anti-affinity in another namespace", avoiding(OWN, { namespaces: ["other"] })],
])("replicas with %s can share a node", async (_, pod) => {
  expect(await warningsOf(pod)).toEqual([]);
});

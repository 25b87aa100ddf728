// Stand-in for the API server of a large cluster. Nodes and pods are made up page by page, at about their real size, and
// only for a request that asks for a page. Everything else comes from the unit tests' in-memory server.

import { createServer } from "node:http";
import { listen } from "../sandbox/servers";
import { node } from "../unit/fixtures/nodes";
import { ApiServer, refusal } from "../unit/stand-ins/api-server";

const PORT = 8001;
const PODS_PER_NODE = 30;

const managedFields = (count: number) => [
  { manager: "kubelet", fieldsV1: Object.fromEntries(Array.from({ length: count }, (_, at) => [`f:field-${at}`, {}])) },
];

const NODE = node("node-@N", {
  labels: { "kubernetes.azure.com/mode": "system" },
  taints: ["CriticalAddonsOnly=true:NoSchedule"],
});
const images = Array.from({ length: 50 }, (_, at) => ({
  names: [`registry.test/image-${at}@sha256:${"0".repeat(64)}`],
}));

const TEMPLATES = {
  "/api/v1/nodes": JSON.stringify({
    metadata: { ...NODE.metadata, managedFields: managedFields(150) },
    spec: NODE.spec,
    status: { ...NODE.status, images },
  }),
  "/api/v1/pods": JSON.stringify({
    metadata: { name: "pod-@I", namespace: "team-@N", labels: { app: "app-@I" }, managedFields: managedFields(150) },
    spec: {
      nodeName: "node-@N",
      containers: [
        {
          name: "main",
          image: "registry.test/app:1",
          env: Array.from({ length: 30 }, (_, at) => ({ name: `SETTING_${at}`, value: `value-${at}` })),
          resources: { requests: { cpu: "100m", memory: "128Mi" } },
        },
      ],
    },
    status: { phase: "Running", conditions: [{ type: "Ready", status: "True" }] },
  }),
};

export async function serveLargeCluster(nodes: number) {
  const api = new ApiServer();
  const served = { pods: 0 };
  api.intercept = ({ path }) => {
    const { pathname, searchParams: query } = new URL(path, "http://localhost");
    if (!(pathname in TEMPLATES)) return undefined;
    const limit = Number(query.get("limit"));
    if (!limit) return refusal(400, "this stand-in serves only paged lists");
    const total = pathname === "/api/v1/pods" ? nodes * PODS_PER_NODE : nodes;
    const from = Number(query.get("continue"));
    const items = Array.from({ length: Math.min(limit, total - from) }, (_, at) =>
      TEMPLATES[pathname].replaceAll("@I", from + at).replaceAll("@N", (from + at) % nodes),
    );
    if (pathname === "/api/v1/pods") served.pods += items.length;
    const metadata = JSON.stringify(from + limit < total ? { continue: String(from + limit) } : {});
    return { status: 200, body: `{"metadata":${metadata},"items":[${items.join()}]}` };
  };
  const server = createServer(async (request, response) => {
    const { status, body } = await api.transport({ method: "GET", path: request.url });
    response.writeHead(status).end(body);
  });
  return { url: `http://127.0.0.1:${PORT}`, served, close: await listen(server, "127.0.0.1", PORT) };
}

import { describe, expect, test } from "vitest";
import { wakingController } from "../../../../cluster/edge/wake-controller";
import { passGate } from "../../../../cluster/site/gate";
import { refTo } from "../../../../kube/object";
import { failureOf } from "../../fixtures/failures";
import { AVAILABLE, condition, object, workload } from "../../fixtures/objects";
import { GATEWAY, HTTP_LISTENER, ISSUER, ROUTE, routeStatus, workingSite } from "../../fixtures/site";

const CLASS = object(GATEWAY.apiVersion, "GatewayClass", "ours", {
  status: { conditions: [condition("Accepted", "True")] },
});
const CONTROLLER = object("v1", "Pod", "envoy/controller", {
  metadata: { labels: { app: "controller" } },
  spec: { containers: [{ name: "main" }] },
  status: { phase: "Running", conditions: [condition("Ready", "True")] },
});
const PROXY = workload("Deployment", "envoy/proxy", { metadata: { labels: { app: "proxy" } }, status: AVAILABLE });
const PARENT = { name: "cluster-addons", sectionName: "http" };
const DELETED = { metadata: { deletionTimestamp: "2026-03-01T12:00:00Z" } };
const NO_ROUTES = { status: { listeners: [{ ...HTTP_LISTENER, attachedRoutes: 0 }] } };
const NO_STATUS = { status: null };

/** Runs the gate on an edge that `fault` has broken for good. */
async function gateWith(fault) {
  const session = workingSite({ timeoutSeconds: 120 });
  const { api } = session;
  api.put(CLASS, CONTROLLER, PROXY);
  api.update(GATEWAY, { spec: { gatewayClassName: "ours", listeners: [{ name: "http" }] } });
  api.update(ROUTE, { spec: { parentRefs: [PARENT] } });
  fault(api);
  const [controller, proxy] = ["controller", "proxy"].map((app) => ({
    namespace: "envoy",
    labelSelector: `app=${app}`,
  }));
  const edge = { ...session.site.edge, gatewayClass: refTo(CLASS), controller, proxy };
  const { message } = await failureOf(
    passGate(wakingController(session, edge), { ...session.site, edge }, refTo(ISSUER)),
  );
  return { message, writes: api.writes(), said: session.lines.filter((line) => line.startsWith("Restarting")).length };
}

const all =
  (...faults) =>
  (api) => {
    for (const fault of faults) fault(api);
  };
const edit = (target, patch) => (api) => api.update(target, patch);
const remove = (target) => (api) => api.remove(target);

describe("the controller is restarted, once, when it has not written", () => {
  test.each([
    ["a route's status", edit(ROUTE, NO_STATUS)],
    [
      "a route's status for its latest spec",
      edit(ROUTE, { status: routeStatus({ ...condition("Accepted", "True"), observedGeneration: 1 }) }),
    ],
    ["the listener's count of routes", edit(GATEWAY, NO_ROUTES)],
    ["the Gateway's status", edit(GATEWAY, NO_STATUS)],
    [
      "the class's status",
      all(
        edit(GATEWAY, NO_STATUS),
        edit(CLASS, { status: { conditions: [condition("Accepted", "Unknown", "Pending")] } }),
      ),
    ],
  ])("%s", async (_, fault) => {
    const { writes, said } = await gateWith(fault);
    expect(writes).toMatchObject([{ method: "DELETE", path: "/api/v1/namespaces/envoy/pods/controller" }]);
    expect(said).toBe(1);
  });
});

test("a deleted canary route restarts nothing, and the error says how to get it back", async () => {
  const { message, writes } = await gateWith(all(remove(ROUTE), edit(GATEWAY, NO_ROUTES)));
  expect(writes).toEqual([]);
  expect(message).toMatch(/HTTPRoute \S+: does not exist yet\nFix: .*pulumi up --refresh/);
});

describe("the controller is left alone when", () => {
  const pendingService = object("v1", "Service", "envoy/proxy", {
    metadata: { labels: { app: "proxy" } },
    spec: { type: "LoadBalancer" },
  });
  const crashed = { name: "main", restartCount: 4, state: { terminated: { exitCode: 1 } } };

  test.each([
    ["the route is being deleted", edit(ROUTE, { ...DELETED, ...NO_STATUS })],
    ["the route names another Gateway", edit(ROUTE, { spec: { parentRefs: [{ name: "other" }] }, ...NO_STATUS })],
    [
      "the route names another listener",
      all(edit(ROUTE, { spec: { parentRefs: [{ ...PARENT, sectionName: "https" }] } }), edit(GATEWAY, NO_ROUTES)),
    ],
    [
      "it has refused the route, in words that end like ours",
      edit(ROUTE, { status: routeStatus(condition("Accepted", "False", "NoMatchingParent", "no listener yet")) }),
    ],
    ["the Gateway is deleted", remove(GATEWAY)],
    ["the Gateway is being deleted", edit(GATEWAY, { ...DELETED, ...NO_STATUS })],
    [
      "the Gateway has lost its listener",
      edit(GATEWAY, { spec: { listeners: [{ name: "web" }] }, status: { listeners: [] } }),
    ],
    ["the Gateway is in another class", edit(GATEWAY, { spec: { gatewayClassName: "other" }, ...NO_STATUS })],
    ["the class is deleted", all(remove(CLASS), edit(ROUTE, NO_STATUS))],
    ["the load balancer is pending", all(edit(GATEWAY, NO_STATUS), (api) => api.put(pendingService))],
    ["it is the proxy's Deployment that has no status", edit(PROXY, NO_STATUS)],
    ["it has no pod", all(edit(ROUTE, NO_STATUS), remove(CONTROLLER))],
    ["its pod is not ready", all(edit(ROUTE, NO_STATUS), edit(CONTROLLER, { status: { conditions: [] } }))],
    ["it is crashing", all(edit(ROUTE, NO_STATUS), edit(CONTROLLER, { status: { containerStatuses: [crashed] } }))],
  ])("%s", async (_, fault) => {
    expect(await gateWith(fault)).toMatchObject({ writes: [], said: 0 });
  });
});

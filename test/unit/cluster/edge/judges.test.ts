import { describe, expect, test } from "vitest";
import { judgeGatewayClass, judgeHttpListener, judgeRoute } from "../../../../cluster/edge/judges";
import { probeAttached } from "../../../../cluster/edge/probes";
import { solvesOverHttp } from "../../../../cluster/site/gate";
import { judgeRedirect } from "../../../../cluster/site/proof";
import { refTo } from "../../../../kube/object";
import { condition, object, workload } from "../../fixtures/objects";
import { GATEWAY, HTTP_LISTENER, ISSUER, ROUTE, workingSite } from "../../fixtures/site";

const ACCEPTED = [condition("Accepted", "True")];

test("an absent class, Gateway or route is waited for, and an accepted class is ready", () => {
  const absent = [
    judgeGatewayClass(undefined),
    judgeHttpListener(undefined, "http", 0),
    judgeRoute(undefined, GATEWAY),
  ];
  expect(absent.map(({ state }) => state)).toEqual(["absent", "absent", "absent"]);
  expect(judgeGatewayClass({ ...GATEWAY, status: { conditions: ACCEPTED } }).state).toBe("ready");
});

test.each([
  ["another listener is programmed", { ...HTTP_LISTENER, name: "other" }],
  ["it is refused for a transient reason", { name: "http", conditions: [condition("Accepted", "False", "Pending")] }],
])("the HTTP listener is waited for where %s", (_, listener) => {
  expect(judgeHttpListener({ ...GATEWAY, status: { listeners: [listener] } }, "http", 1).state).toBe("progressing");
});

test.each([
  ["ready", { name: "cluster-addons" }],
  ["progressing", { name: "other", namespace: "cluster-addons" }],
  ["progressing", { name: "cluster-addons", namespace: "other" }],
])("a route is %s when %j has accepted it", (state, parentRef) => {
  const route = { ...ROUTE, status: { parents: [{ parentRef, conditions: ACCEPTED }] } };
  expect(judgeRoute(route, refTo(GATEWAY)).state).toBe(state);
});

test("on an Ingress edge the canary's pod must be available, and its other objects there", async () => {
  const { api, client } = workingSite();
  const objects = [workload("Deployment", "edge/canary"), object("v1", "Service", "edge/canary")];
  api.put(...objects);
  const refs = [...objects, object("networking.k8s.io/v1", "Ingress", "edge/canary")].map(refTo);
  const verdicts = await probeAttached(client, refTo(GATEWAY), refs);
  expect(verdicts.map(({ state }) => state)).toEqual(["progressing", "ready", "absent"]);
});

test("an issuer with solvers of both kinds needs the gate", async () => {
  expect(solvesOverHttp({ ...ISSUER, spec: { acme: { solvers: [{ dns01: {} }, { http01: {} }] } } })).toBe(true);
});

describe("a Location header", () => {
  test.each([
    [200, "progressing"],
    [308, "ready"],
    [400, "progressing"],
  ])("with the status %i is %s", (status, state) => {
    expect(judgeRedirect({ status, location: "https://a.test/", body: "" }, "a.test", true).state).toBe(state);
  });
});

import { describe, expect, test } from "vitest";
import { handOver } from "../../../../cluster/tasks/hand-over";
import { stepsOf } from "../../../../plan/addon/steps";
import { failureOf } from "../../fixtures/failures";
import { AVAILABLE, condition, object, workload } from "../../fixtures/objects";
import { planOf } from "../../fixtures/plans";
import { standInSession } from "../../stand-ins/session";

const HANDOVER = "cluster-addons/handover";
const [OLD, NEW] = ["gateway:v1.9.0", "gateway:v1.9.1"];
const PLAN = {
  namespace: "default",
  controller: "gateway",
  from: "v1.9.0",
  proxies: "role=proxy",
  container: { name: "gateway", image: NEW, args: ["server"] },
  configMaps: [{ name: "gateway", data: { release: "new" } }],
};
const RUNNING = { phase: "Running", conditions: [condition("Ready", "True")] };

/** A controller, its proxy and another controller's proxy. Kubernetes' own controllers are played once a second. */
function cluster(image, { startsPods = true, rollsProxies = true } = {}) {
  const session = standInSession({ timeoutSeconds: 120 });
  const { api, clock } = session;
  const proxyAt = (location) =>
    workload("Deployment", location, {
      metadata: { labels: { role: "proxy" } },
      status: { ...AVAILABLE, readyReplicas: 1 },
    });
  api.put(
    workload("Deployment", "default/gateway", { pod: { containers: [{ name: "gateway", image }] }, status: AVAILABLE }),
    object("v1", "Service", "default/gateway", { spec: { selector: { app: "gateway" } } }),
    object("v1", "ConfigMap", "default/gateway", { data: { release: "old" } }),
    proxyAt("default/proxy"),
    proxyAt("other/theirs"),
  );
  const selector = () => api.find("Service", "gateway").spec.selector;
  const play = () => {
    for (const pod of startsPods ? api.all("Pod") : []) api.update(pod, { status: RUNNING });
    const endpoints = api.all("Pod").map(({ metadata: { name } }) => ({ targetRef: { name } }));
    api.put(
      object("discovery.k8s.io/v1", "EndpointSlice", "default/gateway", {
        metadata: { labels: { "kubernetes.io/service-name": "gateway" } },
        endpoints: selector()[HANDOVER] ? endpoints : [...endpoints, { targetRef: { name: "old" } }],
      }),
    );
    for (const one of api.all("Deployment").filter(({ metadata }) => rollsProxies || metadata.name !== "proxy")) {
      api.update(one, { status: { observedGeneration: one.metadata.generation } });
    }
    clock.after(1000, play);
  };
  play();
  const writes = () => api.writes().map(({ method, path }) => `${method} ${/default\/([^?]*)/.exec(path)?.[1]}`);
  const imageNow = () => api.find("Deployment", "gateway").spec.template.spec.containers[0].image;
  return { ...session, selector, writes, imageNow };
}

test("the proxies start from a temporary pod before the controller changes, and nothing of it is left", async () => {
  const session = cluster(OLD);
  await handOver(session, PLAN);
  expect(session.writes()).toEqual([
    "POST pods",
    "PATCH services/gateway",
    "PATCH deployments/proxy",
    "PATCH configmaps/gateway",
    "PATCH deployments/gateway",
    "PATCH services/gateway",
    expect.stringMatching(/^DELETE pods\/gateway-handover-/),
  ]);
  expect([session.imageNow(), session.selector(), session.api.all("Pod")]).toEqual([NEW, { app: "gateway" }, []]);
});

test("the controller waits for an old proxy that is still draining", async () => {
  const session = cluster(OLD);
  const draining = object("v1", "Pod", "default/draining", { metadata: { labels: { app: "proxy" } } });
  session.clock.after(4000, () => session.api.put(draining));
  session.api.intercept = ({ path }) => {
    if (!path.includes("endpointslices")) return undefined;
    const endpoints = session.api
      .all("Pod")
      .slice(0, 1)
      .map(({ metadata: { name } }) => ({ targetRef: { name } }));
    return { status: 200, body: JSON.stringify({ items: [{ metadata: { name: "slice" }, endpoints }] }) };
  };
  let meanwhile;
  session.clock.after(60_000, () => {
    meanwhile = session.imageNow();
    session.api.remove(draining);
  });
  await handOver(session, PLAN);
  expect([meanwhile, session.imageNow()]).toEqual([OLD, NEW]);
});

test.each([
  ["the new release does not start", { startsPods: false }, /Pod default\/gateway-handover-/],
  ["a proxy is not replaced", { rollsProxies: false }, /Deployment default\/proxy/],
])("the old release goes on alone if %s", async (_, faults, culprit) => {
  const session = cluster(OLD, faults);
  expect((await failureOf(handOver(session, PLAN))).message).toMatch(culprit);
  expect([session.imageNow(), session.selector(), session.api.all("Pod")]).toEqual([OLD, { app: "gateway" }, []]);
});

test("a run that was killed after the controller's change is finished", async () => {
  const session = cluster(NEW);
  session.api.update(session.api.find("Service", "gateway"), { spec: { selector: { [HANDOVER]: "1" } } });
  session.api.put(object("v1", "Pod", "default/temporary", { metadata: { labels: { [HANDOVER]: "1" } } }));
  await handOver(session, PLAN);
  expect([session.selector(), session.api.all("Pod")]).toEqual([{ app: "gateway" }, []]);
});

test("a run that was killed is undone where the settings have gone back to the old release", async () => {
  const image = `gateway:${PLAN.from}`;
  const session = cluster(image);
  session.api.update(session.api.find("Service", "gateway"), { spec: { selector: { [HANDOVER]: "1" } } });
  session.api.put(object("v1", "Pod", "default/temporary", { metadata: { labels: { [HANDOVER]: "1" } } }));
  await handOver(session, { ...PLAN, container: { ...PLAN.container, image } });
  expect([session.selector(), session.api.all("Pod")]).toEqual([{ app: "gateway" }, []]);
});

test("nothing is written on a first install, or from any other release", async () => {
  for (const session of [standInSession(), cluster(NEW), cluster("gateway:v1.6.7")]) {
    await handOver(session, PLAN);
    expect(session.api.writes()).toEqual([]);
  }
});

describe("the plan has the step", () => {
  test.each([
    ["localhost:5000/gateway:v1.9.1", true],
    [`gateway:v1.10.0@sha256:${"0".repeat(64)}`, true],
    ["gateway:v1.9.0", true],
    ["gateway:v1.8.3", false],
    ["gateway:latest", false],
  ])("for the image %s: %s", async (image, has) => {
    const patch = { spec: { template: { spec: { containers: [{ name: "envoy-gateway", image }] } } } };
    const { addons } = await planOf({
      addons: { "envoy-gateway": { patches: [{ target: { kind: "Deployment" }, patch }] } },
    });
    expect(stepsOf(addons[0]).some(({ kind }) => kind === "hand-over")).toBe(has);
  });
});

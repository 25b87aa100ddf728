import { describe, expect, test } from "vitest";
import { mergeAt } from "../../../../kube/fields";
import { failureOf } from "../../fixtures/failures";
import { manifestOf } from "../../fixtures/files";
import { object, workload } from "../../fixtures/objects";
import { HTTPS } from "../../fixtures/plans";
import { preflightOf } from "../../fixtures/preflight";
import { refusal } from "../../stand-ins/api-server";
import { standInSession } from "../../stand-ins/session";

const marked = (live, part = "app", more = {}) =>
  mergeAt(live, ["metadata", "annotations"], { "cluster-addons/owner": `cluster-addons/dev/${part}`, ...more });
const withApp = (...objects) => ({ addons: { app: { manifest: manifestOf(...objects) } } });
const refusalOf = async (...args) => (await failureOf(preflightOf(...args))).message;

describe("an object that a pod needs", () => {
  const CONFIG = object("v1", "ConfigMap", "default/settings");
  const using = (configMap) => withApp(workload("Deployment", "default/web", { pod: { volumes: [{ configMap }] } }));

  test("may not be deleted by the run", async () => {
    expect(await refusalOf(using({ name: "settings" }), [marked(CONFIG)])).toContain(
      "ConfigMap default/settings, which Deployment default/web needs",
    );
  });

  test.each([
    ["is somebody else's", { name: "settings" }, CONFIG],
    ["is kept", { name: "settings" }, marked(CONFIG, "app", { "cluster-addons/kept": "true" })],
    ["is another component's", { name: "settings" }, marked(CONFIG, "app", { "cluster-addons/component": "next" })],
    ["is optional", { name: "settings", optional: true }, marked(CONFIG)],
  ])("may be absent from the plan where it %s", async (_what, volume, live) => {
    await expect(preflightOf(using(volume), [live])).resolves.toBeDefined();
  });
});

describe("the binding of a pod's ServiceAccount", () => {
  const subjects = [{ kind: "ServiceAccount", name: "web", namespace: "default" }];
  const binding = (name) => object("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", name, { subjects });
  const WEB = workload("Deployment", "default/web", { pod: { serviceAccountName: "web" } });

  test("may not be deleted, but may be replaced by another", async () => {
    expect(await refusalOf(withApp(WEB), [marked(binding("old"))])).toContain(
      "ClusterRoleBinding old, which gives ServiceAccount default/web its rights",
    );
    await expect(preflightOf(withApp(WEB, binding("new")), [marked(binding("old"))])).resolves.toBeDefined();
  });
});

describe("the add-on behind edge.ingressClass", () => {
  const CLASS = object("networking.k8s.io/v1", "IngressClass", "proxy");
  const PROXY = workload("Deployment", "default/proxy");
  const settings = (more) => ({ edge: { ingressClass: "proxy" }, https: HTTPS, ...more });

  test("may not be removed", async () => {
    expect(await refusalOf(settings(), [marked(CLASS), marked(PROXY)])).toContain("IngressClass proxy, which Ingress");
  });

  test("may not lose its last workload, but may have it replaced", async () => {
    const live = [marked(CLASS), marked(PROXY)];
    expect(await refusalOf(settings(withApp(CLASS)), live)).toContain(
      "Deployment default/proxy, which serves IngressClass",
    );
    const successor = workload("DaemonSet", "default/proxy");
    await expect(preflightOf(settings(withApp(CLASS, successor)), live)).resolves.toBeDefined();
  });

  test("may not lose the load balancer that has the edge's address, where the class is somebody else's", async () => {
    const status = { loadBalancer: { ingress: [{ ip: "192.0.2.7" }] } };
    const ingress = object("networking.k8s.io/v1", "Ingress", "cluster-addons/cluster-addons", { status });
    const live = [CLASS, marked(ingress, "edge"), marked(object("v1", "Service", "default/proxy", { status }))];
    expect(await refusalOf(settings(), live)).toContain("Service default/proxy, which the edge needs");
  });
});

test("a claim that the first release deployed may leave the stack only once it is marked as kept", async () => {
  const claim = object("v1", "PersistentVolumeClaim", "default/data");
  expect(await refusalOf({}, [marked(claim)])).toMatch(
    /would delete these, with their data.*\n {2}PersistentVolumeClaim default\/data/,
  );
  await expect(preflightOf({}, [marked(claim, "app", { "cluster-addons/kept": "true" })])).resolves.toBeDefined();
  await expect(preflightOf(withApp(claim), [marked(claim)])).resolves.toBeDefined();
});

test("a user who may list claims but not volumes is told so, and the claims are still checked", async () => {
  const session = standInSession({ timeoutSeconds: 30 });
  session.api.intercept = ({ path }) => (/persistentvolumes\b/.test(path) ? refusal(403, "forbidden") : undefined);
  const { warnings } = await preflightOf({}, [], { session });
  expect(warnings.join()).toContain("Whether a PersistentVolume would be lost is not checked");
  const claim = marked(object("v1", "PersistentVolumeClaim", "default/data"));
  expect(await refusalOf({}, [claim], { session })).toContain("with their data");
});

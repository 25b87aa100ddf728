import { describe, expect, test } from "vitest";
import { readStackState } from "../../../cli/stack-state";
import { statusOf } from "../../../cli/status";
import { statusTable } from "../../../cli/status-table";
import { judgeCertificate } from "../../../cluster/site/renewal";
import { bindTask } from "../../../cluster/tasks/table";
import { TASK_VARIABLE } from "../../../cluster/tasks/variables";
import { refTo } from "../../../kube/object";
import { failureOf } from "../fixtures/failures";
import { AVAILABLE, condition, object, workload } from "../fixtures/objects";
import { ADDRESS, workingSite } from "../fixtures/site";
import { ApiServer, refusal } from "../stand-ins/api-server";
import { serveApi } from "../stand-ins/loopback";

const urn = (name) => `urn:pulumi:prod::cluster-addons::type::${name}`;
const secret = (value) => ({ "4dabf18193072939515e22adb298388d": "1b47", plaintext: JSON.stringify(value) });
const component = (name) => ({ urn: urn(name), type: "cluster-addons:index:ReadinessCheck" });

/** A state as `pulumi stack export --show-secrets` prints it, with one passed check of a Deployment. */
async function stateOf(api, status, ...more) {
  const task = {
    do: "await-objects",
    subject: "app",
    objects: [refTo(api.put(workload("Deployment", "app/web", { status })))],
  };
  const environment = { [TASK_VARIABLE]: JSON.stringify({ context: "dev", timeoutSeconds: 600, task }) };
  const inputs = { create: task.do, environment, stdin: secret(await serveApi(api)) };
  const command = {
    urn: `${urn("app-ready")}!`,
    parent: urn("app-ready"),
    inputs,
    outputs: { stdout: secret("null") },
  };
  return readStackState(JSON.stringify({ deployment: { resources: [component("app-ready"), command, ...more] } }));
}

describe("status", () => {
  test("runs the recorded checks with the recorded kubeconfig, and writes nothing", async () => {
    const api = new ApiServer();
    const status = await statusOf(await stateOf(api, AVAILABLE));
    expect(status).toEqual({ stack: "prod", ready: true, checks: [{ check: "app", ready: true, detail: "ready" }] });
    expect(api.writes()).toEqual([]);
  });

  test.each([
    ["a pod that has since died", { ...AVAILABLE, availableReplicas: 0 }, [], "0 of 1 pods available"],
    ["a check that the last up did not pass", AVAILABLE, [component("main-https-issued")], "did not get this far"],
    ["an endpoint that waits for DNS", AVAILABLE, [{ outputs: { endpoint: { state: "pending" } } }], "pending"],
  ])("is not ready with %s", async (_what, deployment, more, words) => {
    const status = await statusOf(await stateOf(new ApiServer(), deployment, ...more));
    expect(status.ready).toBe(false);
    expect(status.checks.filter(({ ready }) => !ready)).toMatchObject([{ detail: expect.stringContaining(words) }]);
  });

  test("uses the provider's kubeconfig, where a check has not run since that changed", async () => {
    const [old, present] = [new ApiServer(), new ApiServer()];
    old.intercept = () => refusal(401, "Unauthorized");
    const cluster = { urn: urn("Cluster::main"), type: "cluster-addons:index:Cluster", parent: urn("main") };
    const inputs = { context: "dev", kubeconfig: secret(await serveApi(present)) };
    const provider = { urn: urn("provider::main"), type: "pulumi:providers:kubernetes", parent: cluster.urn, inputs };
    for (const link of [{ parent: urn("main") }, { outputs: { cluster: "main" } }]) {
      const check = { ...component("app-ready"), ...link };
      const state = await stateOf(old, AVAILABLE, { urn: urn("main") }, cluster, provider, check);
      expect((await statusOf(state)).checks).toMatchObject([{ check: "app", ready: false }]);
    }
    expect(old.requests).toEqual([]);
  });

  test("could not check, with a refusing API server or an empty stack", async () => {
    const api = new ApiServer();
    api.intercept = () => refusal(401, "Unauthorized");
    expect(await failureOf(statusOf(await stateOf(api, AVAILABLE)))).toMatchObject({ exitCode: 3 });
    expect(await failureOf(() => readStackState("{}"))).toMatchObject({ exitCode: 3 });
  });

  test("notices an address that is no longer the one in the outputs", async () => {
    const session = workingSite();
    const task = { do: "await-address", edge: session.site.edge, hosts: ["example.test"], probe: true };
    const stateWith = async (address) => (await bindTask(task).status(session, [address]))[0].verdict.state;
    expect([await stateWith(ADDRESS), await stateWith("192.0.2.99")]).toEqual(["ready", "failed"]);
  });
});

test("the table puts what is wrong first, keeps control characters out, and has colour only when asked", () => {
  const checks = [
    { check: "cert-manager", ready: true, detail: "ready" },
    { check: "HTTPS", ready: false, detail: "one\u001b[2J\ntwo", remedy: "mend it." },
  ];
  expect(statusTable({ stack: "prod", checks }, false).split("\n")).toEqual([
    "Stack prod: 1 of 2 checks not ready.",
    "",
    "NOT READY  HTTPS         one [2J",
    "                         two",
    "                         Fix: mend it.",
    "ok         cert-manager  ready",
    "",
  ]);
  expect(statusTable({ stack: "prod", checks }, true)).toContain("\u001b[31mNOT READY");
});

describe("a certificate with 20 days left", () => {
  const now = Date.parse("2026-03-01T12:00:00Z");
  const ago = (minutes) => new Date(now - minutes * 60_000).toISOString();
  function judged(issuing, status = {}, more = {}) {
    const conditions = [condition("Ready", "True"), ...(issuing ? [{ type: "Issuing", ...issuing }] : [])];
    const certificate = object("cert-manager.io/v1", "Certificate", "a/site", {
      spec: { dnsNames: ["example.test"] },
      status: { notAfter: ago(-20.5 * 1440), conditions, ...status },
    });
    return judgeCertificate({ certificate, attempts: [], now, ...more }, true);
  }
  const FAILED = [
    { status: "False", message: "it broke" },
    { lastFailureTime: ago(1), failedIssuanceAttempts: 4 },
  ];

  test("is fine, also in the first minutes of a renewal", () => {
    expect(judged()).toMatchObject({ state: "ready", detail: "20 days left" });
    expect(judged({ status: "True", lastTransitionTime: ago(1) }).state).toBe("ready");
  });

  test("is not fine once a renewal drags on", () => {
    expect(judged({ status: "True", lastTransitionTime: ago(11) }).state).toBe("progressing");
  });

  test("whose renewal has failed gives the reason, and when the budget allows a retry", () => {
    expect(judged(...FAILED)).toMatchObject({
      state: "failed",
      detail: "20 days left, and the last attempt failed\nit broke",
      remedy: expect.stringContaining("retry-certificate after 2026-03-01T12:14:00Z"),
    });
  });

  test("is fine where what failed was a host that has since been taken back", () => {
    const order = object("acme.cert-manager.io/v1", "Order", "a/order", {
      spec: { dnsNames: ["example.test", "typo.test"] },
    });
    expect(judged(...FAILED, { order }).state).toBe("ready");
  });
});

import { describe, expect, test } from "vitest";
import { probeBuiltIn } from "../../../cluster/objects/admission";
import { awaitObjects } from "../../../cluster/tasks/await-objects";
import { failureOf } from "../fixtures/failures";
import { manifestOf } from "../fixtures/files";
import { object, workload } from "../fixtures/objects";
import { HTTPS, planOf, renderedFrom, SYSTEM_POOL } from "../fixtures/plans";
import { refusal } from "../stand-ins/api-server";
import { assignmentOf, runClusterAddons } from "../stand-ins/engine";
import { kinds } from "../stand-ins/served-kinds";
import { standInSession } from "../stand-ins/session";

const CONTROLLER = "hnc-controller-manager";
const SECRET = { apiVersion: "v1", kind: "Secret", namespace: "hnc-system", name: "hnc-webhook-server-cert" };
const argsOf = (deployment) => deployment.spec.template.spec.containers[0].args;
const switchesOf = (deployment) => argsOf(deployment).filter((arg) => !arg.startsWith("--excluded-namespace="));

describe("HNC's objects", () => {
  test("one replica asks for no rotator, no restart and no leader election, and leaves the Secret to cert-manager", async () => {
    const { find } = await renderedFrom({ addons: { hnc: true } });
    expect(switchesOf(find("Deployment", CONTROLLER))).toEqual([]);
    expect(find("Secret", SECRET.name)).toBeUndefined();
    expect(find("Certificate", "hnc-serving-cert").spec).toMatchObject({
      secretName: SECRET.name,
      dnsNames: ["hnc-webhook-service.hnc-system.svc"],
    });
  });

  test("more replicas elect a leader, and only pods that all know the hierarchy answer the webhooks", async () => {
    const { find } = await renderedFrom({ addons: { hnc: { replicas: 2 } } });
    const [controller, webhooks] = [find("Deployment", CONTROLLER), find("Deployment", `${CONTROLLER}-ha`)];
    expect([controller, webhooks].map(switchesOf)).toEqual([["--enable-leader-election"], ["--webhooks-only"]]);
    const { selector } = find("Service", "hnc-webhook-service").spec;
    expect(webhooks.spec.template.metadata.labels).toEqual(selector);
    expect(controller.spec.template.metadata.labels).not.toEqual(selector);
  });

  test("the other add-ons' namespaces are excluded from its controller and its webhooks, but no route's and no tenant's", async () => {
    const anchor = object("hnc.x-k8s.io/v1alpha2", "SubnamespaceAnchor", "team/child");
    const { find } = await renderedFrom({
      addons: {
        hnc: { excludedNamespaces: ["ci"] },
        tools: { manifest: manifestOf(workload("Deployment", "tools/agent")) },
        tenants: { manifest: manifestOf(anchor) },
      },
      https: { ...HTTPS, routes: [{ host: "example.test", namespace: "web", service: "site", port: 80 }] },
    });
    const excluded =
      "cert-manager ci cluster-addons envoy-gateway-system hnc-system kube-node-lease kube-public kube-system tools".split(
        " ",
      );
    expect(argsOf(find("Deployment", CONTROLLER)).toSorted()).toEqual(
      excluded.map((name) => `--excluded-namespace=${name}`),
    );
    const matchExpressions = [{ key: "kubernetes.io/metadata.name", operator: "NotIn", values: excluded }];
    expect(
      find("ValidatingWebhookConfiguration", "hnc-validating").webhooks.map((one) => one.namespaceSelector),
    ).toEqual([undefined, { matchExpressions }, { matchExpressions, matchLabels: { included: "true" } }]);
  });

  test("it brings cert-manager along, and warns that upstream is archived", async () => {
    const { addons, warnings } = await planOf({ addons: { hnc: true } });
    expect(addons.map(({ name }) => name)).toEqual(["cert-manager", "hnc"]);
    expect(warnings).toEqual([expect.stringContaining("HNC was archived upstream")]);
  });
});

test("its Deployment waits for the check of its Secret, and its webhooks come last, with that check's CA", async () => {
  const run = await runClusterAddons(
    { ...SYSTEM_POOL, addons: { hnc: true } },
    { results: { "await-objects": "Q0E=" } },
  );
  expect(assignmentOf(run.named("main-hnc-setup")).task.secret).toEqual(SECRET);
  expect(run.before("main-hnc-setup")).toContain("main-cert-manager-ready");
  expect(run.before(`main-hnc/Deployment/hnc-system/${CONTROLLER}`)).toContain("main-hnc-setup");
  for (const name of ["MutatingWebhookConfiguration/hnc-mutating", "ValidatingWebhookConfiguration/hnc-validating"]) {
    expect(run.before(`main-hnc/${name}`)).toContain("main-hnc-workloads");
    const { webhooks, metadata } = run.named(`main-hnc/${name}`).inputs;
    expect(new Set(webhooks.map(({ clientConfig }) => clientConfig.caBundle))).toEqual(new Set(["Q0E="]));
    expect(metadata.annotations["cluster-addons/owner"]).toBe("cluster-addons/dev/hnc");
  }
});

test("with more replicas, its Service turns to the webhooks' pods once they are ready, and ahead of the webhooks", async () => {
  const service = "main-hnc/Service/hnc-system/hnc-webhook-service";
  const run = await runClusterAddons(
    { ...SYSTEM_POOL, addons: { hnc: { replicas: 2 } } },
    { results: { "await-objects": "Q0E=" } },
  );
  expect(run.before(service)).toContain("main-hnc-workloads");
  expect(run.before("main-hnc/ValidatingWebhookConfiguration/hnc-validating")).toContain(service);
});

describe("the checks", () => {
  const task = { do: "await-objects", subject: "the set-up", objects: [], secret: SECRET };
  const secretWith = (data) => object("v1", "Secret", `hnc-system/${SECRET.name}`, { data });

  test("a Secret that lacks a key is not filled, and a filled one gives its CA", async () => {
    const session = standInSession({ timeoutSeconds: 5 });
    session.api.put(secretWith({ "tls.key": "a2V5" }));
    expect((await failureOf(awaitObjects(session, task))).message).toContain("it has no tls.crt, ca.crt yet");
    session.api.put(secretWith({ "tls.key": "a2V5", "tls.crt": "Y3J0", "ca.crt": "Q0E=" }));
    expect(await awaitObjects(standInSession({ api: session.api }), task)).toBe("Q0E=");
  });

  test("it works only once its configuration has a status and its webhook refuses a bad request", async () => {
    const { api, client } = standInSession();
    api.serve(kinds("hnc.x-k8s.io/v1alpha2", ["SubnamespaceAnchor"], ["HNCConfiguration"]));
    api.put(object("v1", "Namespace", "hnc-system"), object("hnc.x-k8s.io/v1alpha2", "HNCConfiguration", "config"));
    expect((await probeBuiltIn(client, "hnc", "hnc-system")).detail).toContain("has no status yet");
    api.put(object("hnc.x-k8s.io/v1alpha2", "HNCConfiguration", "config", { status: { resources: [] } }));
    expect((await probeBuiltIn(client, "hnc", "hnc-system")).detail).toContain("not in force yet");
    api.admit = () =>
      refusal(403, 'admission webhook "subnamespaceanchors.hnc.x-k8s.io" denied the request: unmanaged');
    expect((await probeBuiltIn(client, "hnc", "hnc-system")).state).toBe("ready");
  });
});

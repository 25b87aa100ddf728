import { describe, expect, test } from "vitest";
import { decideCrds } from "../../../../cluster/preflight/crds";
import { readPolicies, systemNamespaceOf } from "../../../../cluster/preflight/policies/read-policies";
import { fingerprintOf, withFingerprint } from "../../../../kube/fingerprint";
import { namespaceNamed } from "../../../../kube/object";
import { PROTECTED_NAMESPACES, systemPoolPolicies } from "../../../sandbox/stand-ins/aks/admission-policies";
import { manifestOf } from "../../fixtures/files";
import { node } from "../../fixtures/nodes";
import { crd, object, workload } from "../../fixtures/objects";
import { renderedFrom } from "../../fixtures/plans";
import { preflightOf } from "../../fixtures/preflight";
import { refusal } from "../../stand-ins/api-server";
import { kinds } from "../../stand-ins/served-kinds";
import { standInSession } from "../../stand-ins/session";

const GATEKEEPER = "constraints.gatekeeper.sh/v1beta1";
const CONSTRAINT = "K8sAzureV1UniqueServiceSelector";
const AUTOMATIC = { cluster: { context: "dev", policies: "aks-automatic" } };
const app = (objects, more = {}) => ({
  addons: { app: { manifest: manifestOf(...objects), namespace: "app", ...more } },
});
const WEB = workload("Deployment", "app/web");

describe("the policies of a cluster", () => {
  function clusterWith(spec, ...others) {
    const session = standInSession();
    const match = { excludedNamespaces: ["legacy"] };
    session.api.serve(kinds(GATEKEEPER, [], [CONSTRAINT]));
    session.api.put(object(GATEKEEPER, CONSTRAINT, "azurepolicy", { spec: { ...spec, match } }), ...others);
    return session;
  }
  const read = ({ client, lines }, declared) => readPolicies(client, declared, (line) => lines.push(line));
  const scoped = (action) => ({
    enforcementAction: "scoped",
    scopedEnforcementActions: [{ action }, { action: "dryrun" }],
  });

  test("are none on any other cluster, which is asked one question", async () => {
    const session = standInSession();
    expect(await read(session)).toEqual({});
    expect(session.api.requests).toHaveLength(1);
    expect(await systemNamespaceOf(session.client, () => {})).toBe("kube-system");
  });

  test.each([
    [{ enforcementAction: "deny" }, true],
    [scoped("deny"), true],
    [{ enforcementAction: "warn" }, false],
    [scoped("warn"), false],
  ])("with the constraint %j include Safeguards: %s", async (spec, isEnforced) => {
    expect(await read(clusterWith(spec))).toEqual(isEnforced ? { safeguards: { excludedNamespaces: ["legacy"] } } : {});
  });

  test("protect the namespaces that AKS lists, unless it only audits them", async () => {
    const [policy, binding] = systemPoolPolicies();
    const session = clusterWith({}, policy, binding);
    expect((await read(session)).managedSystem).toEqual({ protectedNamespaces: PROTECTED_NAMESPACES });
    expect(await systemNamespaceOf(session.client, () => {})).toBe("kube-public");
    session.api.update(binding, { spec: { validationActions: ["Audit"] } });
    expect((await read(session)).managedSystem).toBeUndefined();
  });

  test("that the user may not read are a warning, which the setting settles", async () => {
    const session = clusterWith({});
    session.api.intercept = ({ path }) => (/selectors|aks-managed/.test(path) ? refusal(403, "forbidden") : undefined);
    expect(await read(session, "aks-automatic")).toHaveProperty("managedSystem");
    expect(session.lines).toEqual([]);
    await read(session);
    expect(session.lines).toEqual([expect.stringContaining("Set cluster.policies")]);
  });
});

describe("the dry runs", () => {
  const denial = (policy) =>
    refusal(403, `forbidden: ValidatingAdmissionPolicy '${policy}' with binding 'b' denied request: No`);
  function answering(reply, kind = "Pod") {
    const session = standInSession({ timeoutSeconds: 30 });
    session.api.admit = (sent) => (sent.kind === kind ? reply : sent);
    return { session };
  }

  test("are not made on any other cluster", async () => {
    const { session } = answering(denial("aks-managed-baseline-seccomp"));
    await preflightOf(app([WEB]), [], { session });
    const sent = session.api.requests.filter(({ method }) => method !== "GET");
    expect(sent.map(({ body }) => body.kind)).toEqual(["SelfSubjectAccessReview"]);
  });

  test("find a pod that is denied though its Deployment is not, and store nothing", async () => {
    const { session } = answering(denial("aks-managed-baseline-seccomp"));
    await expect(preflightOf({ ...AUTOMATIC, ...app([WEB]) }, [], { session })).rejects.toThrow(
      /Deployment app\/web: No \(aks-managed-baseline-seccomp\)\nFix: .*addons.app.patches.*--excluded-ns app/,
    );
    expect(session.api.writes()).toEqual([]);
  });

  test("leave out what is applied already", async () => {
    const settings = { ...AUTOMATIC, ...app([WEB]) };
    const web = (await renderedFrom(settings)).find("Deployment", "web");
    const live = [namespaceNamed("app"), withFingerprint(web, fingerprintOf(web))];
    expect((await preflightOf(settings, live, answering(denial("aks-managed-baseline-seccomp")))).warnings).toEqual([]);
  });

  test("believe somebody else's policy only in the object's own namespace", async () => {
    const run = (live) => preflightOf({ ...AUTOMATIC, ...app([WEB]) }, live, answering(denial("nothing-in-default")));
    expect((await run([])).warnings).toEqual([expect.stringContaining("Not all of app is checked")]);
    await expect(run([namespaceNamed("app")])).rejects.toThrow("nothing-in-default");
  });

  test("that the login may not make are a warning", async () => {
    const { warnings } = await preflightOf(
      { ...AUTOMATIC, ...app([WEB]) },
      [],
      answering(refusal(403, "cannot create")),
    );
    expect(warnings).toEqual([
      "Not all of app is checked against AKS's policies: a dry run of Deployment app/web is forbidden.",
    ]);
  });

  test("take a forbidden mutating webhook for AKS's block only before Kubernetes 1.36", async () => {
    const webhook = object("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "inject");
    const run = (gitVersion) => {
      const { session } = answering(refusal(403, "cannot create"), webhook.kind);
      session.api.intercept = ({ path }) =>
        path === "/version" ? { status: 200, body: JSON.stringify({ gitVersion }) } : undefined;
      return preflightOf({ ...AUTOMATIC, ...app([webhook]) }, [], { session });
    };
    await expect(run("v1.35.5")).rejects.toThrow(/only from Kubernetes 1.36/);
    expect((await run("v1.36.1")).warnings).toEqual([expect.stringContaining("is forbidden")]);
  });
});

test("the proxies, which no dry run shows, may not tolerate the system pool", async () => {
  const settings = { ...AUTOMATIC, edge: {}, placement: { pool: "system" } };
  await expect(preflightOf(settings)).rejects.toThrow(/Envoy's proxy pods\nFix: set placement.pool to any/);
});

test("an operator's Services with one selector are refused only if they share a port", async () => {
  const service = (name, port, more = {}) =>
    object("v1", "Service", `app/${name}`, { spec: { selector: { app: "db" }, ports: [{ port }], ...more } });
  const run = (...services) => preflightOf({ ...AUTOMATIC, ...app(services) });
  await run(service("a", 80), service("b", 81), service("peers", 80, { clusterIP: "None" }));
  await expect(run(service("a", 80), service("b", 80))).rejects.toThrow("port: Service app/a, Service app/b.");
});

describe("with node auto-provisioning", () => {
  const pool = (name, template = {}) => object("karpenter.sh/v1", "NodePool", name, { spec: { template } });
  const GPU = pool("gpu", {
    metadata: { labels: { team: "ml" } },
    spec: {
      taints: [{ key: "gpu", effect: "NoSchedule" }],
      requirements: [{ key: "kubernetes.io/arch", operator: "In", values: ["amd64"] }],
    },
  });
  function run(placement, pools, cluster = AUTOMATIC) {
    const session = standInSession({ timeoutSeconds: 30 });
    session.api.serve(kinds("karpenter.sh/v1", [], ["NodePool"]));
    const nodes = [node("hosted", { taints: ["CriticalAddonsOnly=true:NoSchedule"] })];
    return preflightOf({ ...cluster, ...app([WEB], { placement }) }, pools, { session, nodes });
  }
  const tolerations = ["gpu:NoSchedule"];

  test.each([
    [{}, pool("default")],
    [{ nodeSelector: { "karpenter.azure.com/sku-family": "D" } }, pool("default")],
    [{ tolerations, nodeSelector: { team: "ml", "karpenter.sh/nodepool": "gpu", "kubernetes.io/arch": "amd64" } }, GPU],
  ])("pods placed with %j need no node yet", async (placement, nodePool) => {
    expect((await run(placement, [nodePool])).warnings).toEqual([]);
  });

  test.each([
    [{ pool: "apps" }, pool("default")],
    [{ nodeSelector: { team: "ml" } }, pool("default")],
    [{}, GPU],
    [{ tolerations, nodeSelector: { "kubernetes.io/arch": "arm64" } }, GPU],
    [{ tolerations, nodeSelector: { "karpenter.sh/nodepool": "cpu" } }, GPU],
  ])("pods placed with %j, which no NodePool suits, are refused", async (placement, nodePool) => {
    await expect(run(placement, [nodePool])).rejects.toThrow(
      /Fix: no NodePool .* Set addons.app.placement.pool to any/,
    );
  });

  test("any other cluster's Karpenter stays a doubt", async () => {
    expect((await run({}, [GPU], {})).warnings).toEqual([expect.stringContaining("Karpenter may add a node")]);
  });
});

test("capacity counts the proxy's second container as Safeguards raise it", async () => {
  const run = (cpu) => {
    const small = { ...node("small"), status: { allocatable: { cpu, memory: "16Gi", pods: "110" } } };
    return preflightOf({ cluster: { context: "dev", policies: "aks-safeguards" }, edge: {} }, [], { nodes: [small] });
  };
  await run("400m");
  await expect(run("250m")).rejects.toThrow(/needed: 300m CPU/);
});

describe("AKS's managed Gateway API", () => {
  const gateway = (version, more = {}) =>
    crd("Gateway", "gateway.networking.k8s.io", {
      annotations: { "gateway.networking.k8s.io/bundle-version": version, ...more },
    });
  const decide = (version, manager = "aks", addon = "envoy-gateway") =>
    decideCrds(addon, [
      { wanted: gateway("v1.6.1"), live: gateway(version, { "app.kubernetes.io/managed-by": manager }) },
    ]);

  test("of Kubernetes 1.36 serves Envoy Gateway as it is", () => {
    expect(decide("v1.5.1")).toMatchObject({ apply: [], refusals: [] });
  });

  test.each([
    ["v1.4.1", /Upgrade the cluster to 1.36, or set addons.envoy-gateway.version to v1.6.7, or set edge.gatewayClass/],
    ["v1.3.0", /Upgrade the cluster to 1.36, or set edge.gatewayClass/],
  ])("at %s is refused with what works on it", (version, fix) => {
    expect(decide(version).refusals).toEqual([expect.stringMatching(fix)]);
  });

  test("changes nothing for another owner's CRDs, and excuses no other add-on", () => {
    expect(decide("v1.5.1", "Helm").refusals).toEqual([expect.stringContaining("the way they were installed")]);
    expect(decide("v1.5.1", "aks", "istio").refusals).toEqual([expect.stringContaining("a release of istio")]);
  });
});

import { describe, expect, test } from "vitest";
import { PHASES } from "../../../addons/descriptor";
import { finishedObjects } from "../../../plan/addon/addon-plan";
import { failureOf } from "../fixtures/failures";
import { manifestOf } from "../fixtures/files";
import { crd, object, webhookConfiguration, workload } from "../fixtures/objects";
import { HTTPS, planOf, SYSTEM_POOL } from "../fixtures/plans";

const addon = (objects, more = {}) => ({ manifest: manifestOf(...objects), ...more });
const small = (name, more) => addon([object("v1", "ConfigMap", `default/${name}`)], more);
const names = ({ addons }) => addons.map(({ name }) => name);
const phaseOf = (plan, name) =>
  PHASES.find((phase) => plan.objectsIn(phase).some(({ metadata }) => metadata.name === name));

describe("phases", () => {
  test.each([
    ["a Namespace", "namespaces", object("v1", "Namespace", "it")],
    ["a CRD", "crds", crd("Gadget", "example.test")],
    [
      "Gateway API's upgrade policy",
      "crds",
      object("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy", "safe-upgrades.gateway.networking.k8s.io"),
    ],
    ["a Service", "config", object("v1", "Service", "app/it")],
    ["a fail-open webhook", "config", webhookConfiguration("it", { failurePolicy: "Ignore" })],
    ["another add-on's custom resource", "config", object("cert-manager.io/v1", "Issuer", "app/it")],
    ["a Job", "workloads", workload("Job", "app/it")],
    ["a webhook with no failure policy, which fails closed", "webhooks", webhookConfiguration("it")],
    ["an APIService", "webhooks", object("apiregistration.k8s.io/v1", "APIService", "it")],
    ["the add-on's own custom resource", "resources", object("example.test/v1", "Widget", "app/it")],
  ])("%s is in %s", async (_, phase, given) => {
    const plan = await planOf({ addons: { app: addon([given, crd("Widget", "example.test")]), "cert-manager": true } });
    expect(
      phaseOf(
        plan.addons.find(({ name }) => name === "app"),
        given.metadata.name,
      ),
    ).toBe(phase);
  });

  test.each([
    ["envoy-gateway", "certgen", "setup"],
    ["ingress-nginx", "ingress-nginx-admission-create", "setup"],
    ["ingress-nginx", "ingress-nginx-admission-patch", "late-jobs"],
  ])("%s's Job %s is in %s", async (name, job, phase) => {
    expect(phaseOf((await planOf({ addons: { [name]: true } })).addons[0], job)).toBe(phase);
  });
});

describe("the add-ons", () => {
  test("come after those that they need, whatever the order of the settings", async () => {
    const addons = { a: small("a", { dependsOn: ["c"] }), c: small("c", { dependsOn: ["b"] }), b: small("b") };
    expect(names(await planOf({ addons }))).toEqual(["b", "c", "a"]);
  });

  test.each([
    [{ https: HTTPS }, ["envoy-gateway", "cert-manager"]],
    [{ https: HTTPS, edge: { controller: "ingress-nginx" } }, ["cert-manager", "ingress-nginx"]],
    [{ https: HTTPS, edge: { gatewayClass: "traefik" } }, ["cert-manager"]],
    [{ edge: {} }, ["envoy-gateway"]],
    [{ addons: { "cert-manager": false } }, []],
  ])("for %j are %j", async (settings, expected) => {
    expect(names(await planOf(settings))).toEqual(expected);
  });

  test("may not wait for cert-manager while they bring the CRDs that it needs", async () => {
    const plan = planOf({ https: HTTPS, addons: { "envoy-gateway": { dependsOn: ["cert-manager"] } } });
    expect((await failureOf(plan)).message).toContain(
      "cert-manager waits for envoy-gateway: it needs the Gateway API's CRDs",
    );
  });

  test("may not hold the same object", async () => {
    const plan = planOf({ addons: { a: small("same"), b: small("same") } });
    expect((await failureOf(plan)).message).toContain("ConfigMap default/same belongs to both a and b");
  });

  test("may share a namespace that only one of them describes", async () => {
    const labelled = object("v1", "Namespace", "shared", { metadata: { labels: { team: "a" } } });
    expect(names(await planOf({ addons: { a: addon([labelled]), b: small("b", { namespace: "shared" }) } }))).toEqual([
      "a",
      "b",
    ]);
  });

  test("whose manifests cannot be read are all named at once", async () => {
    const { message } = await failureOf(planOf({ addons: { a: { manifest: "a.yaml" }, b: { manifest: "b.yaml" } } }));
    expect(message).toMatch(/manifest of a.*manifest of b/s);
  });
});

describe("cert-manager's Gateway support", () => {
  const dns01 = { ...HTTPS, acme: { server: "staging", dns01: { cloudflare: {} } } };

  test.each([
    ["HTTP-01 on Envoy Gateway", true, { https: HTTPS }],
    ["HTTP-01 on an existing Gateway", true, { https: HTTPS, edge: { gateway: "infra/main" } }],
    ["a user who asks for it", true, { addons: { "cert-manager": { gatewayApi: true } } }],
    ["cert-manager beside an edge with no HTTPS", false, { addons: { "cert-manager": true }, edge: {} }],
    ["HTTP-01 on ingress-nginx", false, { https: HTTPS, edge: { controller: "ingress-nginx" } }],
    ["HTTP-01 on an Ingress class", false, { https: HTTPS, edge: { ingressClass: "traefik" } }],
    ["DNS-01", false, { https: dns01 }],
    ["the user's own issuer", false, { https: { hosts: HTTPS.hosts, issuerRef: { name: "corp-ca" } } }],
  ])("for %s is %s", async (_, needed, settings) => {
    const certManager = (await planOf(settings)).addons.find(({ name }) => name === "cert-manager");
    const flagged = finishedObjects(certManager).filter((one) => JSON.stringify(one).includes("--enable-gateway-api"));
    expect(flagged.map(({ metadata }) => metadata.name)).toEqual(needed ? ["cert-manager"] : []);
  });
});

describe("a finished object", () => {
  const finished = async (given, more) => {
    const plan = await planOf({ ...SYSTEM_POOL, addons: { app: addon([given], more) } });
    return { ...finishedObjects(plan.addons[0])[0], warnings: plan.warnings };
  };

  test.each([
    [undefined, { "kubernetes.azure.com/mode": "system" }],
    [{ pool: "tools" }, { "kubernetes.azure.com/agentpool": "tools" }],
    [false, undefined],
  ])("of an add-on with the placement %j selects %j", async (placement, nodeSelector) => {
    const { spec } = await finished(workload("Deployment", "default/it"), { placement });
    expect(spec.template.spec.nodeSelector).toEqual(nodeSelector);
  });

  test("that is a Job stays after it has run, so that it can be checked", async () => {
    const { spec } = await finished(workload("Job", "default/it", { spec: { ttlSecondsAfterFinished: 0 } }));
    expect(spec).not.toHaveProperty("ttlSecondsAfterFinished");
  });

  test("that is a DaemonSet gets a warning, with the way out, only if the selector narrows it", async () => {
    const agent = workload("DaemonSet", "default/agent");
    expect((await finished(agent)).warnings).toEqual([
      expect.stringContaining("set addons.app.daemonSets to everywhere"),
    ]);
    expect((await finished(agent, { placement: { tolerations: ["a:NoSchedule"] } })).warnings).toEqual([]);
  });
});

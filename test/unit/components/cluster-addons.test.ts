import * as pulumi from "@pulumi/pulumi";
import { describe, expect, test } from "vitest";
import { ClusterAddons } from "../../../components";
import { namespaceNamed } from "../../../kube/object";
import { manifestOf } from "../fixtures/files";
import { TOKEN } from "../fixtures/kubeconfig";
import { crd, object, webhookConfiguration, workload } from "../fixtures/objects";
import { HTTPS, SYSTEM_POOL, withSmallManifests } from "../fixtures/plans";
import {
  assignmentOf,
  COMMAND,
  EDGE_ADDRESS,
  isSecret,
  runClusterAddons,
  runProgram,
  taintedCluster,
} from "../stand-ins/engine";
import { serveApi } from "../stand-ins/loopback";
import { CERT_MANAGER_KINDS } from "../stand-ins/served-kinds";

const CERT_MANAGER = { ...SYSTEM_POOL, addons: { "cert-manager": true } };
const SITE = { ...SYSTEM_POOL, https: HTTPS };
const CERTIFICATE = "main-https/Certificate/cluster-addons/cluster-addons";
const GATEWAY = "main-edge/Gateway/cluster-addons/cluster-addons";
const CONTROLLER = "main-cert-manager/Deployment/cert-manager/cert-manager";

const app = (...objects) => ({
  ...SYSTEM_POOL,
  addons: { app: { manifest: manifestOf(...objects), namespace: "app" } },
});
const configMap = (level) => object("v1", "ConfigMap", "app/settings", { data: { level } });
const triggersOf = (run, name) => run.named(name).inputs.triggers;

let usualRun;
/** Made once, for the tests that only read it. */
function siteRun() {
  usualRun ??= runClusterAddons(SITE);
  return usualRun;
}

function expectInOrder(run, names) {
  for (const [index, name] of names.slice(1).entries()) expect(run.before(name), name).toContain(names[index]);
}

describe("the preflight", () => {
  test.each([false, true])(
    "refuses with a plain error before anything is registered (preview: %s)",
    async (preview) => {
      const resources = [];
      const run = runClusterAddons({ addons: { "cert-manager": true } }, { preview, resources });
      await expect(run).rejects.toSatisfy(pulumi.RunError.isInstance);
      await expect(run).rejects.toThrow("cert-manager cannot be scheduled");
      expect(resources.filter(({ type }) => type !== "pulumi:pulumi:Stack")).toEqual([]);
    },
  );

  test("is never reached with bad settings", async () => {
    const api = taintedCluster();
    await expect(runClusterAddons({ timeoutSeconds: 0 }, { api })).rejects.toThrow("timeoutSeconds is 0");
    expect(api.requests).toEqual([]);
  });

  test("also runs where the kubeconfig is another resource's output", async () => {
    const api = taintedCluster();
    const kubeconfig = await serveApi(api);
    const run = await runProgram(async () => {
      const config = withSmallManifests({ ...CERT_MANAGER, kubeconfig: pulumi.output(kubeconfig) });
      return (await ClusterAddons.fromConfig("main", config)).outputs;
    });
    expect(api.requests.map(({ path }) => path)).toContainEqual(expect.stringMatching(/^\/api\/v1\/nodes/));
    expect(run.outputs.addons).toEqual({ "cert-manager": { namespace: "cert-manager" } });
  });
});

describe("an add-on", () => {
  test("is installed phase by phase, with its pods checked before its webhooks and its own resources last", async () => {
    const run = await runClusterAddons(
      app(
        object("example.test/v1", "Widget", "app/first"),
        webhookConfiguration("app"),
        workload("Deployment", "app/server"),
        configMap("info"),
        crd("Widget", "example.test"),
      ),
    );
    expectInOrder(run, [
      "main-app/Namespace/app",
      "main-app/ConfigMap/app/settings",
      "main-app/Deployment/app/server",
      "main-app-workloads",
      "main-app/ValidatingWebhookConfiguration/app",
      "main-app-ready",
      "main-app/Widget/app/first",
    ]);
    expect(run.before("main-app/Deployment/app/server")).toContain("main-app-crds");
    expect(run.before("main-app/ConfigMap/app/settings")).not.toContain("main-app-crds");
  });

  test("has dependency edges in proportion to its objects, and every pod still waits for all of its config", async () => {
    const many = (make) => Array.from({ length: 30 }, (_, index) => make(`app/item-${index}`));
    const configMaps = many((name) => object("v1", "ConfigMap", name));
    const run = await runClusterAddons(app(...configMaps, ...many((name) => workload("Deployment", name))));
    expect(run.resources.flatMap(({ dependsOn }) => dependsOn).length).toBeLessThan(4 * 60);
    expect(run.before("main-app/Deployment/app/item-29")).toEqual(
      expect.arrayContaining(many((name) => `main-app/ConfigMap/${name}`)),
    );
    expect(run.named("main-app-before-workloads").inputs).not.toHaveProperty("create");
  });

  test("hands the provider no null, which one since 4.30 would keep", async () => {
    const containers = [{ name: "main", image: "app:1", resources: { limits: { cpu: null, memory: "1Gi" } } }];
    const run = await runClusterAddons(app(workload("Deployment", "app/server", { pod: { containers } })));
    const { spec } = run.named("main-app/Deployment/app/server").inputs;
    expect(spec.template.spec.containers[0].resources).toEqual({ limits: { memory: "1Gi" } });
  });

  test("keeps what its checks print a secret in the state", async () => {
    const run = await runClusterAddons(app(workload("Deployment", "app/server")));
    expect(run.named("main-app-ready").request.additionalsecretoutputsList).toEqual(["stderr"]);
  });

  test("has its Jobs awaited only after its webhooks, which they may need", async () => {
    const run = await runClusterAddons(
      app(workload("Job", "app/migrate"), workload("Deployment", "app/server"), webhookConfiguration("app")),
    );
    const awaited = (check) => assignmentOf(run.named(check)).task.objects.map(({ kind }) => kind);
    expect(awaited("main-app-workloads")).toEqual(["Deployment"]);
    expect(awaited("main-app-ready")).toContain("Job");
  });

  test("waits for those that it depends on, and for no others", async () => {
    const manifest = manifestOf(configMap("info"));
    const addons = {
      "cert-manager": true,
      "ingress-nginx": true,
      app: { manifest, namespace: "app", dependsOn: ["cert-manager"] },
    };
    const run = await runClusterAddons({ ...SYSTEM_POOL, addons });
    expect(run.before("main-app/Namespace/app")).toContain("main-cert-manager-ready");
    expect(run.before("main-ingress-nginx-ready").join()).not.toContain("cert-manager");
  });

  test("has its pods placed and marked by the transformation", async () => {
    const { inputs } = (await runClusterAddons(CERT_MANAGER)).named(CONTROLLER);
    expect(inputs.spec.template.spec).toMatchObject({
      tolerations: [{ key: "CriticalAddonsOnly", operator: "Exists" }],
      nodeSelector: { "kubernetes.io/os": "linux", "kubernetes.azure.com/mode": "system" },
    });
    expect(inputs.metadata.annotations).toMatchObject({
      "cluster-addons/owner": "cluster-addons/dev/cert-manager",
      "pulumi.com/patchFieldManager": "cluster-addons",
      "pulumi.com/waitFor": "jsonpath={.metadata.uid}",
    });
  });

  test("keeps its CRDs' bodies out of the state", async () => {
    const widget = crd("Widget", "example.test", { annotations: { note: "part-of-the-body" } });
    const run = await runClusterAddons(app(widget));
    expect(assignmentOf(run.named("main-app-crds")).task.crds).toEqual(["widgets.example.test v1"]);
    expect(JSON.stringify(run.resources)).not.toContain("part-of-the-body");
  });

  test("keeps its namespace at destroy, and nothing else", async () => {
    const { resources } = await runClusterAddons(CERT_MANAGER);
    expect(resources.filter(({ request }) => request.retainondelete).map(({ name }) => name)).toEqual([
      "main-cert-manager/Namespace/cert-manager",
    ]);
  });

  test("keeps an object's identity when a manifest moves it to another API version", async () => {
    const widgets = crd("Widget", "example.test", { versions: ["v1beta1", "v1"] });
    const run = await runClusterAddons(app(widgets, object("example.test/v1", "Widget", "app/first")));
    expect(JSON.stringify(run.named("main-app/Widget/app/first").request.aliasesList)).toContain(
      "kubernetes:example.test/v1beta1:Widget",
    );
  });

  test("cert-manager is ready only when its probe passes", async () => {
    const run = await runClusterAddons(CERT_MANAGER);
    expect(assignmentOf(run.named("main-cert-manager-ready")).task.probe).toEqual({
      addon: "cert-manager",
      namespace: "cert-manager",
    });
  });

  test("has its own timeout, or else the stack's", async () => {
    const addons = { "cert-manager": { timeoutSeconds: 30 }, "envoy-gateway": true };
    const run = await runClusterAddons({ ...SYSTEM_POOL, addons, timeoutSeconds: 90 });
    expect(assignmentOf(run.named("main-cert-manager-ready")).timeoutSeconds).toBe(30);
    expect(assignmentOf(run.named("main-envoy-gateway-ready")).timeoutSeconds).toBe(90);
  });
});

describe("the provider", () => {
  test("upserts, applies server-side, and serves every object", async () => {
    const { resources, named } = await siteRun();
    expect(named("main").inputs).toMatchObject({
      context: "dev",
      upsertExistingObjects: "true",
      enableServerSideApply: "true",
    });
    const providers = resources
      .filter(({ type }) => type.startsWith("kubernetes:"))
      .map(({ request }) => request.provider);
    expect([...new Set(providers)]).toEqual([expect.stringContaining("pulumi:providers:kubernetes::main")]);
  });
});

describe("a check", () => {
  test("is deleted before it is replaced, and starts Node with no shell", async () => {
    const commands = (await siteRun()).resources.filter(({ type, inputs }) => type === COMMAND && inputs.create);
    expect(commands.length).toBeGreaterThan(5);
    for (const { name, request, inputs } of commands) {
      expect(request.deletebeforereplace, name).toBe(true);
      expect(inputs.interpreter).toEqual(["node", "-e", "require('cluster-addons/runner')"]);
    }
  });

  test("has the same triggers on a second run", async () => {
    const all = ({ resources }) =>
      Object.fromEntries(
        resources.filter(({ type }) => type === COMMAND).map(({ name, inputs }) => [name, inputs.triggers]),
      );
    expect(all(await siteRun())).toEqual(all(await runClusterAddons(SITE)));
  });

  describe("runs again", () => {
    const server = workload("Deployment", "app/server");
    const remade = taintedCluster();
    remade.update(namespaceNamed("kube-system"), { metadata: { uid: "another-cluster" } });

    test.each([
      ["a ConfigMap beside its pods changes", "debug", {}],
      ["a guarded object is made anew", "info", { uidOf: (name) => `new-${name}` }],
      ["the cluster is made anew", "info", { api: remade }],
    ])("when %s", async (_, level, options) => {
      const first = await runClusterAddons(app(server, configMap("info")));
      const second = await runClusterAddons(app(server, configMap(level)), options);
      expect(triggersOf(second, "main-app-ready")).not.toEqual(triggersOf(first, "main-app-ready"));
    });
  });
});

describe("HTTPS", () => {
  test("has no Certificate before the gate, and no gate before the issuer and the address", async () => {
    const run = await siteRun();
    const issuer = "main-https/ClusterIssuer/cluster-addons-letsencrypt-production";
    expectInOrder(run, ["main-cert-manager-ready", issuer, "main-https-issuer", "main-https-gate"]);
    expectInOrder(run, ["main-edge-address", "main-https-gate", CERTIFICATE, "main-https-issued", "main-https-proof"]);
    expect(assignmentOf(run.named("main-https-gate")).task.do).toBe("pass-gate");
  });

  test("builds Envoy's edge in order: certgen, the controller, the proxy's settings, the class, the Gateway", async () => {
    expectInOrder(await siteRun(), [
      "main-envoy-gateway/MutatingWebhookConfiguration/topology-injector",
      "main-envoy-gateway/Job/envoy-gateway-system/certgen",
      "main-envoy-gateway-setup",
      "main-envoy-gateway/Deployment/envoy-gateway-system/envoy-gateway",
      "main-envoy-gateway-ready",
      "main-edge/EnvoyProxy/envoy-gateway-system/cluster-addons",
      "main-edge/GatewayClass/cluster-addons",
      GATEWAY,
      "main-edge/HTTPRoute/cluster-addons/cluster-addons-http-1",
      "main-edge-address",
    ]);
  });

  test("creates no Ingress before ingress-nginx's webhook is proved, and warns of its retirement", async () => {
    const run = await runClusterAddons({ ...SITE, edge: { controller: "ingress-nginx" } });
    expect(run.before("main-edge/Ingress/cluster-addons/cluster-addons")).toContain("main-ingress-nginx-ready");
    expect(assignmentOf(run.named("main-ingress-nginx-ready")).task.probe.addon).toBe("ingress-nginx");
    expect(run.warnings).toContainEqual(expect.stringContaining("ingress-nginx was retired"));
  });

  test("starts cert-manager after the Gateway API CRDs, without waiting for Envoy Gateway's pods", async () => {
    const before = (await siteRun()).before(CONTROLLER);
    expect(before).toContain("main-envoy-gateway-crds");
    expect(before).not.toContain("main-envoy-gateway-ready");
  });

  test("passes the gate again when a host is added", async () => {
    const first = await siteRun();
    const second = await runClusterAddons({
      ...SITE,
      https: { ...HTTPS, hosts: [...HTTPS.hosts, "api.example.test"] },
    });
    expect(triggersOf(second, "main-https-gate")).not.toEqual(triggersOf(first, "main-https-gate"));
  });

  test("gates and proves again when the edge's controller changes, and keeps the address known", async () => {
    const first = await siteRun();
    const patch = { spec: { minReadySeconds: 1 } };
    const patches = [{ target: { kind: "Deployment", name: "envoy-gateway" }, patch }];
    const second = await runClusterAddons({ ...SITE, addons: { "envoy-gateway": { patches } } });
    const again = (step) => `${triggersOf(second, step)}` !== `${triggersOf(first, step)}`;
    expect(["main-edge-address", "main-https-gate", "main-https-issued", "main-https-proof"].filter(again)).toEqual([
      "main-https-gate",
      "main-https-proof",
    ]);
    expect(assignmentOf(first.named("main-envoy-gateway-ready")).task.lease.namespace).toBe("envoy-gateway-system");
  });

  test("looks for the marker that the canary serves, which differs between clusters", async () => {
    const api = taintedCluster();
    api.update(namespaceNamed("kube-system"), { metadata: { uid: "another-cluster" } });
    const markerOf = (run) => assignmentOf(run.named("main-https-gate")).task.site.marker;
    const [first, second] = [await siteRun(), await runClusterAddons(SITE, { api })];
    const canary = first.named("main-edge/HTTPRoute/cluster-addons/cluster-addons-http-1");
    expect(JSON.stringify(canary.inputs)).toContain(markerOf(first));
    expect(markerOf(second)).not.toBe(markerOf(first));
  });

  test.each([
    ["public", { acme: { server: "production" } }],
    ["none", { acme: { server: "staging" } }],
    ["issuer", { issuerRef: { name: "corp-ca" } }],
  ])("proves the chain with the trust %s for %j", async (trust, issuer) => {
    const run = await runClusterAddons({ ...SYSTEM_POOL, https: { hosts: HTTPS.hosts, ...issuer } });
    expect(assignmentOf(run.named("main-https-proof")).task.proof.trust).toBe(trust);
  });

  test("with waitForDns off, keeps a Certificate that exists, even in a preview that knows no address", async () => {
    const api = taintedCluster().serve(CERT_MANAGER_KINDS);
    const metadata = { annotations: { "cluster-addons/owner": "cluster-addons/dev/https" } };
    api.put(object("cert-manager.io/v1", "Certificate", "cluster-addons/cluster-addons", { metadata }));
    const run = await runClusterAddons({ ...SITE, https: { ...HTTPS, waitForDns: false } }, { api, preview: true });
    expect(run.before(CERTIFICATE)).toContain("main-https-gate");
  });
});

describe("the stack", () => {
  test("exports the edge, the endpoint and the issuer", async () => {
    expect((await siteRun()).outputs).toMatchObject({
      schemaVersion: 1,
      clusterIssuer: "cluster-addons-letsencrypt-production",
      edge: {
        addresses: [EDGE_ADDRESS],
        dnsRecords: HTTPS.hosts.map((name) => ({ name, type: "A", value: EDGE_ADDRESS })),
        parentRef: { name: "cluster-addons", namespace: "cluster-addons", sectionName: "https" },
      },
      endpoint: { state: "ready", verified: true, url: "https://example.test" },
    });
  });

  test("reports an endpoint as verified only when the proof says so", async () => {
    const { outputs } = await runClusterAddons(SITE, { results: { "prove-https": false } });
    expect(outputs.endpoint).toMatchObject({ state: "ready", verified: false });
  });

  test("lists every resource in a first preview, with no outputs yet and no write to the cluster", async () => {
    const names = ({ resources }) => resources.map(({ name }) => name).sort();
    const preview = await runClusterAddons(SITE, { preview: true });
    expect(names(preview)).toEqual(names(await siteRun()));
    expect(preview.outputs).toBeUndefined();
    expect(preview.api.writes()).toEqual([]);
  });

  test("holds the kubeconfig and the issuer's credentials only as secrets", async () => {
    const acme = { server: "production", dns01: { cloudflare: {} }, secrets: { cloudflare: { token: "dns-token" } } };
    const { resources } = await runClusterAddons({ ...SYSTEM_POOL, https: { hosts: HTTPS.hosts, acme } });
    const inputs = resources.map((resource) => resource.inputs);
    const inClear = JSON.stringify(inputs, (_, value) => (isSecret(value) ? "[secret]" : value));
    for (const credential of [TOKEN, btoa("dns-token")]) {
      expect(JSON.stringify(inputs)).toContain(credential);
      expect(inClear).not.toContain(credential);
    }
  });
});

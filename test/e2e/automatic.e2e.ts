// The real engine, API server, admission policies and controllers. Azure, Gatekeeper and Karpenter are stand-ins.

import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startSandbox } from "../sandbox";
import { mutationPolicy } from "../sandbox/stand-ins/aks/admission-policies";
import { AUTOMATIC, EXCLUDED_NAMESPACE, makeAutomatic, PROVISIONED_NODE } from "../sandbox/stand-ins/aks/automatic";
import { enforceAdmissions } from "../sandbox/stand-ins/azure/aks";
import { putCluster } from "../sandbox/stand-ins/azure/estate";
import { hasReleases } from "../upstream";
import { faultsOf } from "./commands";
import { APP, errorOf, expectQuiet, expectSite, httpsFrom, manifestIn, point, succeeded } from "./scenario";

const AKS = { cluster: { aks: { name: "aks", resourceGroup: "rg-cluster" } } };
const CONTEXT = { cluster: { context: "sandbox" } };

function workload(kind, name, container = {}, pod = {}, metadata = {}) {
  const labels = { app: name };
  const containers = [{ name: "main", image: "example.test/agent:1", ...container }];
  const template = { metadata: { labels }, spec: { containers, ...pod } };
  const spec = kind === "Job" ? { template } : { selector: { matchLabels: labels }, template };
  return { apiVersion: kind === "Job" ? "batch/v1" : "apps/v1", kind, metadata: { name, ...metadata }, spec };
}

const hook = (event, container = {}, pod = {}) =>
  workload("Job", event, container, { restartPolicy: "Never", ...pod }, { annotations: { "helm.sh/hook": event } });

function chartIn(stack, name, objects) {
  mkdirSync(join(stack.dir, name, "templates"), { recursive: true });
  writeFileSync(join(stack.dir, name, "Chart.yaml"), `{ apiVersion: v2, name: ${name}, version: 1.0.0 }`);
  manifestIn(stack, `${name}/templates/objects`, objects);
  return `./${name}`;
}

describe.skipIf(!hasReleases)("AKS Automatic", () => {
  let sandbox, stop;

  beforeAll(async () => {
    sandbox = await startSandbox({ https: true, azure: true, helm: 4 });
    putCluster(sandbox.arm, "aks", "rg-cluster", AUTOMATIC);
    stop = await makeAutomatic(sandbox);
  });
  afterAll(async () => {
    stop?.();
    await sandbox?.stop();
  });

  test("what its policies would deny is refused in one preview, each with its setting", async () => {
    const stack = await sandbox.stack("denied", CONTEXT);
    const hostPath = { volumes: [{ name: "root", hostPath: { path: "/" } }] };
    const addon = (name, objects, more = {}) => ({
      manifest: manifestIn(stack, name, objects),
      namespace: name,
      ...more,
    });
    const rules = [{ apiGroups: [""], resources: ["nodes/proxy"], verbs: ["get"] }];
    const settings = { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "settings" } };
    const addons = {
      "cert-manager": { placement: { pool: "system" } },
      named: addon("named", [workload("Deployment", "named")], { placement: { pool: "apps" } }),
      agent: addon("agent", [workload("DaemonSet", "agent", {}, hostPath)], { daemonSets: "everywhere" }),
      spared: addon("spared", [workload("DaemonSet", "spared", {}, hostPath)], { namespace: EXCLUDED_NAMESPACE }),
      dns: addon("dns", [settings], { namespace: "kube-system" }),
      flux: addon("flux", [settings], { namespace: "flux-system" }),
      scraper: addon("scraper", [
        { apiVersion: "rbac.authorization.k8s.io/v1", kind: "ClusterRole", metadata: { name: "scraper" }, rules },
      ]),
      hooked: {
        chart: chartIn(stack, "hooked", [settings, hook("pre-delete", { image: "busybox" })]),
        namespace: "hooked",
      },
    };
    stack.configure({ ...CONTEXT, addons });
    await sandbox.apply(mutationPolicy("1.35"));
    const error = errorOf(await stack.preview().finally(() => sandbox.apply(mutationPolicy("1.36"))));

    expect(error).toMatch(
      /Deployment cert-manager\/cert-manager-webhook\s+Fix: set addons.cert-manager.placement.pool to any/,
    );
    expect(error).toMatch(/MutatingWebhookConfiguration cert-manager-webhook: .*\s+Fix: .*only from Kubernetes 1.36/);
    expect(error).toMatch(/Fix: no NodePool \(default, system-surge\).*addons.named.placement.pool to any/);
    expect(error).toMatch(/DaemonSet agent\/agent\s+Fix: .*addons.agent.daemonSets to tolerate/);
    expect(error).toMatch(/DaemonSet agent\/agent: HostPath.*\s+Fix: .*addons.agent.patches.*--excluded-ns agent/);
    expect(error).toMatch(/ConfigMap kube-system\/settings: .*\s+Fix: use a namespace of your own.*addons.dns.patches/);
    expect(error).toMatch(/ConfigMap flux-system\/settings: .*\s+Fix: use a namespace of your own/);
    expect(error).toMatch(/ClusterRole scraper: Granting nodes\/proxy.*\s+Fix: .*addons.scraper.patches/);
    expect(error).toMatch(/Job hooked\/pre-delete: Avoiding the latest tag/);
    expect(error).not.toMatch(/spared|leaderelection|pool to system/);
  });

  describe("the default install", () => {
    let stack;
    const hosts = ["shop.test"];

    test("serves HTTPS on the managed Gateway API, from a node that did not exist", async () => {
      point(sandbox, hosts, sandbox.loadBalancer.nextAddress);
      stack = await sandbox.stack("default", { ...AKS, addons: { site: APP }, https: httpsFrom(sandbox.acme, hosts) });
      const { output } = succeeded(await stack.up());
      await expectSite(hosts, sandbox.acme.root);
      expect(output).not.toMatch(/cannot be scheduled|Going on without|is checked against/);
      expect(new Set(sandbox.kubelet.placements().map(({ node }) => node))).toEqual(new Set([PROVISIONED_NODE]));
      const gateways = await sandbox.get("crd", "gateways.gateway.networking.k8s.io");
      expect(gateways.metadata.annotations["gateway.networking.k8s.io/bundle-version"]).toBe("v1.5.1");
    });

    test("leaves Safeguards nothing to cap or to reserve", async () => {
      const containers = (await sandbox.list("deployments")).flatMap(({ spec }) => spec.template.spec.containers);
      const sizeOf = (name) => containers.find((container) => container.name === name).resources;
      expect(sizeOf("envoy")).toEqual({ requests: { cpu: "100m", memory: "512Mi" }, limits: { cpu: "1" } });
      expect(sizeOf("cert-manager-webhook")).toEqual({
        requests: { cpu: "100m", memory: "100Mi" },
        limits: { cpu: "1" },
      });
    });

    test("has no drift", async () => {
      const generations = async () => (await sandbox.list("deployments")).map(({ metadata }) => metadata.generation);
      const before = await generations();
      await enforceAdmissions(sandbox);
      expect(succeeded(await stack.up(["--skip-preview"])).output).toMatch(/Resources:\s+\d+ unchanged\s+Duration/);
      await expectQuiet(stack);
      expect(await faultsOf(stack)).toEqual([]);
      expect(await generations()).toEqual(before);
    });
  });

  test("ingress-nginx, HNC and a chart with hooks install through a context alone, with no drift, and uninstall", async () => {
    const stack = await sandbox.stack("others", CONTEXT);
    const tiny = { resources: { requests: { cpu: "5m", memory: "16Mi" }, limits: { memory: "32Mi" } } };
    const critical = { tolerations: [{ key: "CriticalAddonsOnly", operator: "Exists" }] };
    const service = (name) => ({
      apiVersion: "v1",
      kind: "Service",
      metadata: { name },
      spec: { selector: { app: "db" }, ports: [{ port: 80 }] },
    });
    const objects = [
      workload("Deployment", "db", tiny, critical),
      service("db"),
      service("db-read"),
      hook("pre-install", tiny, critical),
    ];
    const db = { chart: chartIn(stack, "db", objects), namespace: "db" };
    stack.configure({
      ...CONTEXT,
      addons: { "cert-manager": { existing: true }, "ingress-nginx": true, hnc: true, db },
    });
    succeeded(await stack.up());
    const slices = await sandbox.list("endpointslices", "db");
    expect(slices.map(({ endpoints }) => endpoints.length)).toEqual([1, 1]);
    await enforceAdmissions(sandbox);
    await expectQuiet(stack);
    expect(await faultsOf(stack)).toEqual([]);
    succeeded(await stack.destroy());
  });
});

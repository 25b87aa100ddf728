import { describe, expect, test } from "vitest";
import { isSafeguarded } from "../../../azure/policies/policies";
import { parseSettings } from "../../../config/settings";
import { edgeObjects } from "../../../plan/edge/edge-plan";
import { loadPlan, partsOf } from "../../../plan/stack";
import { mutated, serviceViolations } from "../../sandbox/stand-ins/aks/safeguard-rules";
import { hasReleases, releases } from "../../upstream";
import { manifestOf } from "../fixtures/files";
import { object, workload } from "../fixtures/objects";
import { emptyStore, HTTPS, OWNER, planOf, renderedFrom } from "../fixtures/plans";

const on = (policies) => ({ cluster: { context: "dev", policies } });
const fitted = (policies, ...objects) =>
  renderedFrom({ ...on(policies), addons: { app: { manifest: manifestOf(...objects), namespace: "app" } } });
const podOf = ({ spec }) => spec.template.spec;
const running = (container, pod = {}) =>
  workload("Deployment", "app/web", { pod: { containers: [{ name: "main", image: "app:1", ...container }], ...pod } });

describe("under Deployment Safeguards, a container", () => {
  test.each([
    ["with nothing gets the least requests and a whole CPU", undefined, ["100m", "100Mi"], { cpu: "1" }],
    [
      "with small requests and limits has them raised",
      { requests: { cpu: "5m", memory: "16Mi" }, limits: { cpu: 0.05, memory: "32M" } },
      ["100m", "100Mi"],
      { cpu: "100m", memory: "100Mi" },
    ],
    ["with only limits requests them", { limits: { cpu: 2, memory: "1Gi" } }, [2, "1Gi"], { cpu: 2, memory: "1Gi" }],
    ["that requests much is not limited below that", { requests: { cpu: "3" } }, ["3", "100Mi"], { cpu: "3" }],
    [
      "keeps its other resources",
      { limits: { "nvidia.com/gpu": 1 } },
      ["100m", "100Mi"],
      { cpu: "1", "nvidia.com/gpu": 1 },
    ],
  ])("%s", async (_, resources, [cpu, memory], limits) => {
    const initContainers = [{ name: "init", image: "app:1", resources }];
    const pod = podOf(
      (await fitted("aks-safeguards", running({ resources }, { initContainers }))).find("Deployment", "web"),
    );
    for (const container of [...pod.containers, ...pod.initContainers])
      expect(container.resources).toEqual({ requests: { cpu, memory }, limits });
  });

  test("in an excluded namespace is left alone", async () => {
    const { find } = await fitted("aks-safeguards", workload("Deployment", "kube-system/dns"));
    expect(podOf(find("Deployment", "dns")).containers[0].resources).toBeUndefined();
  });

  test("of the proxy keeps the size that a patch gives it", async () => {
    const container = { resources: { requests: { cpu: "2", memory: "1Gi" }, limits: { cpu: "4" } } };
    const patch = { spec: { provider: { kubernetes: { envoyDeployment: { container } } } } };
    const { edges } = await planOf({
      ...on("aks-safeguards"),
      edge: { patches: [{ target: { kind: "EnvoyProxy" }, patch }] },
    });
    expect(edges.flatMap(edgeObjects).find(({ kind }) => kind === "EnvoyProxy")).toMatchObject(patch);
  });
});

test.each([
  ["team-*", "team-a", "a-team"],
  ["*-system", "flux-system", "flux-system-2"],
  ["*dev*", "my-dev-1", "prod"],
  ["legacy", "legacy", "legacy-2"],
])("the exclusion %s covers %s and not %s", (pattern, excluded, other) => {
  const policies = { safeguards: { excludedNamespaces: [pattern] } };
  expect([isSafeguarded(policies, excluded), isSafeguarded(policies, other)]).toEqual([false, true]);
});

describe("Services with one selector", () => {
  const service = (name, spec = {}) =>
    object("v1", "Service", `app/${name}`, { spec: { selector: { app: "web" }, ...spec } });

  test("select the same pods by different labels, and the load balancer's stays as it is", async () => {
    const services = [service("a"), service("b"), service("public", { type: "LoadBalancer" })];
    const { find } = await fitted("aks-safeguards", running({}), workload("Deployment", "app/other"), ...services);
    const selectors = services.map(({ metadata }) => find("Service", metadata.name).spec.selector);
    expect(new Set(selectors.map((selector) => JSON.stringify(selector))).size).toBe(3);
    expect(selectors[2]).toEqual({ app: "web" });
    const { selector, template } = find("Deployment", "web").spec;
    for (const labels of selectors) expect(template.metadata.labels).toMatchObject(labels);
    expect(selector).toEqual({ matchLabels: { app: "web" } });
    expect(find("Deployment", "other").spec.template.metadata.labels).toEqual({ app: "other" });
  });

  test("stay as they are where an operator makes their pods", async () => {
    const { find } = await fitted("aks-safeguards", service("a"), service("b"));
    expect(find("Service", "b").spec.selector).toEqual({ app: "web" });
  });
});

describe("on AKS Automatic", () => {
  const rights = (name, resources) => [
    object("rbac.authorization.k8s.io/v1", "Role", `kube-system/${name}`, { rules: [{ resources, verbs: ["get"] }] }),
    object("rbac.authorization.k8s.io/v1", "RoleBinding", `kube-system/${name}`, {
      roleRef: { kind: "Role", name },
      subjects: [{ kind: "ServiceAccount", name: "web", namespace: "app" }],
    }),
  ];
  const controller = (args) => running({ args }, { serviceAccountName: "web" });
  const inSystem = ({ objects }) =>
    objects.filter(({ metadata }) => metadata.namespace === "kube-system").map(({ metadata }) => metadata.name);

  test.each([
    [["--leader-election-namespace=kube-system"], ["--leader-election-namespace=app"]],
    [
      ["--leader-elect-resource-namespace", "kube-system", "--watch", "kube-system"],
      ["--leader-elect-resource-namespace", "app", "--watch", "kube-system"],
    ],
  ])("the lock of %j moves to the controller's namespace, and no other right does", async (args, moved) => {
    const all = [controller(args), ...rights("lock", ["leases"]), ...rights("keys", ["leases", "secrets"])];
    const rendered = await fitted("aks-automatic", ...all);
    expect(podOf(rendered.find("Deployment", "web")).containers[0].args).toEqual(moved);
    expect(inSystem(rendered)).toEqual(["keys", "keys"]);
  });

  test.each([
    ["no flag names it", "aks-automatic", []],
    ["there are only Safeguards", "aks-safeguards", ["--leader-election-namespace=kube-system"]],
  ])("a lock stays where %s", async (_, policies, args) => {
    expect(inSystem(await fitted(policies, controller(args), ...rights("lock", ["leases"])))).toEqual(["lock", "lock"]);
  });

  test("a manifest's toleration of the system pool is dropped, and its others stay", async () => {
    const tolerations = [
      { key: "CriticalAddonsOnly", operator: "Exists" },
      { key: "gpu", operator: "Exists" },
    ];
    const { find } = await fitted("aks-automatic", running({}, { tolerations }));
    expect(podOf(find("Deployment", "web")).tolerations).toEqual([tolerations[1]]);
  });

  test("a chart in kube-system is refused before its record is looked for", async () => {
    const settings = parseSettings({
      ...on("aks-automatic"),
      addons: { dns: { chart: "./dns", namespace: "kube-system" } },
    });
    await expect(loadPlan(settings, OWNER, emptyStore())).rejects.toThrow(/set addons.dns.namespace to a namespace/);
  });

  test.skipIf(!hasReleases)("upstream's built-ins and the canary need nothing that AKS denies or resizes", async () => {
    const edge = { controller: "ingress-nginx" };
    const settings = parseSettings({ ...on("aks-automatic"), addons: { hnc: true }, edge, https: HTTPS });
    const plan = await loadPlan(settings, OWNER, { ...emptyStore(), mirror: releases });
    const objects = partsOf(plan).flatMap((part) => part.objects);
    expect(inSystem({ objects })).toEqual([]);
    expect(JSON.stringify(objects)).not.toContain("leader-election-namespace=kube-system");
    const services = objects.filter(({ kind }) => kind === "Service");
    expect(services.flatMap((service) => serviceViolations(service, services))).toEqual([]);
    const workloads = objects.filter(({ spec }) => spec?.template);
    expect(workloads).toHaveLength(8);
    for (const { kind, metadata, spec } of workloads)
      expect(mutated(kind, metadata.name, spec.template).spec.containers).toEqual(spec.template.spec.containers);
  });
});

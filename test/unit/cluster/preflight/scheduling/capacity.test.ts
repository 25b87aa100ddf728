import { describe, expect, test } from "vitest";
import { PREFLIGHT_SECONDS, preflight } from "../../../../../cluster/preflight/preflight";
import { parseSettings } from "../../../../../config/settings";
import { type Fields, mergeAt } from "../../../../../kube/fields";
import type { KubeObject } from "../../../../../kube/object";
import { type Plan, planStack } from "../../../../../plan/stack";
import { claim } from "../../../../../transforms/annotations";
import { failureOf } from "../../../fixtures/failures";
import { node, taintedNodes } from "../../../fixtures/nodes";
import { object, workload } from "../../../fixtures/objects";
import { HTTPS, OWNER, planOf, SYSTEM_POOL } from "../../../fixtures/plans";
import { ApiServer, refusal } from "../../../stand-ins/api-server";
import { CERT_MANAGER_KINDS, GATEWAY_API_KINDS, kinds } from "../../../stand-ins/served-kinds";
import { standInSession } from "../../../stand-ins/session";

const AUTOSCALER = object("v1", "ConfigMap", "kube-system/cluster-autoscaler-status");

function asking(cpu: string, memory = "0"): Fields {
  return { containers: [{ name: "main", image: "app:1", resources: { requests: { cpu, memory } } }] };
}

function app(cpu: string, { kind = "Deployment", name = "app", pod = {}, spec = {} } = {}): KubeObject {
  return workload(kind, `default/${name}`, { pod: { ...asking(cpu), ...pod }, spec });
}

let podsMade = 0;
function podOn(nodeName: string, spec: Fields, { namespace = "default", metadata = {}, phase = "Running" } = {}) {
  const rest = { metadata, spec: { ...spec, nodeName }, status: { phase } };
  return object("v1", "Pod", `${namespace}/pod-${podsMade++}`, rest);
}

function ownedBy(kind: string, name: string) {
  return { metadata: { ownerReferences: [{ kind, name }] } };
}

function cluster(...objects: KubeObject[]): ApiServer {
  const api = new ApiServer().serve([
    ...CERT_MANAGER_KINDS,
    ...GATEWAY_API_KINDS,
    ...kinds("node.k8s.io/v1", [], ["RuntimeClass"]),
    ...kinds("karpenter.sh/v1", [], ["NodePool"]),
  ]);
  for (const each of objects) api.put(each);
  return api;
}

/** One node, with 40m of its 4 CPUs free. */
function nearlyFull(spec: Fields = {}, options: Parameters<typeof podOn>[2] = {}): KubeObject[] {
  return [node("a"), podOn("a", { ...asking("3960m"), ...spec }, options)];
}

function planWith(objects: KubeObject[], settings: Fields = {}): Plan {
  const manifest = objects.map((each) => ({ object: each, origin: "app.yaml:1" }));
  const addon = { name: "app", settings: {}, source: { addon: "app", path: "app.yaml" }, manifest };
  return planStack(parseSettings({ cluster: { context: "dev" }, ...settings }), OWNER, [addon]);
}

async function warningsOf(api: ApiServer, plan: Plan | KubeObject[]): Promise<string> {
  const session = standInSession({ api, timeoutSeconds: PREFLIGHT_SECONDS });
  return (await preflight(session, Array.isArray(plan) ? planWith(plan) : plan)).warnings.join("\n");
}

async function refusalOf(api: ApiServer, plan: Plan | KubeObject[]): Promise<string> {
  return (await failureOf(warningsOf(api, plan))).message;
}

function forbidding(api: ApiServer, pattern: RegExp): ApiServer {
  api.intercept = ({ path }) => (pattern.test(path) ? refusal(403, "forbidden") : undefined);
  return api;
}

describe("a system node with 99% of its CPU requested", () => {
  const full = (): KubeObject[] => [...taintedNodes(), podOn("system-0", asking("3960m", "1Gi"))];
  const plan = planWith([app("100m")], SYSTEM_POOL);

  test("is refused, with needed against free and a way out", async () => {
    const api = cluster(...full());
    expect(await refusalOf(api, plan)).toBe(
      [
        "app cannot be scheduled: there is not enough CPU for Deployment default/app.",
        "  needed: 100m CPU, 0Mi memory, 1 pod",
        "  free for this stack on system-0: 40m CPU, 15360Mi memory, 109 pods",
        "Fix: make room on the nodes that fit, add or enlarge one, or choose other nodes with placement.pool.",
        "",
        "Nothing was changed.",
      ].join("\n"),
    );
    expect(api.writes()).toEqual([]);
  });

  test("takes a pod that needs exactly what is left", async () => {
    expect(await warningsOf(cluster(...full()), planWith([app("40m")], SYSTEM_POOL))).toBe("");
    expect(await refusalOf(cluster(...full()), planWith([app("41m")], SYSTEM_POOL))).toContain("41m CPU");
  });

  test("is no obstacle once another pool is chosen", async () => {
    const placement = { pool: "blast", tolerations: ["workload=blast:NoSchedule"] };
    expect(await warningsOf(cluster(...full()), planWith([app("100m")], { placement }))).toBe("");
  });

  test.each([
    ["the cluster autoscaler", AUTOSCALER],
    ["Karpenter", object("karpenter.sh/v1", "NodePool", "default")],
  ])("gets a warning where %s runs", async (name, sign) => {
    const warnings = await warningsOf(cluster(...full(), sign), plan);
    expect(warnings).toMatch(/needed: 100m CPU.*\n.*system-0: 40m CPU/);
    expect(warnings).toContain(`Going on, because ${name} may add a node.`);
  });

  test("is not looked at with preflight: false", async () => {
    const api = cluster(...full());
    expect(await warningsOf(api, planWith([app("100m")], { ...SYSTEM_POOL, preflight: false }))).toBe("");
    expect(api.requests.filter(({ path }) => /\/(nodes|pods)/.test(path))).toEqual([]);
  });
});

describe("a second up", () => {
  const ours = (cpu = "40m"): KubeObject => podOn("a", asking(cpu), ownedBy("ReplicaSet", "app-5d9c7b"));

  test("does not count our running pods against themselves", async () => {
    expect(await warningsOf(cluster(...nearlyFull(), ours()), [app("40m")])).toBe("");
  });

  test.each([
    ["a Deployment with a longer name", ownedBy("ReplicaSet", "app-two-5d9c7b")],
    ["another namespace", { ...ownedBy("ReplicaSet", "app-5d9c7b"), namespace: "kube-system" }],
  ])("does not take the pod of %s for ours", async (_, options) => {
    const api = cluster(...nearlyFull(), podOn("a", asking("40m"), options));
    expect(await refusalOf(api, [app("40m")])).toContain("on a: 0m CPU");
  });

  test("refuses one more replica than there is room for", async () => {
    const message = await refusalOf(cluster(...nearlyFull(), ours()), [app("40m", { spec: { replicas: 2 } })]);
    expect(message).toMatch(/needed: 80m CPU.*\n.*on a: 40m CPU.*\nFix: .*fewer replicas/);
  });

  test("warns when a larger pod fits only in the place of the old one", async () => {
    expect(await warningsOf(cluster(...nearlyFull(), ours("30m")), [app("40m")])).toContain("its old pods");
  });

  test("lets our pods keep their room on a node that is overcommitted", async () => {
    const job = app("1", { kind: "Job", name: "job" });
    const api = cluster(...nearlyFull(), ours("500m"), claim(job, OWNER, "app"));
    expect(await warningsOf(api, [app("500m"), job])).toContain("the next run of Job default/job");
  });

  test("goes on when the node was cordoned under our pods, but not when the placement no longer fits", async () => {
    const cordoned = cluster(node("a", { unschedulable: true }), ours());
    expect(await warningsOf(cordoned, [app("40m")])).toMatch(/been cordoned\n.*\nGoing on, because no new pod/);
    const moved = planWith([app("40m")], SYSTEM_POOL);
    expect(await refusalOf(cluster(node("a"), ours()), moved)).toContain("no label kubernetes.azure.com/mode");
  });

  test("counts the room that our pods hold on a node that was cordoned since", async () => {
    const api = cluster(node("a", { unschedulable: true }), ours("3"), node("b"), podOn("b", asking("3")));
    const second = app("1", { kind: "Job", name: "job", spec: { parallelism: 2 } });
    expect(await warningsOf(api, [app("3"), second])).toContain("There may be no room for Job default/job.");
  });

  test.each(["DaemonSet", "StatefulSet", "ReplicaSet"])("knows the pods of a %s", async (kind) => {
    const api = cluster(...nearlyFull(), podOn("a", asking("40m"), ownedBy(kind, "app")));
    expect(await warningsOf(api, [app("40m", { kind })])).toBe("");
  });
});

describe("what is counted", () => {
  test("memory and pod slots, like CPU", async () => {
    const hungry = app("0", { pod: asking("0", "1.5Gi") });
    expect(await refusalOf(cluster(node("a"), podOn("a", asking("0", "15Gi"))), [hungry])).toMatch(
      /not enough memory .*\n.* 1536Mi memory.*\n.* 1024Mi memory/,
    );
    const crowd = Array.from({ length: 110 }, () => podOn("a", asking("0")));
    expect(await refusalOf(cluster(node("a"), ...crowd), [app("0")])).toContain("not enough pod slots");
  });

  test.each(["Succeeded", "Failed"])("not a pod that has %s", async (phase) => {
    expect(await warningsOf(cluster(...nearlyFull({}, { phase })), [app("1")])).toBe("");
  });

  test("no CPU for a pod that asks for none, even on an overcommitted node", async () => {
    expect(await warningsOf(cluster(node("a"), podOn("a", asking("5"))), [app("0")])).toBe("");
  });

  test("whole pods, which cannot be split between nodes", async () => {
    const three = [app("2100m", { spec: { replicas: 3 } })];
    expect(await refusalOf(cluster(node("a"), node("b")), three)).toContain("not enough CPU");
    expect(await warningsOf(cluster(node("a"), node("b"), node("c")), three)).toBe("");
  });

  test("workloads together, on the nodes that they are confined to", async () => {
    const pod = { nodeSelector: { "kubernetes.io/hostname": "a" } };
    const objects = [app("3", { pod }), app("2", { pod, name: "two" }), app("1m", { name: "roaming" })];
    expect(await refusalOf(cluster(node("a"), node("b")), objects)).toMatch(
      /for Deployment default\/app, Deployment default\/two\.\n {2}needed: 5000m CPU.*\n.* on a: 4000m CPU.*\nFix/,
    );
  });

  test("a DaemonSet on every node that fits, before the other pods", async () => {
    const daemon = app("1", { kind: "DaemonSet", name: "agent" });
    expect(await refusalOf(cluster(...nearlyFull(), node("b")), [daemon])).toMatch(
      /needed on each node: 1000m CPU.*\n.* on a: 40m CPU.*\nFix/,
    );
    expect(await refusalOf(cluster(node("a"), node("b")), [daemon, app("3001m")])).toContain("on a: 3000m CPU");
  });

  test("a RuntimeClass's overhead, and its tolerations except for a DaemonSet", async () => {
    const runtime = object("node.k8s.io/v1", "RuntimeClass", "vm", {
      overhead: { podFixed: { cpu: "250m" } },
      scheduling: { tolerations: [{ key: "vm", operator: "Exists" }] },
    });
    const api = cluster(node("a", { taints: ["vm:NoSchedule"] }), runtime);
    expect(await refusalOf(api, [app("4", { pod: { runtimeClassName: "vm" } })])).toContain("needed: 4250m CPU");
    const daemon = app("1", { kind: "DaemonSet", pod: { runtimeClassName: "vm" } });
    expect(await refusalOf(api, [daemon])).toContain("the taint vm:NoSchedule");
  });

  test("nothing for no replicas or a suspended Job, and no more of a Job's pods than its completions", async () => {
    const job = (name: string, cpu: string, spec: Fields): KubeObject => app(cpu, { kind: "Job", name, spec });
    const objects = [
      app("9", { spec: { replicas: 0 } }),
      job("held", "9", { suspend: true }),
      job("once", "3", { parallelism: 5, completions: 1 }),
    ];
    expect(await warningsOf(cluster(node("a")), objects)).toBe("");
  });

  test("one pod of a Job that has yet to run", async () => {
    expect(await refusalOf(cluster(...nearlyFull()), [app("41m", { kind: "Job" })])).toContain("for Job default/app.");
  });
});

describe("the pods that controllers make", () => {
  const withFree = (cpu: number, ...more: KubeObject[]): ApiServer =>
    cluster(node("a"), podOn("a", asking(`${4000 - cpu}m`)), ...more);
  const https = (more: Fields = {}): Promise<Plan> => planOf({ https: { ...HTTPS, ...more } });

  test("Envoy's proxy needs room for its shutdown manager too", async () => {
    expect(await refusalOf(withFree(109), await planOf({ edge: {} }))).toContain(
      "for Envoy's proxy pods.\n  needed: 110m CPU, 544Mi memory, 1 pod",
    );
  });

  test("one solver must fit beside the edge, and the others may take turns", async () => {
    expect(await refusalOf(withFree(119), await https())).toMatch(/the ACME solver pods\.\n {2}needed: 120m CPU/);
    expect(await warningsOf(withFree(120), await https())).toContain("pods that end and free their room");
    expect(await warningsOf(withFree(130), await https())).toBe("");
  });

  test("a solver is no reason to refuse once the certificate exists, or while DNS may be missing", async () => {
    const plan = await https();
    const secret = object("v1", "Secret", `cluster-addons/${plan.sites[0]?.settings.secretName}`);
    expect(await warningsOf(withFree(110, secret), plan)).toContain("the next run of the ACME solver pods");
    expect(await warningsOf(withFree(110), await https({ waitForDns: false }))).toContain("the next run of the ACME");
  });

  test("DNS-01 needs no solver", async () => {
    const acme = { ...HTTPS.acme, challenge: "dns-01", dns01: { cloudflare: {} } };
    expect(await warningsOf(withFree(110), await https({ acme }))).toBe("");
  });

  test("the solver's size follows cert-manager's flag", async () => {
    const args = ["--acme-http01-solver-resource-request-cpu=1"];
    const controller = app("0", { name: "cert-manager", pod: { containers: [{ name: "main", args }] } });
    const plan = await https();
    const addons = plan.addons.map((addon) =>
      addon.name === "cert-manager"
        ? { ...addon, objectsIn: (phase: string) => (phase === "workloads" ? [controller] : []) }
        : addon,
    );
    expect(await refusalOf(withFree(500), { ...plan, addons })).toContain("solver pods.\n  needed: 1000m CPU");
  });

  test("our proxy and solvers do not count against a second up, but another Gateway's proxy does", async () => {
    const proxyOf = (name: string): KubeObject => {
      const labels = {
        "gateway.envoyproxy.io/owning-gateway-namespace": "cluster-addons",
        "gateway.envoyproxy.io/owning-gateway-name": name,
      };
      return podOn("a", asking("110m", "544Mi"), { namespace: "envoy-gateway-system", metadata: { labels } });
    };
    const solvers = HTTPS.hosts.map((_, index) =>
      podOn("a", asking("10m", "64Mi"), {
        namespace: "cluster-addons",
        ...ownedBy("Challenge", `cluster-addons-1-2-${index}`),
      }),
    );
    expect(await warningsOf(withFree(130, proxyOf("cluster-addons"), ...solvers), await https())).toBe("");
    expect(await refusalOf(withFree(130, proxyOf("other")), await https())).toContain("Envoy's proxy pods");
  });
});

describe("where it cannot be sure, it warns and goes on", () => {
  const priorityClass = (rest: Fields): KubeObject =>
    object("scheduling.k8s.io/v1", "PriorityClass", "high", { value: 1000, ...rest });
  const important = app("1", { pod: { priorityClassName: "high" } });

  test.each<[string, KubeObject[], KubeObject[]]>([
    [
      "pods that are terminating",
      nearlyFull({}, { metadata: { deletionTimestamp: "2026-03-01T12:00:00Z" } }),
      [app("1")],
    ],
    ["other pods that will end", nearlyFull({ restartPolicy: "Never" }), [app("1")]],
    ["preemption", nearlyFull({ priority: -1 }), [app("1")]],
    ["preemption", [...nearlyFull(), priorityClass({})], [important]],
    ["preemption", nearlyFull(), [important, priorityClass({})]],
    ["preemption", [...nearlyFull(), priorityClass({ globalDefault: true })], [app("1")]],
    ["pods that end and free their room", [node("a")], [app("3", { kind: "Job", spec: { parallelism: 2 } })]],
    ["pods that end and free their room", [node("a")], [app("3"), app("3", { kind: "Job" })]],
    ["the scheduler picks", [node("a"), node("b")], [app("2", { spec: { replicas: 2 } }), app("3", { name: "big" })]],
    [
      "the scheduler picks",
      [node("a"), node("b")],
      [app("3500m"), app("1", { kind: "DaemonSet", pod: { nodeName: "a" } })],
    ],
    ["the scheduler batch has rules", nearlyFull(), [app("1", { pod: { schedulerName: "batch" } })]],
    ["is not a quantity", [node("a")], [app("1 core")]],
    ["the cluster autoscaler may add a node", [AUTOSCALER], [app("1")]],
  ])("%s (%#)", async (words, live, planned) => {
    expect(await warningsOf(cluster(...live), planned)).toContain(words);
  });

  test.each([
    ["an equal priority", { priority: 1000 }, {}],
    ["a class that never preempts", {}, { preemptionPolicy: "Never" }],
  ])("but %s is no hope of preemption", async (_, spec, rest) => {
    expect(await refusalOf(cluster(...nearlyFull(spec), priorityClass(rest)), [important])).toContain("not enough CPU");
  });

  test.each([
    [/\/nodes/, "Scheduling and capacity are not checked: this user may not list nodes."],
    [/\/pods/, "Capacity is not checked: this user may not list the pods of all namespaces."],
    [/autoscaler-status/, "may not see whether an autoscaler adds nodes"],
    [/nodepools/, "may not see whether an autoscaler adds nodes"],
    [/priorityclasses/, "preemption"],
    [/runtimeclasses/, "may not list RuntimeClasses"],
  ])("with no right to read %s", async (path, words) => {
    const planned = [app("1", { pod: { runtimeClassName: "vm" } })];
    expect(await warningsOf(forbidding(cluster(...nearlyFull()), path), planned)).toContain(words);
  });

  test("but an expired credential is a failure", async () => {
    const api = cluster(node("a"));
    api.intercept = ({ path }) => (path.includes("/pods") ? refusal(401, "Unauthorized") : undefined);
    expect(await refusalOf(api, [app("1")])).toContain("log in again");
  });
});

describe("nodes that are not ready for pods", () => {
  test.each([
    "node.kubernetes.io/not-ready:NoSchedule",
    "node.kubernetes.io/network-unavailable:NoSchedule",
    "node.kubernetes.io/disk-pressure:NoSchedule",
    "node.cloudprovider.kubernetes.io/uninitialized=true:NoSchedule",
    "node.cilium.io/agent-not-ready=true:NoExecute",
    "karpenter.sh/unregistered:NoExecute",
    "startup-taint.cluster-autoscaler.kubernetes.io/drivers:NoSchedule",
  ])("%s is waited for", async (taint) => {
    expect(await warningsOf(cluster(node("a", { taints: [taint] })), [app("1")])).toBe(
      `Deployment default/app must wait for a node that has the taint ${taint}, which it does not tolerate.`,
    );
  });

  const joining = (...more: string[]): KubeObject =>
    node("new", { taints: ["node.kubernetes.io/not-ready:NoSchedule", ...more] });

  test("a joining node is not waited for if it also has a lasting taint, or is too small", async () => {
    expect(await refusalOf(cluster(joining("gpu:NoSchedule")), [app("1")])).toContain("the taint gpu:NoSchedule");
    expect(await refusalOf(cluster(joining()), [app("5")])).toContain("on new: 4000m CPU");
  });

  test("a joining node beside a full one may bring the room, even before it reports its size", async () => {
    for (const added of [joining(), mergeAt(joining(), ["status"], { allocatable: undefined })]) {
      expect(await warningsOf(cluster(...nearlyFull(), added), [app("1")])).toContain("nodes that are not ready yet");
    }
  });

  test("a node that the cloud provider has yet to initialize may still get its labels", async () => {
    const zonal = [app("1", { pod: { nodeSelector: { "topology.kubernetes.io/zone": "1" } } })];
    const bare = joining("node.cloudprovider.kubernetes.io/uninitialized=true:NoSchedule");
    expect(await warningsOf(cluster(bare), zonal)).toContain("must wait for a node");
    expect(await refusalOf(cluster(joining()), zonal)).toContain("no label topology.kubernetes.io/zone=1");
  });

  test("a cordon does not clear by itself, and its node's room does not count", async () => {
    const cordoned = node("b", { unschedulable: true });
    expect(await refusalOf(cluster(cordoned), [app("1")])).toMatch(/been cordoned\nFix: uncordon a node/);
    expect(await refusalOf(cluster(cordoned, ...nearlyFull()), [app("1")])).toContain("not enough CPU");
  });

  test("a cordon stops neither a DaemonSet nor a pod that names its node", async () => {
    const objects = [app("1", { kind: "DaemonSet" }), app("1", { pod: { nodeName: "a" } })];
    expect(await warningsOf(cluster(node("a", { unschedulable: true })), objects)).toBe("");
  });
});

describe("long lists", () => {
  /** Ten pods of 396m, three to a page. */
  function paged(): ApiServer {
    const api = cluster(node("a"), ...Array.from({ length: 10 }, () => podOn("a", asking("396m"))));
    api.largestPage = 3;
    return api;
  }
  const isNextPage = (path: string): boolean => path.includes("continue=");

  test("are read in pages, to the end", async () => {
    const api = paged();
    expect(await refusalOf(api, [app("1")])).toContain("on a: 40m CPU");
    expect(api.requests.filter(({ path }) => /\/pods\?.*limit=500/.test(path))).toHaveLength(4);
    expect(await standInSession({ api }).client.list({ apiVersion: "v1", kind: "Pod" })).toHaveLength(10);
  });

  test.each([410, 404])("start again after a %d halfway, and count no pod twice", async (status) => {
    const api = paged();
    let nextPages = 0;
    api.intercept = ({ path }) => (isNextPage(path) && ++nextPages === 2 ? refusal(status, "too old") : undefined);
    expect(await refusalOf(api, [app("1")])).toContain("on a: 40m CPU, 16384Mi memory, 100 pods");
    expect(nextPages).toBe(5);
  });

  test("that always expire end in a failure that says so", async () => {
    const api = paged();
    api.intercept = ({ path }) => (isNextPage(path) ? refusal(410, "too old") : undefined);
    expect(await refusalOf(api, [app("1")])).toMatch(/Gave up on the preflight.*\n.*list of Pod objects expired/);
  });

  test("that would outlast the deadline end in a warning", async () => {
    const api = paged();
    api.intercept = ({ path }) => void (isNextPage(path) && api.clock.advance(12_000));
    expect(await warningsOf(api, [app("1")])).toBe(
      "Capacity is not checked: the cluster has more pods than the 6 that could be listed in 24.0 s.",
    );
  });
});

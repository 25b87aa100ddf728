// A chart's hooks through its whole life. Each hook is a shell script, which fails while the ConfigMap `faults` names it.

import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { SYSTEM_NODE, startSandbox } from "../sandbox";
import { execute } from "../sandbox/processes";
import { reviewed } from "../unit/fixtures/previews";
import { configMap, deployment, viewerBinding, WIDGET_CRD } from "./objects";
import { CLUSTER, errorOf, expectQuiet, manifestIn, startUp, succeeded } from "./scenario";

const PASSWORD = "correct-horse-battery";
const ON_SUCCESS = "before-hook-creation,hook-succeeded";
const MIGRATION = "pre-install,pre-upgrade";

const annotationsOf = (events, weight, policy) => ({
  "helm.sh/hook": events,
  "helm.sh/hook-weight": `${weight}`,
  "helm.sh/hook-delete-policy": policy,
});

function podOf(name, more = {}) {
  const fault = { name: "FAULT", valueFrom: { configMapKeyRef: { name: "faults", key: name, optional: true } } };
  const container = {
    name: "main",
    image: `sandbox.invalid/shell:${name}`,
    env: [fault, { name: "URL", value: "postgres://app:{{ .Values.password }}@db/app" }],
    args: ['echo "connecting to $URL"; echo "$FAULT"; test -z "$FAULT"'],
  };
  return { metadata: { labels: { hook: name } }, spec: { restartPolicy: "Never", containers: [container], ...more } };
}

function job(name, events, { weight = 0, policy, metadata = { name }, spec, pod } = {}) {
  return {
    apiVersion: "batch/v1",
    kind: "Job",
    metadata: { ...metadata, annotations: annotationsOf(events, weight, policy) },
    spec: { backoffLimit: 0, template: podOf(name, pod), ...spec },
  };
}

function pod(name, events, weight = 0) {
  const { metadata, spec } = podOf(name);
  return {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { ...metadata, name, annotations: annotationsOf(events, weight) },
    spec,
  };
}

const RBAC = { name: "migrate", annotations: annotationsOf(MIGRATION, -5, ON_SUCCESS) };
const MIGRATOR = { kind: "ServiceAccount", name: "migrate", namespace: "{{ .Release.Namespace }}" };
const SETTINGS = { ...configMap("settings"), data: { level: "{{ .Values.level }}" } };

const TEMPLATES = [
  deployment("web"),
  SETTINGS,
  { ...SETTINGS, metadata: { name: "settings", annotations: annotationsOf(MIGRATION, -5) }, data: { level: "hook" } },
  { apiVersion: "v1", kind: "ServiceAccount", metadata: RBAC },
  { ...viewerBinding("migrate"), metadata: RBAC, subjects: [MIGRATOR] },
  job("migrate", MIGRATION, { weight: 10, policy: ON_SUCCESS, pod: { serviceAccountName: "migrate" } }),
  pod("prepare", "pre-install", 9),
  job("seed", "post-install", { metadata: { generateName: "seed-" } }),
  job("verify", "post-upgrade", { spec: { ttlSecondsAfterFinished: 0 } }),
  job("drain", "pre-delete", { weight: 2, policy: "hook-failed" }),
  job("save", "pre-delete", { weight: 1 }),
  job("sweep", "post-delete"),
  pod("smoke", "test"),
  job("undo", "pre-rollback,post-rollback"),
];

async function stackWithChart(name, templates) {
  const stack = await sandbox.stack(name, CLUSTER);
  const files = {
    "Chart.yaml": { apiVersion: "v2", name: "shop", version: "1.0.0" },
    "values.yaml": { level: "info", password: "" },
    ...Object.fromEntries(templates.map((template, index) => [`templates/${index}.yaml`, template])),
  };
  mkdirSync(join(stack.dir, "shop/templates"), { recursive: true });
  for (const [file, content] of Object.entries(files)) {
    writeFileSync(join(stack.dir, "shop", file), JSON.stringify(content, null, 2));
  }
  return stack;
}

let sandbox;
let podsSeen = 0;
beforeAll(async () => {
  sandbox = await startSandbox({ helm: 4 });
  await sandbox.kubectl(["create", "namespace", "shop"]);
});
afterAll(() => sandbox?.stop());

/** The hooks and workloads that have got a pod since the last call. */
function started() {
  const pods = sandbox.kubelet.placements().slice(podsSeen);
  podsSeen += pods.length;
  expect(pods.filter(({ node }) => node !== SYSTEM_NODE)).toEqual([]);
  return pods.map(({ labels }) => labels.hook ?? labels.app);
}

const setFaults = (data) => sandbox.apply({ ...configMap("faults", { namespace: "shop" }), data });
const exists = async (resource, name) => (await sandbox.get(resource, name, "shop")) !== undefined;
const rbac = () => Promise.all([exists("serviceaccount", "migrate"), exists("clusterrolebinding", "migrate")]);
const reviewOf = async (stack) => reviewed(JSON.parse(succeeded(await stack.preview(["--json"])).stdout));

async function leftIn(namespace) {
  const objects = await sandbox.list("jobs,pods,deployments,secrets,configmaps,serviceaccounts", namespace);
  return objects
    .map(({ metadata }) => metadata.name)
    .filter((name) => !/^(default|faults|kube-root-ca.crt)$/.test(name));
}

describe("one release, from its install to its uninstall", () => {
  let stack;
  const SHOP = { chart: "./shop", namespace: "shop", releaseName: "shop", secretValues: {} };
  const UPGRADED = { ...SHOP, values: { level: "debug" } };

  test("a failed hook shows its log without the secret, loses its RBAC, and nothing is installed", async () => {
    stack = await stackWithChart("life", TEMPLATES);
    stack.configure({ ...CLUSTER, addons: { shop: SHOP } });
    await stack.setSecret("addons.shop.secretValues.password", PASSWORD);
    await setFaults({ migrate: "the schema is locked" });
    const { markdown, destructive } = await reviewOf(stack);
    expect(markdown).toContain(
      "- Runs its `pre-install` hooks: `ServiceAccount shop/migrate`, `ClusterRoleBinding migrate`, `ConfigMap shop/settings`, `Pod shop/prepare`, `Job shop/migrate`\n" +
        "- Runs its `post-install` hooks: `Job shop/seed-`\n",
    );
    expect(markdown).not.toMatch(/Command|drain|smoke/);
    expect(destructive).toBe(false);

    const result = await stack.up();
    expect(errorOf(result)).toMatch(/the pre-install hook Job shop\/migrate failed/);
    expect(errorOf(result)).toMatch(/connecting to \[secret\]\s+the schema is locked/);
    expect(result.output + stack.stateText()).not.toContain(PASSWORD);
    expect(started()).toEqual(["prepare", "migrate"]);
    expect(await rbac()).toEqual([false, false]);
  });

  test("the rerun is an install too, and the run after a killed one waits for the same Job", async () => {
    await setFaults({});
    const release = sandbox.kubelet.hold("shell:migrate");
    const killer = new AbortController();
    const killed = startUp(stack, { signal: killer.signal });
    await killed.says(/hook Job shop\/migrate .*starting/);
    killer.abort();
    await killed.done;
    expect(started()).toEqual(["prepare", "migrate"]);
    const account = await sandbox.get("serviceaccount", "migrate", "shop");

    succeeded(await stack.run(["cancel", "--yes"]));
    const next = startUp(stack);
    await next.says(/Waiting for the pre-install hook Job shop\/migrate/);
    expect((await sandbox.get("serviceaccount", "migrate", "shop")).metadata.uid).toBe(account.metadata.uid);
    release();
    succeeded(await next.done);
    expect(started().sort()).toEqual(["seed", "web"]);
    expect([...(await rbac()), await exists("job", "migrate")]).toEqual([false, false, false]);
    const settings = await sandbox.get("configmap", "settings", "shop");
    expect(settings.data).toEqual({ level: "info" });
    expect(Object.keys(settings.metadata.annotations).join()).not.toContain("hook");
  });

  test("no hook runs for a refresh or a new timeout", async () => {
    await expectQuiet(stack);
    stack.configure({ ...CLUSTER, addons: { shop: { ...SHOP, timeoutSeconds: 400 } } });
    expect((await reviewOf(stack)).markdown).not.toMatch(/hooks/i);
    succeeded(await stack.up());
    expect(started()).toEqual([]);
  });

  test("an upgrade runs the upgrade hooks, and its rerun only the event that failed", async () => {
    stack.configure({ ...CLUSTER, addons: { shop: UPGRADED } });
    await setFaults({ verify: "the rows differ" });
    const { uid } = (await sandbox.get("configmap", "settings", "shop")).metadata;
    expect(errorOf(await stack.up())).toMatch(/the post-upgrade hook Job shop\/verify failed[\s\S]*the rows differ/);
    expect(started()).toEqual(["migrate", "verify"]);
    expect(await sandbox.get("configmap", "settings", "shop")).toMatchObject({
      metadata: { uid },
      data: { level: "debug" },
    });

    await setFaults({});
    const { markdown, destructive } = await reviewOf(stack);
    expect(markdown.match(/Runs its `\S+`/g)).toEqual(["Runs its `post-upgrade`"]);
    expect(destructive).toBe(false);
    succeeded(await stack.up());
    expect(started()).toEqual(["verify"]);
    await expect.poll(() => exists("job", "verify"), { timeout: 30_000 }).toBe(false);
  });

  test("no hook runs for a rename", async () => {
    stack.configure({ ...CLUSTER, addons: { store: { ...UPGRADED, formerly: ["shop"] } } });
    await stack.setSecret("addons.store.secretValues.password", PASSWORD);
    expect((await reviewOf(stack)).markdown).not.toMatch(/hooks/i);
    succeeded(await stack.up());
    expect(started()).toEqual([]);
  });

  test("a failed pre-delete hook stops the uninstall, and the next one leaves nothing", async () => {
    stack.configure(CLUSTER);
    await setFaults({ drain: "a volume is in use" });
    const { markdown } = await reviewOf(stack);
    expect(markdown).toContain(
      "**Delete hooks run:** `store` runs `Job shop/save`, `Job shop/drain`, `Job shop/sweep`",
    );
    expect(errorOf(await stack.up())).toMatch(/a volume is in use[\s\S]*CLUSTER_ADDONS_SKIP_DELETE_HOOKS=store/);
    expect(started()).toEqual(["save", "drain"]);
    expect([await exists("deployment", "web"), await exists("job", "drain")]).toEqual([true, false]);

    await setFaults({});
    const release = sandbox.kubelet.hold("shell:sweep");
    const run = startUp(stack);
    await run.says(/Waiting for the post-delete hook Job shop\/sweep/);
    expect([await exists("deployment", "web"), await exists("configmap", "settings")]).toEqual([false, false]);
    release();
    succeeded(await run.done);
    expect(started()).toEqual(["save", "drain", "sweep"]);
    await expect.poll(() => leftIn("shop"), { timeout: 30_000 }).toEqual([]);
  });
});

describe("a release that ends while its add-on stays", () => {
  let stack;
  const BLOG = { chart: "./shop", namespace: "blog" };
  const records = async () => (await leftIn("blog")).filter((name) => name.startsWith("cluster-addons.chart."));

  test("runs no delete hook for a new release name", async () => {
    stack = await stackWithChart("ends", [SETTINGS, job("drain", "pre-delete"), job("sweep", "post-delete")]);
    stack.configure({ ...CLUSTER, addons: { blog: BLOG } });
    succeeded(await stack.up());
    started();
    stack.configure({ ...CLUSTER, addons: { blog: { ...BLOG, releaseName: "news" } } });
    succeeded(await stack.up());
    expect([started(), await records()]).toEqual([[], ["cluster-addons.chart.news"]]);
  });

  test("runs none when the chart becomes a manifest", async () => {
    const manifest = manifestIn(stack, "blog", [configMap("settings")]);
    stack.configure({ ...CLUSTER, addons: { blog: { manifest, namespace: "blog" } } });
    expect((await reviewOf(stack)).destructive).toBe(false);
    succeeded(await stack.up());
    expect([started(), await leftIn("blog")]).toEqual([[], ["settings"]]);
  });

  test("as a chart again, a delete hook that hangs stops a destroy, which the fix gets past", async () => {
    stack.configure({ ...CLUSTER, addons: { blog: { ...BLOG, timeoutSeconds: 20 } } });
    succeeded(await stack.up());
    const release = sandbox.kubelet.hold("shell:drain");
    expect(errorOf(await stack.destroy())).toMatch(/did not finish in time[\s\S]*SKIP_DELETE_HOOKS=blog/);
    succeeded(await stack.destroy([], { env: { CLUSTER_ADDONS_SKIP_DELETE_HOOKS: "blog" } }));
    release();
    expect([started(), await leftIn("blog")]).toEqual([["drain"], []]);
  });
});

test("hooks are created in the same order as by Helm, and a Job that gives up on its pod still shows its log", async () => {
  const weighted = (object, weight) => ({
    ...object,
    metadata: { ...object.metadata, labels: { ordered: "yes" }, annotations: annotationsOf("pre-install", weight) },
  });
  const bare = (kind, metadata) => ({ apiVersion: "v1", kind, metadata });
  const ordered = [
    ...["10", "9", "1.5", "-5", "+1", "x"].map((weight, index) => weighted(configMap(`w${index}`), weight)),
    ...["ConfigMap", "ServiceAccount", "Secret"].map((kind) => weighted(bare(kind, { name: "same" }), 0)),
    ...["ab", "a-c", "a.b"].map((name) => weighted(configMap(name), 0)),
    weighted(bare("ServiceAccount", { name: "z" }), 0),
  ];
  const crashing = job("crash", "post-install", { spec: { backoffLimit: 2 }, pod: { restartPolicy: "OnFailure" } });
  const widget = { apiVersion: "example.test/v1", kind: "Widget", metadata: { name: "first" } };
  const custom = [weighted(WIDGET_CRD, -20), weighted(widget, -10)];
  const creationOrder = async (namespace) =>
    (await sandbox.list("configmaps,secrets,serviceaccounts", namespace))
      .filter(({ metadata }) => metadata.labels?.ordered)
      .sort((a, b) => a.metadata.resourceVersion - b.metadata.resourceVersion)
      .map(({ kind, metadata }) => `${kind} ${metadata.name}`);

  const { dir } = await stackWithChart("helm", ordered);
  await execute("helm", ["install", "shop", join(dir, "shop"), "-n", "theirs", "--create-namespace"], {
    env: sandbox.env,
  });
  const stack = await stackWithChart("order", [SETTINGS, ...ordered, ...custom, crashing]);
  await sandbox.kubectl(["create", "namespace", "ours"]);
  await sandbox.apply({ ...configMap("faults", { namespace: "ours" }), data: { crash: "no database" } });
  stack.configure({ ...CLUSTER, addons: { shop: { chart: "./shop", namespace: "ours" } } });
  expect(errorOf(await stack.up())).toMatch(/BackoffLimitExceeded[\s\S]*no database/);
  expect(await creationOrder("ours")).toHaveLength(ordered.length);
  expect(await creationOrder("ours")).toEqual(await creationOrder("theirs"));
  expect(await sandbox.get("widget", "first", "ours")).toBeDefined();

  expect(succeeded(await stack.destroy()).output).toMatch(/Hooks made these, which stay: .*widgets.example.test/);
  expect(await sandbox.list("jobs", "ours")).toEqual([]);
});

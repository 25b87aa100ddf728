import { readFileSync } from "node:fs";
import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startSandbox } from "../sandbox";
import { hasReleases } from "../upstream";
import {
  APP,
  CLUSTER,
  errorOf,
  expectOnSystemNode,
  expectQuiet,
  figure,
  manifestIn,
  startUp,
  succeeded,
} from "./scenario";

const CERT_MANAGER = { ...CLUSTER, addons: { "cert-manager": true } };

function workload(kind, name, namespace, pod = {}) {
  const template = {
    metadata: { labels: { app: name } },
    spec: { containers: [{ name: "main", image: "sandbox.invalid/echo" }], ...pod },
  };
  const spec = kind === "Job" ? { backoffLimit: 0, template } : { selector: { matchLabels: { app: name } }, template };
  return { apiVersion: kind === "Job" ? "batch/v1" : "apps/v1", kind, metadata: { name, namespace }, spec };
}

const running = (image) => ({ containers: [{ name: "main", image }] });

/** Of the sandbox's processes. One that has ended meanwhile has none. */
async function everyCommandLine() {
  const ids = (await readdir("/proc")).filter((name) => /^\d+$/.test(name));
  const read = await Promise.allSettled(ids.map((id) => readFile(`/proc/${id}/cmdline`, "utf8")));
  return read.map(({ value }) => value).join();
}

describe.skipIf(!hasReleases)("installing add-ons", () => {
  let sandbox, stack, cold;

  /** Everything in the cluster but its events and leases. */
  async function inventory() {
    const kinds = (await sandbox.kubectl(["api-resources", "--verbs=list", "-o", "name"])).trim().split("\n");
    const stored = kinds.filter((kind) => !/^(events|leases|componentstatuses)/.test(kind));
    const objects = await sandbox.list(stored.join(","));
    return objects.map(({ kind, metadata }) => [kind, metadata.namespace, metadata.name].filter(Boolean).join(" "));
  }
  const added = async () => (await inventory()).filter((entry) => !cold.includes(entry)).sort();

  beforeAll(async () => {
    sandbox = await startSandbox();
    stack = await sandbox.stack("dev", {});
    await sandbox.kubectl(["wait", "--for=create", "serviceaccount/default", "configmap/kube-root-ca.crt"]);
    cold = await inventory();
  });
  afterAll(() => sandbox?.stop());

  test("every bad setting is reported at once, before anything changes", async () => {
    stack.configure({
      ...CLUSTER,
      timeoutSecond: 5,
      placement: { tolerations: ["oops"] },
      addons: { certmanager: true },
    });
    const error = errorOf(await stack.up());
    expect(error).toContain("3 settings are wrong");
    expect(error).toMatch(/timeoutSecond is not a setting\s+Fix: did you mean timeoutSeconds\?/);
  });

  test("with no placement, preview and up are refused, naming each taint and the setting, and nothing is created", async () => {
    stack.configure({ ...CERT_MANAGER, placement: undefined });
    // Without its preview, or the update's own refusal would never be reached.
    const up = await stack.up(["--skip-preview"]);
    figure("refusal", `${up.seconds.toFixed(1)} s`);
    for (const error of [errorOf(up), errorOf(await stack.preview())]) {
      expect(error).toContain("1 node  has the taint CriticalAddonsOnly=true:NoSchedule");
      expect(error).toContain("2 nodes have the taint workload=blast:NoSchedule");
      expect(error).toContain("set placement.pool to system");
    }
    expect(await added()).toEqual([]);
    expect(stack.stateText()).not.toContain("cluster-addons:index");
  });

  test("one up installs cert-manager on a cold, tainted cluster, with every pod on the system node", async () => {
    stack.configure(CERT_MANAGER);
    expect(succeeded(await stack.preview()).output).toContain(
      "main-cert-manager/Deployment/cert-manager/cert-manager-webhook",
    );
    expect(await added()).toEqual([]);
    // The preview has just run, and the figure is the update's.
    const up = succeeded(await stack.up(["--skip-preview"]));
    figure("first up", `${up.seconds.toFixed(1)} s`);
    expect(sandbox.kubelet.placements()).toHaveLength(3);
    expectOnSystemNode(sandbox, ["cert-manager-webhook", "cert-manager-cainjector"]);
    const issuer = { apiVersion: "cert-manager.io/v1", kind: "Issuer", metadata: { name: "x", namespace: "default" } };
    await expect(sandbox.apply({ ...issuer, spec: {} })).rejects.toThrow("denied the request");
    expect(await stack.outputs()).toEqual({
      schemaVersion: 1,
      addons: { "cert-manager": { version: "v1.21.2", namespace: "cert-manager" } },
    });
  });

  test("the state is under 0.3 MB, and holds no CRD and no path of this machine", () => {
    figure("state", `${stack.stateBytes()} bytes`);
    expect(stack.stateBytes()).toBeLessThan(300_000);
    // Pulumi's own source positions are relative to the project, but here node_modules is a link that leads out of it.
    const state = stack.stateText().replace(/"project:\/\/\/[^"]*"/g, "");
    for (const text of ["openAPIV3Schema", stack.dir, sandbox.kubeconfig, sandbox.manifests.folder, process.cwd()]) {
      expect(state).not.toContain(text);
    }
  });

  test("a second up, with --refresh, from a moved checkout, changes nothing and runs no check", async () => {
    await stack.move();
    await expectQuiet(stack);
  });

  test("another stack is refused the same objects, and told whose they are", async () => {
    const error = errorOf(await (await sandbox.stack("other", CERT_MANAGER)).up());
    expect(error).toContain("ServiceAccount cert-manager/cert-manager (marked for cluster-addons/dev/cert-manager)");
  });

  test("an object that kubectl made is refused and left as it is", async () => {
    await sandbox.apply({
      apiVersion: "v1",
      kind: "ConfigMap",
      metadata: { name: "theirs", namespace: "default" },
      data: { a: "1" },
    });
    const manifest = manifestIn(stack, "mine", [
      { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "theirs" }, data: { a: "2" } },
    ]);
    stack.configure({ ...CLUSTER, addons: { "cert-manager": true, mine: { manifest, namespace: "default" } } });
    expect(errorOf(await stack.up())).toContain("ConfigMap default/theirs (written by kubectl)");
    expect((await sandbox.get("configmap", "theirs")).data).toEqual({ a: "1" });
    await sandbox.kubectl(["delete", "configmap", "theirs"]);
  });

  test("a user's manifest is placed and checked, kind by kind, and its custom resources wait for their add-on", async () => {
    const manifest = manifestIn(stack, "tools", [
      workload("DaemonSet", "agent"),
      workload("StatefulSet", "store"),
      workload("Job", "migrate", undefined, { ...running("example.invalid/migrate"), restartPolicy: "Never" }),
      { apiVersion: "cert-manager.io/v1", kind: "Issuer", metadata: { name: "own" }, spec: { selfSigned: {} } },
      {
        apiVersion: "v1",
        kind: "Secret",
        metadata: { name: "password" },
        stringData: { value: "marker-in-a-manifest" },
      },
    ]);
    const tools = { manifest, namespace: "tools", dependsOn: ["cert-manager"] };
    stack.configure({ ...CLUSTER, addons: { "cert-manager": true, site: APP, tools } });
    const { output } = succeeded(await stack.up());
    expect(output).toMatch(/DaemonSet tools\/agent will run only on nodes with .*addons\.tools\.daemonSets/);
    expect((await sandbox.get("job", "migrate", "tools")).status.succeeded).toBe(1);
    expect((await sandbox.get("statefulset", "store", "tools")).status.availableReplicas).toBe(1);
    expectOnSystemNode(sandbox, ["agent", "store", "migrate", "site"]);
    expect(stack.stateText()).not.toMatch(new RegExp(`marker-in-a-manifest|${btoa("marker-in-a-manifest")}`));
  });

  test("a change that breaks is reported, and its revert is checked again", async () => {
    const configure = (image, deadline = {}) => {
      const manifest = manifestIn(stack, "app", [workload("Deployment", "app", "web", running(image))]);
      stack.configure({
        ...CLUSTER,
        addons: { "cert-manager": true, app: { manifest, namespace: "web", ...deadline } },
      });
    };
    configure("sandbox.invalid/echo");
    succeeded(await stack.up());
    configure("sandbox.invalid/echo:missing", { timeoutSeconds: 12 });
    expect(errorOf(await stack.up())).toMatch(
      /1 old pod is still serving; pod app-\S+: container main: (ImagePullBackOff|ErrImagePull)/,
    );
    configure("sandbox.invalid/echo");
    expect(succeeded(await stack.up()).output).toMatch(/app: ready \(after/);
  });

  test("what holds pods back is shown while waiting and in the error, and the kubeconfig's token in no log, event, argument or state", async () => {
    const strict = { "pod-security.kubernetes.io/enforce": "restricted" };
    const manifest = manifestIn(stack, "stuck", [
      { apiVersion: "v1", kind: "Namespace", metadata: { name: "strict", labels: strict } },
      { apiVersion: "v1", kind: "Namespace", metadata: { name: "full" } },
      {
        apiVersion: "v1",
        kind: "ResourceQuota",
        metadata: { name: "none", namespace: "full" },
        spec: { hard: { pods: "0" } },
      },
      workload("Deployment", "pull", "stuck", running("sandbox.invalid/echo:missing")),
      workload("Deployment", "crash", "stuck", running("sandbox.invalid/crash")),
      workload("Deployment", "mount", "stuck", { volumes: [{ name: "keys", secret: { secretName: "absent" } }] }),
      workload("Deployment", "quota", "full"),
      workload("DaemonSet", "policy", "strict"),
    ]);
    stack.configure({
      ...CLUSTER,
      addons: { "cert-manager": true, stuck: { manifest, namespace: "stuck", timeoutSeconds: 20 } },
    });
    await stack.setSecret("kubeconfig", readFileSync(sandbox.kubeconfig, "utf8"));
    const events = join(stack.dir, "events.json");
    const commandLines = new Set();
    const watcher = setInterval(async () => commandLines.add(await everyCommandLine()), 500);
    const env = { KUBECONFIG: "/nonexistent", PULUMI_DEBUG_COMMANDS: "true" };
    const up = await stack.up(["--event-log", events], { env }).finally(() => clearInterval(watcher));
    const progress = up.output.slice(0, up.output.indexOf("Gave up on"));
    for (const words of [
      /stuck\/pull: .*ImagePullBackOff/,
      /stuck\/crash: .*exit code 1.*last log lines: \w/,
      /stuck\/mount: .*FailedMount: .*secret "absent" not found/,
      /full\/quota: .*exceeded quota: none/,
      /strict\/policy: .*violates PodSecurity/,
    ]) {
      expect(progress).toMatch(words);
      expect(errorOf(up)).toMatch(words);
    }
    const processes = [...commandLines].join();
    expect(processes).toContain("cluster-addons/runner");
    for (const text of [up.output, stack.stateText(), readFileSync(events, "utf8"), processes]) {
      expect(text).not.toContain(sandbox.token);
    }
  });

  test("a new address for the same cluster replaces nothing", async () => {
    const { uid } = (await sandbox.get("deployment", "cert-manager", "cert-manager")).metadata;
    await stack.setSecret("kubeconfig", readFileSync(sandbox.kubeconfig, "utf8").replace(":6443", ":6443/"));
    stack.configure(CERT_MANAGER);
    expect(succeeded(await stack.up()).output).not.toMatch(/kubernetes\S* .*replac/);
    expect((await sandbox.get("deployment", "cert-manager", "cert-manager")).metadata.uid).toBe(uid);
  });

  test("a failed Job fails the run with its log, and not by the deadline", async () => {
    const job = workload("Job", "doomed", "stuck", { ...running("sandbox.invalid/crash"), restartPolicy: "Never" });
    stack.configure({
      ...CLUSTER,
      addons: { "cert-manager": true, job: { manifest: manifestIn(stack, "job", [job]) } },
    });
    const error = errorOf(await stack.up());
    expect(error).toMatch(/job failed after [\d.]+ s\.\s+Job stuck\/doomed: BackoffLimitExceeded.*last log lines: \w/);
  });

  test("destroy leaves only CRDs, namespaces and what the controllers generated", async () => {
    succeeded(await stack.destroy());
    const generated = [
      /^(CustomResourceDefinition|Namespace) /,
      /^APIService v1\.(acme\.)?cert-manager\.io$/,
      /^ServiceAccount \S+ default$/,
      /^ConfigMap \S+ kube-root-ca\.crt$/,
      /^Secret cert-manager cert-manager-webhook-ca$/,
    ];
    const left = await added();
    expect(left.filter((entry) => !generated.some((pattern) => pattern.test(entry)))).toEqual([]);
    expect(left.filter((entry) => entry.startsWith("CustomResourceDefinition"))).toHaveLength(6);
  });

  test("with preflight: false and no placement, the error has the scheduler's message and the measured time", async () => {
    stack.configure({ ...CERT_MANAGER, placement: undefined, preflight: false, timeoutSeconds: 20 });
    const error = errorOf(await stack.up());
    expect(error).toMatch(/Gave up on the pods of cert-manager after \d+\.\d s/);
    expect(error).toMatch(/Unschedulable: 0\/3 nodes are available: .*untolerated taint/);
  });

  test("when the webhook is Available but its CA is injected 20 s late, one up succeeds and says what it waited for", async () => {
    // The real injector runs and is Available, but may not write until its role is whole again.
    const role = await sandbox.get("clusterrole", "cert-manager-cainjector");
    // Under kubectl's own field manager, this would be a person's edit, which up puts back.
    const patch = ["patch", "clusterrole", role.metadata.name, "--type=merge", "--field-manager=fault", "-p"];
    const setRules = (rules) => sandbox.kubectl([...patch, JSON.stringify({ rules })]);
    await setRules(role.rules.map((rule) => ({ ...rule, verbs: ["get", "list", "watch"] })));
    stack.configure(CERT_MANAGER);
    const up = startUp(stack);
    await up.says(/Waiting for cert-manager .*webhook\.cert-manager\.io has no CA bundle yet/);
    expect((await sandbox.get("deployment", "cert-manager-webhook", "cert-manager")).status.availableReplicas).toBe(1);
    await sleep(20_000);
    expect(up.hasEnded()).toBe(false);
    await setRules(role.rules);
    expect(succeeded(await up.done).output).toContain("both webhooks answered a dry-run request");
  });

  test("when the API server restarts in the middle of the writes, one up succeeds", async () => {
    const settings = Array.from({ length: 60 }, (_, index) => ({
      apiVersion: "v1",
      kind: "ConfigMap",
      metadata: { name: `settings-${index}` },
    }));
    const many = { manifest: manifestIn(stack, "many", settings), namespace: "many" };
    stack.configure({ ...CLUSTER, addons: { "cert-manager": true, many } });
    const up = startUp(stack);
    await up.says(/ConfigMap\/many\/settings-\d+ created/);
    const startAgain = await sandbox.stopApiServer();
    await up.says(/Waiting for the API server .*ECONNREFUSED/);
    await startAgain();
    succeeded(await up.done);
    const names = (await sandbox.list("configmaps", "many")).map(({ metadata }) => metadata.name);
    expect(names.filter((name) => name.startsWith("settings-"))).toHaveLength(60);
  });
});

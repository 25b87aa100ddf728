// What an uninstall must not leave behind. The test plays the operator. No pod answers, so every webhook here is dead.

import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startSandbox } from "../sandbox";
import { cases, hasTestData } from "../upstream";
import { configMap, deployment, service } from "./objects";
import { CLUSTER, expectQuiet, manifestIn, succeeded } from "./scenario";

const calling = (name) => ({ service: { name, namespace: "engine" } });

function webhook(name, resources, operations) {
  return {
    name: `${name}.example.test`,
    admissionReviewVersions: ["v1"],
    sideEffects: "None",
    timeoutSeconds: 1,
    clientConfig: calling(name),
    rules: [{ apiGroups: ["*"], apiVersions: ["*"], operations, resources }],
  };
}

const configuration = (...webhooks) => ({
  apiVersion: "admissionregistration.k8s.io/v1",
  kind: "ValidatingWebhookConfiguration",
  metadata: { name: "engine-made" },
  webhooks,
});

const API_SERVICE = {
  apiVersion: "apiregistration.k8s.io/v1",
  kind: "APIService",
  metadata: { name: "v3.engine.test" },
  spec: { group: "engine.test", version: "v3", groupPriorityMinimum: 100, versionPriority: 100, ...calling("engine") },
};

/** Its two versions keep the size in different fields. */
function converted(kind) {
  const version = (name, field) => {
    const schema = { openAPIV3Schema: { type: "object", properties: { [field]: { type: "integer" } } } };
    return { name, served: true, storage: name === "v1", schema };
  };
  const plural = `${kind.toLowerCase()}s`;
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.example.test` },
    spec: {
      group: "example.test",
      scope: "Namespaced",
      names: { kind, plural },
      versions: [version("v1", "size"), version("v2", "bytes")],
      conversion: {
        strategy: "Webhook",
        webhook: { conversionReviewVersions: ["v1"], clientConfig: calling("engine") },
      },
    },
  };
}

const OWN_GADGET = { apiVersion: "example.test/v1", kind: "Gadget", metadata: { name: "own", namespace: "engine" } };
const ENGINE = [deployment("engine"), service("engine"), converted("Widget")];

let sandbox;
beforeAll(async () => {
  sandbox = await startSandbox();
});
afterAll(() => sandbox?.stop());

test.skipIf(!hasTestData)(
  "destroy names a webhook that was registered at run time, and what it covered works",
  async () => {
    const engine = { manifest: join(cases, "runtime-webhook.yaml"), namespace: "engine" };
    const stack = await sandbox.stack("case", { ...CLUSTER, addons: { engine } });
    succeeded(await stack.up(["--skip-preview"]));
    await sandbox.kubectl(["apply", "-f", join(cases, "runtime-webhook.played.yaml")]);
    await sandbox.apply({
      apiVersion: "v1",
      kind: "Namespace",
      metadata: { name: "guarded", labels: { "example.test/guarded": "yes" } },
    });
    const write = () => sandbox.apply(configMap("note", { namespace: "guarded" }));
    await expect(write()).rejects.toThrow("all.example.test");
    expect(succeeded(await stack.destroy()).output).toContain("Removed ValidatingWebhookConfiguration engine-made");
    await write();
  },
);

describe("an operator that registers things while it runs", () => {
  let stack;
  function configure(name, objects, addon = {}) {
    const manifest = manifestIn(stack, "addon", objects);
    stack.configure({
      ...CLUSTER,
      timeoutSeconds: 60,
      addons: { [name]: { manifest, namespace: "engine", ...addon } },
    });
  }
  const registered = async () =>
    (await sandbox.list("validatingwebhookconfigurations")).flatMap(({ webhooks }) => webhooks.map(({ name }) => name));
  const conversions = async () =>
    (await sandbox.list("crds")).map(({ spec }) => [
      spec.conversion.strategy,
      ...spec.versions.filter(({ served }) => served).map(({ name }) => name),
    ]);
  const ARMED = Array(2).fill(["Webhook", "v1", "v2"]);

  /** Registers the configuration again for as long as the workload has a pod. */
  async function whileRegistering(app, made, run) {
    let running = true;
    const hasPod = async () =>
      (await sandbox.list("pods", "engine")).some(({ metadata }) => metadata.labels.app === app);
    const operator = (async () => {
      for (; running && (await hasPod()); await setTimeout(700)) await sandbox.apply(made);
    })();
    const result = await run().finally(() => (running = false));
    await operator;
    return succeeded(result);
  }

  beforeAll(async () => {
    stack = await sandbox.stack("dev", {});
    configure("engine", [...ENGINE, deployment("old"), service("old"), configMap("old")]);
    succeeded(await stack.up());
    await sandbox.apply(converted("Gadget"));
    const status = JSON.stringify({ status: { storedVersions: ["v2", "v1"] } });
    await sandbox.kubectl([
      "patch",
      "crd",
      "gadgets.example.test",
      "--subresource=status",
      "--type=merge",
      "-p",
      status,
    ]);
  });

  test("a Service that leaves the manifest takes only its own webhook along, although that covers its deletion", async () => {
    const stays = webhook("engine", ["limitranges"], ["CREATE"]);
    const made = configuration(webhook("old", ["services", "configmaps"], ["DELETE"]), stays);
    configure("engine", ENGINE);
    const { output } = await whileRegistering("old", made, () => stack.up());
    expect(output).toContain("Removed old.example.test from ValidatingWebhookConfiguration engine-made");
    expect([await registered(), await conversions()]).toEqual([[stays.name], ARMED]);
  });

  test("a rename and a replaced Service remove nothing", async () => {
    const uid = async () => (await sandbox.get("service", "engine", "engine")).metadata.uid;
    const before = await uid();
    const [pods, front, crd] = ENGINE;
    const moved = { ...front, spec: { ...front.spec, clusterIP: "198.19.0.77" } };
    configure("motor", [pods, moved, crd], { formerly: ["engine"] });
    succeeded(await stack.up(["--skip-preview"]));
    expect(await uid()).not.toBe(before);
    expect([await registered(), await conversions()]).toEqual([["engine.example.test"], ARMED]);
  });

  test("destroy names all that it removes or disarms, and afterwards writes and namespace deletions work", async () => {
    await sandbox.apply([API_SERVICE, { apiVersion: "v1", kind: "Namespace", metadata: { name: "team" } }]);
    const widget = { apiVersion: "example.test/v1", kind: "Widget", metadata: { name: "theirs" }, size: 7 };
    await sandbox.kubectl(
      ["create", "--raw", "/apis/example.test/v1/namespaces/default/widgets", "-f", "-"],
      JSON.stringify(widget),
    );
    const made = configuration(
      webhook("engine", ["deployments", "replicasets", "pods", "services", "configmaps"], ["*"]),
    );
    const { output } = await whileRegistering("engine", made, () => stack.destroy());
    expect(output).toContain("Removed ValidatingWebhookConfiguration engine-made (engine.example.test)");
    expect(output).toContain("Removed APIService v3.engine.test");
    for (const name of ["widgets", "gadgets"]) {
      expect(output).toContain(`Turned off the conversion webhook of CustomResourceDefinition ${name}.example.test`);
    }
    expect([await registered(), await conversions()]).toEqual([[], [["None"], ["None", "v1"]]]);
    expect(await sandbox.list("pods,services", "engine")).toEqual([]);
    await sandbox.apply(configMap("note", { namespace: "team" }));
    await sandbox.kubectl(["delete", "namespace", "team", "--timeout=60s"]);
    await sandbox.kubectl(["label", "widgets.v1.example.test", "theirs", "written=yes"]);
    expect(await sandbox.get("widgets.v1.example.test", "theirs")).toMatchObject({ size: 7 });
  });

  test("a reinstall arms its own CRD and the other one again, and the next up is quiet", async () => {
    configure("engine", ENGINE);
    const { output } = succeeded(await stack.up());
    expect(output).toContain("The conversion webhook of CustomResourceDefinition gadgets.example.test is on again.");
    expect(await conversions()).toEqual(ARMED);
    await expectQuiet(stack);
  });

  test("when the add-on is removed, its custom resource goes while the operator runs, and its webhook goes too", async () => {
    const { conversion: _, ...spec } = converted("Gadget").spec;
    await sandbox.kubectl([
      "patch",
      "crd",
      "gadgets.example.test",
      "--type=json",
      "-p",
      JSON.stringify([{ op: "replace", path: "/spec", value: spec }]),
    ]);
    configure("engine", [...ENGINE, OWN_GADGET]);
    succeeded(await stack.up(["--skip-preview"]));
    const own = ["gadgets.v1.example.test", "own", "engine"];
    const finalize = (finalizers) =>
      sandbox.kubectl([
        "patch",
        own[0],
        own[1],
        "-n",
        own[2],
        "--type=merge",
        "-p",
        JSON.stringify({ metadata: { finalizers } }),
      ]);
    await finalize(["example.test/cleanup"]);
    await sandbox.apply(configuration(webhook("engine", ["services"], ["DELETE"])));

    stack.configure(CLUSTER);
    const removal = stack.up();
    await expect
      .poll(async () => (await sandbox.get(...own)).metadata.deletionTimestamp, { timeout: 60_000 })
      .toBeDefined();
    await setTimeout(1000);
    const pods = await sandbox.list("pods", "engine");
    await finalize([]);
    succeeded(await removal);
    expect(pods.map(({ metadata }) => metadata.deletionTimestamp)).toEqual([undefined]);
    expect([await sandbox.get(...own), await registered()]).toEqual([undefined, []]);
  });
});

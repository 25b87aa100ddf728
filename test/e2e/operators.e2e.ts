// Add-ons that share their objects with controllers, or that need another order than ours.

import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startSandbox } from "../sandbox";
import { cases, hasTestData } from "../upstream";
import { faultsOf } from "./commands";
import { deployment, service, WIDGET_CRD } from "./objects";
import { CLUSTER, errorOf, expectQuiet, manifestIn, startUp, succeeded } from "./scenario";

let sandbox;
beforeAll(async () => {
  sandbox = await startSandbox();
});
afterAll(() => sandbox?.stop());

const caseFile = (name) => join(cases, `${name}.yaml`);
const stackOf = (name, addons) => sandbox.stack(name, { ...CLUSTER, addons });
const patchAs = (manager, target, patch) =>
  sandbox.kubectl(["patch", ...target, `--field-manager=${manager}`, "-p", JSON.stringify(patch)]);

describe.skipIf(!hasTestData)("a field that a controller has taken", () => {
  let stack;
  const role = { manifest: caseFile("aggregated-role") };
  const scaled = { manifest: caseFile("autoscaled"), namespace: "scaled" };
  const labelled = {
    ...role,
    patches: [{ target: { kind: "ClusterRole", name: "gathered" }, patch: { metadata: { labels: { new: "yes" } } } }],
  };
  const scaledWith = (spec, more = {}) => ({
    ...scaled,
    patches: [{ target: { kind: "Deployment", name: "scaled" }, patch: { spec } }],
    ...more,
  });
  const NEW_IMAGE = { template: { spec: { containers: [{ name: "main", image: "sandbox.invalid/idle:2" }] } } };
  const configure = (addons) => stack.configure({ ...CLUSTER, addons });
  const live = async () => {
    const [{ spec }, { rules }] = [
      await sandbox.get("deployment", "scaled", "scaled"),
      await sandbox.get("clusterrole", "gathered"),
    ];
    return { replicas: spec.replicas, image: spec.template.spec.containers[0].image.at(-1), rules: rules?.length };
  };

  test("stays its own through an adoption, and shows no change", async () => {
    await sandbox.kubectl(["create", "namespace", "scaled"]);
    await sandbox.kubectl(["apply", "-f", role.manifest]);
    await expect.poll(async () => (await sandbox.get("clusterrole", "gathered")).rules?.length).toBe(1);
    const holders = async () =>
      (await sandbox.kubectl(["get", "clusterrole", "gathered", "--show-managed-fields", "-o", "json"])).match(
        /"f:rules"/g,
      );
    stack = await stackOf("shared", { role: { ...role, adopt: true }, scaled });
    expect(succeeded(await stack.up()).output).toContain(
      "ClusterRole gathered: rules, held by clusterrole-aggregation-controller",
    );
    await expect.poll(live, { timeout: 60_000 }).toEqual({ replicas: 2, image: "1", rules: 1 });
    expect(await holders()).toHaveLength(1);
    succeeded(await stack.preview(["--expect-no-changes"]));
    await expectQuiet(stack);
    expect(await faultsOf(stack)).toEqual([]);
  });

  test("keeps its value while an upgrade changes the rest", async () => {
    configure({ role: labelled, scaled: scaledWith(NEW_IMAGE) });
    succeeded(await stack.up());
    expect(await live()).toEqual({ replicas: 2, image: "2", rules: 1 });
    expect((await sandbox.get("clusterrole", "gathered")).metadata.labels).toEqual({ new: "yes" });
    await expectQuiet(stack);
  });

  test("keeps its value while a person's edit beside it is put back", async () => {
    await sandbox.kubectl(["-n", "scaled", "set", "image", "deployment/scaled", "main=sandbox.invalid/idle:7"]);
    succeeded(await stack.up());
    expect(await live()).toEqual({ replicas: 2, image: "2", rules: 1 });
  });

  test("is refused where the manifest changes it, and each setting leads out", async () => {
    const three = { ...NEW_IMAGE, replicas: 3 };
    configure({ role: labelled, scaled: scaledWith(three) });
    const refusal = errorOf(await stack.preview());
    expect(refusal).toContain("Deployment scaled/scaled: spec.replicas, held by kube-controller-manager");
    expect(refusal).toContain("set addons.scaled.sharedFields to leave");

    configure({ role: labelled, scaled: scaledWith({ ...three, replicas: 4 }, { sharedFields: "leave" }) });
    expect(succeeded(await stack.up()).output).toContain("scaled leaves these fields");
    expect((await live()).replicas).toBe(2);

    configure({ role: labelled, scaled: scaledWith(three, { sharedFields: "take" }) });
    succeeded(await stack.up());
    expect(await live()).toEqual({ replicas: 3, image: "2", rules: 1 });
    succeeded(await stack.destroy());
  });
});

describe.skipIf(!hasTestData)("an operator's own order", () => {
  const webhook = () => sandbox.get("validatingwebhookconfiguration", "selfca");

  test("one that needs its webhook configuration installs in one up, and upgrades", async () => {
    const selfca = { manifest: caseFile("operator-needs-its-webhook"), namespace: "selfca" };
    const stack = await stackOf("selfca", { selfca });
    const { output } = succeeded(await stack.up());
    expect(output).toContain("ValidatingWebhookConfiguration selfca is applied ahead of them");
    expect((await webhook()).webhooks).toMatchObject([
      { failurePolicy: "Fail", clientConfig: { caBundle: expect.any(String) } },
    ]);
    await expectQuiet(stack);
    succeeded(await stack.destroy());
    expect(await webhook()).toBeUndefined();
  });

  test("pods that stay broken never get a webhook that blocks, and leave none behind", async () => {
    const patches = [
      {
        target: { kind: "Deployment", name: "operator" },
        patch: { spec: { template: { spec: { containers: [{ name: "main", image: "sandbox.invalid/crash" }] } } } },
      },
    ];
    const stack = await stackOf("broken", {
      selfca: { manifest: caseFile("operator-needs-its-webhook"), namespace: "selfca", patches, timeoutSeconds: 25 },
    });
    const up = startUp(stack);
    await up.says(/is applied ahead of them/);
    expect((await webhook()).webhooks[0].failurePolicy).toBe("Ignore");
    expect(errorOf(await up.done)).toContain("this image always crashes");
    expect(await webhook()).toBeUndefined();
  });

  test("a CRD that only its operator can establish waits for the pods, and keeps their CA at an upgrade", async () => {
    const clientConfig = { caBundle: "Cg==", service: { name: "converter", namespace: "converter" } };
    const conversion = { strategy: "Webhook", webhook: { conversionReviewVersions: ["v1"], clientConfig } };
    const stack = await stackOf("converter", {});
    const manifest = manifestIn(stack, "converter", [
      { ...WIDGET_CRD, spec: { ...WIDGET_CRD.spec, conversion } },
      deployment("converter"),
      service("converter"),
    ]);
    const configure = (version) =>
      stack.configure({ ...CLUSTER, addons: { converter: { manifest, namespace: "converter", version } } });
    configure("v1.0.0");
    const up = startUp(stack);
    await up.says(/Waiting for converter .*InvalidCABundle/);
    expect(await sandbox.get("deployment", "converter", "converter")).toBeDefined();
    const caBundle = btoa((await sandbox.get("configmap", "kube-root-ca.crt")).data["ca.crt"]);
    const name = WIDGET_CRD.metadata.name;
    await patchAs("converter", ["crd", name, "--type=merge"], {
      spec: { conversion: { webhook: { clientConfig: { caBundle } } } },
    });
    succeeded(await up.done);

    configure("v1.1.0");
    succeeded(await stack.up());
    const { metadata, spec } = await sandbox.get("crd", name);
    expect([metadata.annotations["cluster-addons/release"], spec.conversion.webhook.clientConfig.caBundle]).toEqual([
      "v1.1.0",
      caBundle,
    ]);
  });

  test("a kind that it registers while it runs is waited for, in the preview too", async () => {
    const stack = await stackOf("runtime", {});
    const engine = { manifest: manifestIn(stack, "engine", [deployment("engine")]), namespace: "engine" };
    const rules = { manifest: caseFile("runtime-kind") };
    stack.configure({ ...CLUSTER, addons: { engine, rules } });
    expect(errorOf(await stack.preview())).toContain("has the operator's in its dependsOn");

    stack.configure({ ...CLUSTER, addons: { engine, rules: { ...rules, dependsOn: ["engine"] } } });
    const up = startUp(stack);
    await up.says(/the kind Rule \(runtime.test\/v1\) is not served yet/);
    const spec = {
      ...WIDGET_CRD.spec,
      group: "runtime.test",
      scope: "Cluster",
      names: { kind: "Rule", plural: "rules" },
    };
    await sandbox.apply({ ...WIDGET_CRD, metadata: { name: "rules.runtime.test" }, spec });
    succeeded(await up.done);
    expect(await sandbox.get("rules.runtime.test", "default")).toBeDefined();
    await expectQuiet(stack);
    succeeded(await stack.destroy());
    expect(await sandbox.list("rules.runtime.test")).toEqual([]);
  });
});

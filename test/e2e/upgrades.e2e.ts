// Upgrades that cannot be written in place, each run with its preview.

import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { parsePreview } from "../../review/preview";
import { reviewOf } from "../../review/review";
import { startSandbox } from "../sandbox";
import { cases, hasTestData } from "../upstream";
import { deployment, service, viewerBinding, WIDGET_CRD } from "./objects";
import { CLUSTER, errorOf, expectQuiet, manifestIn, startUp, succeeded } from "./scenario";

let sandbox;
beforeAll(async () => {
  sandbox = await startSandbox();
});
afterAll(() => sandbox?.stop());

function configure(stack, objects) {
  const manifest = Array.isArray(objects) ? manifestIn(stack, stack.name, objects) : objects;
  stack.configure({ ...CLUSTER, addons: { [stack.name]: { manifest, namespace: stack.name } } });
  return stack;
}

async function installed(name, objects) {
  const stack = configure(await sandbox.stack(name, {}), objects);
  succeeded(await stack.up());
  return stack;
}

async function reviewed(stack) {
  return reviewOf(parsePreview(succeeded(await stack.preview(["--json"])).stdout, "preview")).markdown;
}

describe.skipIf(!hasTestData)("with the shared cases", () => {
  test("each object whose immutable field changes is replaced, and review says so", async () => {
    const stack = await installed("disks", join(cases, "immutable.v1.yaml"));
    configure(stack, join(cases, "immutable.v2.yaml"));
    const review = await reviewed(stack);
    for (const kind of [
      "StorageClass",
      "CSIDriver",
      "PriorityClass",
      "IngressClass",
      "ClusterRoleBinding",
      "ConfigMap",
      "DaemonSet",
    ]) {
      expect(review).toMatch(new RegExp(`replace.*${kind}|${kind}.*replace`, "i"));
    }
    succeeded(await stack.up());
    expect([
      (await sandbox.get("storageclass", "disks")).reclaimPolicy,
      (await sandbox.get("csidriver", "disks.example.test")).spec.attachRequired,
      (await sandbox.get("priorityclass", "disks")).value,
      (await sandbox.get("ingressclass", "disks")).spec.controller,
      (await sandbox.get("clusterrolebinding", "disks")).roleRef.name,
      (await sandbox.get("configmap", "frozen", "disks")).data.release,
      (await sandbox.get("daemonset", "disks", "disks")).spec.selector.matchLabels.app,
    ]).toEqual(["Retain", false, 2000, "example.test/two", "role-two", "two", "two"]);
    await expectQuiet(stack);
  });

  test("the real cainjector's CA stays in a CRD at the next release", async () => {
    const crdca = (version) => ({ manifest: join(cases, "placeholder-ca-crd.yaml"), namespace: "crdca", version });
    const settings = (version) => ({ ...CLUSTER, addons: { "cert-manager": true, crdca: crdca(version) } });
    const stack = await sandbox.stack("crdca", settings("v1.0.0"));
    succeeded(await stack.up());
    const seen = async () => {
      const { metadata, spec } = await sandbox.get("crd", "gadgets.crdca.test");
      return [metadata.annotations["cluster-addons/release"], atob(spec.conversion.webhook.clientConfig.caBundle)];
    };
    const [, ca] = await seen();
    expect(ca).toContain("BEGIN CERTIFICATE");
    stack.configure(settings("v1.1.0"));
    succeeded(await stack.up());
    expect(await seen()).toEqual(["v1.1.0", ca]);
  });

  test("an API version that is gone is refused with the one that is served", async () => {
    const stack = configure(await sandbox.stack("old", {}), join(cases, "old-api-version.yaml"));
    expect(errorOf(await stack.preview())).toContain("Fix: use policy/v1,");
  });
});

test("a CRD gains a field that the add-on's own resource uses, and a Service becomes headless", async () => {
  const release = (spec, serviceSpec) => {
    const properties = Object.fromEntries(Object.keys(spec).map((key) => [key, { type: "string" }]));
    const schema = { openAPIV3Schema: { type: "object", properties: { spec: { type: "object", properties } } } };
    const versions = [{ ...WIDGET_CRD.spec.versions[0], schema }];
    return [
      { ...WIDGET_CRD, spec: { ...WIDGET_CRD.spec, versions } },
      { apiVersion: "example.test/v1", kind: "Widget", metadata: { name: "own" }, spec },
      { ...service("widgets"), spec: { ...service("widgets").spec, ...serviceSpec } },
      viewerBinding("widgets"),
    ];
  };
  const stack = await installed("widgets", release({ size: "s" }));
  configure(stack, release({ size: "s", colour: "red" }, { clusterIP: "None" }));
  expect(await reviewed(stack)).toContain("spec.colour");
  succeeded(await stack.up());
  expect((await sandbox.get("widget", "own", "widgets")).spec).toEqual({ size: "s", colour: "red" });
  expect((await sandbox.get("service", "widgets", "widgets")).spec.clusterIP).toBe("None");
  await expectQuiet(stack);
});

test("an object that pulumi up --replace names is there afterwards", async () => {
  const stack = await installed("again", [service("again")]);
  const uid = async () => (await sandbox.get("service", "again", "again")).metadata.uid;
  const before = await uid();
  succeeded(await stack.up(["--replace", "**::*/Service/again/again"]));
  expect(await uid()).not.toBe(before);
});

test("a webhook goes before its server is replaced, and comes back once the new pods are ready", async () => {
  const caBundle = btoa((await sandbox.get("configmap", "kube-root-ca.crt")).data["ca.crt"]);
  const webhook = {
    apiVersion: "admissionregistration.k8s.io/v1",
    kind: "ValidatingWebhookConfiguration",
    metadata: { name: "guard" },
    webhooks: [
      {
        name: "guard.example.test",
        admissionReviewVersions: ["v1"],
        sideEffects: "None",
        clientConfig: { caBundle, service: { name: "guard", namespace: "guard" } },
        rules: [{ apiGroups: ["guarded.test"], apiVersions: ["v1"], operations: ["CREATE"], resources: ["*"] }],
      },
    ],
  };
  const stack = await installed("guard", [deployment("guard"), service("guard"), webhook]);
  const next = deployment("guard", { image: "sandbox.invalid/next:1" });
  next.spec.selector.matchLabels.release = "two";
  configure(stack, [next, service("guard"), webhook]);
  const release = sandbox.kubelet.hold("next");
  const up = startUp(stack);
  await up.says(/Waiting for the pods of guard/);
  expect(await sandbox.get("validatingwebhookconfiguration", "guard")).toBeUndefined();
  release();
  succeeded(await up.done);
  expect((await sandbox.get("validatingwebhookconfiguration", "guard")).webhooks[0].failurePolicy).toBe("Fail");
  await expectQuiet(stack);
});

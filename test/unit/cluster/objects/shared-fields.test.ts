import { describe, expect, test } from "vitest";
import { describeDrift, driftOf } from "../../../../cluster/objects/drift/drift";
import {
  installerOf,
  leaving,
  sharedParts,
  sharingFindings,
  sharingOf,
} from "../../../../cluster/objects/drift/shared-fields";
import { mergeAt } from "../../../../kube/fields";
import { fingerprintOf, isAppliedFrom, withFingerprint } from "../../../../kube/fingerprint";
import { object } from "../../fixtures/objects";

const entry = (manager, fieldsV1, more = {}) => ({ manager, fieldsV1, ...more });
const held = (live, ...managedFields) => mergeAt(live, ["metadata"], { managedFields });
const appliedFrom = (wanted, live) => withFingerprint(live, fingerprintOf(wanted));
const RULES = { policy: "refuse", forced: false };

const hooks = (caBundle, timeoutSeconds = 5) =>
  object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "hooks", {
    webhooks: [{ name: "a", timeoutSeconds, clientConfig: { caBundle } }],
  });
const inHook = (fields) => ({ "f:webhooks": { 'k:{"name":"a"}': fields } });
const CA = inHook({ "f:clientConfig": { "f:caBundle": {} } });
const OURS = entry("cluster-addons", inHook({ ".": {}, "f:name": {}, "f:timeoutSeconds": {} }));
const injected = (manager = "injector") => held(hooks("real"), OURS, entry(manager, CA));
const LIVE = appliedFrom(hooks("placeholder"), injected());
const findings = (wanted, live, policy) =>
  sharingFindings("app", policy, [{ wanted, sharing: sharingOf(wanted, live, { ...RULES, policy }) }]);

describe("a field that a controller holds", () => {
  test("is left out of an upgrade that changes its neighbour, with no word", () => {
    const next = hooks("placeholder", 9);
    expect(leaving(next, sharingOf(next, LIVE, RULES).left).webhooks).toEqual([
      { name: "a", timeoutSeconds: 9, clientConfig: {} },
    ]);
    expect(findings(next, LIVE, "refuse")).toEqual({ refusals: [], warnings: [] });
  });

  test("is refused where the manifest changes it, with its holder and no value", () => {
    const [refusal] = findings(hooks("mine"), LIVE, "refuse").refusals;
    expect(refusal).toContain("hooks: webhooks[a].clientConfig.caBundle, held by injector");
    expect(refusal).not.toContain("mine");
  });

  test.each([
    ["leave", "mine", { takes: false, left: [["webhooks", 0, "clientConfig", "caBundle"]] }],
    ["take", "mine", { takes: true, left: [] }],
    ["take", "placeholder", { takes: false }],
  ])("with %s, and the manifest's value %s", (policy, value, expected) => {
    expect(sharingOf(hooks(value), LIVE, { ...RULES, policy })).toMatchObject(expected);
    expect(findings(hooks(value), LIVE, policy).refusals).toEqual([]);
  });

  test("is left, with a warning, on an object that has no fingerprint", () => {
    expect(findings(hooks("mine"), injected(), "refuse")).toEqual({
      refusals: [],
      warnings: [expect.stringContaining("held by injector")],
    });
  });

  test("is ours to write where its holder is a person, or the installer that we take over from", () => {
    expect(sharingOf(hooks("mine"), injected("kubectl-edit"), RULES).left).toEqual([]);
    expect(sharingOf(hooks("mine"), injected("argocd"), { ...RULES, installer: "argocd" }).left).toEqual([]);
  });

  test("together with us is disputed when the manifest changes it, unless the write is forced", () => {
    const live = appliedFrom(
      hooks("same"),
      held(hooks("same"), OURS, entry("cluster-addons", CA), entry("injector", CA)),
    );
    expect(findings(hooks("next"), live, "refuse").refusals).toHaveLength(1);
    expect(sharingOf(hooks("next"), live, { ...RULES, forced: true }).held).toEqual([]);
  });

  test("is found in a Secret's stringData", () => {
    const wanted = object("v1", "Secret", "app/tls", { stringData: { crt: "placeholder", own: "x" } });
    const live = held(
      object("v1", "Secret", "app/tls", { data: { crt: btoa("real"), own: btoa("x") } }),
      entry("cluster-addons", { "f:data": { "f:own": {} } }),
      entry("rotator", { "f:data": { "f:crt": {} } }),
    );
    expect(leaving(wanted, sharingOf(wanted, appliedFrom(wanted, live), RULES).left).stringData).toEqual({ own: "x" });
  });
});

test("a placeholder that a controller has replaced with keys of its own is no drift, and a new key is still written", () => {
  const config = (data) => object("v1", "ConfigMap", "app/state", { data });
  const filled = held(
    config({ real: "1" }),
    entry("cluster-addons", {}),
    entry("operator", { "f:data": { "f:real": {} } }),
  );
  const live = appliedFrom(config({ placeholder: "x" }), filled);
  expect(describeDrift(driftOf(config({ placeholder: "x" }), live))).toEqual([]);
  const next = config({ placeholder: "x", added: "y" });
  expect(leaving(next, sharingOf(next, live, RULES).left).data).toEqual({ added: "y" });
});

test("a workload that its manifest starts at 0 has not drifted when a controller scales it back there", () => {
  const at = (replicas) => object("apps/v1", "Deployment", "app/idle", { spec: { replicas } });
  expect(driftOf(at(0), appliedFrom(at(0), at(0))).edits).toEqual([]);
  expect(driftOf(at(0), appliedFrom(at(1), at(0))).edits).toEqual(["it was scaled to 0"]);
});

test("the installer is the manager that wrote most objects, whatever a controller wrote in one", () => {
  const lives = [held(hooks("a"), entry("flux", {}), entry("injector", CA)), held(hooks("b"), entry("flux", {}))];
  expect(installerOf(lives.map((live) => ({ wanted: live, live })))).toBe("flux");
});

test("the shared parts are those in which a controller writes, other than the status and its own annotations", () => {
  const wanted = object("apps/v1", "Deployment", "app/web", { metadata: { labels: { a: "1" } }, spec: {} });
  const live = held(
    wanted,
    entry("scaler", { "f:spec": { "f:replicas": {} } }, { subresource: "scale" }),
    entry("manager", { "f:spec": { "f:paused": {} } }, { subresource: "status" }),
    entry("kubectl-edit", { "f:spec": { "f:template": {} } }),
    entry("labeller", { "f:metadata": { "f:labels": { "f:a": {} }, "f:annotations": { "f:own": {} } } }),
  );
  expect(sharedParts(wanted, live)).toEqual(["spec.replicas", "metadata.labels"]);
});

test("a fingerprint tells the order of a list, and not whether the write is forced", () => {
  const listing = (...names) =>
    object("example.test/v1", "Chain", "chain", { spec: { steps: names.map((name) => ({ name })) } });
  const live = appliedFrom(listing("a", "b"), listing());
  const marked = (more) => mergeAt(listing("a", "b"), ["metadata", "annotations"], { own: "1", ...more });
  expect([isAppliedFrom(listing("a", "b"), live), isAppliedFrom(listing("b", "a"), live)]).toEqual([true, false]);
  expect(fingerprintOf(marked({ "pulumi.com/patchForce": "true" }))).toBe(fingerprintOf(marked()));
});

import { describe, expect, test } from "vitest";
import { checkObjects } from "../../../../cluster/objects/drift/check-objects";
import {
  describeDrift,
  driftFailure,
  driftOf,
  restorationOf,
  withRestoration,
} from "../../../../cluster/objects/drift/drift";
import { readPairs } from "../../../../cluster/objects/drift/pairs";
import { mergeAt } from "../../../../kube/fields";
import { fingerprintOf, withFingerprint } from "../../../../kube/fingerprint";
import { object } from "../../fixtures/objects";
import { standInSession } from "../../stand-ins/session";

const [EARLIER, APPLIED, LATER] = ["09", "10", "11"].map((hour) => `2026-03-01T${hour}:00:00Z`);
const entry = (manager, fieldsV1, time = LATER, more = {}) => ({ manager, fieldsV1, time, ...more });
const ours = (fieldsV1) => entry("cluster-addons", fieldsV1, APPLIED);
const inContainer = (fields) => ({
  "f:spec": { "f:template": { "f:spec": { "f:containers": { 'k:{"name":"main"}': fields } } } },
});
const NAMED = { ".": {}, "f:name": {} };

function deployment(container, spec = {}, managedFields = undefined) {
  const template = { spec: { containers: [{ name: "main", ...container }] } };
  return object("apps/v1", "Deployment", "shop/web", { metadata: { managedFields }, spec: { template, ...spec } });
}

const WANTED = deployment({ image: "web:1" });
const HELD = ours(inContainer({ ...NAMED, "f:image": {} }));
const IMAGE = "spec.template.spec.containers[main].image";
const imageBy = (manager) =>
  deployment({ image: "web:2" }, {}, [ours(inContainer(NAMED)), entry(manager, inContainer({ "f:image": {} }))]);
const envBy = (manager, time) =>
  deployment({ image: "web:1", env: [{ name: "A" }] }, {}, [HELD, entry(manager, inContainer({ "f:env": {} }), time)]);

describe("drift", () => {
  test.each([
    ["a value that a person changed", imageBy("kubectl-set"), [`${IMAGE} was changed with kubectl-set`]],
    ["a value changed in a browser", imageBy("Mozilla"), [`${IMAGE} was changed with Mozilla`]],
    ["a value that a controller changed", imageBy("image-updater"), []],
    ["a value that a webhook rewrote as we applied it", deployment({ image: "mirror/web:1" }, {}, [HELD]), []],
    ["a default", deployment({ image: "web:1", imagePullPolicy: "Always" }, { replicas: 1 }, [HELD]), []],
    ["a field that was removed", deployment({}, {}, [ours(inContainer(NAMED))]), [`${IMAGE} was removed`]],
    ["a field that kubectl added", envBy("kubectl-set"), [expect.stringContaining("env was added with kubectl-set")]],
    ["a field that an adopted object came with", envBy("kubectl-client-side-apply", EARLIER), []],
    ["a scaling to 0", deployment({ image: "web:1" }, { replicas: 0 }, [HELD]), ["it was scaled to 0"]],
    ["an absent object", undefined, ["missing"]],
    ["an object that is being deleted", mergeAt(WANTED, ["metadata"], { deletionTimestamp: LATER }), ["missing"]],
    [
      "an object that a finalizer holds",
      mergeAt(WANTED, ["metadata"], { deletionTimestamp: LATER, finalizers: ["example.test/hold"] }),
      ["being deleted, and cannot come back until it loses example.test/hold"],
    ],
  ])("of %s", (_what, live, expected) => {
    expect(describeDrift(driftOf(WANTED, live))).toEqual(expected);
  });

  test("of a held object has a fix that lets it go, since a refresh alone would not", () => {
    const role = { apiVersion: "rbac.authorization.k8s.io/v1", kind: "Role", namespace: "web", name: "it's $(mine)" };
    expect(driftFailure(["x"], [role]).message).toContain(
      `kubectl patch role.rbac.authorization.k8s.io 'it'\\''s $(mine)' -n web --type merge -p '{"metadata":{"finalizers":null}}'`,
    );
    expect(driftFailure(["x"]).message).not.toContain("kubectl");
  });

  test("leaves out what the API server drops or rewrites, even with no record of who holds it", () => {
    const wanted = deployment({ resources: { limits: { cpu: 0.5 } }, args: [], stdin: false });
    expect(describeDrift(driftOf(wanted, deployment({ resources: { limits: { cpu: "500m" } } })))).toEqual([]);
  });

  test("compares a Secret's stringData with its data, and never gives a value", () => {
    const secret = (rest) => object("v1", "Secret", "shop/pin", rest);
    const wanted = secret({ stringData: { pin: "one" } });
    expect(describeDrift(driftOf(wanted, secret({ data: { pin: btoa("one") } })))).toEqual([]);
    const metadata = { managedFields: [entry("kubectl-edit", { "f:data": { "f:pin": {} } })] };
    expect(describeDrift(driftOf(wanted, secret({ metadata, data: { pin: btoa("two") } })))).toEqual([
      "data.pin was changed with kubectl-edit",
    ]);
  });

  test("is not looked for in an object that is annotated so", () => {
    const unchecked = mergeAt(WANTED, ["metadata", "annotations"], { "cluster-addons/check": "false" });
    expect(describeDrift(driftOf(unchecked, undefined))).toEqual([]);
  });

  test("does not include an autoscaler's scaling to 0, which has no field manager", async () => {
    const { client, api } = standInSession();
    api.put(deployment({ image: "web:1" }, { replicas: 0 }, [HELD]));
    const found = async () => describeDrift(driftOf(WANTED, (await readPairs(client, [WANTED]))[0].live));
    expect(await found()).toEqual(["it was scaled to 0"]);
    const spec = { scaleTargetRef: { kind: "Deployment", name: "web" } };
    api.put(object("autoscaling/v2", "HorizontalPodAutoscaler", "shop/web", { spec }));
    expect(await found()).toEqual(["it was scaled to 0"]);
    const metadata = { ownerReferences: [{ kind: "ScaledObject", name: "web" }] };
    api.put(object("autoscaling/v2", "HorizontalPodAutoscaler", "shop/keda-web", { metadata, spec }));
    expect(await found()).toEqual([]);
  });
});

test.each([
  ["web:1", "ready"],
  ["web:2", "failed"],
])("where the state has web:1 and our last write was %s, status says %s", async (image, state) => {
  const { api, client } = standInSession();
  const held = ours({ ...HELD.fieldsV1, "f:metadata": { "f:annotations": { "f:cluster-addons/fields": {} } } });
  api.put(withFingerprint(deployment({ image }, {}, [held]), fingerprintOf(deployment({ image }))));
  const findings = await checkObjects(client, [withFingerprint(WANTED, fingerprintOf(WANTED))], []);
  expect(findings.map(({ verdict }) => verdict.state)).toEqual([state]);
});

describe("a restoration", () => {
  const applied = (live, now = LATER) =>
    withRestoration(WANTED, restorationOf(WANTED, live, driftOf(WANTED, live), now));

  test("leaves an object that has not drifted as the plan has it", () => {
    expect(applied(deployment({ image: "web:1" }, {}, [HELD]))).toBe(WANTED);
  });

  test("forces the write of an edited object, and is the same in the next run", () => {
    const first = applied(deployment({ image: "web:1" }, { replicas: 0 }, [HELD]));
    expect(first.metadata.annotations).toEqual({ "cluster-addons/restored": LATER, "pulumi.com/patchForce": "true" });
    expect(first.spec.replicas).toBe(1);
    const held = ours({ "f:spec": { ...HELD.fieldsV1["f:spec"], "f:replicas": {} } });
    expect(applied(mergeAt(first, ["metadata"], { managedFields: [held] }), "another time")).toEqual(first);
  });

  test("forces a change to a field that kubectl also holds since an adoption, and calls it no edit", () => {
    const live = deployment({ image: "web:0" }, {}, [HELD, { ...HELD, manager: "kubectl-client-side-apply" }]);
    expect(describeDrift(driftOf(WANTED, live))).toEqual([]);
    expect(applied(live).metadata.annotations).toEqual({ "pulumi.com/patchForce": "true" });
  });
});

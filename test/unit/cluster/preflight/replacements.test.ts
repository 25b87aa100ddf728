import { describe, expect, test } from "vitest";
import { ApiError } from "../../../../cluster/api/api-error";
import { inspectReplacement } from "../../../../cluster/preflight/replacements";
import { mergeAt } from "../../../../kube/fields";
import { object, workload } from "../../fixtures/objects";
import { refusal } from "../../stand-ins/api-server";
import { kinds } from "../../stand-ins/served-kinds";
import { standInSession } from "../../stand-ins/session";

const marked = (one, metadata = {}) =>
  mergeAt(one, ["metadata"], { annotations: { "cluster-addons/owner": "platform/dev/app" }, ...metadata });
const STORE = workload("StatefulSet", "default/store");
const DATABASE = object("example.test/v1", "Database", "default/main");

/** The stand-in validates nothing, so the methods that the API server would refuse are given. */
function inspect(live, { invalid = ["PATCH"], others = () => [], changes = true, denied = [] } = {}) {
  const { api, client } = standInSession();
  const stored = api.serve(kinds("example.test/v1", ["Database"])).put(live);
  for (const other of others(stored)) api.put(other);
  api.intercept = ({ method }) =>
    invalid.includes(method)
      ? refusal(422, "spec.selector: field is immutable\nlong diff")
      : denied.includes(method)
        ? refusal(403, "exceeded quota")
        : undefined;
  return inspectReplacement(client, live, stored, changes);
}

test.each([
  ["is replaced where only an update is invalid", {}, true],
  ["is updated where that is valid", { invalid: [] }, false],
  ["is not deleted for a successor that is invalid too", { invalid: ["PATCH", "POST"] }, false],
  ["is not deleted for a successor that a quota denies", { denied: ["POST"] }, false],
  ["is not asked about where nothing changes", { changes: false }, false],
])("an object %s", async (_what, options, replaces) => {
  expect(await inspect(marked(STORE), options)).toEqual({ replaces, refusals: [] });
});

const ownedClaim = ({ metadata: { uid } }) => [
  object("v1", "PersistentVolumeClaim", "default/data", { metadata: { ownerReferences: [{ uid }] } }),
];

test.each([
  ["owns a claim", marked(STORE), ownedClaim, "PersistentVolumeClaim default/data would be deleted with it"],
  [
    "has a controller's finalizer",
    marked(DATABASE, { finalizers: ["example.test/drop"] }),
    undefined,
    "(example.test/drop)",
  ],
  ["is being adopted", STORE, undefined, "adopt the release that is installed"],
  ["is kept", marked(object("v1", "PersistentVolumeClaim", "default/data")), undefined, "is never replaced"],
])("an object that %s is refused, not replaced", async (_what, live, others, words) => {
  const { replaces, refusals } = await inspect(live, { others });
  expect([replaces, refusals]).toEqual([false, [expect.stringContaining(words)]]);
  expect(refusals[0]).toContain("spec.selector: field is immutable\nFix:");
});

test("a kept custom resource that is invalid as a new one too is left to the update, which may bring its CRD", async () => {
  const kept = mergeAt(marked(DATABASE), ["metadata", "annotations"], { "helm.sh/resource-policy": "keep" });
  expect(await inspect(kept, { invalid: ["PATCH", "POST"] })).toEqual({ replaces: false, refusals: [] });
  expect((await inspect(kept)).refusals).toEqual([expect.stringContaining("is never replaced")]);
});

describe("a dry run", () => {
  function answered(answers) {
    const { api, client } = standInSession();
    const stored = api.put(marked(STORE));
    api.intercept = ({ method }) => answers[method]?.();
    return inspectReplacement(client, marked(STORE), stored, true);
  }
  const unreachable = () => {
    throw new ApiError("cannot reach the API server", true, "check it.");
  };

  test.each([
    ["loses its connection", { PATCH: unreachable }],
    ["is throttled", { PATCH: () => refusal(429, "too many requests") }],
    ["meets a stopping server", { PATCH: () => refusal(422, "immutable"), POST: () => refusal(503, "stopping") }],
    ["meets a slow etcd", { PATCH: () => refusal(500, "etcdserver: request timed out") }],
  ])("that %s is not taken for an answer", async (_what, answers) => {
    await expect(answered(answers)).rejects.toMatchObject({ transient: true });
  });

  test.each([
    [403, "forbidden"],
    [500, 'failed calling webhook "a.example.test": connection refused'],
    [500, "failed to create typed patch object: .spec.size: field not declared in schema"],
  ])("that gets %i %s does not stop the run, which may mend that", async (status, message) => {
    expect(await answered({ PATCH: () => refusal(status, message) })).toEqual({ replaces: false, refusals: [] });
  });
});

test("a quota that denies the successor does not hide what a replacement would lose", async () => {
  const { refusals } = await inspect(marked(STORE), { others: ownedClaim, denied: ["POST"] });
  expect(refusals.join()).toContain("default/data would be deleted with it");
});

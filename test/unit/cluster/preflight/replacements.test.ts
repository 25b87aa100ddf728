import { expect, test } from "vitest";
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
function inspect(live, { invalid = ["PATCH"], others = () => [], changes = true } = {}) {
  const { api, client } = standInSession();
  const stored = api.serve(kinds("example.test/v1", ["Database"])).put(live);
  for (const other of others(stored)) api.put(other);
  api.intercept = ({ method }) =>
    invalid.includes(method) ? refusal(422, "spec.selector: field is immutable\nlong diff") : undefined;
  return inspectReplacement(client, live, stored, changes);
}

test.each([
  ["is replaced where only an update is invalid", {}, true],
  ["is updated where that is valid", { invalid: [] }, false],
  ["is not deleted for a successor that is invalid too", { invalid: ["PATCH", "POST"] }, false],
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

import { expect, test } from "vitest";
import { problemsAfterWrite } from "../../../../../cluster/objects/drift/stack-drift";
import { fingerprintOf, withFingerprint } from "../../../../../kube/fingerprint";
import { object } from "../../../fixtures/objects";

const WANTED = object("v1", "ConfigMap", "shop/settings", { data: { level: "info" } });
const OTHER = object("v1", "ConfigMap", "shop/settings", { data: { level: "debug" } });
const [SAME_MARK, OTHER_MARK] = [WANTED, OTHER].map((one) => withFingerprint(WANTED, fingerprintOf(one)));
const UNWRITTEN = ["it is not the version that the settings ask for"];

test.each([
  ["that Pulumi has written", { exists: true }, SAME_MARK, []],
  ["that still has a killed run's version", { exists: true }, OTHER_MARK, UNWRITTEN],
  ["that was missing, and that only a check has lent", { exists: false }, WANTED, UNWRITTEN],
  ["that came back with the state's fingerprint", { exists: false }, OTHER_MARK, []],
  ["that is still missing", { exists: false }, undefined, ["missing"]],
  ["of an edge, which has no fingerprint", { exists: false, write: { changes: false } }, WANTED, []],
])("an object %s", (_, before, live, problems) => {
  expect(problemsAfterWrite({ wanted: WANTED, live }, { write: { changes: true }, ...before })).toEqual(problems);
});

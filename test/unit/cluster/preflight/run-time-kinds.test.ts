import { expect, test } from "vitest";
import { mergeAt } from "../../../../kube/fields";
import { fingerprintOf, withFingerprint } from "../../../../kube/fingerprint";
import { failureOf } from "../../fixtures/failures";
import { manifestOf } from "../../fixtures/files";
import { object } from "../../fixtures/objects";
import { preflightOf } from "../../fixtures/preflight";
import { kinds } from "../../stand-ins/served-kinds";
import { standInSession } from "../../stand-ins/session";

const RULE = object("runtime.test/v1", "Rule", "main");
const settings = (rules, own = RULE) => ({
  addons: {
    engine: { manifest: manifestOf(object("v1", "ConfigMap", "default/engine")) },
    rules: { manifest: manifestOf(own), ...rules },
  },
});

test("a kind that nothing serves is refused, and only a warning with dependsOn", async () => {
  expect((await failureOf(preflightOf(settings({})))).message).toContain("dependsOn");
  expect((await preflightOf(settings({ dependsOn: ["engine"] }))).warnings.join()).toContain("register it");
});

test("a version of Kubernetes' own that is gone is refused with the served one, also with dependsOn", async () => {
  const old = object("policy/v1beta1", "PodDisruptionBudget", "default/old");
  expect((await failureOf(preflightOf(settings({ dependsOn: ["engine"] }, old)))).message).toContain(
    "Fix: use policy/v1,",
  );
});

test("a new namespace is refused where the state names a cluster-scoped object by the old one", async () => {
  const plannedIn = (namespace) => {
    const session = standInSession();
    session.api.serve(kinds("runtime.test/v1", [], ["Rule"]));
    const marked = mergeAt(RULE, ["metadata", "annotations"], { "cluster-addons/owner": "cluster-addons/dev/rules" });
    const live = withFingerprint(marked, fingerprintOf(mergeAt(RULE, ["metadata"], { namespace })));
    return preflightOf(settings({ dependsOn: ["engine"], namespace: "new" }), [live], { session });
  };
  expect((await failureOf(plannedIn("old"))).message).toContain("changing it would delete them:\n  Rule main");
  await expect(plannedIn("new")).resolves.toBeDefined();
  await expect(plannedIn(undefined)).resolves.toBeDefined();
});

import { expect, test } from "vitest";
import { heldBackBy } from "../../../../plan/addon/held-back";
import { manifestOf } from "../../fixtures/files";
import { crd, object, webhookConfiguration } from "../../fixtures/objects";
import { planOf } from "../../fixtures/plans";

test("an add-on lends its webhooks, and then those of its resources that are small and that no webhook of its own covers", async () => {
  const manifest = manifestOf(
    crd("Config", "free.test"),
    crd("Policy", "guarded.test"),
    object("free.test/v1", "Config", "default/small"),
    object("free.test/v1", "Config", "default/large", { spec: { text: "x".repeat(40_000) } }),
    object("guarded.test/v1", "Policy", "default/covered"),
    webhookConfiguration("hooks", { rules: [{ apiGroups: ["guarded.test"] }] }),
  );
  const [addon] = (await planOf({ addons: { app: { manifest } } })).addons;
  expect(heldBackBy(addon).map((round) => round.map(({ metadata }) => metadata.name))).toEqual([["hooks"], ["small"]]);
});

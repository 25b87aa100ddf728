import { expect, test } from "vitest";
import { crdWith, fields, TEXT } from "../../fixtures/crd-schemas";
import { manifestOf } from "../../fixtures/files";
import { workload } from "../../fixtures/objects";
import { planOf } from "../../fixtures/plans";
import { preflightOf } from "../../fixtures/preflight";

test("the preflight warns of a field that a CRD loses", async () => {
  const shop = { manifest: manifestOf(crdWith({ v1: fields({}) })) };
  const { warnings } = await preflightOf({ addons: { shop } }, [crdWith({ v1: fields({ coupon: TEXT }) })]);
  expect(warnings).toEqual([expect.stringContaining('[removed] baskets.shop.test v1 ["spec.coupon"]')]);
});

test("the plan warns of a repeated variable, unless somebody else installs the add-on", async () => {
  const containers = [{ name: "main", image: "app:1", env: [{ name: "A" }, { name: "A" }] }];
  const manifest = manifestOf(workload("Deployment", "app/web", { pod: { containers } }));
  const warningsOf = async (more) => (await planOf({ addons: { app: { manifest, ...more } } })).warnings;
  expect(await warningsOf({})).toEqual([expect.stringMatching(/manifest.json:1 .* sets A more than once/)]);
  expect(await warningsOf({ existing: true })).toEqual([]);
});

// From the preflight's warning to the review.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { crdChangeWarnings } from "../../../cluster/preflight/crd-changes";
import { TASK_VARIABLE } from "../../../cluster/tasks/variables";
import { fingerprintOf, withFingerprint } from "../../../kube/fingerprint";
import { readManifest } from "../../../sources/manifest";
import { hasReleases, releases } from "../../upstream";
import { crdWith, fields, TEXT } from "../fixtures/crd-schemas";
import { ESTABLISHED } from "../fixtures/objects";
import { reviewed, step } from "../fixtures/previews";

const environmentOf = (addon) => ({ [TASK_VARIABLE]: JSON.stringify({ task: { source: { addon } } }) });

function applying(addon, environment: unknown = environmentOf(addon)) {
  const inputs = { interpreter: ["require('cluster-addons/runner')"], create: "apply-crds", environment };
  return step("replace", "command:local:Command", inputs, inputs, { addon });
}

function warningsOf(live, wanted) {
  const pairs = wanted.map((one) => ({
    wanted: one,
    live: live.find(({ metadata }) => metadata.name === one.metadata.name),
  }));
  return crdChangeWarnings("shop", pairs, wanted);
}

const review = (warnings, steps = [applying("shop")]) =>
  reviewed({ steps, diagnostics: warnings.map((text) => ({ severity: "warning", message: `warning: ${text}\n` })) });

const BEFORE = crdWith({ v1: fields({ coupon: TEXT, owner: TEXT }) });
const SMALLER = crdWith({ v1: fields({ owner: TEXT }, { required: ["owner"] }) });
const WARNINGS = warningsOf([BEFORE], [SMALLER]);

test("a removed field is flagged, and its add-on's section has it beside a newly required one", () => {
  const { markdown, destructive } = review(WARNINGS, [applying("other"), applying("shop")]);
  expect(markdown.split("\n").filter(Boolean)).toEqual([
    "## Preview of `prod`: 1 destructive change",
    "### Destructive",
    "- **CRD field removed:** `spec.coupon` from `baskets.shop.test` `v1`, so stored objects lose that data",
    "### `shop`",
    "- CRD `baskets.shop.test` `v1` loses `spec.coupon`",
    "- CRD `baskets.shop.test` `v1` now requires `spec.owner`",
  ]);
  expect(destructive).toBe(true);
});

test("a newly required field alone is shown, and not flagged", () => {
  const { markdown, destructive } = review(warningsOf([crdWith({ v1: fields({ owner: TEXT }) })], [SMALLER]));
  expect([markdown, destructive]).toEqual([expect.stringContaining("now requires `spec.owner`"), false]);
});

test("there is no warning once the CRD is applied, for a new CRD, or for one that is left as it is", () => {
  expect(warningsOf([SMALLER], [SMALLER])).toEqual([]);
  expect(warningsOf([], [SMALLER])).toEqual([]);
  expect(crdChangeWarnings("shop", [{ live: BEFORE, wanted: SMALLER }], [])).toEqual([]);
});

test("a field that a controller added to an applied CRD stays, and one that a person added is lost", () => {
  const extendedBy = (manager) => {
    const live = { ...withFingerprint(BEFORE, fingerprintOf(SMALLER)), status: ESTABLISHED };
    live.metadata.managedFields = [{ manager, fieldsV1: { "f:spec": { "f:versions": {} } } }];
    return warningsOf([live], [SMALLER]);
  };
  expect([extendedBy("operator"), extendedBy("kubectl-edit")]).toEqual([[], WARNINGS]);
});

test("the loss is flagged where a secret hides the task", () => {
  expect(review(WARNINGS, [applying("shop", "[secret]")]).destructive).toBe(true);
});

test("the review reads the warning's codes, and not its sentences", () => {
  const reworded = WARNINGS[0].replace(/has other.*/, "hat andere Schemas:").replace(/^[A-Z].*/gm, "Vorsicht.");
  expect(review([reworded])).toEqual(review(WARNINGS));
});

test.each([
  ["whose CRDs this update does not apply", WARNINGS, [applying("other")]],
  ["that is damaged", [WARNINGS[0].replace('coupon"]', "coupon]")], [applying("shop")]],
])("a warning %s is shown as it is", (_, warnings, steps) => {
  expect(review(warnings, steps).markdown).toMatch(/^## .*: no changes\n\n### Warnings.*spec\.coupon/s);
});

test("a field's name stays text, whatever is in it", () => {
  const name = 'a"] +9\n  [required] x v1 ["@b';
  const { markdown } = review(warningsOf([crdWith({ v1: fields({ [name]: TEXT }) })], [crdWith({ v1: fields({}) })]));
  expect(markdown).toContain(`loses \`spec.${name.replace("\n", "\\u{a}")}\`\n`);
});

test("the warning is bounded, counts what it leaves out, and lists removals first", () => {
  const many = fields(Object.fromEntries(Array.from({ length: 500 }, (_, at) => [`${"x".repeat(999)}${at}`, TEXT])));
  const kinds = Array.from({ length: 40 }, (_, at) => `Kind${at}`);
  const warnings = warningsOf(
    kinds.map((kind) => crdWith({ v1: many }, kind)),
    kinds.map((kind) => crdWith({ v1: fields({ a: TEXT }, { required: ["a"] }) }, kind)),
  );
  expect(warnings.join().length).toBeLessThan(65_000);
  expect(warnings[0]).toContain("\n  [more] 50\n");
  expect(review(warnings).markdown).toMatch(/^## .*: 30 destructive changes.* and 497 more from /s);
});

const crdsIn = (file) =>
  readManifest(readFileSync(join(releases, file)), file)
    .map(({ object }) => object)
    .filter(({ kind }) => kind === "CustomResourceDefinition");

test.skipIf(!hasReleases)("cert-manager's upgrade loses no field, and the way back loses those that it added", () => {
  const [older, newer] = ["v1.17.2", "v1.21.2"].map((version) => crdsIn(`cert-manager/${version}/cert-manager.yaml`));
  expect(review(warningsOf(older, newer)).destructive).toBe(false);
  expect(review(warningsOf(newer, older)).markdown).toMatch(
    /^- CRD `certificates.cert-manager.io` `v1` loses .*`spec.signatureAlgorithm`/m,
  );
});

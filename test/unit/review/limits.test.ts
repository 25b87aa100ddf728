import { expect, test } from "vitest";
import { parsePreview } from "../../../review/preview";
import { reviewOf } from "../../../review/review";
import { failureOf } from "../fixtures/failures";

const URN = "urn:pulumi:dev::cluster-addons::pulumi:providers:kubernetes::main";

test("a preview that is nested 20,000 deep is refused, with the limit", async () => {
  const deep = `${'{"a":'.repeat(20_000)}1${"}".repeat(20_000)}`;
  const text = `{"steps":[{"op":"create","urn":"${URN}","newState":{"inputs":${deep}}}]}`;
  expect((await failureOf(() => parsePreview(text, "preview.json"))).message).toContain("more than 200 levels deep");
});

test("the step extend-parameterize is read, and is no change", () => {
  const steps = [{ op: "extend-parameterize", urn: URN }];
  const review = (op) => reviewOf(parsePreview(JSON.stringify({ steps: [{ ...steps[0], op }] }), "preview.json"));
  expect(review("extend-parameterize")).toEqual(review("same"));
});

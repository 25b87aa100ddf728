import { expect, test } from "vitest";
import { GRANT_TARGETS } from "../../../../config/azure/grant-targets/table";
import { NOT_KNOWN_YET } from "../../../../config/azure/values";

test("no two grant targets share a key, so a grant's keys tell its target", () => {
  const keys = GRANT_TARGETS.flatMap((target) => Object.keys(target.keys));
  expect(keys).toEqual([...new Set(keys)]);
});

test.each(GRANT_TARGETS)("each key of $noun that takes an Output accepts a value that is not known yet", (target) => {
  const keys = Object.keys(target.keys).filter((key) => target.takesOutput[key]);
  expect(keys.map((key) => target.keys[key].safeParse(NOT_KNOWN_YET).data)).toEqual(keys.map(() => NOT_KNOWN_YET));
});

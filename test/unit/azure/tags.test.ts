import { expect, test } from "vitest";
import { planTags } from "../../../azure/tags";
import { parseSettings } from "../../../config/settings";
import { failureOf } from "../fixtures/failures";

const SETTING = { owner: "platform", env: "prod" };
const made = (more = {}) => ({ tags: { ...planTags(SETTING, undefined).tags, ...more } });

test("with no tags set, a resource gets none, and those of others are left alone", () => {
  expect(planTags({}, undefined)).toEqual({ tags: undefined, isSettled: false });
  expect(planTags({}, { tags: { cost: "7" } })).toEqual({ tags: { cost: "7" }, isSettled: true });
});

test("a tag that a policy adds, or a name in another letter case, is no change", () => {
  const { owner, ...rest } = made({ cost: "7" }).tags;
  expect(planTags(SETTING, { tags: { ...rest, Owner: owner } }).isSettled).toBe(true);
});

test.each([
  ["changed", { ...SETTING, env: "test" }],
  ["removed", { owner: "platform" }],
  ["added", { ...SETTING, team: "a" }],
])("a tag of ours that is %s is written together with those of others", (_, setting) => {
  const { tags, isSettled } = planTags(setting, made({ cost: "7" }));
  expect(tags).toEqual({ ...setting, cost: "7", "cluster-addons-tags": expect.any(String) });
  expect(isSettled).toBe(false);
});

test("removing the setting leaves only the tags of others", () => {
  expect(planTags({}, made({ cost: "7" }))).toEqual({ tags: { cost: "7" }, isSettled: false });
});

const many = (count) => Object.fromEntries(Array.from({ length: count }, (_, at) => [`a-long-name-${at}`, "x"]));

test("the most tags that the setting takes fit in the list of ours", () => {
  const { tags } = parseSettings({ cluster: { context: "dev" }, tags: many(40) });
  expect(planTags(tags, undefined).tags["cluster-addons-tags"].length).toBeLessThanOrEqual(256);
});

test.each([
  [{ "a/b": "x" }, "give a name without"],
  [{ "k8s-azure-service": "x" }, "mark an IP's owner"],
  [{ owner: "x".repeat(257) }, "at most 256 characters"],
  [{ owner: "a", Owner: "b" }, "ignores their letter case"],
  [many(41), "at most 40"],
])("tags that Azure would refuse or misread are refused (%#)", async (tags, problem) => {
  expect((await failureOf(() => parseSettings({ cluster: { context: "dev" }, tags }))).message).toContain(problem);
});

import { expect, test } from "vitest";
import { Renders } from "../../../../plan/chart/renders";

const args = (...apiVersions) => ({ capabilities: { apiVersions }, isUpgrade: false });

test.each([
  ["draws nothing", () => "same", 2, true],
  ["draws a value", (_, run) => `password ${run}`, 3, false],
  ["depends on the APIs", ({ capabilities }) => capabilities.apiVersions.join(), 3, true],
  ["fails without an API", (_, run) => (run === 1 ? Promise.reject(new Error("no API")) : "same"), 3, true],
])("after a render for other APIs, the two draws of a chart that %s", async (_, chart, wanted, areEqual) => {
  let runs = 0;
  const renders = new Renders(async (given) => ({ objects: [await chart(given, ++runs)] }));
  await Promise.allSettled([renders.once(args())]);
  await renders.twice(args("example.test/v1"));
  const { first, second } = await renders.twice(args("example.test/v1"));
  expect([runs, first.objects[0] === second.objects[0]]).toEqual([wanted, areEqual]);
});

test("a chart's first two draws are two runs", async () => {
  let runs = 0;
  expect(await new Renders(async () => ++runs).twice(args())).toEqual({ first: 1, second: 2 });
});

import { expect, test } from "vitest";
import { fromVariables, toVariables } from "../../../../cluster/tasks/variables";

test("a short task is one variable, under the name that deployed stacks have", () => {
  expect(toVariables('{"do":"x"}')).toEqual({ CLUSTER_ADDONS_TASK: '{"do":"x"}' });
});

test("a long task is cut into variables that every system takes, between characters, and comes back whole", () => {
  const task = JSON.stringify({ names: `${"a".repeat(31_989)}😀\u2028${"b".repeat(400_000)}` });
  const variables = toVariables(task);
  expect(Object.keys(variables).slice(0, 3)).toEqual(["", "_2", "_3"].map((end) => `CLUSTER_ADDONS_TASK${end}`));
  expect(Object.values(variables).filter((value) => value.length > 32_767 || !value.isWellFormed())).toEqual([]);
  expect(fromVariables({ PATH: "/bin", ...variables })).toBe(task);
});

test("an environment with no task has none", () => {
  expect(fromVariables({ PATH: "/bin" })).toBeUndefined();
});

import { expect, test } from "vitest";
import { hasDeletePolicy, hooksFor } from "../../../../plan/chart/hooks";

const hook = (kind, name, weight?, events = "pre-install", more = {}) => ({
  apiVersion: "v1",
  kind,
  metadata: { name, annotations: { "helm.sh/hook": events, "helm.sh/hook-weight": weight }, ...more },
});
const order = (...hooks) => hooksFor(hooks, "pre-install").map(({ kind, metadata }) => `${kind} ${metadata.name}`);

test("an event has only the hooks that name it, in any case and with any spaces", () => {
  const hooks = ["post-install", "pre-upgrade, Pre-Install", "pre-install-x", "test"].map((events, index) =>
    hook("Job", `j${index}`, undefined, events),
  );
  expect(order(...hooks)).toEqual(["Job j1"]);
});

test("weights are numbers, and one that is no whole number counts as 0", () => {
  const weights = { a: "10", b: "9", c: "1.5", d: "-5", e: "+1", f: undefined, g: " -9" };
  const hooks = Object.entries(weights).map(([name, weight]) => hook("Job", name, weight));
  expect(order(...hooks).join()).toBe("Job d,Job c,Job f,Job g,Job e,Job b,Job a");
});

test("the name comes before the kind, and is compared byte by byte", () => {
  expect(order(hook("ServiceAccount", "b"), hook("Job", "ab"), hook("Job", "a-c"), hook("Role", "Z"))).toEqual([
    "Role Z",
    "Job a-c",
    "Job ab",
    "ServiceAccount b",
  ]);
});

test("hooks of one name follow Helm's order of kinds, with unknown kinds last", () => {
  const kinds = ["ServiceAccount", "ClusterRole", "Role", "RoleBinding", "Job", "Gadget", "Widget"];
  expect(order(...kinds.toReversed().map((kind) => hook(kind, "x")))).toEqual(kinds.map((kind) => `${kind} x`));
});

test("a generated name sorts as an empty one, and ties keep the chart's order", () => {
  const generated = (name) => hook("Job", name, "0", "pre-install", { generateName: name });
  expect(order(hook("Job", "a"), generated("z-"), generated("y-"))).toEqual(["Job z-", "Job y-", "Job a"]);
});

test.each([
  [undefined, ["before-hook-creation"]],
  ["hook-succeeded", ["hook-succeeded"]],
  ["Hook-Failed, before-hook-creation", ["before-hook-creation", "hook-failed"]],
])("the delete policy %s means %j", (given, meant) => {
  const object = hook("Job", "a", "0", "", { annotations: { "helm.sh/hook-delete-policy": given } });
  const all = ["before-hook-creation", "hook-succeeded", "hook-failed"] as const;
  expect(all.filter((policy) => hasDeletePolicy(object, policy))).toEqual(meant);
});

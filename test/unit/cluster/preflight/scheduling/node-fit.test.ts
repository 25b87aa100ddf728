import { expect, test } from "vitest";
import { obstacles } from "../../../../../cluster/preflight/scheduling/node-fit";
import { plannedPods } from "../../../../../cluster/preflight/scheduling/planned-pods";
import { preemptsBelow } from "../../../../../cluster/preflight/scheduling/pod-classes";
import { node } from "../../../fixtures/nodes";
import { object } from "../../../fixtures/objects";
import { planOf } from "../../../fixtures/plans";

const NODES = [node("none"), ...["4", "5", "6"].map((size) => node(size, { labels: { size } }))];

test.each([
  ["In", ["5"]],
  ["NotIn", ["none", "4", "6"]],
  ["Exists", ["4", "5", "6"]],
  ["DoesNotExist", ["none"]],
  ["Gt", ["6"]],
  ["Lt", ["4"]],
  ["Near", []],
])("the affinity size %s 5 takes the nodes %j", (operator, expected) => {
  const nodeSelectorTerms = [{ matchExpressions: [{ key: "size", operator, values: ["5"] }] }];
  const pod = { affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } } };
  const found = NODES.map((one) => obstacles(pod, one, false));
  expect(NODES.filter((_, index) => found[index].length === 0).map(({ metadata }) => metadata.name)).toEqual(expected);
  expect(found.flat()[0].words).toContain(`(size ${operator} 5)`);
});

test("a pod that names its node minds only NoExecute", () => {
  const tainted = node("a", { taints: ["one:NoSchedule", "two:NoExecute"] });
  expect(obstacles({ nodeName: "a" }, tainted, false)).toMatchObject([{ words: expect.stringContaining("two:") }]);
});

test("a pod's priority is its own class's, or else the default class's", () => {
  const classes = [{ value: 1 }, { value: 2, globalDefault: true }, { value: 3 }].map((rest) =>
    object("scheduling.k8s.io/v1", "PriorityClass", `class-${rest.value}`, rest),
  );
  expect([{}, { priorityClassName: "class-3" }].map((spec) => preemptsBelow(spec, classes))).toEqual([2, 3]);
});

test("a CronJob counts as its Job unless it is suspended, and a Pod as itself", async () => {
  const spec = { containers: [{ name: "main" }] };
  const jobTemplate = { spec: { parallelism: 3, template: { spec } } };
  const objects = [
    object("batch/v1", "CronJob", "app/on", { spec: { jobTemplate } }),
    object("batch/v1", "CronJob", "app/off", { spec: { jobTemplate, suspend: true } }),
    object("v1", "Pod", "app/lone", { spec }),
  ];
  const planned = plannedPods(await planOf({}), [{ name: "app", objects, placementSetting: "placement" }]);
  expect(planned.filter(({ count }) => count > 0)).toMatchObject([
    { name: "CronJob app/on", count: 3, life: "occasional" },
    { name: "Pod app/lone", count: 1, life: "lasting" },
  ]);
  expect(objects.map(planned.at(-1).includes)).toEqual([false, false, true]);
});

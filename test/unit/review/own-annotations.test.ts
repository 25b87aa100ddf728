import { expect, test } from "vitest";
import { TASK_VARIABLE } from "../../../cluster/tasks/variables";
import { object } from "../fixtures/objects";
import { reviewed, step } from "../fixtures/previews";

const COMMAND = "command:local:Command";
const CONFIG_MAP = "kubernetes:core/v1:ConfigMap";
const RUNNER = { interpreter: ["node", "-e", "require('cluster-addons/runner')"] };
const RESTORED = { "cluster-addons/restored": "2026-03-01T12:00:00Z", "pulumi.com/patchForce": "true" };

const of = (...steps) => reviewed({ steps });
const settings = (annotations, level = "info") =>
  object("v1", "ConfigMap", "shop/settings", { metadata: { annotations }, data: { level } });

test("a check that runs again for drift says why", () => {
  const check = { ...RUNNER, create: "await-objects" };
  expect(of(step("update", COMMAND, check, { ...check, update: "1" })).markdown).toContain(
    "1 check will run. The cluster has drifted",
  );
});

test("an edited object is shown as restored, with the edited fields where the preview has them", () => {
  const restoring = (level) => of(step("update", CONFIG_MAP, settings({}, level), settings(RESTORED))).markdown;
  const line = "- Restores `ConfigMap shop/settings`, which was edited in the cluster\n";
  expect(restoring("info").split("`shop`\n\n")[1]).toBe(line);
  expect(restoring("trace").split("`shop`\n\n")[1]).toBe(`${line}  - \`data.level\`: \`trace\` → \`info\`\n`);
});

test("the marks of an earlier restore go without a line", () => {
  expect(of(step("update", CONFIG_MAP, settings(RESTORED), settings({}))).markdown).not.toContain("settings");
});

test("guards, the claim, milestones and the cluster's record are no changes", () => {
  const guard = { ...RUNNER, delete: "guard-deletion" };
  const record = (op) =>
    step(op, "pulumi-nodejs:dynamic:Resource", { id: "a" }, { id: "b" }, { name: "main-cluster-id" });
  const steps = [
    step("replace", COMMAND, guard, guard),
    step("create", COMMAND, undefined, { ...RUNNER, create: "claim" }),
    step("delete", COMMAND, RUNNER),
    step("create", COMMAND, undefined, {}),
    step("delete", COMMAND, {}),
    ...["create", "replace", "delete"].map(record),
  ];
  for (const one of steps)
    expect(of(one)).toEqual({ markdown: "## Preview of `prod`: no changes\n", destructive: false });
});

test("each kept claim is named, and none is flagged", () => {
  const steps = Array.from({ length: 9 }, (_, name) => {
    const claim = object("v1", "PersistentVolumeClaim", `shop/data-${name}`);
    const removal = step("delete", "kubernetes:core/v1:PersistentVolumeClaim", claim, undefined, { name });
    return { ...removal, oldState: { ...removal.oldState, retainOnDelete: true } };
  });
  const { markdown, destructive } = of(...steps);
  expect(markdown.match(/^- Keeps, but no longer manages, `PersistentVolumeClaim shop\/data-\d`$/gm)).toHaveLength(9);
  expect(destructive).toBe(false);
});

test("a renamed add-on is one line, beside what really changes", () => {
  const ownedBy = (addon, level?) => settings({ "cluster-addons/owner": `p/prod/${addon}` }, level);
  const { markdown, destructive } = of(
    step("update", CONFIG_MAP, ownedBy("store"), ownedBy("shop"), { name: "a" }),
    step("update", CONFIG_MAP, ownedBy("store"), ownedBy("shop", "trace"), { name: "b" }),
  );
  expect(markdown.split("`shop`\n\n")[1].split("\n")).toEqual([
    "- Was `p/prod/store`: 2 objects will stay in place, with a new owner mark",
    "- Changes `ConfigMap shop/settings`",
    "  - `data.level`: `info` → `trace`",
    "",
  ]);
  expect(destructive).toBe(false);
});

test("CRDs whose task has become secret are not taken for dropped", () => {
  const crds = { ...RUNNER, create: "apply-crds" };
  const environment = { [TASK_VARIABLE]: JSON.stringify({ task: { crds: ["a.test v1"] } }) };
  const { markdown } = of(step("replace", COMMAND, { ...crds, environment }, { ...crds, environment: "[secret]" }));
  expect(markdown).toMatch(/`shop`\n\n- Applies its CRDs, which a secret setting hides from this review\n$/);
});

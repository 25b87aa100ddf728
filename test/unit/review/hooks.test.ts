import { expect, test } from "vitest";
import { TASK_VARIABLE } from "../../../cluster/tasks/variables";
import { reviewed, step } from "../fixtures/previews";

const COMMAND = "command:local:Command";
const NOTHING = { markdown: "## Preview of `prod`: no changes\n", destructive: false };
const job = (name) => ({ apiVersion: "batch/v1", kind: "Job", namespace: "shop", name });
const inputs = (when, task, timeoutSeconds = 300) => ({
  interpreter: ["node", "-e", "require('cluster-addons/runner')"],
  environment: { [TASK_VARIABLE]: JSON.stringify({ timeoutSeconds, task }) },
  [when]: task.do,
});
const running = (event, names, timeoutSeconds?) =>
  inputs("create", { do: "run-hooks", event, hooks: names.map(job) }, timeoutSeconds);
const uninstalling = (...names) => inputs("delete", { do: "uninstall-release", hooks: names.map(job) });
const RECORD = inputs("delete", { do: "drop-record" });
const PRE = running("pre-upgrade", ["z", "a"]);
const of = (...steps) => reviewed({ steps });

test("the hooks that will run are listed in their order, and are not destructive", () => {
  const { markdown, destructive } = of(
    step("create", COMMAND, undefined, running("post-upgrade", ["`@team`"]), { name: "post" }),
    step("replace", COMMAND, running("pre-install", ["old"]), PRE, { name: "pre" }),
  );
  expect(markdown.split("`shop`\n\n")[1]).toBe(
    "- Runs its `pre-upgrade` hooks: `Job shop/z`, `Job shop/a`\n- Runs its `post-upgrade` hooks: `` Job shop/`@team` ``\n",
  );
  expect(destructive).toBe(false);
});

test("hooks that run again say why", () => {
  expect(of(step("update", COMMAND, PRE, { ...PRE, update: "again" })).markdown).toContain(
    "- Runs its `pre-upgrade` hooks, which have not passed yet: `Job shop/z`",
  );
});

test("delete hooks are destructive, each named once", () => {
  const { markdown, destructive } = of(step("delete", COMMAND, uninstalling("wipe", "wipe", "sweep")));
  expect(markdown).toContain("- **Delete hooks run:** `shop` runs `Job shop/wipe`, `Job shop/sweep`\n");
  expect(destructive).toBe(true);
});

test("an adoption says that Helm's record is retired, and a new timeout does not say it again", () => {
  const retiring = (timeoutSeconds) => inputs("create", { do: "retire-helm-release" }, timeoutSeconds);
  expect(of(step("create", COMMAND, undefined, retiring(1))).markdown).toContain(
    "- Retires Helm's record of the release",
  );
  expect(of(step("update", COMMAND, retiring(1), retiring(2)))).toEqual(NOTHING);
});

test("hooks in a task that is hidden are still told of", () => {
  const hidden = (command) => ({ ...command, environment: "[secret]" });
  expect(of(step("create", COMMAND, undefined, hidden(PRE))).markdown).toContain("Runs hooks, which this preview");
  expect(of(step("delete", COMMAND, hidden(uninstalling()))).destructive).toBe(true);
});

test.each([
  ["a new timeout", "update", PRE, running("pre-upgrade", ["z", "a"], 600)],
  [
    "a new timeout after a rerun",
    "update",
    { ...PRE, update: "again" },
    { ...running("pre-upgrade", ["z"], 1), update: "again" },
  ],
  ["the hooks of an earlier revision, which go", "delete", PRE, undefined],
  ["a new record", "create", undefined, RECORD],
  ["a record that goes", "delete", RECORD, undefined],
  ["a new uninstall step", "create", undefined, uninstalling("wipe")],
  ["a chart that becomes a manifest", "update", uninstalling("wipe"), {}],
  ["a manifest that becomes a chart", "update", {}, uninstalling("wipe")],
  ["an uninstall with no hooks", "delete", uninstalling(), undefined],
])("%s is no change", (_, op, before, after) => {
  expect(of(step(op, COMMAND, before, after))).toEqual(NOTHING);
});

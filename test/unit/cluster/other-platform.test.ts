// A DaemonSet for an operating system or an architecture that no node has.
import { describe, expect, test } from "vitest";
import { judgeOtherPlatform } from "../../../cluster/objects/workload-pods";
import { failureOf } from "../fixtures/failures";
import { manifestOf } from "../fixtures/files";
import { node } from "../fixtures/nodes";
import { workload } from "../fixtures/objects";
import { preflightOf } from "../fixtures/preflight";
import { refusal } from "../stand-ins/api-server";
import { standInSession } from "../stand-ins/session";

const OS = "kubernetes.io/os";
const LINUX = node("linux", { labels: { "kubernetes.io/arch": "amd64" }, taints: ["a=1:NoSchedule"] });
const WINDOWS = node("windows", { labels: { [OS]: "windows" }, taints: ["a=1:NoSchedule"] });
const FOR_WINDOWS = { nodeSelector: { [OS]: "windows" } };

function requiring(...terms) {
  const nodeSelectorTerms = terms.map(([key, operator, ...values]) => ({
    matchExpressions: [{ key, operator, values }],
  }));
  return { affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } } };
}

const WANTS_NONE = { status: { observedGeneration: 1, desiredNumberScheduled: 0 } };
const daemonSet = (pod, rest = {}) => workload("DaemonSet", "default/agent", { pod, ...rest });
const preflightOn = (nodes, given) => preflightOf({ addons: { app: { manifest: manifestOf(given) } } }, [], { nodes });

function sessionWith(...objects) {
  const session = standInSession();
  for (const each of objects) session.api.put(each);
  return session;
}

describe.each([
  ["a selector", FOR_WINDOWS, `${OS}=windows`],
  [
    "a selector beside another affinity",
    { ...FOR_WINDOWS, ...requiring(["type", "NotIn", "virtual"]) },
    `${OS}=windows`,
  ],
  ["the older label", { nodeSelector: { [`beta.${OS}`]: "windows" } }, `${OS}=windows`],
  ["an affinity", requiring([OS, "In", "windows"]), `${OS}=windows`],
  ["an affinity that excludes Linux", requiring([OS, "NotIn", "linux"]), `${OS}=windows`],
  ["its architecture", { nodeSelector: { [OS]: "linux", "kubernetes.io/arch": "arm64" } }, "kubernetes.io/arch=arm64"],
])("a DaemonSet that %s keeps off every node", (_, pod, platform) => {
  test("passes the preflight with a warning", async () => {
    expect((await preflightOn([LINUX], daemonSet(pod))).warnings).toEqual([
      `No node has ${platform}, so DaemonSet default/agent will run nowhere until such a node joins.`,
    ]);
  });

  test("is ready", async () => {
    expect(await judgeOtherPlatform(sessionWith(LINUX).client, daemonSet(pod, WANTS_NONE))).toMatchObject({
      state: "ready",
      detail: expect.stringContaining(platform),
    });
  });
});

describe.each([
  ["its platform's nodes are tainted", FOR_WINDOWS, [LINUX, WINDOWS]],
  ["it is for the nodes' own platform", { nodeSelector: { [OS]: "linux" } }, [LINUX]],
  ["its platform is misspelt", { nodeSelector: { [OS]: "Linux" } }, [LINUX]],
  ["another term is not about the platform", requiring([OS, "In", "windows"], ["gpu", "Exists"]), [LINUX]],
  ["a node has not said what it is", { nodeSelector: { "kubernetes.io/arch": "arm64" } }, [LINUX, WINDOWS]],
  ["there are no nodes", FOR_WINDOWS, []],
])("a DaemonSet that fits no node where %s", (_, pod, nodes) => {
  test("is refused", async () => {
    expect((await failureOf(preflightOn(nodes, daemonSet(pod)))).message).toContain("no node fits");
  });

  test("is not excused", async () => {
    expect(await judgeOtherPlatform(sessionWith(...nodes).client, daemonSet(pod, WANTS_NONE))).toBeUndefined();
  });
});

test("a Deployment for another system is refused", async () => {
  const given = workload("Deployment", "default/server", { pod: FOR_WINDOWS });
  expect((await failureOf(preflightOn([LINUX], given))).message).toContain("no node fits");
});

test("the refusal of a DaemonSet that taints keep out names daemonSets", async () => {
  expect((await failureOf(preflightOn([LINUX], daemonSet({})))).message).toContain("addons.app.daemonSets");
});

test("a DaemonSet is not excused before its controller has seen it, or where nodes may not be read", async () => {
  const { api, client } = sessionWith(LINUX);
  expect(await judgeOtherPlatform(client, daemonSet(FOR_WINDOWS))).toBeUndefined();
  api.intercept = ({ path }) => (path.includes("/nodes") ? refusal(403, "forbidden") : undefined);
  expect(await judgeOtherPlatform(client, daemonSet(FOR_WINDOWS, WANTS_NONE))).toBeUndefined();
});

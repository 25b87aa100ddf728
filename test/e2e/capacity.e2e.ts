// The preflight against the real scheduler. Only the control plane runs: with no kubelet, pods are placed but never start.

import { readFileSync } from "node:fs";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { Client } from "../../cluster/api/client";
import { openTransport, type Transport } from "../../cluster/api/transport";
import { PREFLIGHT_SECONDS, preflight } from "../../cluster/preflight/preflight";
import { systemNetwork } from "../../cluster/wait/network";
import { systemClock, Wait } from "../../cluster/wait/wait";
import { parseSettings } from "../../config/settings";
import { Failure } from "../../errors/failure";
import { conditionOf, isFalse } from "../../kube/conditions";
import { numberAt, textAt } from "../../kube/fields";
import { FIELD_MANAGER } from "../../kube/marks";
import type { KubeObject } from "../../kube/object";
import { type Plan, partsOf, planStack } from "../../plan/stack";
import type { Api } from "../sandbox/cluster/api";
import { CONTEXT, startControlPlane } from "../sandbox/cluster/control-plane";
import { namespaceContext } from "../sandbox/namespaces";
import { createNodeNetwork } from "../sandbox/network";
import { Workspace } from "../sandbox/workspace";
import { CASE_LABEL, type Case, CLASSES, JOINING_TAINT, randomCases } from "./capacity-cases";
import { figure } from "./scenario";

const CASES = randomCases(Number(process.env.CAPACITY_SEED ?? 1), 360);
const AT_ONCE = 8;

interface Answer {
  readonly example: Case;
  readonly verdict: "refused" | "passed" | "unsure";
  readonly words: string;
}

let workspace: Workspace;
let api: Api;
let transport: Transport;
let results: (Answer & { readonly placed: boolean })[];

async function inTurns<T, R>(items: readonly T[], work: (item: T) => Promise<R>): Promise<R[]> {
  const done: R[] = [];
  for (let start = 0; start < items.length; start += AT_ONCE)
    done.push(...(await Promise.all(items.slice(start, start + AT_ONCE).map(work))));
  return done;
}

function collectionOf({ apiVersion, kind, metadata: { namespace } }: KubeObject): string {
  const plural = `${kind.toLowerCase().replace(/ss$/, "sse")}s`;
  return `/${apiVersion === "v1" ? "api" : "apis"}/${apiVersion}${namespace ? `/namespaces/${namespace}` : ""}/${plural}`;
}

const pathOf = (object: KubeObject): string => `${collectionOf(object)}/${object.metadata.name}`;
const create = (object: KubeObject): Promise<unknown> => api.send("POST", collectionOf(object), object);
/** Under any other manager's name, the second preflight would warn of fields that a controller holds. */
const createAsOurs = (object: KubeObject): Promise<unknown> =>
  api.send("POST", `${collectionOf(object)}?fieldManager=${FIELD_MANAGER}`, object);

function planOf({ planned }: Case): Plan {
  const manifest = planned.map((object) => ({ object, origin: "app.yaml:1" }));
  const addon = { name: "app", settings: {}, source: { addon: "app", path: "app.yaml" }, manifest };
  return planStack(parseSettings({ cluster: { context: CONTEXT } }), { project: "test", stack: "dev" }, [addon]);
}

async function setUp({ nodes, existing }: Case): Promise<void> {
  for (const node of nodes) await create(node);
  for (const { pod, fate } of existing) {
    await create(pod);
    if (fate === "ended") await api.send("PATCH", `${pathOf(pod)}/status`, { status: { phase: "Succeeded" } });
    if (fate === "terminating") await api.send("DELETE", pathOf(pod));
  }
}

/** Lists all nodes and pods once, over several pages, and shows each case only its own. */
async function askAll(examples: readonly Case[]): Promise<Answer[]> {
  const whole = new Client(transport);
  const lists = new Map([
    ["/api/v1/nodes", await whole.list({ apiVersion: "v1", kind: "Node" })],
    ["/api/v1/pods", await whole.list({ apiVersion: "v1", kind: "Pod" })],
  ]);
  return inTurns(examples, (example) => {
    const client = new Client(async (request) => {
      const items = lists
        .get(request.path.replace(/\?.*/, ""))
        ?.filter((item) => textAt(item, "metadata", "labels", CASE_LABEL) === example.id);
      return items ? { status: 200, body: JSON.stringify({ items }) } : transport(request);
    });
    return ask(client, example);
  });
}

async function ask(client: Client, example: Case): Promise<Answer> {
  const wait = new Wait(systemClock, PREFLIGHT_SECONDS, console.log);
  try {
    const { warnings } = await preflight(
      { client, wait, network: systemNetwork(() => wait.msLeft()) },
      planOf(example),
    );
    return { example, verdict: warnings.length > 0 ? "unsure" : "passed", words: warnings.join("\n") };
  } catch (error) {
    if (!(error instanceof Failure && error.message.startsWith("app cannot be scheduled"))) throw error;
    return { example, verdict: "refused", words: error.message };
  }
}

/** A refusal must hold even when all goes well: pods leave that can, and nodes finish joining. */
async function grantLuck({ nodes, existing }: Case): Promise<void> {
  for (const { pod, fate } of existing)
    if (fate !== "stays") await api.send("DELETE", pathOf(pod), { gracePeriodSeconds: 0 });
  for (const node of nodes.filter((node) => textAt(node, "spec", "taints", 0, "key") === JOINING_TAINT))
    await api.send("PATCH", pathOf(node), { spec: { taints: null } });
}

/** By case: whether all its pods have a node. Undefined while the controllers or the scheduler are still at it. */
async function outcomes(): Promise<(boolean | undefined)[]> {
  const client = new Client(transport);
  const pods = await client.list({ apiVersion: "v1", kind: "Pod", labelSelector: "app" });
  const daemonSets = await client.list({ apiVersion: "apps/v1", kind: "DaemonSet" });
  function outcomeOf({ kind, metadata: { name }, spec }: KubeObject): boolean | undefined {
    const own = pods.filter((pod) => textAt(pod, "metadata", "labels", "app") === name);
    const live = daemonSets.find(({ metadata }) => metadata.name === name);
    if (kind === "DaemonSet" && !numberAt(live, "status", "observedGeneration")) return undefined;
    const wanted =
      numberAt(live, "status", "desiredNumberScheduled") ??
      numberAt(spec, "replicas") ??
      numberAt(spec, "parallelism") ??
      1;
    // Nothing makes a bare pod again once it has been preempted.
    if (own.length < wanted) return kind === "Pod" ? false : undefined;
    const pending = own.filter((pod) => !textAt(pod, "spec", "nodeName"));
    const isRejected = (pod: KubeObject): boolean =>
      isFalse(conditionOf(pod, "PodScheduled")) && !textAt(pod, "status", "nominatedNodeName");
    return pending.every(isRejected) ? wanted > 0 && pending.length === 0 : undefined;
  }
  return CASES.map(({ planned }) => {
    const each = planned.map(outcomeOf);
    return each.includes(undefined) ? undefined : each.every(Boolean);
  });
}

beforeAll(async () => {
  workspace = new Workspace(namespaceContext().logs);
  await createNodeNetwork(workspace);
  const plane = await startControlPlane(workspace);
  api = plane.api;
  transport = await openTransport(
    { context: CONTEXT, kubeconfig: readFileSync(plane.kubeconfig, "utf8") },
    () => Infinity,
  );
  await inTurns(CLASSES, create);
  await inTurns(CASES, setUp);
  const answers = await askAll(CASES);
  await inTurns(answers, async ({ example, verdict }) => {
    if (verdict !== "passed") await grantLuck(example);
    for (const object of partsOf(planOf(example)).flatMap(({ objects }) => objects)) await createAsOurs(object);
  });
  let placed: (boolean | undefined)[] = [];
  async function unsettled(): Promise<string[]> {
    const before = placed;
    placed = await outcomes();
    return CASES.filter((_, index) => placed[index] === undefined || placed[index] !== before[index]).map(
      ({ id }) => id,
    );
  }
  await vi.waitFor(async () => expect(await unsettled()).toEqual([]), { interval: 4000, timeout: 240_000 });
  results = answers.map((answer, index) => ({ ...answer, placed: placed[index] === true }));
});
afterAll(() => workspace?.stop());

const where = (verdict: Answer["verdict"], placed: boolean): typeof results =>
  results.filter((result) => result.verdict === verdict && result.placed === placed);
const inFull = (some: readonly unknown[]): string[] => some.map((result) => JSON.stringify(result));

test("the preflight never refuses what the scheduler places", () => {
  expect(inFull(where("refused", true))).toEqual([]);
});

test("the scheduler places all that the preflight passes with no warning", () => {
  expect(inFull(where("passed", false))).toEqual([]);
});

test("a good share of the cases falls on each side, and few in between", () => {
  const forRoom = where("refused", false).filter(({ words }) => words.includes("not enough"));
  const unsure = results.filter(({ verdict }) => verdict === "unsure");
  figure("refused and not placed", `${where("refused", false).length}, of which ${forRoom.length} for capacity`);
  figure("passed and placed", where("passed", true).length);
  figure("unsure", `${unsure.length}, of which ${where("unsure", true).length} placed`);
  expect(forRoom.length / CASES.length).toBeGreaterThan(0.15);
  expect((where("refused", false).length - forRoom.length) / CASES.length).toBeGreaterThan(0.05);
  expect(where("passed", true).length / CASES.length).toBeGreaterThan(0.25);
  expect(unsure.length / CASES.length).toBeLessThan(0.25);
});

test("once the pods are placed, a second run passes with no warning", async () => {
  const placed = results.filter((result) => result.placed);
  const again = await askAll(placed.map(({ example }) => example));
  expect(again.length).toBeGreaterThan(0);
  expect(inFull(again.filter(({ verdict }) => verdict !== "passed"))).toEqual([]);
});

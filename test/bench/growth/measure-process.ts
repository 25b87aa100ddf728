// Prints the CPU seconds of each stage for one stack, on stand-ins for the engine and the API server, without their own time.
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import * as pulumi from "@pulumi/pulumi";
import { waitForRPCs } from "@pulumi/pulumi/runtime/settings";
import { withLocalStorage } from "@pulumi/pulumi/runtime/state";
import { statusOf } from "../../../cli/status";
import { preflight } from "../../../cluster/preflight/preflight";
import { fromVariables } from "../../../cluster/tasks/variables";
import { openSession } from "../../../cluster/wait/session";
import { ClusterAddons } from "../../../components";
import { parseSettings } from "../../../config/settings";
import { CRD } from "../../../kube/kinds";
import { groupKind } from "../../../kube/object";
import { loadPlan, partsOf } from "../../../plan/stack";
import { parsePreview } from "../../../review/preview";
import { reviewOf } from "../../../review/review";
import { storeAt } from "../../../sources/store";
import { listen } from "../../sandbox/servers";
import { kubeconfigFor } from "../../unit/fixtures/kubeconfig";
import { node } from "../../unit/fixtures/nodes";
import { AVAILABLE, ESTABLISHED } from "../../unit/fixtures/objects";
import { ApiServer } from "../../unit/stand-ins/api-server";
import { STACKS } from "./stacks";

const OWNER = { project: "growth", stack: "dev" };
const ADDON = "urn:pulumi:dev::growth::cluster-addons:index:ClusterAddons$cluster-addons:index:Addon";
const cpuSeconds = () => Object.values(process.cpuUsage()).reduce((sum, part) => sum + part) / 1e6;
const quiet = () => {};

let standInSeconds = 0;
const figures = {};

async function stage(name, work) {
  const [start, others] = [cpuSeconds(), standInSeconds];
  const result = await work();
  figures[name] = cpuSeconds() - start - (standInSeconds - others);
  return result;
}

async function serve(api) {
  const server = createServer(async (request, response) => {
    const [{ method, url: path }, body] = [request, await text(request)];
    const contentType = request.headers["content-type"];
    const start = cpuSeconds();
    const replying = api.transport({ method, path, contentType, body: body ? JSON.parse(body) : undefined });
    standInSeconds += cpuSeconds() - start;
    const reply = await replying;
    response.writeHead(reply.status, { date: reply.date }).end(reply.body);
  });
  // Its timers would fire late, as it shares this process.
  server.keepAliveTimeout = 0;
  await listen(server, "127.0.0.1", 0);
  return kubeconfigFor(`http://127.0.0.1:${server.address().port}`);
}

/** A first preview: the plan, the preflight and the registration of every resource. */
function register(config) {
  const resources = [];
  const newResource = (resource) => {
    resources.push(resource);
    return { id: undefined, state: {} };
  };
  return withLocalStorage(async () => {
    await pulumi.runtime.setMocks({ newResource, call: () => ({}) }, OWNER.project, OWNER.stack, true);
    await pulumi.runtime.runInPulumiStack(async () => void (await ClusterAddons.fromConfig("main", config)));
    await waitForRPCs();
    return resources;
  });
}

/** Every object changes, and every seventh is removed. */
function previewOf(applied) {
  const steps = applied.map(({ type, name, inputs }, index) => {
    const state = (fields) => ({ custom: true, parent: `${ADDON}::${name.split("/")[0]}`, inputs: fields });
    const changed = { ...inputs, metadata: { ...inputs.metadata, labels: { changed: "yes" } } };
    const step = { urn: `${ADDON}$${type}::${name}`, oldState: state(inputs) };
    return index % 7 === 0 ? { ...step, op: "delete" } : { ...step, op: "update", newState: state(changed) };
  });
  return JSON.stringify({ steps });
}

async function measure(name, count, folder) {
  const api = new ApiServer();
  api.put(...Array.from({ length: 20 }, (_, at) => node(`node-${at}`)));
  const connection = { context: "dev", kubeconfig: await serve(api) };
  const config = {
    cluster: { context: "dev" },
    kubeconfig: connection.kubeconfig,
    ...STACKS[name].settings(count, folder),
  };
  const [plan, planned] = await stage("plan", async () => {
    const made = await loadPlan(parseSettings(config), OWNER, storeAt(folder, quiet));
    return [made, partsOf(made).flatMap(({ objects }) => objects)];
  });
  const resources = await stage("program", () => register(config));

  const applied = resources.filter(({ type, inputs }) => type.startsWith("kubernetes:") && inputs.metadata?.name);
  api.put(
    ...applied.map(({ inputs }) => (inputs.spec?.template ? { ...inputs, status: AVAILABLE } : inputs)),
    ...planned.filter((object) => groupKind(object) === CRD).map((crd) => ({ ...crd, status: ESTABLISHED })),
  );
  await stage("preflight", async () => preflight(await openSession(connection, 600, quiet), plan));
  // The sites' checks would wait for a network.
  const passed = resources
    .map(({ name, inputs }) => ({ ...JSON.parse(fromVariables(inputs.environment) ?? "{}"), ...connection, name }))
    .filter(({ task }) => ["await-objects", "apply-crds"].includes(task?.do));
  const objects = applied.map(({ inputs }) => ({ connection, object: inputs }));
  await stage("status", () => statusOf({ stack: "dev", passed, objects, unfinished: [], pending: false }));
  const preview = previewOf(applied);
  await stage("review", () => reviewOf(parsePreview(preview, "preview.json")));
}

async function main() {
  const [name, count] = process.argv.slice(2);
  const folder = mkdtempSync(join(tmpdir(), "growth-"));
  // With no engine, Pulumi logs to the console.
  console.warn = console.log = console.info = quiet;
  try {
    // The first time loads and compiles the code.
    for (const size of [10, Number(count)]) await measure(name, size, folder);
  } finally {
    rmSync(folder, { recursive: true });
  }
  process.stdout.write(JSON.stringify(figures), () => process.exit());
}

void main();

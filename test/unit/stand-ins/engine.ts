// Stand-in for the Pulumi engine: Pulumi's own mocks, with a record of each resource's options. As in the real engine, a
// preview knows no output of a new resource. No Command runs: a check passes with the result that the test gives it.
import * as pulumi from "@pulumi/pulumi";
import type { RegisterResourceRequest } from "@pulumi/pulumi/proto/resource_pb";
import { MockMonitor, type Mocks } from "@pulumi/pulumi/runtime/mocks";
import { getMonitor, waitForRPCs } from "@pulumi/pulumi/runtime/settings";
import { withLocalStorage } from "@pulumi/pulumi/runtime/state";
import { vi } from "vitest";
import type { Assignment } from "../../../cluster/tasks/table";
import { fromVariables } from "../../../cluster/tasks/variables";
import { ClusterAddons } from "../../../components";
import { type Fields, fieldsAt } from "../../../kube/fields";
import { taintedNodes } from "../fixtures/nodes";
import { OWNER, withSmallManifests } from "../fixtures/plans";
import { ApiServer } from "./api-server";
import { serveApi } from "./loopback";

export const EDGE_ADDRESS = "192.0.2.10";
export const COMMAND = "command:local:Command";

export interface Registered {
  type: string;
  name: string;
  /** As they go over the wire, where `isSecret` tells a secret. */
  inputs: Fields;
  /** The names of the resources that it depends on directly. */
  dependsOn: string[];
  request: RegisterResourceRequest.AsObject;
}

export interface EngineOptions {
  preview?: boolean;
  /** What each kind of task returns, by its `do`. */
  results?: Fields;
  /** The UID of the object with this resource name. */
  uidOf?: (name: string) => string;
  /** Answers a provider's functions. */
  call?: Mocks["call"];
  /** More outputs for a resource, beside its inputs. */
  outputsOf?: (resource: pulumi.runtime.MockResourceArgs) => Fields | undefined;
  /** Filled as the program runs, so that a test can see what a refused program had registered. */
  resources?: Registered[];
}

export const isSecret = (value: unknown) => pulumi.runtime.isRpcSecret(value);

export function assignmentOf({ inputs }: Pick<Registered, "inputs">): Assignment {
  return JSON.parse(fromVariables(inputs.environment) ?? "{}");
}

function mocksFor({ preview, results, uidOf = (name) => `uid-${name}`, call, outputsOf }: EngineOptions): Mocks {
  const answers: Fields = { "await-address": [EDGE_ADDRESS], "prove-https": true, ...results };
  return {
    newResource(resource) {
      const { type, name, inputs } = resource;
      if (preview) return { id: undefined, state: {} };
      const made =
        type === COMMAND
          ? { stdout: JSON.stringify(answers[inputs.create] ?? null) }
          : type.startsWith("kubernetes:") && { metadata: { ...inputs.metadata, uid: uidOf(name) } };
      return { id: `${name}-id`, state: { ...inputs, ...made, ...outputsOf?.(resource) } };
    },
    call:
      call ??
      (({ token }) => {
        throw new Error(`The test gives no answer to ${token}.`);
      }),
  };
}

/** Runs any program to its end. `outputs` is what it returned, resolved; undefined if any of it is unknown. */
export function runProgram<T>(program: () => T | Promise<T>, options: EngineOptions = {}) {
  const { resources = [], preview } = options;
  return withLocalStorage(async () => {
    await pulumi.runtime.setMocks(mocksFor(options), OWNER.project, OWNER.stack, preview);
    const monitor = getMonitor() as unknown as MockMonitor;
    monitor.registerResource = (wire, callback) => {
      const request: RegisterResourceRequest.AsObject = wire.toObject();
      const dependsOn = request.dependenciesList.map((urn) => urn.split("::").at(-1) ?? "");
      const inputs = fieldsAt(wire.getObject().toJavaScript());
      resources.push({ type: request.type, name: request.name, inputs, dependsOn, request });
      return MockMonitor.prototype.registerResource.call(monitor, wire, callback);
    };
    const warnings: string[] = [];
    // With no engine, Pulumi logs to the console.
    const warn = vi.spyOn(console, "warn").mockImplementation((line) => warnings.push(line));
    try {
      let outputs: pulumi.Unwrap<T> | undefined;
      const errors: unknown[] = [];
      // An error that reached the root resource would also reject promises that only the real engine's host handles.
      await pulumi.runtime.runInPulumiStack(async () => {
        try {
          const returned = pulumi.output(await program()).apply((known) => {
            outputs = known as pulumi.Unwrap<T>;
            // Pulumi warns of an output that is undefined.
            return null;
          });
          return { returned };
        } catch (error) {
          errors.push(error);
          return {};
        }
      });
      await waitForRPCs();
      await new Promise(setImmediate);
      await waitForRPCs();
      if (errors.length > 0) throw errors[0];
      return { outputs, warnings, resources, ...graphOf(resources) };
    } finally {
      warn.mockRestore();
    }
  });
}

function graphOf(resources: Registered[]) {
  /** A check's component and its Command have one name: this is the Command. */
  function named(name: string) {
    const found = resources.find((resource) => resource.name === name && resource.request.custom);
    if (found) return found;
    throw new Error(`No resource ${name} among:\n${resources.map((resource) => resource.name).join("\n")}`);
  }
  /** The names of all that must be done before this resource starts. */
  function before(name: string) {
    const reached = new Set(named(name).dependsOn);
    for (const next of reached) {
      for (const { dependsOn } of resources.filter((resource) => resource.name === next)) {
        for (const further of dependsOn) reached.add(further);
      }
    }
    return [...reached];
  }
  return { named, before };
}

/** A cluster with the three tainted nodes of `taintedNodes`. */
export function taintedCluster() {
  const api = new ApiServer();
  api.put(...taintedNodes());
  return api;
}

/** Runs `ClusterAddons` as `main`, with the small manifests, against the in-memory API server on loopback. */
export async function runClusterAddons(settings: Fields, options: EngineOptions & { api?: ApiServer } = {}) {
  const { api = taintedCluster() } = options;
  const config = withSmallManifests({ kubeconfig: await serveApi(api), ...settings });
  return { api, ...(await runProgram(async () => (await ClusterAddons.fromConfig("main", config)).outputs, options)) };
}

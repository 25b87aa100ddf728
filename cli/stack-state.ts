/** The checks and objects that a stack's state records, with all that is needed to look at them, the kubeconfig included. */

import { execFile } from "node:child_process";
import { promisify } from "node:util";
import type { Connection } from "../cluster/api/kubeconfig";
import { type Assignment, assignmentSchema } from "../cluster/tasks/table";
import { fromVariables } from "../cluster/tasks/variables";
import { codeOf, Failure, messageOf } from "../errors/failure";
import { isFields, listAt, textAt, valueAt } from "../kube/fields";
import { isKubeObject, type KubeObject } from "../kube/object";

export interface PassedCheck extends Assignment {
  readonly name: string;
  readonly kubeconfig?: string;
  readonly result: unknown;
}

/** An object of one of the stack's parts, as it was last applied or refreshed. */
export interface StoredObject {
  readonly connection: Connection;
  readonly object: KubeObject;
}

export interface StackState {
  readonly stack: string;
  readonly passed: readonly PassedCheck[];
  readonly objects: readonly StoredObject[];
  /** The names of the checks that the last `up` did not get through. */
  readonly unfinished: readonly string[];
  /** With `waitForDns: false`, until DNS answers. */
  readonly pending: boolean;
}

/** Asks the Pulumi CLI, which knows the backend and the secrets' key. The secrets stay in this process's memory. */
export async function loadStackState(stack: string | undefined): Promise<StackState> {
  const args = ["stack", "export", "--show-secrets", "--non-interactive", ...(stack ? [`--stack=${stack}`] : [])];
  let exported: string;
  try {
    exported = (await promisify(execFile)("pulumi", args, { maxBuffer: 2 ** 29 - 24 })).stdout;
  } catch (error) {
    if (codeOf(error) === "ENOENT") throw new Failure("cannot-check", "The Pulumi CLI is not on PATH.", "install it.");
    throw new Failure(
      "cannot-check",
      `Cannot read the stack's state.\n  ${textAt(error, "stderr")?.trim() || messageOf(error)}`,
      "run this in the project's folder, logged in to its backend, with --stack or a selected stack.",
    );
  }
  return readStackState(exported);
}

export function readStackState(exported: string): StackState {
  const resources = listAt(JSON.parse(exported, reveal), "deployment", "resources").filter(
    (resource) => !valueAt(resource, "delete") && !valueAt(resource, "pendingReplacement"),
  );
  const urnOf = (resource: unknown): string => textAt(resource, "urn") ?? "";
  const nameOf = (resource: unknown): string => urnOf(resource).split("::").at(-1) ?? "";
  const byUrn = new Map(resources.map((resource) => [urnOf(resource), resource]));
  const presentConnection = connectionFinder(byUrn);
  const commands = resources.filter(taskOf);
  const parents = new Set(commands.map((command) => textAt(command, "parent")));
  const unfinished = resources.filter(
    (resource) => textAt(resource, "type") === "cluster-addons:index:ReadinessCheck" && !parents.has(urnOf(resource)),
  );
  if (commands.length + unfinished.length === 0) {
    throw new Failure("cannot-check", "The stack's state has no checks.", "run pulumi up, or name another stack.");
  }
  return {
    stack: /^urn:pulumi:(.*?)::/.exec(urnOf(resources[0]))?.[1] ?? "",
    passed: commands.map((command) => ({
      ...assignmentIn(command),
      name: nameOf(command),
      kubeconfig: textAt(command, "inputs", "stdin") || undefined,
      // A Command that has not run since keeps the connection of its last run.
      ...presentConnection(command),
      // A check's component has the result that the last run saw, which the first release did not record.
      result:
        valueAt(byUrn.get(textAt(command, "parent") ?? ""), "outputs", "result") ??
        JSON.parse(textAt(command, "outputs", "stdout") || "null"),
    })),
    objects: resources.flatMap((resource) => storedObject(resource, byUrn)),
    unfinished: unfinished.map(nameOf),
    pending: resources.some((resource) => textAt(resource, "outputs", "endpoint", "state") === "pending"),
  };
}

const PART_TYPES = ["Addon", "Edge", "Https"].map((name) => `cluster-addons:index:${name}`);

function storedObject(resource: unknown, byUrn: ReadonlyMap<string, unknown>): StoredObject[] {
  const object = valueAt(resource, "inputs");
  const parentType = textAt(byUrn.get(textAt(resource, "parent") ?? ""), "type") ?? "";
  if (!isKubeObject(object) || !PART_TYPES.includes(parentType)) return [];
  // A reference to a provider is its URN and its ID.
  const provider = byUrn.get(textAt(resource, "provider")?.replace(/::[^:]*$/, "") ?? "");
  return [{ connection: connectionOf(provider), object }];
}

function connectionOf(provider: unknown): Connection {
  const [context = "", kubeconfig] = ["context", "kubeconfig"].map((key) => textAt(provider, "inputs", key));
  return { context, kubeconfig: kubeconfig || undefined };
}

/** Finds the connection of the provider of a resource's cluster. A check names its cluster, since it may have any parent. */
function connectionFinder(byUrn: ReadonlyMap<string, unknown>): (resource: unknown) => Connection | undefined {
  const parentOf = (resource: unknown): unknown => {
    const urn = textAt(resource, "parent");
    return urn === undefined ? undefined : byUrn.get(urn);
  };
  const providers = [...byUrn.values()].filter(
    (resource) =>
      textAt(resource, "type") === "pulumi:providers:kubernetes" &&
      textAt(parentOf(resource), "type") === "cluster-addons:index:Cluster",
  );
  const find = (resource: unknown): Connection | undefined => {
    const named = textAt(resource, "outputs", "cluster");
    const provider = providers.find(
      (one) => parentOf(parentOf(one)) === resource || (named && textAt(one, "urn")?.endsWith(`::${named}`)),
    );
    const parent = parentOf(resource);
    return provider ? connectionOf(provider) : parent ? find(parent) : undefined;
  };
  return find;
}

/** A shown secret is its value as JSON text, beside Pulumi's mark. */
function reveal(_key: string, value: unknown): unknown {
  const marked = isFields(value) && "4dabf18193072939515e22adb298388d" in value;
  return marked && typeof value.plaintext === "string" ? JSON.parse(value.plaintext, reveal) : value;
}

function taskOf(resource: unknown): string | undefined {
  return fromVariables(valueAt(resource, "inputs", "environment"));
}

function assignmentIn(command: unknown): Assignment {
  const parsed = assignmentSchema.safeParse(JSON.parse(taskOf(command) ?? ""));
  if (parsed.success) return parsed.data;
  throw new Failure("cannot-check", "The stack was deployed by a newer cluster-addons.", "use that release.");
}

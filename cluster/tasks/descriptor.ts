/** What the runner, the program's look and `status` need to know of one kind of task. */
import type * as z from "zod";
import type { Verdict } from "../../kube/verdict";
import type { Store } from "../../sources/store";
import { ApiError, ProxyRefusal } from "../api/api-error";
import type { ClusterReader } from "../api/client";
import type { ReadOnlySession, Session } from "../wait/session";

/** One row of `status`. */
export interface Finding {
  readonly check: string;
  readonly verdict: Verdict<unknown>;
  readonly daysLeft?: number;
}

/** One read-only probe. Ready, it holds what the task would return now. */
type Look<Task> = (session: ReadOnlySession, task: Task) => Promise<Verdict<unknown>>;

/** `result` is the one that the stack's outputs were made from. */
type Status<Task> = (session: ReadOnlySession, task: Task, result: unknown) => Promise<Finding[]>;

/** A check waits until something works. It must say how `up` and `status` see that on a later day. */
interface Check<Task> {
  readonly role: "check";
  readonly look: Look<Task>;
  readonly status: Status<Task>;
  /** Whether its result can change while the cluster stays healthy, as an address can. */
  hasLiveResult(task: Task, stored: unknown): boolean;
}

/** An action writes on the way up, and a teardown step on the way down. A guard only refuses. */
interface Step<Task> {
  readonly role: "action" | "teardown" | "guard";
  readonly status: Status<Task> | "none";
}

type Schema = z.ZodObject<{ do: z.ZodLiteral<string> }>;

type Descriptor<S extends Schema> = (Check<z.output<S>> | Step<z.output<S>>) & {
  /** States keep tasks, and teardown runs them from there. So a field is never removed, and a new one is optional. */
  readonly schema: S;
  /** Returns the task's result, which must be JSON. */
  run(session: Session, task: z.output<S>, store: Store): Promise<unknown>;
};

/** A task together with the functions of its kind. */
export interface BoundTask {
  hasLiveResult(stored: unknown): boolean;
  run(session: Session, store: Store): Promise<unknown>;
  /** Undefined for a task that is no check. */
  look(session: ReadOnlySession): Promise<Verdict<unknown> | undefined>;
  status(session: ReadOnlySession, result: unknown): Promise<Finding[]>;
}

export interface TaskKind<S extends Schema> {
  readonly name: string;
  readonly role: Descriptor<S>["role"];
  readonly schema: S;
  bind(task: unknown): BoundTask;
}

export function defineTask<S extends Schema>(descriptor: Descriptor<S>): TaskKind<S> {
  const { schema, role, status } = descriptor;
  const check = descriptor.role === "check" ? descriptor : undefined;
  const bind = (given: unknown): BoundTask => {
    const task = schema.parse(given);
    return {
      hasLiveResult: (stored) => check?.hasLiveResult(task, stored) ?? false,
      run: async (session, store) =>
        (role === "teardown" || role === "guard") && (await isGivenUp(session.client))
          ? session.wait.report("The cluster is unreachable, so Pulumi only forgets its objects.")
          : descriptor.run(session, task, store),
      look: async (session) => check?.look(session, task),
      status: async (session, result) => (status === "none" ? [] : status(session, task, result)),
    };
  };
  return { name: schema.shape.do.value, role, schema, bind };
}

/** With this variable of the provider's, the user says that a cluster which does not answer is gone for good. */
async function isGivenUp(client: ClusterReader): Promise<boolean> {
  if (process.env.PULUMI_K8S_DELETE_UNREACHABLE !== "true") return false;
  try {
    await client.serverVersion();
    return false;
  } catch (error) {
    if (error instanceof ApiError) return error.status === undefined && !(error instanceof ProxyRefusal);
    throw error;
  }
}

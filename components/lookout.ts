/** The program's own read-only look at the cluster, by which a run on an unchanged stack still ends in the truth. */
import * as pulumi from "@pulumi/pulumi";
import { ApiError } from "../cluster/api/api-error";
import type { Connection } from "../cluster/api/kubeconfig";
import type { StackDrift } from "../cluster/objects/drift/stack-drift";
import type { Task } from "../cluster/tasks/table";
import { bindTask } from "../cluster/tasks/table";
import { type ReadOnlySession, sharedSessions } from "../cluster/wait/session";
import type { Verdict } from "../kube/verdict";
import { warn, withPlainErrors } from "./messages";

const LOOK_SECONDS = 30;
const FORBIDDEN = 403;

export class Lookout {
  private sessions: Promise<() => ReadOnlySession> | undefined;

  /** `connection` is absent in a preview that does not know the cluster yet. */
  constructor(
    private readonly connection: Connection | undefined,
    private readonly drift: StackDrift,
  ) {}

  /** Whether a check must run again. */
  async isDue(task: Task): Promise<boolean> {
    // A controller may not have acted on a restored object yet, which one look would take for health.
    if (this.drift.cold || this.drift.edited.length > 0) return true;
    const seen = await this.look(task);
    if (!(seen instanceof ApiError)) return seen !== undefined && seen.state !== "ready";
    // In an update, the check itself waits the fault out or names it.
    if (seen.status !== FORBIDDEN || !pulumi.runtime.isDryRun()) return true;
    warn(`This preview cannot tell whether the check ${task.do} would run again: ${seen.message}`);
    return false;
  }

  /** The result of a check that has passed, as it is now. `stored` is from the check's last run, which may be old. */
  async presentResult(task: Task, stored: unknown): Promise<unknown> {
    if (this.drift.cold || !bindTask(task).hasLiveResult(stored)) return stored;
    const seen = await this.read((session) =>
      session.wait.retry("a check's result", () => bindTask(task).look(session)),
    );
    // A check that this run has left out, as `--target` does, may not pass any more.
    return seen?.state === "ready" ? seen.value : stored;
  }

  /** Undefined where the cluster is not known. */
  async read<T>(read: (session: ReadOnlySession) => Promise<T>): Promise<T | undefined> {
    const { connection } = this;
    if (!connection) return undefined;
    return withPlainErrors(async () => {
      this.sessions ??= sharedSessions(connection, LOOK_SECONDS);
      return read((await this.sessions)());
    });
  }

  private look(task: Task): Promise<Verdict<unknown> | ApiError | undefined> {
    return this.read((session) =>
      bindTask(task)
        .look(session)
        .catch((error: unknown) => {
          if (error instanceof ApiError) return error;
          throw error;
        }),
    );
  }
}

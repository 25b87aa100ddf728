/** Shows a person at a terminal what the run's Commands wait for. A log has every line of every Command already. */
import * as pulumi from "@pulumi/pulumi";
import { fromVariables } from "../cluster/tasks/variables";
import { Board } from "../cluster/wait/board";
import type { OpenWait } from "../cluster/wait/wait";
import { messageOf } from "../errors/failure";
import { blank, type Pattern } from "../plan/secret-text";
import { configSecrets } from "./config-secrets";
import { warn } from "./messages";
import { addRow, hideOutputs, isTableDrawn } from "./progress-table";
import { WaitNotices } from "./wait-notices";

/** Pulumi shuffles the rows that are new in one frame, so each row is added in a step of its own. */
const STEP_MS = 200;

let display: WaitDisplay | undefined;

/** Follows the Command that has this environment and this kubeconfig. */
export function showWaitsOf(environment: pulumi.Output<unknown>, kubeconfig: pulumi.Input<string>): void {
  if (pulumi.runtime.isDryRun() || !isTableDrawn()) return;
  display ??= new WaitDisplay();
  pulumi
    .all([environment, kubeconfig])
    .apply(([variables, text]) => display?.follow(new Board(fromVariables(variables) ?? "", text)));
}

class WaitDisplay {
  /** By path, since two Commands may have one assignment. */
  private readonly boards = new Map<string, Board>();
  private readonly notices = new WaitNotices();
  private readonly timer = setTimeout(() => this.attempt(() => this.step()), STEP_MS).unref();
  private secrets: Promise<Pattern[]> | undefined;
  private rowsToAdd: string[] = [];
  private hasStopped = false;

  constructor() {
    process.on("exit", () => {
      for (const board of this.boards.values()) board.close();
    });
  }

  follow(board: Board): Promise<void> {
    return this.attempt(() => {
      if (!this.boards.has(board.path)) board.open();
      this.boards.set(board.path, board);
    });
  }

  private async step(): Promise<void> {
    this.secrets ??= configSecrets();
    const secrets = await this.secrets;
    const postings = [...this.boards.values()].map((board) => ({ board, ...board.read() }));
    const failing = postings.filter((posting) => posting.failing);
    const waits = postings.flatMap((posting) => posting.waits).map((wait) => masked(wait, secrets));
    if (this.rowsToAdd.length === 0)
      this.rowsToAdd = this.notices.next(waits, performance.now(), new Date().toTimeString().slice(0, 8));
    const row = this.rowsToAdd.shift();
    if (row !== undefined) await addRow(row);
    if (failing.length > 0) await hideOutputs();
    for (const { board } of failing) board.close();
    this.timer.refresh();
  }

  /** A fault of the display must not fail the deployment. */
  private async attempt(work: () => unknown): Promise<void> {
    try {
      if (!this.hasStopped) await work();
    } catch (error) {
      this.hasStopped = true;
      warn(`What the run waits for cannot be shown: ${messageOf(error)}\nFix: run with --non-interactive to read it.`);
    }
  }
}

/** Pulumi masks the config's secrets in a message, but not in a URN. */
function masked({ subject, detail, remedy }: OpenWait, secrets: readonly Pattern[]): OpenWait {
  return { subject: blank(subject, secrets), detail: blank(detail, secrets), remedy: remedy && blank(remedy, secrets) };
}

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

const READ_EVERY_MS = 500;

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
  private readonly timer = setInterval(() => this.attempt(() => this.show()), READ_EVERY_MS).unref();
  private secrets: Promise<Pattern[]> | undefined;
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

  private async show(): Promise<void> {
    this.secrets ??= configSecrets();
    const secrets = await this.secrets;
    const postings = [...this.boards.values()].map((board) => ({ board, ...board.read() }));
    const failing = postings.filter((posting) => posting.failing);
    const waits = postings.flatMap((posting) => posting.waits).map((wait) => masked(wait, secrets));
    this.notices.next(waits, performance.now(), new Date().toTimeString().slice(0, 8)).forEach(addRow);
    if (failing.length > 0) await hideOutputs();
    for (const { board } of failing) board.close();
  }

  /** A fault of the display must not fail the deployment. */
  private async attempt(work: () => unknown): Promise<void> {
    try {
      if (!this.hasStopped) await work();
    } catch (error) {
      this.hasStopped = true;
      clearInterval(this.timer);
      warn(`What the run waits for cannot be shown: ${messageOf(error)}\nFix: run with --non-interactive to read it.`);
    }
  }
}

/** Pulumi masks the config's secrets in a message, but not in a URN. */
function masked({ subject, detail, remedy }: OpenWait, secrets: readonly Pattern[]): OpenWait {
  return { subject: blank(subject, secrets), detail: blank(detail, secrets), remedy: remedy && blank(remedy, secrets) };
}

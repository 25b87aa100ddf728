/**
 * Shows a person at a terminal what the run waits for. Pulumi puts a Command's last line in its table's last column, which
 * the types and names push off the screen. But it adds a row at the table's end for a status about a URN that it does
 * not know, with that URN's type in the first column. Such a row is no resource: it is in no plan, state or summary.
 */
import { closeSync, openSync } from "node:fs";
import * as pulumi from "@pulumi/pulumi";
import { fromVariables } from "../cluster/tasks/variables";
import { Board, type OpenWait } from "../cluster/wait/board";
import { messageOf } from "../errors/failure";
import { blank, type Pattern } from "../plan/secret-text";
import { configSecrets } from "./config-secrets";
import { warn } from "./messages";
import { WaitNotices } from "./wait-notices";

const READ_EVERY_MS = 1000;
const SECRET_WAIT: OpenWait = { subject: "a check with secret settings", detail: "Its progress is not shown." };

/** Undefined until the first Command, and null where nothing is shown. */
let display: WaitDisplay | null | undefined;

/** Follows the Command that has this environment and this kubeconfig. */
export function showWaitsOf(environment: pulumi.Output<unknown>, kubeconfig: pulumi.Input<string>): void {
  if (display === undefined) display = isWatched() ? new WaitDisplay() : null;
  if (!display) return;
  pulumi
    .all([environment, kubeconfig, pulumi.isSecret(environment)])
    .apply(([variables, text, isSecret]) => display?.follow(new Board(fromVariables(variables) ?? "", text), isSecret));
}

/** A log has every line of every Command, and needs no such rows. */
function isWatched(): boolean {
  if (!pulumi.runtime.hasEngine() || pulumi.runtime.isDryRun() || process.env.CI) return false;
  try {
    // The program's own output is a pipe to Pulumi, but they share their terminal.
    closeSync(openSync(process.platform === "win32" ? "\\\\.\\CONOUT$" : "/dev/tty", "r+"));
    return true;
  } catch {
    return false;
  }
}

class WaitDisplay {
  private readonly boards: { board: Board; isSecret: boolean }[] = [];
  private readonly notices = new WaitNotices();
  private readonly timer = setInterval(() => this.attempt(() => this.show()), READ_EVERY_MS).unref();
  private secrets: Promise<Pattern[]> | undefined;
  private rows = 0;

  constructor() {
    process.on("exit", () => {
      for (const { board } of this.boards) board.close();
    });
  }

  follow(board: Board, isSecret: boolean): Promise<void> {
    return this.attempt(() => {
      board.open();
      this.boards.push({ board, isSecret });
    });
  }

  private async show(): Promise<void> {
    this.secrets ??= configSecrets();
    const secrets = await this.secrets;
    const waits = this.boards.flatMap(({ board, isSecret }) =>
      board.read().map((wait) => (isSecret ? SECRET_WAIT : masked(wait, secrets))),
    );
    for (const text of this.notices.next(waits, performance.now(), new Date().toTimeString().slice(0, 8))) {
      const row = new pulumi.DependencyResource(urnShowing(text, this.rows++));
      void pulumi.log.info("(notice)", row, undefined, true);
    }
  }

  /** A fault of the display must not fail the deployment. */
  private async attempt(work: () => unknown): Promise<void> {
    try {
      await work();
    } catch (error) {
      if (!display) return;
      clearInterval(this.timer);
      display = null;
      warn(`What the run waits for cannot be shown: ${messageOf(error)}\nFix: run with --non-interactive to read it.`);
    }
  }
}

/** Pulumi masks the config's secrets in a message, but not in a URN. */
function masked({ subject, detail, remedy }: OpenWait, secrets: readonly Pattern[]): OpenWait {
  return { subject: blank(subject, secrets), detail: blank(detail, secrets), remedy: remedy && blank(remedy, secrets) };
}

/** The number stands where a parent's type would, so it is not shown, and equal texts get a row each. */
export function urnShowing(text: string, number: number): string {
  const type = text
    // Pulumi's markup for colours, on whose unknown words it panics.
    .replaceAll("<{%", "<{ %")
    // `$` and `::` separate a URN's parts. Markup between two colons prints nothing, so an IPv6 address can be copied.
    .replaceAll("$", "﹩")
    .replace(/:(?=:)/g, ":<{%reset%}>");
  return `urn:pulumi:${pulumi.getStack()}::${pulumi.getProject()}::row${number}$${type} ::`;
}

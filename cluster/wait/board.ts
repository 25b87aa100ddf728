/**
 * How a runner tells the program what it waits for. Pulumi passes a Command's lines only to its own display, and an
 * address among the Command's inputs would be stored in the state. So both sides derive a file's name from the assignment.
 */
import { existsSync, lstatSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as z from "zod";
import { messageOf } from "../../errors/failure";
import { digestOf } from "../../kube/digest";
import type { Clock, OpenWait } from "./wait";

const LONGEST_HANDOVER_MS = 3000;
const HANDOVER_SLEEP_MS = 50;

interface Posting {
  readonly waits: readonly OpenWait[];
  /** The Command is about to fail, and waits until the program has closed the board. */
  readonly failing?: boolean;
}

const postingSchema: z.ZodType<Posting> = z.object({
  waits: z.array(z.object({ subject: z.string(), detail: z.string(), remedy: z.string().optional() })),
  failing: z.boolean().optional(),
});

/** The file of one Command. It exists only while a program shows its waits. */
export class Board {
  readonly path: string;

  /** The kubeconfig is part of the name, so that runs against two clusters never share a file. */
  constructor(
    assignment: string,
    kubeconfig: string,
    private readonly folder = join(tmpdir(), `cluster-addons-waits-${process.getuid?.() ?? "user"}`),
  ) {
    this.path = join(folder, digestOf([assignment, kubeconfig, process.env.KUBECONFIG ?? ""]));
  }

  /** The program calls this before the Command starts. */
  open(): void {
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    if (!this.isPrivate()) throw new Error(`${this.folder} is not a private folder of this user`);
    this.write({ waits: [] });
  }

  isOpen(): boolean {
    return existsSync(this.path) && this.isPrivate();
  }

  write(posting: Posting): void {
    const draft = `${this.path}.${process.pid}`;
    writeFileSync(draft, JSON.stringify(posting));
    renameSync(draft, this.path);
  }

  read(): Posting {
    return this.isOpen() ? postingSchema.parse(JSON.parse(readFileSync(this.path, "utf8"))) : { waits: [] };
  }

  close(): void {
    rmSync(this.path, { force: true });
  }

  /** A wait's detail may quote a pod's log. */
  private isPrivate(): boolean {
    const folder = lstatSync(this.folder);
    return folder.isDirectory() && folder.uid === process.getuid?.() && (folder.mode & 0o077) === 0;
  }
}

/** The runner's side of a board. */
export class BoardWriter {
  private readonly waits = new Map<symbol, OpenWait>();
  private hasStopped = false;

  constructor(
    private readonly board: Board,
    private readonly report: (line: string) => void,
  ) {}

  /** Records what the wait `id` sees. Undefined means that it has ended. */
  post(id: symbol, wait: OpenWait | undefined): void {
    if (JSON.stringify(wait) === JSON.stringify(this.waits.get(id))) return;
    if (wait) this.waits.set(id, wait);
    else this.waits.delete(id);
    this.write({ waits: [...this.waits.values()] });
  }

  /** Pulumi stops the program as soon as a Command has failed, so the program is told first. */
  async announceFailure(clock: Clock): Promise<void> {
    this.write({ waits: [], failing: true });
    if (this.hasStopped) return;
    // Waits that still run beside the failed one must not write over this.
    this.hasStopped = true;
    const deadline = clock.now() + LONGEST_HANDOVER_MS;
    while (this.board.isOpen() && clock.now() < deadline) await clock.sleep(HANDOVER_SLEEP_MS);
  }

  /** A fault of the display must not fail the task. */
  private write(posting: Posting): void {
    try {
      if (!this.hasStopped && this.board.isOpen()) this.board.write(posting);
    } catch (error) {
      this.hasStopped = true;
      this.report(`The terminal cannot be told what this step waits for: ${messageOf(error)}`);
    }
  }
}

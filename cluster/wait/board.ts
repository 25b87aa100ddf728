/**
 * How a runner tells the program what it waits for. Pulumi passes a Command's lines only to its own display, and an
 * address among the Command's inputs would be stored in the state. So both sides derive a file's name from the assignment.
 */
import { existsSync, lstatSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as z from "zod";
import { digestOf } from "../../kube/digest";

const openWaitSchema = z.object({ subject: z.string(), detail: z.string(), remedy: z.string().optional() });

/** A wait that has not ended, and what it saw last. */
export type OpenWait = z.output<typeof openWaitSchema>;

/** The open waits of one Command. */
export class Board {
  private readonly path: string;
  private readonly waits = new Map<unknown, OpenWait>();
  private posted = "[]";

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
    this.write("[]");
  }

  /** Whether a program reads this board. */
  isOpen(): boolean {
    return existsSync(this.path) && this.isPrivate();
  }

  /** Records what the wait `id` sees. Undefined means that it has ended. */
  post(id: unknown, wait: OpenWait | undefined): void {
    if (wait) this.waits.set(id, wait);
    else this.waits.delete(id);
    const text = JSON.stringify([...this.waits.values()]);
    if (text !== this.posted && this.isOpen()) this.write(text);
    this.posted = text;
  }

  read(): OpenWait[] {
    return this.isOpen() ? z.array(openWaitSchema).parse(JSON.parse(readFileSync(this.path, "utf8"))) : [];
  }

  close(): void {
    rmSync(this.path, { force: true });
  }

  /** A wait's detail may quote a pod's log. */
  private isPrivate(): boolean {
    const folder = lstatSync(this.folder);
    const uid = process.getuid?.();
    return folder.isDirectory() && (uid === undefined || (folder.uid === uid && (folder.mode & 0o077) === 0));
  }

  private write(text: string): void {
    const draft = `${this.path}.${process.pid}`;
    writeFileSync(draft, text);
    renameSync(draft, this.path);
  }
}

/** Runs a program that renders objects, within limits. */
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { codeOf, Failure, messageOf } from "../errors/failure";
import { LARGEST_MANIFEST_BYTES } from "./download";

export interface Limits {
  readonly seconds: number;
  readonly outputBytes: number;
  /** Enforced on Linux only. Helm builds all of its output in memory before it prints any. */
  readonly memoryBytes: number;
}

const MIB = 2 ** 20;
const MEMORY_POLL_MS = 100;

/** The largest real chart that we know takes 3 s and 130 MiB. */
export const LIMITS: Limits = { seconds: 30, outputBytes: LARGEST_MANIFEST_BYTES, memoryBytes: 1024 * MIB };

export interface Invocation {
  /** Looked up on the PATH. */
  readonly program: string;
  readonly args: readonly string[];
  readonly env: NodeJS.ProcessEnv;
  readonly input?: string;
}

export type Outcome =
  | { readonly state: "not-installed" }
  | { readonly state: "succeeded" | "failed"; readonly stdout: Buffer; readonly stderr: string }
  /** `excess` completes a sentence whose subject is the program. */
  | { readonly state: "stopped"; readonly excess: string };

let freeCores = availableParallelism();
const waiting: (() => void)[] = [];

/** At most one program runs per core, and its time starts when it does. */
export async function runProgram(invocation: Invocation, limits: Limits): Promise<Outcome> {
  if (freeCores > 0) freeCores -= 1;
  else await new Promise<void>((start) => waiting.push(start));
  try {
    return await run(invocation, limits);
  } finally {
    const next = waiting.shift();
    if (next) next();
    else freeCores += 1;
  }
}

function run({ program, args, env, input }: Invocation, limits: Limits): Promise<Outcome> {
  return new Promise((resolve, reject) => {
    const options = { env, encoding: "buffer", maxBuffer: limits.outputBytes, killSignal: "SIGKILL" } as const;
    const child = execFile(program, args, options, (error, stdout, stderr) => {
      clearTimeout(deadline);
      clearInterval(memoryWatch);
      const code = codeOf(error);
      if (code === "ENOENT") resolve({ state: "not-installed" });
      else if (code === "ERR_CHILD_PROCESS_STDIO_MAXBUFFER") stop(`printed more than ${limits.outputBytes / MIB} MiB`);
      else if (code) reject(new Failure("cannot-check", `Cannot start ${program}: ${messageOf(error)}.`));
      else if (!error) resolve({ state: "succeeded", stdout, stderr: String(stderr) });
      else
        resolve({
          state: "failed",
          stdout,
          stderr: String(stderr).trim() || `It ended with ${error.signal ?? `code ${error.code}`}.`,
        });
    });
    function stop(excess: string): void {
      child.kill("SIGKILL");
      // A wrapper script's own child may still hold the pipes.
      child.stdout?.destroy();
      child.stderr?.destroy();
      resolve({ state: "stopped", excess });
    }
    const deadline = setTimeout(() => stop(`did not finish in ${limits.seconds} s`), limits.seconds * 1000);
    const memoryWatch = setInterval(() => {
      if (residentBytes(child.pid) > limits.memoryBytes)
        stop(`used more than ${limits.memoryBytes / MIB} MiB of memory`);
    }, MEMORY_POLL_MS);
    // A program that ends before it has read its input breaks the pipe, and its own error says why.
    child.stdin?.on("error", () => undefined).end(input);
  });
}

/** Zero where there is no /proc, or once the process has ended. */
function residentBytes(pid: number | undefined): number {
  try {
    return 1024 * Number(/^VmRSS:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1] ?? 0);
  } catch {
    return 0;
  }
}

const LONGEST_QUOTE = 3000;

/** Without its middle: an error in Go starts with the place, and ends with the cause. */
export function shortened(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length / 2)} ... ${text.slice(-length / 2)}` : text;
}

/** A program's own words, indented and cut to a length that can be read. */
export function quoted(text: string): string {
  return shortened(text, LONGEST_QUOTE)
    .trim()
    .replace(/\n\s*\n/g, "\n")
    .replace(/^/gm, "  ");
}

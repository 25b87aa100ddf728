// Runs a program in a real pseudo-terminal, and keeps the screen that a person would see.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { Terminal } from "@xterm/headless";
import { shellQuote } from "../shell";
import { requireProgram } from "../tools/path";

const SIZE = { cols: 100, rows: 30 };

export interface TerminalRun {
  /** The rows that are on the screen now. */
  screen(): string;
  /** Those, and all that has scrolled away. */
  history(): string;
  /** The exit code, once all output is on the screen. */
  done: Promise<number>;
}

export function runInTerminal(argv: string[], options: { cwd: string; env: NodeJS.ProcessEnv }): TerminalRun {
  const terminal = new Terminal({ ...SIZE, scrollback: 10_000, allowProposedApi: true });
  const command = `stty cols ${SIZE.cols} rows ${SIZE.rows} && exec ${argv.map(shellQuote).join(" ")}`;
  // Pulumi takes a CI system's variables for a sign that nobody watches.
  const inherited = Object.entries(options.env).filter(
    ([name]) => !/^(CI|GITHUB_ACTIONS|GITLAB_CI|NO_COLOR)$/.test(name),
  );
  const env = { ...Object.fromEntries(inherited), TERM: "xterm-256color", SHELL: "/bin/sh" };
  const script = requireProgram("script", "install util-linux");
  const child = spawn(script, ["--quiet", "--flush", "--return", "--command", command, "/dev/null"], {
    ...options,
    env,
  });
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (bytes: Buffer) => terminal.write(bytes));
  // The terminal answers questions, such as where its cursor is.
  terminal.onData((answer) => child.stdin.writable && child.stdin.write(answer));
  const rowsFrom = (first: number): string => {
    const buffer = terminal.buffer.active;
    const rows = Array.from({ length: buffer.length - first }, (_, at) => buffer.getLine(first + at));
    return rows.map((row) => row?.translateToString(true).trimEnd()).join("\n");
  };
  return {
    screen: () => rowsFrom(terminal.buffer.active.baseY),
    history: () => rowsFrom(0),
    done: once(child, "close").then(async () => {
      await new Promise<void>((resolve) => terminal.write("", resolve));
      return child.exitCode ?? 137;
    }),
  };
}

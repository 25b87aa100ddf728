import { inspect } from "node:util";
import { codeOf, Failure } from "../errors/failure";

/** The command provider stalls on a line of more than 64 KiB. */
const LONGEST_LINE = 4000;

/** Messages quote logs and events, whose control characters must not reach the terminal. */
export function printable(text: string): string {
  return text
    .replace(/[^\P{Cc}\n]/gu, " ")
    .split("\n")
    .map((line) => (line.length > LONGEST_LINE ? `${line.slice(0, LONGEST_LINE)}…` : line))
    .join("\n");
}

export function report(text: string): void {
  process.stderr.write(`${printable(text)}\n`);
}

export function wantsColour(): boolean {
  return process.stdout.isTTY === true && process.stdout.hasColors();
}

export interface Outcome {
  readonly output: string;
  /** The command did its work, and found something wrong. */
  readonly flagged?: boolean;
}

/** Prints the program's result or its Failure, and exits, even if a credential plugin still hangs. */
export function runToExit(program: () => Promise<Outcome>): void {
  program().then(
    ({ output, flagged }) => {
      const exitCode = flagged ? 1 : 0;
      // A reader that has seen enough, such as `head`, is no error, and does not change the verdict.
      process.stdout.on("error", (error) => process.exit(codeOf(error) === "EPIPE" ? exitCode : 3));
      process.stdout.write(output, (error) => error || process.exit(exitCode));
    },
    (error: unknown) => {
      const known = error instanceof Failure;
      const text = known ? error.message : inspect(error);
      process.stderr.write(`${printable(text)}\n`, () => process.exit(known ? error.exitCode : 3));
    },
  );
}

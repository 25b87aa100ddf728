// The product's own commands, run on a stack as a user runs them.
import { execFile } from "node:child_process";

export function cli(stack, ...args) {
  return new Promise((done) => {
    execFile("node", ["cli/bin.cjs", ...args], { cwd: stack.dir, env: stack.env }, (error, stdout, stderr) =>
      done({ code: error?.code ?? 0, stdout, output: stdout + stderr }),
    );
  });
}

export const status = (stack, ...args) => cli(stack, "status", "--stack", stack.name, ...args);

/** What `status` finds wrong, as `check: detail`. */
export async function faultsOf(stack) {
  const { stdout, output } = await status(stack, "--json");
  if (!stdout) throw new Error(output);
  return JSON.parse(stdout)
    .checks.filter(({ ready }) => !ready)
    .map(({ check, detail }) => `${check}: ${detail}`);
}

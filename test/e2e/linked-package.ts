// A program of somebody else's, for which the checkout's sources stand for the installed package.
import { existsSync, mkdirSync, symlinkSync, unlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { checkout } from "../sandbox/checkout";

const ENTRIES = { index: "components/index.ts", outputs: "config/outputs.ts", runner: "cli/runner.cjs" };

export async function programIn(sandbox, folder, settings, name = "dev") {
  const stack = await sandbox.stack(name, settings, { source: join(checkout, folder) });
  // Its dependencies are one folder up.
  const above = join(dirname(stack.dir), "node_modules");
  if (!existsSync(above)) symlinkSync(join(checkout, "node_modules"), above);
  unlinkSync(join(stack.dir, "node_modules"));
  const installed = join(stack.dir, "node_modules/cluster-addons");
  mkdirSync(installed, { recursive: true });
  for (const [entry, source] of Object.entries(ENTRIES))
    writeFileSync(
      join(installed, `${entry}.js`),
      `module.exports = require(${JSON.stringify(join(checkout, source))});`,
    );
  return stack;
}

// The product's own CPU time at the usual size of each count, and at ten times that.
import { join } from "node:path";
import { checkout } from "../../sandbox/checkout";
import { execute } from "../../sandbox/processes";
import { tool } from "../../sandbox/tools/catalog";
import { type Figures, medians, rounded } from "../measure";
import { STACKS } from "./stacks";

async function measure(name: string, count: number): Promise<Figures> {
  const args = ["--require", "tsx/cjs", join(__dirname, "measure-process.ts"), name, String(count)];
  return JSON.parse(await execute(process.execPath, args, { cwd: checkout }));
}

export async function growth(runs: number) {
  // No sandbox is started, which would do this.
  await execute(tool("ip"), ["link", "set", "lo", "up"]);
  const [sides, ratios] = [{}, {}];
  for (const [name, { usual }] of Object.entries(STACKS)) {
    const [small, large] = [`${usual} ${name}`, `${10 * usual} ${name}`];
    Object.assign(
      sides,
      await medians(runs, { [small]: () => measure(name, usual), [large]: () => measure(name, 10 * usual) }),
    );
    // That of the stage that grows most.
    const stages = Object.keys(sides[small]);
    ratios[`${name}Growth`] = rounded(Math.max(...stages.map((stage) => sides[large][stage] / sides[small][stage])));
  }
  return { sides, ratios };
}

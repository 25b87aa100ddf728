// npm run bench [-- --json] [--runs 3] [--only install,https,…]. docs/performance.md explains each figure.

import { cpus } from "node:os";
import { parseArgs } from "node:util";
import { insideSandbox, rerunInSandbox, runScript } from "../sandbox";
import { checkpoints } from "./checkpoints";
import { growth } from "./growth/growth";
import { STACKS } from "./growth/stacks";
import { hosts } from "./hosts";
import { https } from "./https";
import { install } from "./install";
import { positiveNumber, progress } from "./measure";
import { objects } from "./objects";
import { prepareComparison } from "./plain-stack";
import { chartsIn } from "./platform/charts";
import { platform } from "./platform/platform";
import { preflight } from "./preflight";
import { sites } from "./sites";
import { workloads } from "./workloads";

const BENCHMARKS = { install, https, objects, preflight, hosts, sites, workloads, growth, checkpoints, platform };

const TARGETS = {
  firstUp: 0.5,
  noChangeUp: 0.4,
  preview: 0.4,
  stateSize: 0.05,
  httpsOverFloor: 1.4,
  objectsTime: 10,
  objectsState: 10,
  preflightTime: 10,
  gateTime: 2,
  sitesTime: 4,
  platformFirstUp: 0.4,
  platformNoChange: 0.33,
  platformState: 0.2,
  platformOverHelm: 1,
  ...Object.fromEntries(Object.keys(STACKS).map((name) => [`${name}Growth`, 12])),
};

function options() {
  const { values } = parseArgs({
    options: { json: { type: "boolean" }, runs: { type: "string", default: "3" }, only: { type: "string" } },
  });
  const known = Object.keys(BENCHMARKS);
  const usual = known.filter((name) => name !== "platform" || process.env.CHART_CORPUS);
  const names = values.only?.split(",") ?? usual;
  if (!names.every((name) => known.includes(name))) throw new Error(`--only takes some of ${known.join(",")}.`);
  return { json: values.json, only: values.only, runs: positiveNumber("--runs", values.runs), names };
}

function printTables({ machine, runs, figures, ratios }): void {
  console.log(`\nMedians of ${runs} on ${machine}. Times are in seconds, and sizes in bytes.`);
  for (const [name, sides] of Object.entries(figures)) {
    console.log(`\n${name}`);
    console.table(sides);
  }
  const rows = Object.entries(ratios).map(([key, ratio]) => [
    key,
    key in TARGETS ? { ratio, "at most": TARGETS[key], met: ratio <= TARGETS[key] } : { ratio },
  ]);
  if (rows.length > 0) console.table(Object.fromEntries(rows));
}

async function main(): Promise<number> {
  const { json, only, runs, names } = options();
  if (!insideSandbox()) {
    if (names.includes("platform")) chartsIn(process.env.CHART_CORPUS);
    else if (!only) progress("Leaving out platform, which needs CHART_CORPUS.");
    await prepareComparison();
    return rerunInSandbox();
  }
  const machine = `${cpus().length} × ${cpus()[0]?.model}, Node ${process.versions.node}`;
  const report = { machine, runs, figures: {}, ratios: {} };
  for (const name of names) {
    progress(name);
    const { sides, ratios } = await BENCHMARKS[name](runs);
    report.figures[name] = sides;
    Object.assign(report.ratios, ratios);
  }
  if (json) console.log(JSON.stringify(report, null, 2));
  else printTables(report);
  return 0;
}

runScript(main);

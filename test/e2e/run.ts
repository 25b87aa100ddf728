// npm run test:e2e [-- filter...] [--core] [-t test-name-pattern]
// Runs each *.e2e.ts file whose name contains a filter in namespaces of its own, two side by side.

import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { z } from "zod";
import { prepareTools, runInSandbox } from "../sandbox";
import { prepareAzurite } from "../sandbox/tools/azurite";
import { prepareRegistry } from "../sandbox/tools/registry";
import { isSelected, skipMessage } from "../skips";
import { hasTestData } from "../upstream";
import { INSTALLS_VARIABLE, withInstalls } from "./library-installs";

const SIDE_BY_SIDE = 2;
const SUFFIX = ".e2e.ts";
/** What `--core` runs, and so `.ci/run`. Any other file runs in `.ci/run --full`. */
const CORE = ["drift", "envoy", "harm", "install", "operations", "released"];
/** These start after all others, so that no long file runs alone at the end. */
const QUICKEST_LAST = ["gate", "nginx", "capacity", "manifests", "interrupted", "sandbox"];

const Result = z.object({ fullName: z.string(), status: z.string() });
const Report = z.object({ testResults: z.array(z.object({ assertionResults: z.array(Result) })) });

interface Tally {
  passed: number;
  failed: number;
  skipped: number;
}

function testFiles(filters: string[]): string[] {
  const names = readdirSync(__dirname).filter((name) => name.endsWith(SUFFIX));
  const matches = (name: string, filter: string) => `test/e2e/${name}`.endsWith(filter) || name.includes(filter);
  const unmatched = filters.filter((filter) => !names.some((name) => matches(name, filter)));
  if (unmatched.length > 0) throw new Error(`No test file matches ${unmatched.join(", ")}. Files: ${names.join(", ")}`);
  return names
    .filter((name) => filters.length === 0 || filters.some((filter) => matches(name, filter)))
    .sort((a, b) => QUICKEST_LAST.indexOf(basename(a, SUFFIX)) - QUICKEST_LAST.indexOf(basename(b, SUFFIX)))
    .map((name) => join(__dirname, name));
}

async function runFile(file: string, reports: string, pattern: string | undefined): Promise<Tally> {
  const name = basename(file, SUFFIX);
  const print = (line: string) => console.log(`[${name}] ${line}`);
  const reportFile = join(reports, `e2e-${name}.json`);
  rmSync(reportFile, { force: true });
  const vitest = join(dirname(require.resolve("vitest/package.json")), "vitest.mjs");
  const config = ["--config", join(__dirname, "vitest.config.mts")];
  const reporters = ["--reporter=verbose", "--reporter=json", `--outputFile.json=${reportFile}`];
  const selection = pattern ? [`--testNamePattern=${pattern}`] : [];
  const run = (installs?: string) =>
    runInSandbox([process.execPath, vitest, "run", file, ...config, ...reporters, ...selection], {
      env: { NO_COLOR: "1", [INSTALLS_VARIABLE]: installs },
      onLine: print,
      onLogsKept: (folder) => print(`The sandbox's logs are kept in ${folder}`),
    });
  const code = await (name === "library" ? withInstalls(run, print) : run());
  if (!existsSync(reportFile)) {
    print(`Ended with code ${code} and no report.`);
    return { passed: 0, failed: 1, skipped: 0 };
  }
  const report = Report.parse(JSON.parse(readFileSync(reportFile, "utf8")));
  const results = report.testResults.flatMap(({ assertionResults }) => assertionResults);
  const count = (wanted: string) => results.filter(({ status }) => status === wanted).length;
  const skips = results.filter(
    ({ status, fullName }) => status !== "passed" && status !== "failed" && isSelected(fullName, pattern),
  );
  const refused = hasTestData ? skips : [];
  for (const { fullName } of refused) print(skipMessage(fullName));
  const failed = count("failed") + refused.length;
  // A file can fail outside its tests: in a hook, or while it loads.
  return {
    passed: count("passed"),
    failed: code === 0 ? failed : Math.max(failed, 1),
    skipped: skips.length - refused.length,
  };
}

async function main(): Promise<number> {
  const { positionals, values } = parseArgs({
    allowPositionals: true,
    options: { testNamePattern: { type: "string", short: "t" }, core: { type: "boolean" } },
  });
  const core = values.core ? CORE.map((name) => `test/e2e/${name}${SUFFIX}`) : [];
  const queue = testFiles([...core, ...positionals]);
  await prepareTools({ envoy: true, dns01: true, workflows: true, renderers: true });
  await prepareRegistry();
  await prepareAzurite();

  const { TEST_RESULTS } = process.env;
  const reports = TEST_RESULTS ? resolve(TEST_RESULTS) : mkdtempSync(join(tmpdir(), "e2e-reports-"));
  mkdirSync(reports, { recursive: true });
  const tallies: Tally[] = [];
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) {
    process.on(signal, () => tallies.push({ passed: 0, failed: queue.splice(0).length, skipped: 0 }));
  }
  async function work(): Promise<void> {
    for (let file = queue.shift(); file; file = queue.shift())
      tallies.push(await runFile(file, reports, values.testNamePattern));
  }
  try {
    await Promise.all(Array.from({ length: SIDE_BY_SIDE }, work));
  } finally {
    if (!TEST_RESULTS) rmSync(reports, { recursive: true });
  }

  const sum = (key: keyof Tally) => tallies.reduce((total, tally) => total + tally[key], 0);
  console.log(`${sum("passed")} passed, ${sum("failed")} failed${sum("skipped") ? `, ${sum("skipped")} skipped` : ""}`);
  return sum("failed") === 0 && sum("passed") > 0 ? 0 : 1;
}

main().then(
  (code) => {
    process.exitCode = code;
  },
  (error: Error) => {
    console.error(error.message);
    process.exit(1);
  },
);

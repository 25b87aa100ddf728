// npm run soak [-- --json] [--runs 20] [--seed 1] [--only life] [--run 7]. docs/performance.md explains it.

import { parseArgs } from "node:util";
import { median, positiveNumber, progress, rounded } from "../bench/measure";
import { prepareComparison } from "../bench/plain-stack";
import { insideSandbox, rerunInSandbox, runScript } from "../sandbox";
import { drawFaults, drawLifeFaults, type Faults } from "./faults";
import { install, type Outcome } from "./install";
import { life } from "./life/life";
import { STEPS } from "./life/steps";

/** The product's whole life, its cold install, and the plain program's. */
const PROGRAMS = ["life", "product", "plain"] as const;
type Program = (typeof PROGRAMS)[number];
const SIDE_BY_SIDE = 2;
/** Let's Encrypt's limit for one host. */
const VALIDATIONS_ALLOWED = 5;
const OUTCOME = "outcome: ";

const holds = ({ failure, failedValidations }: Outcome) => !failure && failedValidations < VALIDATIONS_ALLOWED;

async function inside([program, faults]: string[]): Promise<number> {
  const outcome = await (program === "life" ? life(JSON.parse(faults)) : install(program, JSON.parse(faults)));
  console.log(`${OUTCOME}${JSON.stringify(outcome)}`);
  return program === "plain" || holds(outcome) ? 0 : 1;
}

async function inNewSandbox(program: Program, faults: Faults): Promise<Outcome> {
  let outcome: Outcome | undefined;
  await rerunInSandbox([program, JSON.stringify(faults)], {
    onLine: (line) => {
      if (line.startsWith(OUTCOME)) outcome = JSON.parse(line.slice(OUTCOME.length));
      else progress(line);
    },
    onLogsKept: (folder) => progress(`The sandbox's logs are kept in ${folder}`),
  });
  if (!outcome) throw new Error(`The sandbox ended with no outcome, under ${JSON.stringify(faults)}.`);
  return outcome;
}

function summaryOf(outcomes: Outcome[]) {
  const seconds = outcomes.filter(({ failure }) => !failure).map((outcome) => outcome.seconds);
  const sum = (count: (outcome: Outcome) => number) => outcomes.reduce((total, one) => total + count(one), 0);
  return {
    installs: outcomes.length,
    succeeded: seconds.length,
    ...(seconds.length > 0 && { medianSeconds: rounded(median(seconds)), longestSeconds: Math.max(...seconds) }),
    mostFailedValidations: Math.max(...outcomes.map(({ failedValidations }) => failedValidations)),
    ...(outcomes[0].repeated && {
      requests: sum((one) => one.requests),
      repeatedRuns: sum((one) => one.repeated.length),
    }),
  };
}

async function outside(): Promise<number> {
  const number = (fallback: string) => ({ type: "string", default: fallback }) as const;
  const { values } = parseArgs({
    options: {
      json: { type: "boolean" },
      runs: number("20"),
      seed: number("1"),
      only: { type: "string" },
      run: { type: "string" },
    },
  });
  const programs = PROGRAMS.filter((program) => program === (values.only ?? program));
  if (programs.length === 0) throw new Error(`--only takes ${PROGRAMS.join(", ")}.`);
  const seed = positiveNumber("--seed", values.seed);
  const runs = positiveNumber("--runs", values.runs);
  const chosen = values.run?.split(",").map((run) => positiveNumber("--run", run));
  if (chosen?.some((run) => run > runs)) throw new Error(`--run takes numbers up to ${runs}, as --runs says.`);
  const drawn = (program: Program) =>
    program === "life" ? drawLifeFaults(seed, runs, STEPS.length) : drawFaults(seed, runs);
  await prepareComparison();

  const queue = programs
    .flatMap((program) => drawn(program).map((faults, index) => ({ program, run: index + 1, faults })))
    .filter(({ run }) => chosen?.includes(run) ?? true);
  const installs = [];
  async function work(): Promise<void> {
    for (let next = queue.shift(); next; next = queue.shift()) {
      const outcome = await inNewSandbox(next.program, next.faults);
      installs.push({ ...next, ...outcome });
      const { seconds, struck, repeated = [], failure = "passed" } = outcome;
      progress(`${next.program} ${next.run}, ${seconds} s, with ${struck.join(", ") || "no fault yet"}: ${failure}`);
      for (const cause of repeated) progress(`  repeated ${cause}`);
    }
  }
  await Promise.all(Array.from({ length: SIDE_BY_SIDE }, work));

  const of = (program: Program) => installs.filter((one) => one.program === program);
  const summary = Object.fromEntries(programs.map((program) => [program, summaryOf(of(program))]));
  if (values.json) console.log(JSON.stringify({ seed, summary, installs }, null, 2));
  else console.table(summary);
  return [...of("life"), ...of("product")].every(holds) ? 0 : 1;
}

runScript(() => (insideSandbox() ? inside(process.argv.slice(2)) : outside()));

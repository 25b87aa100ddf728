// npm run soak [-- --json] [--runs 20] [--seed 1] [--only product]. docs/performance.md explains it.

import { parseArgs } from "node:util";
import { median, positiveNumber, progress, rounded } from "../bench/measure";
import { prepareComparison } from "../bench/plain-stack";
import { insideSandbox, rerunInSandbox, runScript } from "../sandbox";
import { drawFaults, type Faults } from "./faults";
import { install, type Outcome, type Program } from "./install";

const PROGRAMS: Program[] = ["product", "plain"];
const SIDE_BY_SIDE = 2;
/** Let's Encrypt's limit for one host. */
const VALIDATIONS_ALLOWED = 5;
const OUTCOME = "outcome: ";

const holds = ({ failure, failedValidations }: Outcome) => !failure && failedValidations < VALIDATIONS_ALLOWED;

async function inside([program, faults]: string[]): Promise<number> {
  const outcome = await install(program, JSON.parse(faults));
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
  return {
    installs: outcomes.length,
    succeeded: seconds.length,
    ...(seconds.length > 0 && { medianSeconds: rounded(median(seconds)), longestSeconds: Math.max(...seconds) }),
    mostFailedValidations: Math.max(...outcomes.map(({ failedValidations }) => failedValidations)),
  };
}

async function outside(): Promise<number> {
  const number = (fallback: string) => ({ type: "string", default: fallback }) as const;
  const { values } = parseArgs({
    options: { json: { type: "boolean" }, runs: number("20"), seed: number("1"), only: { type: "string" } },
  });
  const programs = PROGRAMS.filter((program) => program === (values.only ?? program));
  if (programs.length === 0) throw new Error(`--only takes ${PROGRAMS.join(" or ")}.`);
  const seed = positiveNumber("--seed", values.seed);
  const drawn = drawFaults(seed, positiveNumber("--runs", values.runs));
  await prepareComparison();

  const queue = programs.flatMap((program) => drawn.map((faults, index) => ({ program, run: index + 1, faults })));
  const installs = [];
  async function work(): Promise<void> {
    for (let next = queue.shift(); next; next = queue.shift()) {
      const outcome = await inNewSandbox(next.program, next.faults);
      installs.push({ ...next, ...outcome });
      const { seconds, struck, failure = "verified HTTPS" } = outcome;
      progress(`${next.program} ${next.run}, ${seconds} s, with ${struck.join(", ") || "no fault yet"}: ${failure}`);
    }
  }
  await Promise.all(Array.from({ length: SIDE_BY_SIDE }, work));

  const of = (program: Program) => installs.filter((one) => one.program === program);
  const summary = Object.fromEntries(programs.map((program) => [program, summaryOf(of(program))]));
  if (values.json) console.log(JSON.stringify({ seed, summary, installs }, null, 2));
  else console.table(summary);
  return of("product").every(holds) ? 0 : 1;
}

runScript(() => (insideSandbox() ? inside(process.argv.slice(2)) : outside()));

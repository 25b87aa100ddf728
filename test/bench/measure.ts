import { type RunResult, type Sandbox, type SandboxOptions, startSandbox } from "../sandbox";

export type Figures = Record<string, number>;

export function progress(line: string): void {
  console.error(line);
}

export function positiveNumber(option: string, text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new Error(`${option} takes a positive number.`);
  return Number(text);
}

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? Number.NaN) + (sorted[Math.ceil(middle)] ?? Number.NaN)) / 2;
}

export function rounded(value: number): number {
  return Number.isInteger(value) ? value : Number(value.toPrecision(3));
}

/** Each side's medians. The sides take turns, so that a slow spell of the machine hits them all. */
export async function medians<Side extends string>(
  runs: number,
  sides: Record<Side, () => Promise<Figures>>,
): Promise<Record<Side, Figures>> {
  const samples = Object.entries<() => Promise<Figures>>(sides).map(([name, take]) => ({ name, take, taken: [] }));
  for (let run = 1; run <= runs; run++) {
    for (const { name, take, taken } of samples) {
      const figures = await take();
      taken.push(figures);
      const shown = Object.entries(figures).map(([key, value]) => `${key} ${rounded(value)}`);
      progress(`  ${name}, ${run} of ${runs}: ${shown.join(", ")}`);
    }
  }
  const mediansOf = (taken: Figures[]) =>
    Object.fromEntries(Object.keys(taken[0]).map((key) => [key, rounded(median(taken.map((one) => one[key])))]));
  return Object.fromEntries(samples.map(({ name, taken }) => [name, mediansOf(taken)]));
}

export async function onFreshSandbox<T>(options: SandboxOptions, work: (sandbox: Sandbox) => Promise<T>): Promise<T> {
  const sandbox = await startSandbox(options);
  try {
    return await work(sandbox);
  } finally {
    await sandbox.stop();
  }
}

/** The end of an update that has changed nothing. */
export const UNCHANGED = /Resources:\s+\d+ unchanged\s+Duration/;

/** A run that fails, or that does other work than the one to be measured, is no measurement. */
export async function secondsOf(run: Promise<RunResult>, expected = /./): Promise<number> {
  const { code, output, seconds } = await run;
  if (code !== 0 || !expected.test(output)) throw new Error(`Pulumi exited with ${code}, saying:\n${output}`);
  return seconds;
}

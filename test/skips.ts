// Where all the test data is there, no test has a reason to be skipped, so a skip fails the run.
import type { Reporter, TestCase, TestModule, TestSpecification, TestSuite, Vitest } from "vitest/node";
import { hasTestData } from "./upstream";

/** Vitest reports the tests that `-t` leaves out as skipped too. It matches the suites' names and the test's, joined by spaces. */
export function isSelected(fullName: string, pattern: RegExp | string | undefined): boolean {
  return pattern === undefined || fullName.match(pattern) !== null;
}

export function skipMessage(fullName: string): string {
  return `FAILED: skipped, although all the test data is there: ${fullName}`;
}

function fullNameOf({ parent, name }: TestCase | TestSuite): string {
  return parent.type === "module" ? name : `${fullNameOf(parent)} ${name}`;
}

/** For `npm test`. The end-to-end runner reads its files' reports instead. */
export default class SkipReporter implements Reporter {
  private pattern: RegExp | undefined;
  private chosenByLine = false;

  onInit({ config }: Vitest): void {
    this.pattern = config.testNamePattern;
  }

  onTestRunStart(specifications: readonly TestSpecification[]): void {
    this.chosenByLine = specifications.some(({ testLines }) => testLines?.length);
  }

  onTestRunEnd(modules: readonly TestModule[]): void {
    if (!hasTestData || this.chosenByLine) return;
    const skipped = modules.flatMap(({ children }) => [...children.allTests("skipped")].map(fullNameOf));
    for (const name of skipped.filter((name) => isSelected(name, this.pattern))) {
      console.error(skipMessage(name));
      process.exitCode = 1;
    }
  }
}

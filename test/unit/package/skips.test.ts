// Runs the real Vitest with the project's config, in a copy that has the test data beside it or not.
import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { checkout } from "../../sandbox/checkout";
import { folderWith } from "../fixtures/files";

const SAMPLE = `import { describe, test } from "vitest";
test("runs", () => {});
describe.skipIf(true)("a suite", () => test("is left", () => {}));`;

function runSample(withData, args) {
  const cwd = join(folderWith(), "project");
  mkdirSync(join(cwd, "test/unit"), { recursive: true });
  if (withData) mkdirSync(join(cwd, "../shared"));
  symlinkSync(join(checkout, "node_modules"), join(cwd, "node_modules"), "junction");
  for (const file of ["vitest.config.mts", "test/skips.ts", "test/upstream.ts"])
    cpSync(join(checkout, file), join(cwd, file));
  writeFileSync(join(cwd, "test/unit/sample.test.ts"), SAMPLE);
  const vitest = join(dirname(require.resolve("vitest/package.json")), "vitest.mjs");
  const options = { cwd, encoding: "utf8", env: { ...process.env, NO_COLOR: "1" } } as const;
  return spawnSync(process.execPath, [vitest, "run", "--no-cache", ...args], options);
}

test.each([[[]], [["-t", "suite is", "--reporter=dot"]]])(
  "with the test data, a skip fails the run, by name (%j)",
  (args) => {
    expect(runSample(true, args)).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/skipped.*: a suite is left/),
    });
  },
);

test("a test that -t leaves out is no skip", () => {
  expect(runSample(true, ["-t", "runs"])).toMatchObject({ status: 0, stdout: expect.stringContaining("1 passed") });
});

test("without the test data, a skip passes and is shown", () => {
  expect(runSample(false, [])).toMatchObject({ status: 0, stdout: expect.stringContaining("1 passed | 1 skipped") });
});

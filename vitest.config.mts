import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

// `npm test`: everything that needs only Node.
export default defineConfig({
  plugins: [
    {
      // A plugin, because `--reporter` would replace a reporter that is listed under `test`.
      name: "fail-on-skips",
      configureVitest: ({ vitest }) => void vitest.config.reporters.push(["./test/skips.ts", {}]),
    },
  ],
  test: {
    include: ["test/unit/**/*.test.ts"],
    // Loading Pulumi and zod again for every file would take longer than the tests do.
    isolate: false,
    maxWorkers: Math.min(4, availableParallelism()),
    // No test is timed, so this only catches a hang.
    testTimeout: 60_000,
  },
});

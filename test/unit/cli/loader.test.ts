import { cpSync, mkdirSync, readdirSync, rmSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { checkout } from "../../sandbox/checkout";
import { execute } from "../../sandbox/processes";
import { folderWith } from "../fixtures/files";

function project(files = {}) {
  const cwd = folderWith({
    "package.json": JSON.stringify({ name: "mine", dependencies: { theirs: "1" } }),
    "index.ts": 'import { word } from "./lib/word"; console.log(word);',
    "lib/word.ts": 'export const word: string = "one";',
    ...files,
  });
  mkdirSync(join(cwd, "node_modules"), { recursive: true });
  symlinkSync(join(checkout, "node_modules/esbuild"), join(cwd, "node_modules/esbuild"));
  for (const file of ["cli/loader.cjs", "cli/compile.cjs"]) cpSync(join(checkout, file), join(cwd, file));
  const cache = join(cwd, "node_modules/.cache/cluster-addons");
  return {
    cwd,
    run: () => execute(process.execPath, ["--require", "./cli/loader.cjs", "index.ts"], { cwd }),
    compiled: () => readdirSync(cache).map((name) => statSync(join(cache, name)).ino),
  };
}

describe("the loader", () => {
  test("compiles once, and again when any source has changed", async () => {
    const { cwd, run, compiled } = project();
    expect(await run()).toBe("one\n");
    const first = compiled();
    await run();
    expect(compiled()).toEqual(first);
    writeFileSync(join(cwd, "lib/word.ts"), 'export const word = "two";');
    expect(await run()).toBe("two\n");
  });

  test("never runs the old code for sources that no longer compile", async () => {
    const { cwd, run } = project();
    await run();
    rmSync(join(cwd, "lib/word.ts"));
    await expect(run()).rejects.toThrow('Could not resolve "./lib/word"');
  });

  test("leaves a package that the user added where it is", async () => {
    const { run } = project({
      "index.ts": 'import { home } from "theirs"; console.log(home);',
      "node_modules/theirs/index.js": "exports.home = __dirname;",
    });
    expect(await run()).toMatch(/node_modules\/theirs\n$/);
  });
});

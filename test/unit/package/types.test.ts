// The published types: the .d.ts files that the package's build emits, reached through package.json's exports.

import { execFile } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, realpathSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import ts from "typescript";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import manifest from "../../../package.json";
import entries from "../../released/package-entries.json";
import { checkout } from "../../sandbox/checkout";

const COMPILING = 300_000;

test("the package keeps the release's entries and its command", () => {
  expect(Object.keys(manifest.exports)).toEqual(expect.arrayContaining(entries.exports));
  expect(Object.keys(manifest.bin)).toEqual(expect.arrayContaining(entries.bin));
});

describe("the published types", { timeout: COMPILING }, () => {
  let folder, program, checker;
  const isOurs = ({ fileName }) => fileName.startsWith(folder) && !fileName.includes("/node_modules/");

  beforeAll(async () => {
    folder = realpathSync(mkdtempSync(join(tmpdir(), "types-")));
    symlinkSync(join(checkout, "node_modules"), join(folder, "node_modules"), "junction");
    // Beside its package.json, a program can import the package by name.
    cpSync(join(checkout, "package.json"), join(folder, "package.json"));
    for (const file of ["program.ts", "signatures.ts"])
      cpSync(join(checkout, "test/released", file), join(folder, file));
    const build = ["--noCheck", "--emitDeclarationOnly", "--outDir", join(folder, "dist")];
    await promisify(execFile)(process.execPath, [require.resolve("typescript/bin/tsc"), ...build], { cwd: checkout });
    const options = { strict: true, module: ts.ModuleKind.NodeNext, types: ["node"] };
    program = ts.createProgram([join(folder, "program.ts")], options);
    checker = program.getTypeChecker();
  }, COMPILING);
  afterAll(() => rmSync(folder, { recursive: true }));

  function exported() {
    const files = Object.values(manifest.exports).flatMap(({ types }) => (types ? join(folder, types) : []));
    return files.flatMap((file) =>
      checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(file))),
    );
  }

  /** The public members that each exported class declares itself, as `[class, member]`. */
  function members() {
    const resolve = (symbol) => (symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol);
    return exported()
      .flatMap((symbol) => resolve(symbol).declarations.filter(ts.isClassDeclaration))
      .flatMap(({ name, members }) =>
        members
          .filter((member) => !(ts.getCombinedModifierFlags(member) & ts.ModifierFlags.NonPublicAccessibilityModifier))
          .map((member) => [name.text, member.name?.text ?? "constructor"]),
      );
  }

  // The package's own files are checked too: one that names a stripped type would silently give its users `any`.
  test("compile a program that is typed against the release", () => {
    const errors = program
      .getSourceFiles()
      .filter(isOurs)
      .flatMap((file) => ts.getPreEmitDiagnostics(program, file));
    const host = { getCurrentDirectory: () => folder, getCanonicalFileName: String, getNewLine: () => "\n" };
    expect(ts.formatDiagnostics(errors, host)).toBe("");
  });

  const docs = ["library", "outputs"].map((page) => readFileSync(join(checkout, `docs/${page}.md`), "utf8")).join("\n");

  test("export nothing that the docs leave out", () => {
    const names = exported().map(({ name }) => name);
    expect(names).toContain("readOutputs");
    expect(names.filter((name) => !new RegExp(`\`${name}\\b`).test(docs))).toEqual([]);
  });

  test("have no member that the docs leave out", () => {
    const isDocumented = ([owner, member]) =>
      member === "constructor"
        ? docs.includes(`\`new ${owner}(`)
        : docs.split("\n").some((line) => line.includes(`\`${owner}\``) && new RegExp(`\`${member}[\`(]`).test(line));
    expect(members()).toContainEqual(["Cluster", "provider"]);
    const missing = members().filter((member) => !isDocumented(member));
    expect(missing, "Mark each as @internal, or add it to the members in docs/library.md.").toEqual([]);
  });
});

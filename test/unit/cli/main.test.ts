import { execFile } from "node:child_process";
import { once } from "node:events";
import { resolve } from "node:path";
import { describe, expect, test } from "vitest";
import { printable } from "../../../cli/terminal";
import { TASK_VARIABLE } from "../../../cluster/tasks/variables";
import { refTo } from "../../../kube/object";
import { folderWith } from "../fixtures/files";
import { TOKEN } from "../fixtures/kubeconfig";
import { AVAILABLE, condition, object, workload } from "../fixtures/objects";
import { ApiServer } from "../stand-ins/api-server";
import { serveApi } from "../stand-ins/loopback";

const CLI = resolve(__dirname, "../../../cli");

function start(entry, args, { cwd = folderWith(), stdin = "", env = {} } = {}) {
  const options = { cwd, env: { ...process.env, KUBECONFIG: resolve(cwd, "none"), ...env } };
  return new Promise((done) => {
    execFile(process.execPath, [resolve(CLI, entry), ...args], options, (error, stdout, stderr) =>
      done({ exitCode: error?.code ?? 0, stdout, stderr }),
    ).stdin.end(stdin);
  });
}

describe("the command", () => {
  const project = (more = "") =>
    folderWith({
      "infra/Pulumi.dev.yaml": `config:\n  cluster: { context: dev }\n  addons: { app: { manifest: app.json } }\n${more}`,
      "infra/app.json": JSON.stringify(object("v1", "ConfigMap", "default/settings")),
    });

  test("render --json exits 0 with one array, run from another folder than the stack file's", async () => {
    const result = await start("bin.cjs", ["render", "infra/Pulumi.dev.yaml", "--json"], { cwd: project() });
    expect(result).toMatchObject({ exitCode: 0, stderr: "" });
    expect(JSON.parse(result.stdout)).toMatchObject([{ kind: "ConfigMap" }]);
  });

  test("--help lists every command, and --version is the package's", async () => {
    const [help, version] = await Promise.all(["--help", "--version"].map((flag) => start("bin.cjs", [flag])));
    expect(help.stdout).toMatch(/render .*status .*retry-certificate .*review /s);
    expect(version).toMatchObject({ exitCode: 0, stdout: `${require("../../../package.json").version}\n` });
  });

  test("what is flagged exits 1, also when the reader of the output has gone", async () => {
    const child = execFile(process.execPath, [resolve(CLI, "bin.cjs"), "review", "--fail-on", "destructive"]);
    await once(child.stdout.destroy(), "close");
    child.stdin.end(JSON.stringify({ diagnostics: [{ severity: "error", message: "it failed" }] }));
    expect((await once(child, "exit"))[0]).toBe(1);
  });

  test("status exits 3 without the Pulumi CLI", async () => {
    const result = await start("bin.cjs", ["status"], { env: { PATH: folderWith() } });
    expect(result).toMatchObject({ exitCode: 3, stderr: expect.stringContaining("The Pulumi CLI is not on PATH") });
  });

  test.each([
    ["bad settings", ["render", "infra/Pulumi.dev.yaml"], "timeoutSeconds is 0"],
    ["a missing stack file", ["render", "Pulumi.none.yaml"], "Cannot read Pulumi.none.yaml"],
    ["an unknown option", ["render", "--jsno"], "Usage:"],
    ["another command's option", ["status", "--fail-on", "destructive"], "status does not take --fail-on"],
    ["pin without an add-on", ["pin", "infra/Pulumi.dev.yaml"], "pin takes a stack file and"],
    ["a bad version", ["render", "a.yaml", "--kube-version", "latest"], "--kube-version takes a version"],
    ["a misspelt command", ["stauts"], "Did you mean status?"],
  ])("exits 2 for %s, with no output and no stack trace", async (_, args, words) => {
    const result = await start("bin.cjs", args, { cwd: project("  timeoutSeconds: 0") });
    expect(result).toEqual({ exitCode: 2, stdout: "", stderr: expect.stringContaining(words) });
    expect(result.stderr).not.toMatch(/^\s+at /m);
  });
});

describe("the runner", () => {
  const FAILED = { conditions: [condition("Failed", "True", "BackoffLimitExceeded")] };

  test.each([
    [0, workload("Deployment", "app/server", { status: AVAILABLE }), "null", "app: ready"],
    [1, workload("Job", "app/migrate", { status: FAILED }), "", "BackoffLimitExceeded"],
  ])(
    "exits %i as its check ends, with the kubeconfig from stdin in no output",
    async (exitCode, target, stdout, words) => {
      const api = new ApiServer();
      const task = { do: "await-objects", subject: "app", objects: [refTo(api.put(target))] };
      const env = { [TASK_VARIABLE]: JSON.stringify({ context: "dev", timeoutSeconds: 50, task }) };
      const result = await start("runner.cjs", [], { stdin: await serveApi(api), env });
      expect(result).toEqual({ exitCode, stdout, stderr: expect.stringContaining(words) });
      expect(result.stderr).not.toContain(TOKEN);
    },
  );
});

test("what is printed has no control character and no endless line", () => {
  expect(printable(`a\u001b[2Jb\r\n${"x".repeat(70_000)}`)).toBe(`a [2Jb \n${"x".repeat(4000)}…`);
});

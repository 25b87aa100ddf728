import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, readFileSync, statSync } from "node:fs";
import { cp, mkdtemp, readdir, rename, rm, symlink } from "node:fs/promises";
import { join } from "node:path";
import { load } from "js-yaml";
import { z } from "zod";
import { checkout } from "../checkout";
import { execute, killTree } from "../processes";
import { tool } from "../tools/catalog";
import { rewriteSettings, type Settings } from "./stack-file";
import { runInTerminal, type TerminalRun } from "./terminal";

const NOT_COPIED = /^(node_modules|test|docs|dist|\..*|Pulumi\..+\.yaml)$/;

export interface StackOptions {
  /** The folder of another Pulumi project, to run in place of this one. */
  source?: string;
}

export interface RunOptions {
  /** Receives stdout and stderr as they come, in pieces that need not be whole lines. */
  onOutput?: (text: string) => void;
  env?: NodeJS.ProcessEnv;
  /** Aborting kills Pulumi and all that it started, as a lost CI runner would. */
  signal?: AbortSignal;
}

export interface RunResult {
  code: number;
  /** Stdout and stderr together. */
  output: string;
  stdout: string;
  seconds: number;
}

export interface StackHost {
  env: NodeJS.ProcessEnv;
  backend: string;
  projectsFolder: string;
  logs: string;
}

/** Returns the names of the files and folders that it copied. */
async function copyProgram(source: string, folder: string): Promise<string[]> {
  const entries = (await readdir(source)).filter((entry) => !NOT_COPIED.test(entry));
  for (const entry of entries) await cp(join(source, entry), join(folder, entry), { recursive: true });
  return entries;
}

/** A stack in a private copy of the project. */
export class Stack {
  /** For running other programs against this stack. */
  readonly env: NodeJS.ProcessEnv;

  private constructor(
    private readonly host: StackHost,
    readonly name: string,
    private readonly project: string,
    private folder: string,
    private program: string[],
  ) {
    this.env = { ...host.env, PULUMI_STACK: name };
  }

  static async create(host: StackHost, name: string, settings: Settings, options: StackOptions = {}): Promise<Stack> {
    const { source = checkout } = options;
    const folder = await mkdtemp(join(host.projectsFolder, `${name}-`));
    const program = await copyProgram(source, folder);
    await symlink(join(checkout, "node_modules"), join(folder, "node_modules"));
    const project = z.object({ name: z.string() }).parse(load(readFileSync(join(folder, "Pulumi.yaml"), "utf8")));
    const stack = new Stack(host, name, project.name, folder, program);
    await stack.mustRun(["stack", "init", name]);
    stack.configure(settings);
    return stack;
  }

  get dir(): string {
    return this.folder;
  }

  /** Replaces all settings but the secrets. A key without a namespace gets the project's. */
  configure(settings: Settings): void {
    rewriteSettings(join(this.folder, `Pulumi.${this.name}.yaml`), this.project, settings);
  }

  /** The key may be a path, such as `https.acme.externalAccountBinding.key`. */
  async setSecret(key: string, value: string): Promise<void> {
    await this.mustRun(["config", "set", "--secret", "--path", key], value);
  }

  /** Runs the Pulumi CLI. A non-zero exit is a result, not an error. */
  async run(args: string[], options: RunOptions = {}): Promise<RunResult> {
    const started = performance.now();
    const child = spawn(tool("pulumi"), ["--non-interactive", "--color=never", ...args], {
      cwd: this.folder,
      env: { ...this.env, ...options.env },
      stdio: ["ignore", "pipe", "pipe"],
    });
    const kill = () => child.pid && killTree(child.pid);
    options.signal?.addEventListener("abort", kill);
    const result = { output: "", stdout: "" };
    this.log(`\n$ pulumi ${args.join(" ")}\n`);
    for (const stream of [child.stdout, child.stderr]) {
      stream.setEncoding("utf8").on("data", (text: string) => {
        result.output += text;
        if (stream === child.stdout) result.stdout += text;
        this.log(text);
        options.onOutput?.(text);
      });
    }
    await once(child, "close");
    options.signal?.removeEventListener("abort", kill);
    return { ...result, code: child.exitCode ?? 137, seconds: (performance.now() - started) / 1000 };
  }

  /** Runs the Pulumi CLI as a person does, in a terminal of 100 by 30. */
  inTerminal(args: string[]): TerminalRun {
    const run = runInTerminal([tool("pulumi"), ...args], { cwd: this.folder, env: this.env });
    void run.done.then(() => this.log(`\n$ pulumi ${args.join(" ")}\n${run.history()}\n`));
    return run;
  }

  /** With its preview, as users run it. So is `destroy`. */
  up(extraArgs: string[] = [], options?: RunOptions): Promise<RunResult> {
    return this.run(["up", "--yes", ...extraArgs], options);
  }

  preview(extraArgs: string[] = [], options?: RunOptions): Promise<RunResult> {
    return this.run(["preview", ...extraArgs], options);
  }

  destroy(extraArgs: string[] = [], options?: RunOptions): Promise<RunResult> {
    return this.run(["destroy", "--yes", ...extraArgs], options);
  }

  /** As a consumer reads them: a secret output is the text `[secret]`. */
  async outputs<T = Record<string, unknown>>(): Promise<T> {
    return JSON.parse(await this.mustRun(["stack", "output", "--json"]));
  }

  stateBytes(): number {
    return statSync(this.checkpoint).size;
  }

  stateText(): string {
    return readFileSync(this.checkpoint, "utf8");
  }

  /** Moves the project to another path, as a new clone would. */
  async move(): Promise<void> {
    const folder = await mkdtemp(join(this.host.projectsFolder, "moved-"));
    await rename(this.folder, folder);
    this.folder = folder;
  }

  /** Puts the checkout's code in place of the stack's, as an upgrade would. The settings and the state stay. */
  async replaceProgram(): Promise<void> {
    for (const entry of this.program) await rm(join(this.folder, entry), { recursive: true });
    this.program = await copyProgram(checkout, this.folder);
  }

  private get checkpoint(): string {
    return join(this.host.backend, ".pulumi/stacks", this.project, `${this.name}.json`);
  }

  private log(text: string): void {
    appendFileSync(join(this.host.logs, `pulumi-${this.name}.log`), text);
  }

  private mustRun(args: string[], input?: string): Promise<string> {
    return execute(tool("pulumi"), ["--non-interactive", ...args], { cwd: this.folder, env: this.env, input });
  }
}

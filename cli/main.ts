import { parseArgs } from "node:util";
import { Failure, messageOf } from "../errors/failure";
import { nearest } from "../errors/wording";
import { textAt } from "../kube/fields";
import { init } from "./init/init";
import { pin } from "./pin";
import { render } from "./render";
import { retryCertificate } from "./retry-certificate";
import { reviewPreview } from "./review";
import { readStackFile } from "./stack-file";
import { loadStackState } from "./stack-state";
import { statusOf } from "./status";
import { statusTable } from "./status-table";
import { type Outcome, report, runToExit, wantsColour } from "./terminal";

const USAGE = `Usage: cluster-addons <command>

  init [--context C] [--stack S]          Read the cluster, and write a stack file that fits it. Overwrites nothing.
  render <stack file> [--json]            Print the add-ons' objects as they would be applied. Needs no cluster.
    [--show-secrets]                      Also print the data of the manifests' Secrets.
    [--all]                               Also print the objects of the edges and the sites.
    [--kube-version V]                    The Kubernetes version that charts see, such as 1.34.1.
  pin <stack file> <add-on>               Download its chart or manifest, and print the version and sha256 to paste.
  status [--stack S] [--json]             Run the stack's checks and compare its objects, now. Changes nothing.
  retry-certificate [--stack S]           Retry a renewal that has failed, within the CA's rate limits.
  review [file] [--fail-on destructive]   Turn pulumi preview --json into Markdown. With no file, reads stdin.

  -h, --help      Print this.
  -v, --version   Print the version.

Exit codes: 0 fine, 1 not ready or flagged, 2 bad settings or input, 3 could not check.`;

const OPTIONS = {
  context: { type: "string" },
  json: { type: "boolean" },
  "show-secrets": { type: "boolean" },
  all: { type: "boolean" },
  "kube-version": { type: "string" },
  stack: { type: "string", short: "s" },
  "fail-on": { type: "string" },
  help: { type: "boolean", short: "h" },
  version: { type: "boolean", short: "v" },
} as const;

type Parsed = ReturnType<typeof parseArgs<{ options: typeof OPTIONS; allowPositionals: true }>>;

interface Command {
  readonly options: readonly string[];
  readonly mostOperands?: number;
  run(options: Parsed["values"], operands: readonly string[]): Promise<Outcome>;
}

const COMMANDS: Readonly<Record<string, Command>> = {
  init: {
    options: ["context", "stack"],
    run: async ({ context, stack = "dev" }) => ({ output: await init(context, stack, report) }),
  },
  render: {
    options: ["json", "show-secrets", "kube-version", "all"],
    mostOperands: 1,
    async run({ json = false, "show-secrets": showSecrets, "kube-version": kubeVersion, all }, [file]) {
      if (!file) throw misuse("render takes one stack file.");
      if (kubeVersion !== undefined && !/^v?\d+\.\d+(\.\d+([-+][-+.\w]+)?)?$/.test(kubeVersion)) {
        throw misuse("--kube-version takes a version such as 1.34.1.");
      }
      const { explaining } = await readStackFile(file);
      return { output: await explaining(() => render(file, json, report, showSecrets, kubeVersion, all)) };
    },
  },
  pin: {
    options: [],
    mostOperands: 2,
    async run(_options, [file, addon]) {
      if (!file || !addon) throw misuse("pin takes a stack file and an add-on's name.");
      return { output: await pin(file, addon, report) };
    },
  },
  status: {
    options: ["stack", "json"],
    async run({ stack, json }) {
      const status = await statusOf(await loadStackState(stack));
      const output = json ? `${JSON.stringify(status, null, 2)}\n` : statusTable(status, wantsColour());
      return { output, flagged: !status.ready };
    },
  },
  "retry-certificate": {
    options: ["stack"],
    async run({ stack }) {
      await retryCertificate(await loadStackState(stack), report);
      return { output: "" };
    },
  },
  review: {
    options: ["fail-on"],
    mostOperands: 1,
    async run({ "fail-on": failOn }, [file]) {
      if (failOn !== undefined && failOn !== "destructive") throw misuse("--fail-on takes only the word destructive.");
      if (file === undefined && process.stdin.isTTY) throw misuse("review takes a file, or a preview on stdin.");
      const { markdown, destructive } = await reviewPreview(file);
      return { output: markdown, flagged: destructive && failOn !== undefined };
    },
  },
};

function misuse(problem: string): Failure {
  return new Failure("bad-input", `${problem}\n\n${USAGE}`);
}

function readArguments(): Parsed {
  try {
    return parseArgs({ options: OPTIONS, allowPositionals: true });
  } catch (error) {
    throw misuse(messageOf(error));
  }
}

function commandNamed(name: string): Command {
  const command = Object.hasOwn(COMMANDS, name) ? COMMANDS[name] : undefined;
  if (command) return command;
  const guess = nearest(name, Object.keys(COMMANDS));
  throw misuse(`There is no command ${name}.${guess ? ` Did you mean ${guess}?` : ""}`);
}

runToExit(async () => {
  const { positionals, values } = readArguments();
  const [name, ...operands] = positionals;
  if (values.help) return { output: `${USAGE}\n` };
  if (values.version) return { output: `${textAt(require("cluster-addons/package.json"), "version")}\n` };
  if (name === undefined) throw misuse("Name a command.");
  const command = commandNamed(name);
  const stray = Object.keys(values).find((option) => !command.options.includes(option));
  if (stray) throw misuse(`${name} does not take --${stray}.`);
  if (operands.length > (command.mostOperands ?? 0)) throw misuse(`${name} does not take ${operands.at(-1)}.`);
  return command.run(values, operands);
});

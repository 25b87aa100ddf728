// The demo takes Pulumi's own releases where it can. The tests never do: they keep the sandbox's pinned programs.
import { mkdir, rename } from "node:fs/promises";
import { delimiter, join } from "node:path";
import { PulumiCommand } from "@pulumi/pulumi/automation";
import { SemVer } from "semver";
import { messageOf } from "../../errors/failure";
import { execute } from "../sandbox/processes";
import { sdkVersion } from "../sandbox/pulumi/installation";
import { type CacheEntry, cacheEntry } from "../sandbox/tools/cache";
import { PULUMI_VERSION, tool } from "../sandbox/tools/catalog";
import { findProgram } from "../sandbox/tools/path";

interface Program {
  readonly file: string;
  readonly title: string;
  /** What the sandbox uses if the program is not on PATH. */
  readonly otherwise: string;
  official(): CacheEntry;
}

export const OFFICIAL = "the official release, by Pulumi's installer";

const CLI: Program = { file: "pulumi", title: "Pulumi's CLI", otherwise: "compiled from source", official: cli };

const PROGRAMS: readonly Program[] = [
  CLI,
  {
    file: "pulumi-resource-kubernetes",
    title: "The kubernetes provider",
    otherwise: "compiled from source",
    official: () => provider("kubernetes"),
  },
  {
    file: "pulumi-resource-command",
    title: "The command provider",
    otherwise: "a stand-in",
    official: () => provider("command"),
  },
];

/**
 * Downloads each program that is not on PATH, and puts it there, where the sandbox looks before it compiles anything.
 * Returns a line for each that says where it is from. `whyNot` is a reason to download nothing.
 */
export async function takeOfficialPulumi(whyNot?: string): Promise<string[]> {
  const origins: string[] = [];
  let obstacle = whyNot;
  for (const program of PROGRAMS) {
    const found = findProgram(program.file);
    const problem = found ? undefined : (obstacle ?? (await download(program.official())));
    // The providers come from the same servers, and each try may take minutes behind a firewall.
    if (problem && program === CLI) obstacle ??= "the CLI could not be downloaded";
    const origin = problem ? `${program.otherwise}, because ${problem}` : OFFICIAL;
    origins.push(`${program.title}: ${found ? `yours, ${found}` : origin}.`);
  }
  return origins;
}

/** Returns what went wrong, if anything. */
async function download(entry: CacheEntry): Promise<string | undefined> {
  try {
    await entry.prepare();
  } catch (error) {
    console.error(messageOf(error).trim().replace(/^/gm, "  "));
    return "its download failed";
  }
  process.env.PATH = [join(entry.folder, "bin"), process.env.PATH].join(delimiter);
  return undefined;
}

/** The release includes the language host for Node. */
function cli(): CacheEntry {
  return cacheEntry({
    name: "official-pulumi",
    activity: `Downloading Pulumi ${PULUMI_VERSION} with its own installer`,
    inputs: [PULUMI_VERSION],
    async fill(root, scratch) {
      // The installer runs the CLI with this process's environment.
      const { PULUMI_HOME } = process.env;
      process.env.PULUMI_HOME = join(scratch, "home");
      try {
        await PulumiCommand.install({ root, version: new SemVer(PULUMI_VERSION) });
      } finally {
        if (PULUMI_HOME === undefined) delete process.env.PULUMI_HOME;
        else process.env.PULUMI_HOME = PULUMI_HOME;
      }
    },
  });
}

function provider(name: string): CacheEntry {
  const version = sdkVersion(name);
  return cacheEntry({
    name: `official-${name}`,
    activity: `Downloading the ${name} provider ${version} with pulumi plugin install`,
    inputs: [version],
    async fill(folder, scratch) {
      const env = {
        ...process.env,
        PULUMI_HOME: join(scratch, "home"),
        PULUMI_BACKEND_URL: `file://${scratch}`,
        PULUMI_SKIP_UPDATE_CHECK: "true",
        PULUMI_DISABLE_REGISTRY_RESOLVE: "true",
      };
      const args = ["plugin", "install", "resource", name, version, "--exact", "--non-interactive"];
      await execute(tool("pulumi"), args, { cwd: scratch, env });
      await mkdir(folder);
      await rename(join(env.PULUMI_HOME, "plugins", `resource-${name}-v${version}`), join(folder, "bin"));
    },
  });
}

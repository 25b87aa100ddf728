// Installs the package as its users would. That needs the registry, so it is done before the namespaces are entered.

import { cp, mkdir, mkdtemp, readdir, rm, symlink, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { messageOf } from "../../errors/failure";
import { devDependencies } from "../../package.json";
import { checkout } from "../sandbox/checkout";
import { execute } from "../sandbox/processes";

/** Names a folder with the projects `tarball` and `git`, and the `repository` that they were installed from. */
export const INSTALLS_VARIABLE = "CLUSTER_ADDONS_INSTALLS";

const NOT_COPIED = ["node_modules", "dist", ".git"];
/** What the example programs list beside the package. */
const companions = ["@pulumi/pulumi", "tsx"].map((name) => `${name}@${devDependencies[name]}`);

/** Returns the exit code of `run`, or 1 if an install fails. */
export async function withInstalls(
  run: (folder: string) => Promise<number>,
  print: (line: string) => void,
): Promise<number> {
  const folder = await mkdtemp(join(tmpdir(), "cluster-addons-installs-"));
  try {
    const started = performance.now();
    await installBothWays(folder);
    print(`figure: packing and both installs: ${Math.round((performance.now() - started) / 1000)} s`);
    return await run(folder);
  } catch (error) {
    print(messageOf(error));
    return 1;
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

async function installBothWays(folder: string): Promise<void> {
  const repository = join(folder, "repository");
  await commitWorkingTree(repository);
  // The providers' install scripts ask a Pulumi on PATH to download their plugins. The sandbox has its own.
  await mkdir(join(folder, "bin"));
  await writeFile(join(folder, "bin/pulumi"), "#!/bin/sh\n", { mode: 0o755 });
  const env = {
    ...process.env,
    PATH: [join(folder, "bin"), process.env.PATH].join(delimiter),
    npm_config_prefer_offline: "true",
    npm_config_audit: "false",
    npm_config_fund: "false",
  };
  async function install(project: string, source: string): Promise<void> {
    const cwd = join(folder, project);
    await mkdir(cwd);
    await writeFile(join(cwd, "package.json"), '{ "private": true }');
    await execute("npm", ["install", source, ...companions], { cwd, env });
  }

  await install("git", `git+file://${repository}`);
  await symlink(join(checkout, "node_modules"), join(repository, "node_modules"));
  const packed = await execute("npm", ["pack", "--silent", "--pack-destination", folder], { cwd: repository, env });
  for (const made of ["node_modules", "dist"]) await rm(join(repository, made), { recursive: true });
  await install("tarball", join(folder, packed.trim()));
}

/** A repository of the files as they are now, so that a change is tested before it is committed. */
async function commitWorkingTree(repository: string): Promise<void> {
  for (const entry of await readdir(checkout)) {
    if (!NOT_COPIED.includes(entry)) await cp(join(checkout, entry), join(repository, entry), { recursive: true });
  }
  const settings = ["user.name=test", "user.email=test@example.test", "commit.gpgSign=false"].flatMap((one) => [
    "-c",
    one,
  ]);
  for (const args of [["init"], ["add", "."], ["commit", "--message", "The working tree"]]) {
    await execute("git", [...settings, ...args], { cwd: repository });
  }
}

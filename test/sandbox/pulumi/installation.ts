import { existsSync, readFileSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { shellQuote } from "../shell";
import type { Bundles } from "../stand-ins/bundle";
import { PULUMI_VERSION, tool } from "../tools/catalog";
import { findProgram } from "../tools/path";
import type { Workspace } from "../workspace";

export interface PulumiInstallation {
  /** Keeps Pulumi in the workspace: a file backend, a private home, and no call to the outside. */
  env: NodeJS.ProcessEnv;
  backend: string;
  standIns: string[];
}

/** Fills a private Pulumi home with plugins: the official ones that are on PATH, else stand-ins. Azure's is always one. */
export function installPulumi(workspace: Workspace, bundles: Bundles, armUrl?: string): PulumiInstallation {
  const standIns: string[] = [];

  function install(kind: "language" | "resource", name: string, version: string, argv: string[]): void {
    const script = `#!/bin/sh\nPLUGIN_VERSION=${version} exec ${argv.map(shellQuote).join(" ")} "$@"\n`;
    workspace.write(`pulumi/plugins/${kind}-${name}-v${version}/pulumi-${kind}-${name}`, script, 0o755);
  }

  function officialOrStandIn(name: "pulumi-language-nodejs" | "pulumi-resource-command"): string[] {
    const besideCli = join(dirname(realpathSync(tool("pulumi"))), name);
    const official = existsSync(besideCli) ? besideCli : findProgram(name);
    if (official) return [official];
    standIns.push(name);
    return [process.execPath, bundles(name)];
  }

  install("language", "nodejs", PULUMI_VERSION, officialOrStandIn("pulumi-language-nodejs"));
  install("resource", "command", sdkVersion("command"), officialOrStandIn("pulumi-resource-command"));
  install("resource", "kubernetes", sdkVersion("kubernetes"), [tool("pulumi-resource-kubernetes")]);
  // The CLI's own plugin of this name is a script that starts the SDK's dynamic provider, as this one does.
  const dynamicProvider = require.resolve("@pulumi/pulumi/cmd/dynamic-provider");
  install("resource", "pulumi-nodejs", PULUMI_VERSION, [process.execPath, dynamicProvider]);
  if (armUrl) {
    standIns.push("pulumi-resource-azure-native");
    const argv = [process.execPath, bundles("pulumi-resource-azure-native"), armUrl];
    install("resource", "azure-native", sdkVersion("azure-native"), argv);
  }

  const backend = workspace.mkdir("backend");
  const env = {
    PULUMI_HOME: workspace.mkdir("pulumi"),
    PULUMI_BACKEND_URL: `file://${backend}`,
    PULUMI_CONFIG_PASSPHRASE: "sandbox",
    PULUMI_SKIP_UPDATE_CHECK: "true",
    PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION: "true",
    PULUMI_DISABLE_REGISTRY_RESOLVE: "true",
    PULUMI_IGNORE_AMBIENT_PLUGINS: "true",
  };
  return { env, backend, standIns };
}

/** The engine looks a provider up by the version of its SDK. */
export function sdkVersion(name: string): string {
  return JSON.parse(readFileSync(require.resolve(`@pulumi/${name}/package.json`), "utf8")).version;
}

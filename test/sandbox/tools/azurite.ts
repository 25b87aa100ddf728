/** Azurite, Microsoft's emulator of Azure Storage, from npm. */
import { existsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { execute } from "../processes";
import { cacheEntry } from "./cache";
import { requireProgram } from "./path";

const PACKAGE = "azurite@3.35.0";

const entry = () =>
  cacheEntry({
    name: "azurite",
    activity: `Installing ${PACKAGE} from npm`,
    inputs: [PACKAGE],
    async fill(folder) {
      await mkdir(folder);
      const options = ["--prefix", folder, "--ignore-scripts", "--no-audit", "--no-fund"];
      await execute(requireProgram("npm", "install Node"), ["install", ...options, PACKAGE], { cwd: folder });
    },
  });

export function prepareAzurite(): Promise<void> {
  return entry().prepare();
}

/** The script that starts its blob service. */
export function azuriteScript(): string {
  const path = join(entry().folder, "node_modules/azurite/dist/src/blob/main.js");
  if (existsSync(path)) return path;
  throw new Error("Azurite is not prepared.\nFix: call prepareAzurite() before runInSandbox.");
}

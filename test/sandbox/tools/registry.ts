/** The OCI registry: Distribution, as Debian builds it. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { debianProgram } from "./debian";

const entry = () => debianProgram("docker-registry", "docker-registry");

export function prepareRegistry(): Promise<void> {
  return entry().prepare();
}

export function registryProgram(): string {
  const path = join(entry().folder, "bin", "docker-registry");
  if (existsSync(path)) return path;
  throw new Error("docker-registry is not prepared.\nFix: call prepareRegistry() before runInSandbox.");
}

/** The programs that render charts and kustomizations. Each has a folder to itself, so that a test can leave one off the PATH. */
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { condaPackages } from "./conda";

export type HelmVersion = 3 | 4;

const RENDERERS = {
  helm3: () => condaPackages("helm3", ["kubernetes-helm=3.19"]),
  helm4: () => condaPackages("helm4", ["kubernetes-helm=4.2"]),
  kustomize: () => condaPackages("kustomize", ["kustomize=5.8"]),
};

export type Renderer = keyof typeof RENDERERS;

export async function prepareRenderers(): Promise<void> {
  for (const entry of Object.values(RENDERERS)) await entry().prepare();
}

/** The path of one program, installed if it is not yet. Needs the network. */
export async function preparedRenderer(name: Renderer, program: string): Promise<string> {
  const entry = RENDERERS[name]();
  await entry.prepare();
  return join(entry.folder, "bin", program);
}

/** A value for PATH that has these programs and no others. */
export function pathWith(...renderers: Renderer[]): string {
  const folders = renderers.map((name) => {
    const folder = join(RENDERERS[name]().folder, "bin");
    if (existsSync(folder)) return folder;
    throw new Error(`${name} is not prepared.\nFix: call prepareTools({ renderers: true }) before runInSandbox.`);
  });
  return folders.join(delimiter);
}

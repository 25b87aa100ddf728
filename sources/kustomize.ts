/** A kustomization in a folder on this machine. */
import { stat } from "node:fs/promises";
import { resolve } from "node:path";
import * as z from "zod";
import { isUrl } from "../config/addons";
import { Failure } from "../errors/failure";
import type { SourceKind } from "./descriptor";
import { kustomizationIn, refuseRemoteEntries } from "./kustomize-entries";
import { type ManifestObject, readManifest } from "./manifest";
import { LIMITS, type Limits, quoted, runProgram } from "./program";
import type { Store } from "./store";

const schema = z.object({ addon: z.string(), version: z.string().optional(), kustomize: z.string() });

type KustomizeSource = z.output<typeof schema>;

/** In the order in which they are tried. */
const BUILDERS = [
  ["kustomize", "build"],
  ["kubectl", "kustomize"],
] as const;

export const kustomizeKind: SourceKind<KustomizeSource> = {
  schema,
  fromSettings: (addon, { kustomize, version }) =>
    kustomize === undefined ? undefined : { addon, version, kustomize },
  load: buildKustomization,
  fixForFileError: ({ addon }) => folderFix(addon),
  forState: (source) => source,
};

function folderFix(addon: string): string {
  return `set addons.${addon}.kustomize to the folder that holds a kustomization.yaml; a relative path starts at the project's folder.`;
}

export async function buildKustomization(
  { addon, kustomize }: KustomizeSource,
  store: Store,
  limits: Limits = LIMITS,
): Promise<ManifestObject[]> {
  if (isUrl(kustomize)) {
    throw new Failure("bad-input", `addons.${addon}.kustomize is a URL, which cannot be pinned.`, folderFix(addon));
  }
  const folder = resolve(store.folder, kustomize);
  if (!(await stat(folder)).isDirectory() || !kustomizationIn(folder)) {
    throw new Failure("bad-input", `${kustomize} is not a folder with a kustomization.yaml.`, folderFix(addon));
  }
  await refuseRemoteEntries(folder, store.folder);
  const objects = readManifest(await build(addon, folder, limits), `the output of ${kustomize}`);
  if (objects.length > 0) return objects;
  throw new Failure("bad-input", `The kustomization of ${addon} yields no objects.`, "list them under resources.");
}

async function build(addon: string, folder: string, limits: Limits): Promise<Buffer> {
  // Kustomize prefers a repository to a local folder of the same name, such as github.com/org/repo. Git must refuse.
  const env = { ...process.env, GIT_ALLOW_PROTOCOL: "none" };
  for (const [program, verb] of BUILDERS) {
    const outcome = await runProgram({ program, args: [verb, folder], env }, limits);
    if (outcome.state === "succeeded") return outcome.stdout;
    if (outcome.state === "stopped") {
      throw new Failure(
        "bad-input",
        `${program} ${verb} ${outcome.excess} for ${addon}, and was stopped.`,
        "split the kustomization into several add-ons.",
      );
    }
    if (outcome.state === "failed") {
      const error = outcome.stderr.replace(/^# Warning: .*/gm, "");
      throw new Failure(
        "bad-input",
        `${program} ${verb} failed for ${addon}:\n${quoted(error)}`,
        "correct the kustomization.",
      );
    }
  }
  throw new Failure(
    "cannot-check",
    `${addon} is a kustomization, but neither kustomize nor kubectl is on the PATH.`,
    "install one of them.",
  );
}

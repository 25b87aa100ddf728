// Upstream's manifests are test data that the project does not hold. Tests that need them skip where they are absent.

import { existsSync } from "node:fs";
import { join, resolve } from "node:path";

const beside = resolve(__dirname, "../../shared");
/** Where this folder is there, a skipped test fails the run. */
export const hasTestData = existsSync(beside);

const inSandbox = process.env.SANDBOX_MIRROR && JSON.parse(process.env.SANDBOX_MIRROR).folder;

export const releases = inSandbox || process.env.CLUSTER_ADDONS_MANIFESTS || join(beside, "manifests");
export const hasReleases = existsSync(join(releases, "cert-manager/v1.21.2"));

/** Other projects' install files. */
export const corpus = join(beside, "corpus");
export const hasCorpus = existsSync(corpus);

/** Small inputs, each of which says what the right result is. */
export const cases = join(beside, "cases");

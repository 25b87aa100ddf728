import { existsSync, statSync } from "node:fs";
import { mkdir, readdir, symlink } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { checkout } from "../checkout";
import { cacheEntry } from "../tools/cache";
import { assembledEnvoyGateway } from "./envoy-gateway";
import { fallbackManifests } from "./fallback";
import { CERT_MANAGER, DownloadError, downloadedReleases, ENVOY_GATEWAY, GATEWAY_API } from "./releases";

/** Carries the answer into the namespaces, which have no network. */
export const MIRROR_VARIABLE = "SANDBOX_MIRROR";

export interface ManifestMirror {
  /** The value for CLUSTER_ADDONS_MANIFESTS. The fallback's holds no release. */
  folder: string;
  source: "setting" | "shared" | "download" | "fallback";
  /** The file that installs cert-manager. */
  certManager: string;
  /** The file with Gateway API's standard CRDs. */
  gatewayApi: string;
  /** Why the fallback is in use. */
  reason?: string;
}

let found: Promise<ManifestMirror> | undefined;

export function manifestMirror(): Promise<ManifestMirror> {
  found ??= findMirror();
  return found;
}

/** Chooses the fallback even where upstream's manifests can be had. */
export function useFallbackManifests(reason: string): Promise<ManifestMirror> {
  found = fallbackMirror(reason);
  return found;
}

async function fallbackMirror(reason: string): Promise<ManifestMirror> {
  return { ...(await fallbackManifests()), source: "fallback", reason };
}

async function findMirror(): Promise<ManifestMirror> {
  const { [MIRROR_VARIABLE]: passedIn, CLUSTER_ADDONS_MANIFESTS: setting } = process.env;
  if (passedIn) return JSON.parse(passedIn);
  if (setting) {
    if (!existsSync(setting)) throw new Error(`CLUSTER_ADDONS_MANIFESTS names ${setting}, which does not exist.`);
    return mirrorAt(await completed(resolve(setting)), "setting");
  }
  const shared = resolve(checkout, "../shared/manifests");
  if (existsSync(shared)) return mirrorAt(await completed(shared), "shared");
  try {
    return mirrorAt(await downloadedReleases(), "download");
  } catch (error) {
    if (!(error instanceof DownloadError)) throw error;
    console.error(`  ${error.message}\n  Using the sandbox's own minimal cert-manager manifest.`);
    return fallbackMirror(error.message);
  }
}

/** Where the folder lacks Envoy Gateway's default release, returns a folder of links to its files and to an assembled one. */
async function completed(given: string): Promise<string> {
  if (existsSync(join(given, ENVOY_GATEWAY.path))) return given;
  const assembled = assembledEnvoyGateway();
  await assembled.prepare();
  const files = (await readdir(given, { recursive: true })).filter((path) => statSync(join(given, path)).isFile());
  const links = new Map(files.sort().map((path) => [path, join(given, path)])).set(ENVOY_GATEWAY.path, assembled.file);
  const entry = cacheEntry({
    name: "mirror",
    activity: `Linking ${given} and ${ENVOY_GATEWAY.path} into one mirror folder`,
    inputs: [...links.values()],
    async fill(folder) {
      for (const [path, target] of links) {
        await mkdir(dirname(join(folder, path)), { recursive: true });
        await symlink(target, join(folder, path));
      }
    },
  });
  await entry.prepare();
  return entry.folder;
}

function mirrorAt(folder: string, source: ManifestMirror["source"]): ManifestMirror {
  return { folder, source, certManager: join(folder, CERT_MANAGER), gatewayApi: join(folder, GATEWAY_API) };
}

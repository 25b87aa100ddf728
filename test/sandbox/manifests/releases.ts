import { createHash } from "node:crypto";
import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { cacheEntry } from "../tools/cache";

const CONNECT_SECONDS = 5;
const TRANSFER_SECONDS = 120;

export const CERT_MANAGER = "cert-manager/v1.21.2/cert-manager.yaml";
export const GATEWAY_API = "gateway-api/v1.6.2/standard-install.yaml";
/** The release whose program the sandbox builds. */
export const ENVOY_GATEWAY = {
  version: "v1.9.1",
  path: "envoy-gateway/v1.9.1/install.yaml",
  url: "https://github.com/envoyproxy/gateway/releases/download/v1.9.1/install.yaml",
  sha256: "72b3971364f172eb0b9636c7142cc84ff695467bc065897958bde85a3c06cfd5",
};

/** The upstream releases that the tests install. The older ones are starting points for upgrades. */
const RELEASES = [
  {
    path: "cert-manager/v1.17.2/cert-manager.yaml",
    url: "https://github.com/cert-manager/cert-manager/releases/download/v1.17.2/cert-manager.yaml",
    sha256: "dab2794176629d8042ce97b885f378dfe4ef7b5bed5859e9f06616ead9980f4b",
  },
  {
    path: CERT_MANAGER,
    url: "https://github.com/cert-manager/cert-manager/releases/download/v1.21.2/cert-manager.yaml",
    sha256: "e03b668ec8675214af6b0a671699d088f2601fa3878e0dbe1b41d3feafd1879f",
  },
  {
    path: "envoy-gateway/v1.6.7/install.yaml",
    url: "https://github.com/envoyproxy/gateway/releases/download/v1.6.7/install.yaml",
    sha256: "9a250c698d78b92c670d9d2bd6bd54615f1dee41ddd520ece9704edf63088df8",
  },
  {
    path: "envoy-gateway/v1.9.0/install.yaml",
    url: "https://github.com/envoyproxy/gateway/releases/download/v1.9.0/install.yaml",
    sha256: "a83dea73466ee6528f0d23f86d36573fbf1f305c822d986a63e262e32594481a",
  },
  ENVOY_GATEWAY,
  {
    path: "gateway-api/v1.5.1/standard-install.yaml",
    url: "https://github.com/kubernetes-sigs/gateway-api/releases/download/v1.5.1/standard-install.yaml",
    sha256: "751002b3b91a87f7ae3bd2517c79a47a8d7ed6702901808a1cf9bd97d284f9b8",
  },
  {
    path: GATEWAY_API,
    url: "https://github.com/kubernetes-sigs/gateway-api/releases/download/v1.6.2/standard-install.yaml",
    sha256: "faede450fa178126aba41337737b97d351ebe87d93c910237ce1e072d1ca40d9",
  },
  {
    path: "hnc/v1.1.0/default.yaml",
    url: "https://github.com/kubernetes-sigs/hierarchical-namespaces/releases/download/v1.1.0/default.yaml",
    sha256: "59a42a8e89d28a4f30158f911d90b5d8800e45897d5a41223aa2dc2ccbd5b6ff",
  },
  {
    path: "ingress-nginx/controller-v1.11.3/deploy.yaml",
    url: "https://raw.githubusercontent.com/kubernetes/ingress-nginx/controller-v1.11.3/deploy/static/provider/cloud/deploy.yaml",
    sha256: "e043d5fde646af93e368a7cd379d76bf6383bb932229f61ad7635cc386124e96",
  },
  {
    path: "ingress-nginx/controller-v1.15.1/deploy.yaml",
    url: "https://raw.githubusercontent.com/kubernetes/ingress-nginx/controller-v1.15.1/deploy/static/provider/cloud/deploy.yaml",
    sha256: "502fddca66b09c20dd48b6d0a792a9671cd663a3a0d2a8bda5ae990d13b6c5b2",
  },
];

/** The release could not be fetched. A wrong checksum is not this: it must stop the run. */
export class DownloadError extends Error {}

/** Returns a mirror folder in the cache that holds every release. */
export async function downloadedReleases(): Promise<string> {
  const entry = cacheEntry({
    name: "manifests",
    activity: "Downloading the add-ons' release manifests",
    inputs: RELEASES.map(({ sha256 }) => sha256),
    async fill(folder) {
      for (const { path, url, sha256 } of RELEASES) {
        const content = await download(url);
        const actual = createHash("sha256").update(content).digest("hex");
        if (actual !== sha256) throw new Error(`${url} has the sha256 ${actual}, not ${sha256}.`);
        await mkdir(dirname(join(folder, path)), { recursive: true });
        await writeFile(join(folder, path), content);
      }
    },
  });
  await entry.prepare();
  return entry.folder;
}

async function download(url: string): Promise<Buffer> {
  const timeout = new AbortController();
  let timer = setTimeout(() => timeout.abort(), CONNECT_SECONDS * 1000);
  try {
    const response = await fetch(url, { signal: timeout.signal });
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    clearTimeout(timer);
    timer = setTimeout(() => timeout.abort(), TRANSFER_SECONDS * 1000);
    return Buffer.from(await response.arrayBuffer());
  } catch (error) {
    throw new DownloadError(`Cannot download ${url}: ${error instanceof Error ? (error.cause ?? error) : error}`);
  } finally {
    clearTimeout(timer);
  }
}

import { existsSync } from "node:fs";
import { join } from "node:path";
import type { CacheEntry } from "./cache";
import { condaPackages } from "./conda";
import { debianProgram } from "./debian";
import { envoyProgram } from "./envoy";
import { goProgram } from "./go";
import { findProgram } from "./path";
import { prepareRenderers } from "./renderers";

export const PULUMI_VERSION = "3.248.0";

const fromConda = () =>
  condaPackages("kubernetes", ["etcd", "kubernetes-server=1.34", "kubernetes-client=1.34", "traefik=3.7", "openssl=3"]);

const linters = () => condaPackages("linters", ["actionlint=1.7", "shellcheck"]);

const SOURCES = {
  etcd: fromConda,
  "kube-apiserver": fromConda,
  "kube-controller-manager": fromConda,
  "kube-scheduler": fromConda,
  "kube-proxy": fromConda,
  kubectl: fromConda,
  traefik: fromConda,
  openssl: fromConda,
  ip: () => debianProgram("ip", "iproute2"),
  nft: () => debianProgram("nft", "nftables"),
  "pulumi-resource-kubernetes": () =>
    goProgram("pulumi-resource-kubernetes", { module: "kubernetes-provider", main: "./provider", minutes: 10 }),
  pulumi: () =>
    goProgram("pulumi", {
      module: "pulumi-cli",
      main: "github.com/pulumi/pulumi/pkg/v3/cmd/pulumi",
      minutes: 5,
      linkerFlags: `-X github.com/pulumi/pulumi/sdk/v3/go/common/version.Version=${PULUMI_VERSION}`,
    }),
  "cert-manager": () => goProgram("cert-manager", { module: "controllers", main: "./cert-manager", minutes: 5 }),
  pebble: () =>
    goProgram("pebble", { module: "controllers", main: "github.com/letsencrypt/pebble/v2/cmd/pebble", minutes: 1 }),
  "envoy-gateway": () =>
    goProgram("envoy-gateway", {
      module: "envoy-gateway",
      main: "github.com/envoyproxy/gateway/cmd/envoy-gateway",
      minutes: 8,
    }),
  envoy: envoyProgram,
  named: () => debianProgram("named", "bind9"),
  actionlint: linters,
  shellcheck: linters,
} satisfies Record<string, () => CacheEntry>;

export type Tool = keyof typeof SOURCES;

/** Tools whose copy on PATH is used when there is one. The others are pinned. */
const TAKEN_FROM_PATH: Tool[] = ["ip", "nft", "named", "pulumi", "pulumi-resource-kubernetes"];

const ALWAYS_NEEDED: Tool[] = ["etcd", "ip", "nft", "pulumi-resource-kubernetes", "pulumi", "cert-manager", "pebble"];

export interface ToolNeeds {
  /** Envoy Gateway and Envoy. */
  envoy?: boolean;
  /** BIND. */
  dns01?: boolean;
  /** actionlint, and the ShellCheck that it runs. */
  workflows?: boolean;
  /** Helm 3, Helm 4 and kustomize. */
  renderers?: boolean;
}

const installed = (name: Tool) => (TAKEN_FROM_PATH.includes(name) ? findProgram(name) : undefined);

/** Installs or builds whatever is not in the cache yet. Needs the network, so call it outside the namespaces. */
export async function prepareTools(needs: ToolNeeds = {}): Promise<void> {
  if (process.platform !== "linux") throw new Error("The sandbox needs Linux: it is made of Linux namespaces.");
  const needed = [...ALWAYS_NEEDED];
  if (needs.dns01) needed.push("named");
  if (needs.workflows) needed.push("actionlint");
  if (needs.envoy) needed.push("envoy", "envoy-gateway");
  for (const name of needed) if (!installed(name)) await SOURCES[name]().prepare();
  if (needs.renderers) await prepareRenderers();
}

const located = new Map<Tool, string>();

/** The path of a prepared tool. */
export function tool(name: Tool): string {
  const path = located.get(name) ?? installed(name) ?? join(SOURCES[name]().folder, "bin", name);
  if (!existsSync(path)) throw new Error(`${name} is not prepared.\nFix: ask prepareTools for it before runInSandbox.`);
  located.set(name, path);
  return path;
}

/** From an add-on's settings to its chart on this machine. */

import { stat } from "node:fs/promises";
import { basename, posix, resolve } from "node:path";
import type { AddonSettings } from "../../config/addons";
import { chartSourceKind } from "../../config/chart-sources";
import { Failure, messageOf } from "../../errors/failure";
import { digestOf, sha256 } from "../../kube/digest";
import { fileNameOf, readPinned } from "../pinned";
import { readBounded, type Store, verify } from "../store";
import type { LocalChart } from "./chart";
import { folderDigest } from "./folder";
import { type Downloaded, downloadChart, requireArchive } from "./remote";

interface RemoteArchive {
  /** As helm pull names it. */
  readonly name: string;
  readonly sha256: string;
}

/** Changes when the chart does, and not when the same archive comes from another place. Needs no network. */
export function chartDigest(addon: string, settings: AddonSettings, store: Store): Promise<string> {
  return explainingFileErrors(addon, settings, async (chart) => {
    const remote = remoteArchive(addon, chart, settings);
    return remote ? archiveDigest(remote) : (await readLocal(addon, chart, settings, store)).digest;
  });
}

export function fetchChart(addon: string, settings: AddonSettings, store: Store): Promise<LocalChart> {
  return explainingFileErrors(addon, settings, async (chart) => {
    const remote = remoteArchive(addon, chart, settings);
    if (!remote) return { path: (await readLocal(addon, chart, settings, store)).path };
    const download = async (orMirror: string): Promise<Uint8Array> =>
      verified(
        addon,
        remote.sha256,
        await downloadChart({ ...settings, chart }, `check the address${orMirror}`, store),
      );
    const file = { ...remote, addon, version: settings.version, cacheKey: `${archiveDigest(remote)}.tgz`, download };
    const { path, bytes } = await readPinned(file, store);
    requireArchive(bytes, remote.name);
    return { path };
  });
}

/** The name counts so that a new version beside the old sha256 is downloaded and refused, not taken for the old chart. */
function archiveDigest({ name, sha256: pin }: RemoteArchive): string {
  return digestOf([name, pin]);
}

function remoteArchive(addon: string, chart: string, settings: AddonSettings): RemoteArchive | undefined {
  const kind = chartSourceKind(chart, settings.repo !== undefined);
  if (kind === "path") return undefined;
  if (!settings.sha256 || (kind !== "url" && !settings.version)) {
    throw new Failure("bad-input", `addons.${addon} is not pinned.`, `run cluster-addons pin <stack file> ${addon}.`);
  }
  const name = kind === "url" ? fileNameOf(chart) : `${posix.basename(chart)}-${settings.version}.tgz`;
  return { name, sha256: settings.sha256 };
}

function verified(addon: string, pin: string, { bytes, origin, listedDigest, manifestDigest }: Downloaded): Uint8Array {
  if (pin === manifestDigest) {
    throw new Failure(
      "bad-input",
      `addons.${addon}.sha256 is the digest of the OCI manifest of ${origin}, which Helm prints. It must be the archive's.`,
      `write sha256: "${listedDigest}".`,
    );
  }
  const fix =
    pin === listedDigest
      ? "keep the pin, which is the digest that the server lists. Tell the chart's publisher that the archive differs."
      : `if you changed the chart or its version, run cluster-addons pin <stack file> ${addon}. Otherwise the archive was replaced: change the pin only if you trust the new one.`;
  return verify(bytes, pin, origin, fix);
}

async function readLocal(
  addon: string,
  chart: string,
  { sha256: pin }: AddonSettings,
  store: Store,
): Promise<{ path: string; digest: string }> {
  const path = resolve(store.folder, chart);
  if ((await stat(path)).isDirectory()) {
    if (pin) throw new Failure("bad-input", `addons.${addon}.sha256 is set, but ${chart} is a folder.`, "remove it.");
    return { path, digest: await folderDigest(path, chart) };
  }
  const bytes = await readBounded(path);
  requireArchive(bytes, chart);
  if (pin) verify(bytes, pin, chart);
  return { path, digest: archiveDigest({ name: basename(path), sha256: sha256(bytes) }) };
}

async function explainingFileErrors<T>(
  addon: string,
  { chart, repo }: AddonSettings,
  work: (chart: string) => Promise<T>,
): Promise<T> {
  if (chart === undefined) throw new TypeError(`${addon} has no chart.`);
  try {
    return await work(chart);
  } catch (error) {
    if (!(error instanceof Error && "syscall" in error)) throw error;
    const fix =
      chartSourceKind(chart, repo !== undefined) === "path"
        ? `check addons.${addon}.chart: a relative path starts at the project's folder, and a chart's name needs repo.`
        : "check that folder. XDG_CACHE_HOME moves the cache, and CLUSTER_ADDONS_MANIFESTS names the mirror.";
    throw new Failure("bad-input", `Cannot get the chart of ${addon}: ${messageOf(error)}.`, fix);
  }
}

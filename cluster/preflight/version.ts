import semver from "semver";
import { BUILT_INS } from "../../addons/table";
import type { AddonPlan } from "../../plan/addon/addon-plan";
import type { ClusterReader } from "../api/client";

/** An API server that is too old would take some of an add-on's CRDs, which are never deleted, and refuse the rest. */
export async function inspectVersion(client: ClusterReader, addons: readonly AddonPlan[]): Promise<string[]> {
  const limits = addons.flatMap(({ name, source, mode }) => {
    const oldest = mode === "installed" && BUILT_INS.get(name)?.oldestKubernetes?.get(source.version ?? "");
    return oldest ? [{ name, version: source.version, oldest }] : [];
  });
  const running = limits.length > 0 && semver.coerce(await client.serverVersion());
  if (!running) return [];
  return limits
    .filter(({ oldest }) => semver.lt(running, `${oldest}.0`))
    .map(
      ({ name, version, oldest }) =>
        `${name} ${version} needs Kubernetes ${oldest} or newer, and the cluster runs ${running.version}.\n` +
        `Fix: upgrade the cluster, or set addons.${name}.version to an older release.`,
    );
}

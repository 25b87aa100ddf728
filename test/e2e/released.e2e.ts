// A stack that the release deployed, in the hands of today's code.
import { spawnSync } from "node:child_process";
import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { startSandbox } from "../sandbox";
import { checkout } from "../sandbox/checkout";
import { execute } from "../sandbox/processes";
import { hasReleases } from "../upstream";
import { whileVisiting } from "./polling";
import { APP, CLUSTER, expectQuiet, figure, HOSTS, httpsFrom, point, succeeded } from "./scenario";

const RELEASE = "5eb46c4";
/** A shallow clone lacks it. */
const hasHistory = spawnSync("git", ["cat-file", "-e", `${RELEASE}^{commit}`], { cwd: checkout }).status === 0;

async function releasedSource() {
  const folder = mkdtempSync(join(tmpdir(), "released-"));
  await execute("git", ["archive", "--output", `${folder}.tar`, RELEASE], { cwd: checkout });
  await execute("tar", ["-xf", `${folder}.tar`, "-C", folder]);
  return folder;
}

describe.skipIf(!hasReleases || !hasHistory)("a stack that the release deployed", () => {
  let sandbox, acme, stack, kinds, before, outputs;

  /** A replaced object has a new UID, and a restarted container a higher count. */
  async function inventory() {
    return (await sandbox.list(kinds.join())).map(({ kind, metadata: { namespace, name, uid }, status }) => {
      const restarts = status?.containerStatuses?.map(({ restartCount }) => restartCount) ?? [];
      return [kind, namespace, name, uid, ...restarts].filter((part) => part !== undefined).join(" ");
    });
  }

  beforeAll(async () => {
    sandbox = await startSandbox({ https: true });
    acme = sandbox.acme;
    point(sandbox, HOSTS, sandbox.loadBalancer.nextAddress);
    const settings = { ...CLUSTER, addons: { site: APP }, https: httpsFrom(acme, HOSTS) };
    stack = await sandbox.stack("dev", settings, { source: await releasedSource() });
    succeeded(await stack.up());
    outputs = await stack.outputs();

    const types = JSON.parse(stack.stateText()).checkpoint.latest.resources.map(({ type }) => type);
    const applied = types.flatMap((type) => {
      const [, group, kind] = /^kubernetes:(.+)\/.+:(.+)$/.exec(type) ?? [];
      return kind ? [group === "core" ? kind : `${kind}.${group}`] : [];
    });
    kinds = [...new Set([...applied, "Pod", "Secret", "CustomResourceDefinition", "CertificateRequest"])];
    // cert-manager's solvers are removed a moment after the certificate is issued.
    await vi.waitUntil(async () => !(await inventory()).join().includes("cm-acme-http-solver"), {
      timeout: 60_000,
      interval: 250,
    });
    before = await inventory();
    await stack.replaceProgram();
  });
  afterAll(() => sandbox?.stop());

  test("passes today's status before any update", async () => {
    const status = await execute("node", ["cli/bin.cjs", "status"], { cwd: stack.dir, env: stack.env });
    expect(status).toMatch(/^Stack dev: all \d+ checks pass\./);
    expect(status).toMatch(/^ok +HTTPS /m);
  });

  test("has a preview that deletes no object, and replaces only the Job of Envoy Gateway's new default release", async () => {
    const { steps } = JSON.parse(succeeded(await stack.preview(["--json", "--show-sames"])).stdout);
    const onObjects = steps.filter(({ urn }) => /\$(pulumi:providers:)?kubernetes:/.test(urn));
    expect(onObjects.length).toBeGreaterThan(50);
    const harmful = onObjects.filter(({ op }) => /replace|delete/.test(op));
    const others = harmful.filter(({ op, urn }) => !(/replace/.test(op) && urn.includes("/Job/envoy-gateway-system/")));
    expect(others.map(({ op, urn }) => `${op} ${urn}`)).toEqual([]);
  });

  test("is updated with no request failed, no certificate ordered, and nothing replaced or restarted but Envoy Gateway's pods", async () => {
    const { result, failures, requests } = await whileVisiting(HOSTS, acme.root, () => stack.up());
    succeeded(result);
    figure("requests during the update", requests);
    expect(failures).toEqual([]);
    const isUpgraded = (entry) => /^(Pod|Job) envoy-gateway-system /.test(entry);
    const after = (await inventory()).filter((entry) => !isUpgraded(entry));
    expect(before.filter((entry) => !isUpgraded(entry) && !after.includes(entry))).toEqual([]);
    // A rollout that has only begun shows as a new pod.
    expect(after.filter((entry) => entry.startsWith("Pod ") && !before.includes(entry))).toEqual([]);
    expect(acme.orders()).toBe(1);
    expect(await stack.outputs()).toMatchObject({
      ...outputs,
      addons: { ...outputs.addons, "envoy-gateway": { version: "v1.9.1" } },
    });
  });

  test("is quiet on a second up", () => expectQuiet(stack));

  test("is destroyed, with no workload or load balancer left, and the certificate's Secret kept", async () => {
    succeeded(await stack.destroy());
    expect(await sandbox.list("gatewayclasses,gateways,certificates,clusterissuers,deployments")).toEqual([]);
    expect((await sandbox.list("services")).filter(({ spec }) => spec.type === "LoadBalancer")).toEqual([]);
    expect(await sandbox.get("secret", "cluster-addons-tls", "cluster-addons")).toBeDefined();
  });
});

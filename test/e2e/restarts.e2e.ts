// Containers that keep restarting. They have no readiness probe, so Kubernetes calls them Ready at each start.
import { execFile } from "node:child_process";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startSandbox } from "../sandbox";
import { CLUSTER, errorOf, manifestIn, succeeded } from "./scenario";

function deployment(name, container) {
  const template = { metadata: { labels: { app: name } }, spec: { containers: [{ name: "main", ...container }] } };
  const spec = { selector: { matchLabels: { app: name } }, template };
  return { apiVersion: "apps/v1", kind: "Deployment", metadata: { name }, spec };
}

const crashingAfter = (seconds) => ({ image: "sandbox.invalid/crash-after", args: [String(seconds)] });

function oldGatewayCrd(kind) {
  const [group, plural] = ["gateway.networking.k8s.io", `${kind.toLowerCase()}s`];
  const schema = { openAPIV3Schema: { type: "object" } };
  const versions = [{ name: "v1beta1", served: true, storage: true, schema }];
  return JSON.stringify({
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.${group}`, annotations: { "api-approved.kubernetes.io": "unapproved, for a test" } },
    spec: { group, scope: "Namespaced", names: { kind, plural }, versions },
  });
}

describe("a workload that keeps restarting", () => {
  let sandbox, stack;

  function install(name, container, timeoutSeconds) {
    const manifest = manifestIn(stack, name, [deployment(name, container)]);
    stack.configure({ ...CLUSTER, addons: { app: { manifest, namespace: "app", timeoutSeconds } } });
    return stack.up();
  }

  const status = () =>
    new Promise((done) => {
      const options = { cwd: stack.dir, env: sandbox.env };
      execFile("node", ["cli/bin.cjs", "status", "--stack", "dev"], options, (error, stdout, stderr) =>
        done({ code: error?.code ?? 0, output: stdout + stderr }),
      );
    });

  beforeAll(async () => {
    sandbox = await startSandbox();
    stack = await sandbox.stack("dev", {});
  });
  afterAll(() => sandbox?.stop());

  test("cert-manager, which would exit where only v1beta1 of the Gateway API is served, is refused", async () => {
    await sandbox.kubectl(["apply", "-f", "-"], ["Gateway", "HTTPRoute"].map(oldGatewayCrd).join("\n---\n"));
    stack.configure({ ...CLUSTER, addons: { "cert-manager": { gatewayApi: true } } });
    expect(errorOf(await stack.up())).toContain("needs Gateway and HTTPRoute of gateway.networking.k8s.io/v1");
    expect(await sandbox.list("deployments", "cert-manager")).toEqual([]);
  });

  test("fails up with its exit code and its log", async () => {
    const error = errorOf(await install("flapping", crashingAfter(0.5), 20));
    expect(error).toMatch(/Deployment app\/flapping: .*exit code 1.*last log lines: fatal/);
  });

  test("fails status while it is Ready, if its first run was long enough to pass up", async () => {
    const container = async () => {
      const pod = (await sandbox.list("pods", "app")).find(({ metadata }) => metadata.labels.app === "slow");
      return pod.status.containerStatuses[0];
    };
    succeeded(await install("slow", crashingAfter(25), 120));
    await expect.poll(container, { timeout: 90_000 }).toMatchObject({ ready: true, restartCount: 1 });
    const { code, output } = await status();
    expect(output).toMatch(/container main has restarted once, last after \d+ s with exit code 1/);
    expect(code).toBe(1);
  });

  test("passes once it is replaced by one that stays up", async () => {
    succeeded(await install("slow", { image: "sandbox.invalid/echo" }, 120));
    succeeded(await status());
  });
});

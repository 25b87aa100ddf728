// The sandbox runs v1.9.1's program for either tag. What harms the proxies is one field, which v1.9.0 puts in every
// listener and v1.9.1 does not. So an EnvoyPatchPolicy, which only the old controller heeds, stands in for v1.9.0 here.
// The fault that follows from it is the real Envoy's.
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startSandbox } from "../sandbox";
import { hasReleases } from "../upstream";
import { faultsOf } from "./commands";
import { whileVisiting } from "./polling";
import { APP, CLUSTER, expectQuiet, figure, httpsFrom, point, startUp, succeeded } from "./scenario";

const HOSTS = ["shop.test"];
const NAMESPACE = "envoy-gateway-system";
/** Longer than Envoy waits for a certificate. */
const AFTERWARDS_MS = 17_000;

const OLD_CONFIG = {
  apiVersion: "gateway.envoyproxy.io/v1alpha1",
  kind: "EnvoyGateway",
  extensionApis: { enableEnvoyPatchPolicy: true },
  gateway: { controllerName: "gateway.envoyproxy.io/gatewayclass-controller" },
  provider: { type: "Kubernetes", kubernetes: { shutdownManager: { image: "envoyproxy/gateway:v1.9.0" } } },
};
const OLD_RELEASE = {
  version: "v1.9.0",
  patches: [
    { target: { kind: "ConfigMap" }, patch: { data: { "old.yaml": JSON.stringify(OLD_CONFIG) } } },
    {
      target: { kind: "Deployment" },
      patch: {
        spec: {
          template: {
            spec: { containers: [{ name: "envoy-gateway", args: ["server", "--config-path=/config/old.yaml"] }] },
          },
        },
      },
    },
  ],
};
const OLD_LISTENERS = {
  apiVersion: "gateway.envoyproxy.io/v1alpha1",
  kind: "EnvoyPatchPolicy",
  metadata: { name: "as-v1-9-0", namespace: "cluster-addons" },
  spec: {
    targetRef: { group: "gateway.networking.k8s.io", kind: "Gateway", name: "cluster-addons" },
    type: "JSONPatch",
    jsonPatches: [
      {
        type: "type.googleapis.com/envoy.config.listener.v3.Listener",
        name: "cluster-addons/cluster-addons/https",
        operation: { op: "add", jsonPath: "$..sds_config", path: "initial_fetch_timeout", value: "0s" },
      },
    ],
  },
};

describe.skipIf(!hasReleases)("Envoy Gateway v1.9.0, with two replicas", () => {
  let sandbox, acme, stack, installed;
  const configure = (envoy) =>
    stack.configure({
      ...CLUSTER,
      addons: { site: APP, "envoy-gateway": { replicas: 2, ...envoy } },
      https: httpsFrom(acme, HOSTS),
    });
  const pods = async () => (await sandbox.list("pods", NAMESPACE)).filter(({ status }) => status.phase !== "Succeeded");

  beforeAll(async () => {
    sandbox = await startSandbox({ https: true });
    acme = sandbox.acme;
    point(sandbox, HOSTS, sandbox.loadBalancer.nextAddress);
    stack = await sandbox.stack("dev", {});
    configure(OLD_RELEASE);
    installed = succeeded(await stack.up(["--skip-preview"]));

    await sandbox.apply(OLD_LISTENERS);
    const programmed = '--for=jsonpath={.status.ancestors[0].conditions[?(@.type=="Programmed")].status}=True';
    await sandbox.kubectl(["wait", programmed, "envoypatchpolicy", "--all", "-n", "cluster-addons", "--timeout=60s"]);
    const proxies = ["deployment", "-n", NAMESPACE, "-l", "app.kubernetes.io/component=proxy"];
    for (const verb of ["restart", "status"]) await sandbox.kubectl(["rollout", verb, ...proxies]);
  });
  afterAll(() => sandbox?.stop());

  test("is installed with a warning", () => {
    expect(installed.output).toContain("Upstream says to skip Envoy Gateway v1.9.0");
  });

  test("is upgraded with no failed request, although the first run is killed midway", async () => {
    configure({});
    const { result, failures, requests } = await whileVisiting(HOSTS, acme.root, async () => {
      const abort = new AbortController();
      const killed = startUp(stack, { signal: abort.signal });
      await killed.says(/Waiting for the new proxies/);
      abort.abort();
      await killed.done;
      succeeded(await stack.run(["cancel", "--yes"]));
      const up = await stack.up();
      await sleep(AFTERWARDS_MS);
      return up;
    });
    expect(succeeded(result).output).not.toContain("Upstream says to skip");
    figure("requests during the upgrade", requests);
    expect(failures).toEqual([]);
    expect(acme.orders()).toBe(1);
  });

  test("leaves two controllers and two proxies of the new release, and nothing of the handover", async () => {
    const images = (await pods()).map(({ spec }) => spec.containers.at(-1).image);
    expect(images).toEqual(Array(4).fill("envoyproxy/gateway:v1.9.1"));
    expect(JSON.stringify((await sandbox.get("service", "envoy-gateway", NAMESPACE)).spec)).not.toContain("handover");
    expect(await faultsOf(stack)).toEqual([]);
    await expectQuiet(stack);
  });
});

// Changes to Envoy Gateway's edge that need no site.
import { copyFileSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { visit } from "../demo/visitor";
import { startSandbox } from "../sandbox";
import { execute } from "../sandbox/processes";
import { hasReleases } from "../upstream";
import { faultsOf } from "./commands";
import { CLUSTER, expectQuiet, succeeded } from "./scenario";

describe.skipIf(!hasReleases)("Envoy Gateway's edge", () => {
  let sandbox, stack;
  const annotations = async () =>
    (await sandbox.list("services")).find(({ spec }) => spec.type === "LoadBalancer").metadata.annotations ?? {};

  beforeAll(async () => {
    sandbox = await startSandbox({ helm: 4 });
    stack = await sandbox.stack("dev", {
      ...CLUSTER,
      placement: { pool: "system", tolerations: [{ key: "workload", operator: "Exists" }] },
      edge: { serviceAnnotations: { "example.test/tier": "gold" } },
    });
    succeeded(await stack.up(["--skip-preview"]));
  });
  afterAll(() => sandbox?.stop());

  test("loses its last Service annotations, of which one came from a custom toleration", async () => {
    expect(Object.keys(await annotations())).toEqual(["example.test/tier", "svccontroller.k3s.cattle.io/tolerations"]);
    stack.configure({ ...CLUSTER, edge: { controller: "envoy-gateway" } });
    succeeded(await stack.up());
    expect(await annotations()).toEqual({});
  });

  // The real Helm, with the options that k3s 1.37 gives its own chart of the standard channel.
  test("goes on with the Gateway API's CRDs once a chart has taken them over", async () => {
    const chart = join(stack.dir, "gateway-api-crd");
    mkdirSync(join(chart, "templates"), { recursive: true });
    writeFileSync(join(chart, "Chart.yaml"), "{ apiVersion: v2, name: gateway-api-crd, version: 1.0.0 }");
    copyFileSync(sandbox.manifests.gatewayApi, join(chart, "templates/crds.yaml"));
    const install = ["install", "gateway-api-crd", chart, "-n", "kube-system", "--take-ownership", "--force-conflicts"];
    await execute("helm", install, { env: sandbox.env });
    const gateways = async () => (await sandbox.get("crd", "gateways.gateway.networking.k8s.io")).metadata;
    const taken = await gateways();
    expect(taken.annotations).toMatchObject({
      "cluster-addons/release": "v1.9.1",
      "gateway.networking.k8s.io/channel": "standard",
    });

    // k3s has the same release of the Gateway API as Envoy Gateway. A newer one would be kept for that reason alone.
    const bundle = "gateway.networking.k8s.io/bundle-version=v1.6.1";
    const names = (await sandbox.list("crds")).filter(
      ({ metadata }) => metadata.annotations?.["meta.helm.sh/release-name"],
    );
    const crds = names.map(({ metadata }) => metadata.name);
    await sandbox.kubectl(["annotate", "--overwrite", "--field-manager=helm", "crd", ...crds, bundle]);

    const { output } = succeeded(await stack.up(["--replace", "**Command::main-envoy-gateway-crds"]));
    expect(output).toContain("belong to another owner. envoy-gateway uses them as they are");
    expect((await gateways()).generation).toBe(taken.generation);
    expect((await visit(`http://${(await stack.outputs()).edge.addresses[0]}/`)).status).toBe(404);
    expect(await faultsOf(stack)).toEqual([]);
    await expectQuiet(stack);
  });
});

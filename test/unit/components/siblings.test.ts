import { expect, test } from "vitest";
import { ClusterAddons } from "../../../components";
import { HTTPS, SYSTEM_POOL, withSmallManifests } from "../fixtures/plans";
import { runProgram, taintedCluster } from "../stand-ins/engine";
import { serveApi } from "../stand-ins/loopback";

function twoComponents(apis) {
  return runProgram(async () => {
    for (const [index, api] of apis.entries()) {
      const config = withSmallManifests({ ...SYSTEM_POOL, https: HTTPS, kubeconfig: await serveApi(api) });
      await ClusterAddons.fromConfig(`site${index}`, config);
    }
  });
}

test("two components of one stack that both have https are refused on one cluster", async () => {
  const api = taintedCluster();
  await expect(twoComponents([api, api])).rejects.toThrow("The components site0 and site1 would both own these");
});

test("two components of one stack may have the same objects on two clusters", async () => {
  const other = taintedCluster();
  other.update(other.find("Namespace", "kube-system"), { metadata: { uid: "another" } });
  const { named } = await twoComponents([taintedCluster(), other]);
  expect(named("site1-https-proof")).toBeDefined();
});

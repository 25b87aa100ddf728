import { expect, test } from "vitest";
import { requireNodesIn } from "../../../../azure/aks-cluster";
import { node } from "../../fixtures/nodes";
import { taintedCluster } from "../../stand-ins/engine";
import { serveApi } from "../../stand-ins/loopback";
import { AKS, azureWith, ofType, refusalOf, runStack } from "./world";

const AUTOMATIC = { sku: { name: "Automatic" }, agentPoolProfiles: null };
const LOCKED = { nodeResourceGroupProfile: { restrictionLevel: "ReadOnly" } };

test.each([
  ["AKS Automatic keeps off the system pool", AUTOMATIC, {}, undefined, "100m"],
  [
    "an Automatic cluster with a system pool of its own uses it",
    { ...AUTOMATIC, agentPoolProfiles: [{ mode: "System" }] },
    {},
    "system",
    "100m",
  ],
  ["a standard cluster is as ever", { sku: { name: "Base" } }, {}, "system", undefined],
  ["cluster.policies overrules Azure", AUTOMATIC, { policies: "none" }, "system", undefined],
])("%s", async (_, described, cluster, mode, cpu) => {
  const { arm } = azureWith(described);
  const api = taintedCluster();
  api.put(node("user"));
  arm.kubeconfig = await serveApi(api);
  const run = await runStack(arm, { cluster: { ...AKS.cluster, ...cluster }, addons: { "cert-manager": true } });
  const { spec } = ofType(run, "Deployment")[0].inputs.spec.template;
  expect(spec.nodeSelector?.["kubernetes.azure.com/mode"]).toBe(mode);
  expect(spec.containers[0].resources?.requests.cpu).toBe(cpu);
});

test.each([
  ["Automatic", AUTOMATIC],
  ["standard", LOCKED],
])("nothing is made in the locked node resource group of a cluster that is %s", async (_, described) => {
  const { arm, cluster } = azureWith(described);
  const resourceGroup = cluster.outputs.nodeResourceGroup.toLowerCase();
  const identities = { site: { serviceAccount: "web/site", resourceGroup } };
  const refusal = await refusalOf(arm, { edge: { publicIp: { resourceGroup } }, identities });
  expect(refusal).toMatch(/has locked its node resource group.*\n.*set edge.publicIp.resourceGroup to .*rg-cluster/);
  expect(refusal).toContain("set identities.site.resourceGroup");
});

test("with no agent pools, a subnet must be in the API server's network, and not be the API server's", () => {
  const subnet = (network, name) =>
    `/subscriptions/s/resourceGroups/g/providers/Microsoft.Network/virtualNetworks/${network}/subnets/${name}`;
  const cluster = { ...AUTOMATIC, id: "/subscriptions/s/resourceGroups/g/x", name: "aks", location: "westeurope" };
  const custom = { ...cluster, apiServerAccessProfile: { subnetId: subnet("vnet", "api") } };
  expect(() => requireNodesIn(cluster, subnet("vnet", "nodes"))).not.toThrow();
  expect(() => requireNodesIn(custom, subnet("VNet", "nodes"))).not.toThrow();
  for (const wrong of [subnet("other", "nodes"), subnet("vnet", "api")])
    expect(() => requireNodesIn(custom, wrong)).toThrow(/--query hostedSystemProfile/);
});

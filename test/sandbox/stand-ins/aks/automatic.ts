// Stand-in for an AKS Automatic cluster: makes a sandbox one, with its policies, its node auto-provisioning and its Gateway API.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { V1Pod } from "@kubernetes/client-node";
import { loadAll } from "js-yaml";
import { expect, vi } from "vitest";
import { annotate, isKubeObject } from "../../../../kube/object";
import { Informer } from "../../cluster/informer";
import { NODES, SYSTEM_NODE } from "../../cluster/nodes";
import type { Sandbox } from "../../sandbox";
import type { Close } from "../../servers";
import { baselinePolicies, mutationPolicy, PROTECTED_NAMESPACES, systemPoolPolicies } from "./admission-policies";
import { enforceSafeguards, serveKind } from "./safeguards";

export const PROVISIONED_NODE = "aks-default-0";
/** A namespace that the cluster's owner has excluded from Safeguards. */
export const EXCLUDED_NAMESPACE = "legacy";

/** What Azure says of such a cluster, for `putCluster`. */
export const AUTOMATIC = {
  sku: { name: "Automatic", tier: "Standard" },
  agentPoolProfiles: null,
  nodeProvisioningProfile: { mode: "Auto" },
  nodeResourceGroupProfile: { restrictionLevel: "ReadOnly" },
};

/** With the rules of Kubernetes 1.36. It starts with no node for the user's pods. */
export async function makeAutomatic(sandbox: Sandbox): Promise<Close> {
  const excluded = [...PROTECTED_NAMESPACES, EXCLUDED_NAMESPACE];
  await manageGatewayApi(sandbox);
  const stops = [await provisionNodes(sandbox), await enforceSafeguards(sandbox, excluded)];
  await sandbox.apply([...baselinePolicies(excluded), ...mutationPolicy("1.36"), ...systemPoolPolicies()]);
  const write = () => sandbox.kubectl(["create", "configmap", "probe", "-n", "kube-system", "--dry-run=server"]);
  await vi.waitFor(async () => expect(await write().catch(String)).toMatch(/managed system namespaces/), 30_000);
  return () => {
    for (const stop of stops) stop();
  };
}

/** Upstream's standard CRDs of the release that goes with Kubernetes 1.36, with AKS's mark. */
async function manageGatewayApi(sandbox: Sandbox): Promise<void> {
  const file = join(sandbox.manifests.folder, "gateway-api/v1.5.1/standard-install.yaml");
  const crds = loadAll(readFileSync(file, "utf8"))
    .filter(isKubeObject)
    .filter(({ kind }) => kind === "CustomResourceDefinition");
  await sandbox.apply(crds.map((crd) => annotate(crd, { "app.kubernetes.io/managed-by": "aks" })));
}

/** Adds one node, once a pod has found none. It takes no time, and does not read the pod's needs. */
async function provisionNodes(sandbox: Sandbox): Promise<Close> {
  const [template, ...others] = NODES.filter(({ metadata }) => metadata?.name !== SYSTEM_NODE);
  await sandbox.kubectl(["delete", "node", ...[template, ...others].map((node) => `${node?.metadata?.name}`)]);
  await serveKind(sandbox, "karpenter.sh/v1", "NodePool", "nodepools");
  const pool = (name: string, mode: string, taints: object[]) => ({
    apiVersion: "karpenter.sh/v1",
    kind: "NodePool",
    metadata: { name },
    spec: { template: { metadata: { labels: { "kubernetes.azure.com/mode": mode } }, spec: { taints } } },
  });
  const reserved = { key: "CriticalAddonsOnly", value: "true", effect: "NoSchedule" };
  await sandbox.apply([pool("default", "user", []), pool("system-surge", "system", [reserved])]);

  const labels = {
    ...template?.metadata?.labels,
    "kubernetes.io/hostname": PROVISIONED_NODE,
    "kubernetes.azure.com/agentpool": "",
    "karpenter.sh/nodepool": "default",
  };
  const pods = await Informer.start<V1Pod>(sandbox.api, "/api/v1/pods", () => {});
  pods.onChange(() => {
    if (!pods.all().some(({ status }) => status?.conditions?.some(({ reason }) => reason === "Unschedulable"))) return;
    pods.stop();
    void sandbox.api.send("POST", "/api/v1/nodes", {
      ...template,
      metadata: { name: PROVISIONED_NODE, labels },
      spec: {},
    });
  });
  return () => pods.stop();
}

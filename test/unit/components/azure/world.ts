// Runs programs under Pulumi's mocks, with the stand-in for ARM behind them and the in-memory API server as the cluster.
import * as pulumi from "@pulumi/pulumi";
import { expect, onTestFinished } from "vitest";
import { ClusterAddons } from "../../../../components";
import { type Fields, textAt } from "../../../../kube/fields";
import { Arm } from "../../../sandbox/stand-ins/azure/arm";
import { SUBSCRIPTION } from "../../../sandbox/stand-ins/azure/directory";
import { putAccount, putCluster, putGuardedSubnet, putRegistry } from "../../../sandbox/stand-ins/azure/estate";
import { serveArm } from "../../../sandbox/stand-ins/azure/rest";
import { withSmallManifests } from "../../fixtures/plans";
import { type EngineOptions, type Registered, runProgram, taintedCluster } from "../../stand-ins/engine";
import { serveApi } from "../../stand-ins/loopback";

export const AKS = { cluster: { aks: { name: "aks", resourceGroup: "rg-cluster" } } };
export const STORAGE = { to: "kubelet", storageAccount: "stdata", storageResourceGroup: "rg-data" };
export const REGISTRY = { to: "kubelet", registry: "acrprod", registryResourceGroup: "rg-shared" };
export const SITE = { site: { serviceAccount: "web/site", resourceGroup: "rg-cluster" } };

/** A cluster, a storage account and a registry, each in a group of its own. */
export function azureWith(clusterInputs: Fields = {}, clusterOutputs: Fields = {}) {
  const arm = new Arm();
  const cluster = putCluster(arm, "aks", "rg-cluster", clusterInputs, clusterOutputs);
  return {
    arm,
    cluster,
    account: putAccount(arm, "stdata", "rg-data"),
    registry: putRegistry(arm, "acrprod", "rg-shared"),
  };
}

export async function runOn<T>(arm: Arm, program: () => T | Promise<T>, options: EngineOptions = {}) {
  const { resources = [] } = options;
  onTestFinished(await serveArm(arm, 0));
  const subscriptionOf = (provider = "") =>
    textAt(resources.find(({ name }) => provider.includes(`azure-native::${name}::`))?.inputs, "subscriptionId") ??
    SUBSCRIPTION;
  return runProgram(program, {
    ...options,
    resources,
    call: ({ token, inputs, provider }) => {
      try {
        return arm.invoke(subscriptionOf(provider), token, inputs);
      } catch (error) {
        // The SDK reads a gRPC error.
        throw Object.assign(error, { details: error.message });
      }
    },
    outputsOf: ({ type, inputs, provider, id }) => {
      if (!type.startsWith("azure-native:")) return undefined;
      return (id ? arm.at(id) : arm.create(subscriptionOf(provider), type, inputs))?.outputs;
    },
  });
}

/** `settings` may be a function, to make Outputs inside the program. */
export async function runStack(arm: Arm, settings: Fields | (() => Fields), options: EngineOptions = {}) {
  arm.kubeconfig ||= await serveApi(taintedCluster());
  const program = async () => {
    const config = withSmallManifests({ ...AKS, ...(typeof settings === "function" ? settings() : settings) });
    return (await ClusterAddons.fromConfig("main", config)).outputs;
  };
  return runOn(arm, program, options);
}

/** The message of a stack that is refused with a plain error, before it has registered anything but a provider. */
export async function refusalOf(arm: Arm, settings: Fields | (() => Fields), options: EngineOptions = {}) {
  const resources: Registered[] = [];
  const error = await runStack(arm, settings, { ...options, resources }).then(
    () => new Error("It was not refused."),
    (error) => error,
  );
  expect(error, error.stack).toSatisfy(pulumi.RunError.isInstance);
  expect(resources.filter(({ type }) => !type.startsWith("pulumi:"))).toEqual([]);
  return error.message;
}

export function ofType({ resources }: { resources: Registered[] }, type: string) {
  return resources.filter((resource) => resource.type.endsWith(`:${type}`) && resource.request.custom);
}

/** An error inside `apply` reaches the real engine's host as unhandled rejections. */
export async function lateError(run: () => Promise<unknown>): Promise<Error> {
  const errors: Error[] = [];
  const listener = (error) => void errors.push(error);
  process.on("unhandledRejection", listener);
  try {
    await run().catch(listener);
    await new Promise(setImmediate);
  } finally {
    process.off("unhandledRejection", listener);
  }
  expect(errors[0]).toSatisfy(pulumi.RunError.isInstance);
  return errors[0];
}

/** As `azureWith`, with the nodes in a subnet whose NSG shuts everyone out. */
export function inOwnSubnet(where = {}) {
  const { arm } = azureWith();
  const subnetId = putGuardedSubnet(arm, "rg-net", where);
  const cluster = putCluster(arm, "aks", "rg-cluster", { agentPoolProfiles: [{ vnetSubnetID: subnetId }] });
  return { arm, cluster, subnetId, aks: { ...AKS.cluster.aks, subnetId } };
}

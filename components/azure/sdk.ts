/** The Azure SDK, loaded a module at a time and on first use: a stack without Azure settings loads none of it. */
import type * as authorization from "@pulumi/azure-native/authorization";
import type * as config from "@pulumi/azure-native/config";
import type * as containerservice from "@pulumi/azure-native/containerservice";
import type * as dns from "@pulumi/azure-native/dns";
import type * as managedidentity from "@pulumi/azure-native/managedidentity";
import type * as network from "@pulumi/azure-native/network";
import type * as provider from "@pulumi/azure-native/provider";
import type * as resources from "@pulumi/azure-native/resources";
import type { InvokeOptions } from "@pulumi/pulumi";
import type { AzureResource } from "../../config/azure/grant-targets/target";
import { codeOf, Failure, messageOf } from "../../errors/failure";
import { type Fields, fieldsAt, textAt } from "../../kube/fields";

interface Modules {
  authorization: typeof authorization;
  config: typeof config;
  containerservice: typeof containerservice;
  dns: typeof dns;
  managedidentity: typeof managedidentity;
  network: typeof network;
  provider: typeof provider;
  resources: typeof resources;
}

export function sdk<Name extends keyof Modules>(name: Name): Modules[Name] {
  return load(name);
}

/** Calls a `get…` function that a grant target names, in any module, and returns what it read. */
export async function getResource(
  module: string,
  getter: string,
  args: Fields,
  options: InvokeOptions,
): Promise<AzureResource> {
  const get = load<Fields>(module)[getter];
  if (typeof get !== "function") throw new Error(`@pulumi/azure-native/${module} has no function ${getter}.`);
  const resource = fieldsAt(await get(args, options));
  const id = textAt(resource, "id");
  if (id === undefined) throw new Error(`${getter} of @pulumi/azure-native/${module} returned no ID.`);
  return { ...resource, id };
}

function load<Module>(name: string): Module {
  const module = `@pulumi/azure-native/${name}`;
  try {
    return require(module);
  } catch (error) {
    if (codeOf(error) !== "MODULE_NOT_FOUND" || !messageOf(error).includes(module)) throw error;
    throw new Failure("cannot-check", "Azure's SDK is not installed.", "npm install @pulumi/azure-native");
  }
}

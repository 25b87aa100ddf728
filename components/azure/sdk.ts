/** The Azure SDK, loaded a module at a time and on first use: a stack without Azure settings loads none of it. */
import type * as authorization from "@pulumi/azure-native/authorization";
import type * as config from "@pulumi/azure-native/config";
import type * as containerregistry from "@pulumi/azure-native/containerregistry";
import type * as containerservice from "@pulumi/azure-native/containerservice";
import type * as dns from "@pulumi/azure-native/dns";
import type * as managedidentity from "@pulumi/azure-native/managedidentity";
import type * as network from "@pulumi/azure-native/network";
import type * as provider from "@pulumi/azure-native/provider";
import type * as resources from "@pulumi/azure-native/resources";
import type * as storage from "@pulumi/azure-native/storage";
import { codeOf, Failure, messageOf } from "../../errors/failure";

interface Modules {
  authorization: typeof authorization;
  config: typeof config;
  containerregistry: typeof containerregistry;
  containerservice: typeof containerservice;
  dns: typeof dns;
  managedidentity: typeof managedidentity;
  network: typeof network;
  provider: typeof provider;
  resources: typeof resources;
  storage: typeof storage;
}

export function sdk<Name extends keyof Modules>(name: Name): Modules[Name] {
  const module = `@pulumi/azure-native/${name}`;
  try {
    return require(module);
  } catch (error) {
    if (codeOf(error) !== "MODULE_NOT_FOUND" || !messageOf(error).includes(module)) throw error;
    throw new Failure("cannot-check", "Azure's SDK is not installed.", "npm install @pulumi/azure-native");
  }
}

import { builtInRole } from "../roles";
import { lowerCase, reference, resourceGroupOf } from "../values";
import type { GrantTarget } from "./target";

const keys = {
  registry: reference(/^[a-z0-9]{5,50}$/i, "give the registry's name, without .azurecr.io").transform(lowerCase),
  /** It has no default. */
  registryResourceGroup: resourceGroupOf("the registry"),
};

/** A container registry. */
export const registry = {
  noun: "a registry",
  keys,
  takesOutput: { registry: true, registryResourceGroup: true },
  defaultRole: builtInRole("AcrPull"),
  uselessRoles: /^Storage/,
  nameParts: ({ registry }) => ["registry", registry],
  lookUpScope: ({ registry, registryResourceGroup }, readId) =>
    readId({
      what: `registry ${registry}`,
      resourceGroup: registryResourceGroup,
      resourceGroupKey: "registryResourceGroup",
      module: "containerregistry",
      getter: "getRegistry",
      args: { registryName: registry },
    }),
} satisfies GrantTarget<typeof keys>;

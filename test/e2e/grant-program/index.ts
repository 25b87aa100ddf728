// A program of somebody else's that uses the grant components, with an Output for the resource group.
import * as pulumi from "@pulumi/pulumi";
import { RegistryGrant, StorageGrant } from "cluster-addons";

const config = new pulumi.Config();

new StorageGrant("data", {
  principalId: config.require("principalId"),
  storageAccount: "stdata",
  storageResourceGroup: pulumi.output(config.require("group")),
  role: config.get("role"),
});

const registry = config.get("registry");
if (registry) {
  new RegistryGrant("data", {
    principalId: config.require("principalId"),
    registry,
    registryResourceGroup: "rg-shared",
  });
}

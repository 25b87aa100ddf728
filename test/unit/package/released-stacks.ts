// Runs today's code on what the record in test/released gives it, and describes the result in the record's terms.

import { RegistryGrant, StorageGrant } from "../../../components";
import { putCluster, putGuardedSubnet } from "../../sandbox/stand-ins/azure/estate";
import { azureWith, runOn, runStack } from "../components/azure/world";
import { assignmentOf, COMMAND, runClusterAddons, taintedCluster } from "../stand-ins/engine";

function onCluster({ settings, inCluster }) {
  const api = taintedCluster();
  for (const object of inCluster) api.put(object);
  return runClusterAddons(settings, { api });
}

function onAzure({ settings }) {
  const { arm } = azureWith();
  putCluster(arm, "aks", "rg-cluster", { agentPoolProfiles: [{ vnetSubnetID: putGuardedSubnet(arm, "rg-net") }] });
  arm.put("dns:Zone", { zoneName: "example.test", resourceGroupName: "rg-dns" });
  return runStack(arm, settings);
}

function grantComponents({ settings }) {
  const { arm } = azureWith();
  const principalId = arm.newPrincipal();
  return runOn(arm, () => ({
    data: new StorageGrant("data", { principalId, ...settings.data }).output,
    pull: new RegistryGrant("pull", { principalId, ...settings.pull }).output,
  }));
}

const PROGRAMS = { cluster: onCluster, azure: onAzure, grants: grantComponents };

/** The stand-in for Azure makes its IDs up anew in every run. */
const withoutIds = (value) => JSON.parse(JSON.stringify(value).replace(/[0-9a-f]{8}-[-0-9a-f]{27}/g, "<id>"));

/** URNs as the engine makes them, less the stack and the project. The mocks' own hold only the nearest parent's type. */
function urnsAmong(resources) {
  const parentAt = (urn) =>
    resources.find(({ type, name }) => type !== "pulumi:pulumi:Stack" && urn.endsWith(`${type}::${name}`));
  const under = (parent, urn) => (parent ? `${parent.slice(0, parent.indexOf("::"))}$${urn}` : urn);
  const urnOf = (resource) =>
    resource && under(urnOf(parentAt(resource.request.parent)), `${resource.type}::${resource.name}`);
  const short = (urn) => urn.split("::").slice(2).join("::");

  /** Its own URN and its aliases. As in the engine, a child also inherits the aliases of its parent. */
  function allOf(resource) {
    if (!resource) return [undefined];
    const { type, name, request } = resource;
    const parent = parentAt(request.parent);
    const own = [{ spec: {} }, ...request.aliasesList].flatMap(({ urn, spec }) => {
      if (urn) return [short(urn)];
      const leaf = (name) => `${spec.type || type}::${name}`;
      const given = spec.name || name;
      if (spec.noparent) return [leaf(given)];
      if (spec.parenturn) return [under(urnOf(parentAt(spec.parenturn)) ?? short(spec.parenturn), leaf(given))];
      return allOf(parent).map((former) => {
        const renamed = former && given.startsWith(parent.name);
        return under(former, leaf(renamed ? former.split("::")[1] + given.slice(parent.name.length) : given));
      });
    });
    return [...new Set([...own, ...request.aliasurnsList.map(short)])];
  }
  return { urnOf, allOf };
}

export async function deploy(given) {
  const { resources, outputs } = await PROGRAMS[given.program](given);
  const { urnOf, allOf } = urnsAmong(resources);
  const commandOf = ({ inputs }) => {
    const { interpreter, create, delete: onDelete, triggers } = inputs;
    return { interpreter, create, delete: onDelete, triggers, assignment: assignmentOf({ inputs }) };
  };
  return {
    outputs: withoutIds(outputs),
    resources: resources.map((resource) => ({
      urn: urnOf(resource),
      answersTo: allOf(resource),
      command: resource.type === COMMAND ? commandOf(resource) : undefined,
    })),
  };
}

/** Which add-on waits for which. */

import { PHASES } from "../../addons/descriptor";
import { BUILT_INS, watchesGatewayApi } from "../../addons/table";
import { Failure } from "../../errors/failure";
import { travelsWithCrds } from "../../kube/crds";
import { textAt } from "../../kube/fields";
import { groupBy } from "../../kube/grouping";
import { crdFor, GATEWAY_API_GROUP, kindDefinedBy } from "../../kube/kinds";
import { groupKind, type KubeObject, nameOf } from "../../kube/object";
import type { AddonPlan } from "./addon-plan";

/** By the name of what an add-on waits for, the reason. */
type Waits = ReadonlyMap<string, string>;

function crdsOf(addon: AddonPlan): KubeObject[] {
  return [...addon.objectsIn("crds"), ...addon.existingObjects.filter(travelsWithCrds)];
}

export function bringsGatewayApi(addon: AddonPlan): boolean {
  return crdsOf(addon).some((crd) => textAt(crd, "spec", "group") === GATEWAY_API_GROUP);
}

/** The kinds whose CRD or webhook this add-on has. */
function kindsServedBy(addon: AddonPlan): (string | undefined)[] {
  return [BUILT_INS.get(addon.name)?.admits, ...crdsOf(addon).map(kindDefinedBy)];
}

export function servedBy(addon: AddonPlan): (object: KubeObject) => boolean {
  const kinds = new Set(kindsServedBy(addon));
  return (object) => kinds.has(groupKind(object));
}

/** By kind, the add-ons that have its CRD or its webhook. */
type Servers = ReadonlyMap<string | undefined, readonly { readonly name: string }[]>;

function serversIn(addons: readonly AddonPlan[]): Servers {
  const served = addons.flatMap((addon) => kindsServedBy(addon).map((kind) => ({ name: addon.name, kind })));
  return groupBy(served, ({ kind }) => kind);
}

/** An object needs the add-on that has its CRD or its webhook, whether or not `dependsOn` says so. */
function waitsOf(addon: AddonPlan, servers: Servers): Waits {
  const own = crdsOf(addon);
  const waits = new Map<string, string>();
  for (const object of PHASES.flatMap(addon.objectsIn).filter((one) => !crdFor(one, own))) {
    for (const { name } of servers.get(groupKind(object)) ?? [])
      if (name !== addon.name && !waits.has(name)) waits.set(name, `it has ${nameOf(object)}`);
  }
  for (const name of addon.dependsOn) waits.set(name, `addons.${addon.name}.dependsOn says so`);
  return waits;
}

/** Sorts the add-ons, and completes their `dependsOn`. cert-manager's pods need only the CRDs of `gatewayApiFrom`. */
export function inOrder(addons: readonly AddonPlan[], gatewayApiFrom: string | undefined): AddonPlan[] {
  const ordered = new Map<string, AddonPlan>();
  const servers = serversIn(addons);
  const listed = new Map(addons.map((addon, index) => [addon.name, { addon, index }]));
  const visit = (addon: AddonPlan, path: readonly { name: string; words: string }[]): void => {
    if (ordered.has(addon.name)) return;
    const start = path.findIndex(({ name }) => name === addon.name);
    if (start >= 0) throw cycle(path.slice(start).map(({ words }) => words));
    const waits = waitsOf(addon, servers);
    const forCrds = watchesGatewayApi(addon.name) && gatewayApiFrom !== addon.name ? gatewayApiFrom : undefined;
    const awaited = [...waits.keys(), forCrds ?? []].flat().flatMap((name) => listed.get(name) ?? []);
    for (const { addon: other } of awaited.sort((a, b) => a.index - b.index)) {
      const why = waits.get(other.name) ?? "it needs the Gateway API's CRDs";
      visit(other, [...path, { name: addon.name, words: `${addon.name} waits for ${other.name}: ${why}` }]);
    }
    ordered.set(addon.name, { ...addon, dependsOn: [...waits.keys()] });
  };
  for (const addon of addons) visit(addon, []);
  return [...ordered.values()];
}

function cycle(links: readonly string[]): Failure {
  return new Failure(
    "bad-input",
    ["These add-ons would wait for each other for ever:", ...links.map((link) => `  ${link}`)].join("\n"),
    "remove one of these dependencies, or move the object that causes it into an add-on of its own.",
  );
}

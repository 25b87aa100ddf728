import * as pulumi from "@pulumi/pulumi";
import { describe, expect, test } from "vitest";
import { DnsZoneGrant, KeyVaultGrant, ScopeGrant } from "../../../../components";
import { parseSettings } from "../../../../config/settings";
import { ABAC_MODE } from "../../../sandbox/stand-ins/azure/access";
import { OTHER_SUBSCRIPTION, SUBSCRIPTION } from "../../../sandbox/stand-ins/azure/directory";
import { assignmentsIn, putRegistry, putVault, ROLES } from "../../../sandbox/stand-ins/azure/estate";
import { failureOf } from "../../fixtures/failures";
import { AKS, azureWith, ofType, REGISTRY, refusalOf, runOn, runStack, SITE, STORAGE } from "./world";

const VAULT = { to: "kubelet", keyVault: "kv-prod", keyVaultResourceGroup: "rg-sec" };
const ZONE = { to: "kubelet", dnsZone: "example.org", dnsZoneResourceGroup: "rg-dns" };
const GROUP = `/subscriptions/${SUBSCRIPTION}/resourceGroups/rg-data`;
const SENDER = "Azure Service Bus Data Sender";
const onScope = (scope, role = SENDER, more = {}) => ({ grants: [{ to: "kubelet", scope, role, ...more }] });
const putZone = (arm, more = {}) =>
  arm.put("dns:Zone", { zoneName: "example.org", resourceGroupName: "rg-dns", ...more });

function putQueue(arm, more = {}) {
  const bus = arm.put("servicebus:Namespace", { namespaceName: "bus", resourceGroupName: "rg-bus", ...more });
  return arm.put("servicebus:Queue", { ...bus.inputs, queueName: "orders" });
}

describe("a Key Vault", () => {
  test("is looked for in its own group, and gives Key Vault Secrets User", async () => {
    const { arm, cluster } = azureWith();
    putVault(arm, "kv-prod", "rg-cluster");
    expect(await refusalOf(arm, { grants: [VAULT] })).toMatch(
      /Key Vault kv-prod in resource group rg-sec .*\n.*\n.*grants\[0\].keyVaultResourceGroup/,
    );
    const vault = putVault(arm, "kv-prod", "rg-sec");
    await runStack(arm, { grants: [VAULT] });
    expect(assignmentsIn(arm)).toEqual([{ scope: vault.id, principal: cluster.kubelet, role: ROLES.secretsUser }]);
  });

  test("may be narrowed to one secret, which must exist", async () => {
    const { arm, cluster } = azureWith();
    const vault = putVault(arm, "kv-prod", "rg-sec");
    const grants = [{ ...VAULT, secret: "db-password" }];
    expect(await refusalOf(arm, { grants })).toContain("Cannot read secret db-password of Key Vault kv-prod");
    const secret = arm.put("keyvault:Secret", { ...vault.inputs, secretName: "db-password" });
    await runStack(arm, { grants });
    expect([secret, vault].map(({ id }) => arm.holds(cluster.kubelet, ROLES.secretsUser, id))).toEqual([true, false]);
  });

  test.each([false, undefined])(
    "on access policies (%s) is refused, by name and by ID, but for Reader",
    async (rbac) => {
      const { arm } = azureWith();
      const vault = putVault(arm, "kv-prod", "rg-sec", { enableRbacAuthorization: rbac });
      const secret = arm.put("keyvault:Secret", { ...vault.inputs, secretName: "db" });
      for (const settings of [{ grants: [VAULT] }, onScope(secret.id, "Key Vault Secrets User")]) {
        expect(await refusalOf(arm, settings)).toMatch(/uses access policies.*\nFix: .*locks out.*--enable-rbac/);
      }
      await runStack(arm, { grants: [{ ...VAULT, role: "Reader" }] });
      expect(assignmentsIn(arm)).toMatchObject([{ role: ROLES.reader }]);
      await runStack(arm, { grants: [{ ...VAULT, role: "Monitoring Reader" }] }, { preview: true });
    },
  );
});

describe("a registry in ABAC mode", () => {
  test("gets the role that lets the kubelet pull, under the name that the grant had before", async () => {
    const { arm, cluster } = azureWith();
    const registry = putRegistry(arm, "acrprod", "rg-shared", ABAC_MODE);
    const run = await runStack(arm, { grants: [REGISTRY] });
    expect(arm.holds(cluster.kubelet, ROLES.repositoryReader, registry.id)).toBe(true);
    expect(run.outputs.grants).toMatchObject([{ role: "Container Registry Repository Reader" }]);
    expect(ofType(run, "RoleAssignment")).toMatchObject([
      { name: "main-azure-grants/kubelet/registry/acrprod/AcrPull" },
    ]);
  });

  test("refuses a role that it would ignore, by name and by ID", async () => {
    const { arm } = azureWith();
    const { id } = putRegistry(arm, "acrprod", "rg-shared", ABAC_MODE);
    const refusal = await refusalOf(arm, { grants: [{ ...REGISTRY, role: "AcrPush" }] });
    expect(refusal).toContain("role to Container Registry Repository Writer");
    expect(await refusalOf(arm, onScope(id, "AcrPull"))).toContain("role to Container Registry Repository Reader");
  });
});

describe("a DNS zone", () => {
  test("gives DNS Zone Contributor, and zones of one name in two groups are two grants", async () => {
    const { arm, cluster } = azureWith();
    expect(await refusalOf(arm, { grants: [ZONE] })).toContain("grants[0].dnsZoneResourceGroup");
    const zones = [putZone(arm), putZone(arm, { resourceGroupName: "rg-old" })];
    await runStack(arm, { grants: [ZONE, { ...ZONE, dnsZoneResourceGroup: "rg-old" }] });
    expect(zones.map(({ id }) => arm.holds(cluster.kubelet, ROLES.dnsZone, id))).toEqual([true, true]);
  });

  test("needs a name where it differs from another only in its subscription", async () => {
    const { arm } = azureWith();
    const far = { subscriptionId: OTHER_SUBSCRIPTION };
    putZone(arm);
    putZone(arm, far);
    expect(await refusalOf(arm, { grants: [ZONE, { ...ZONE, ...far }] })).toContain(
      "grants[0] and grants[1] would both",
    );
  });
});

describe("a scope", () => {
  test("may be a child resource in another subscription, and is assigned as Azure spells it", async () => {
    const { arm, cluster } = azureWith();
    const queue = putQueue(arm, { subscriptionId: OTHER_SUBSCRIPTION });
    await runStack(arm, onScope(queue.id.toUpperCase()));
    expect(assignmentsIn(arm)).toEqual([{ scope: queue.id, principal: cluster.kubelet, role: ROLES.busSender }]);
  });

  test("may be a resource group", async () => {
    const { arm } = azureWith();
    await runStack(arm, onScope(GROUP, "Reader"));
    expect(assignmentsIn(arm)).toMatchObject([{ scope: GROUP, role: ROLES.reader }]);
  });

  test.each([
    ["group", "rg-bus", "rg-typo", /ResourceGroupNotFound.*\n.*grants\[0\].scope/],
    ["name", "orders", "order", /queues order in resource group rg-bus.*\n.*ResourceNotFound.*\n.*grants\[0\].scope/],
    ["type", "namespaces", "namespace", /no resource type Microsoft.ServiceBus\/namespace\/queues/],
    ["provider", "ServiceBus", "ServiceBuss", /NotFound.*\n.*grants\[0\].scope/],
  ])("with a wrong %s is refused before any change", async (_, right, wrong, message) => {
    const { arm } = azureWith();
    expect(await refusalOf(arm, onScope(putQueue(arm).id.replace(right, wrong)))).toMatch(message);
  });

  test("is refused with another subscriptionId beside it", async () => {
    const settings = onScope(GROUP, "Reader", { subscriptionId: OTHER_SUBSCRIPTION });
    expect(await refusalOf(azureWith().arm, settings)).toContain("remove grants[0].subscriptionId");
  });
});

test("the library has a component for each, which takes Outputs", async () => {
  const { arm, cluster } = azureWith();
  const scopes = [putVault(arm, "kv-prod", "rg-sec"), putZone(arm), putQueue(arm)].map(({ id }) => id);
  const { outputs } = await runOn(arm, () => {
    const [principalId, later] = [cluster.kubelet, pulumi.output];
    return [
      new KeyVaultGrant("app", { principalId, keyVault: later("kv-prod"), keyVaultResourceGroup: later("rg-sec") }),
      new DnsZoneGrant("app", { principalId, dnsZone: later("example.org"), dnsZoneResourceGroup: later("rg-dns") }),
      new ScopeGrant("app", { principalId, scope: later(scopes[2]), role: SENDER }),
    ].map(({ output }) => output);
  });
  expect(outputs.map(({ scope }) => scope)).toEqual(scopes);
  expect(outputs.map(({ role }) => role)).toEqual(["Key Vault Secrets User", "DNS Zone Contributor", SENDER]);
});

test("a role that could once be given only by its ID keeps its place in the state", async () => {
  const id = "0a9a7e1f-b9d0-4cc4-a60d-0319b160aaa3";
  const [{ name, request }] = ofType(
    await runStack(azureWith().arm, { grants: [{ ...STORAGE, role: id }] }),
    "RoleAssignment",
  );
  expect(name).toContain("Storage Table Data Contributor");
  expect(JSON.stringify([request.aliasesList, request.aliasurnsList])).toContain(`kubelet/storage/stdata/${id}`);
});

describe("the settings", () => {
  const parse = (grant) => parseSettings({ ...AKS, identities: SITE, grants: [grant] });
  const proved = { to: "site", prove: true };

  test.each([
    [{ to: "site", scope: GROUP }, /grants\[0\].role is missing/],
    [{ to: "site", scope: `/subscriptions/${SUBSCRIPTION}`, role: "Reader" }, /a resource or a resource group/],
    [{ to: "site", scope: `${GROUP}/providers/Microsoft.Sql/servers`, role: "Reader" }, /the whole ID/],
    [{ ...VAULT, keyVault: "kv.vault.azure.net" }, /without .vault.azure.net/],
    [{ ...VAULT, role: "Storage Blob Data Reader" }, /allows nothing on a Key Vault/],
    [{ ...ZONE, role: "Private DNS Zone Contributor" }, /allows nothing on a public DNS zone/],
    [{ ...ZONE, ...proved }, /prove is true\n.*a public DNS zone cannot be proved/],
    [{ ...proved, scope: GROUP, role: "Reader" }, /a scope cannot be proved/],
    [{ ...REGISTRY, ...proved }, /only if it is to kubelet/],
    [{ ...STORAGE, prove: true }, /only if it is to a name under identities/],
    [{ ...VAULT, prove: true, to: SUBSCRIPTION }, /only if it is to a name under identities/],
    [{ ...STORAGE, ...proved, role: "Storage Queue Data Reader" }, /only these roles can be proved: Storage Blob/],
  ])("refuse %j", async (grant, problem) => {
    const { message } = await failureOf(() => parse(grant));
    expect(message).toMatch(problem);
    expect(message).toMatch(/^1 setting is wrong/);
  });

  test.each([
    [
      { ...STORAGE, ...proved },
      { service: "blob", access: "write" },
    ],
    [
      { ...STORAGE, ...proved, role: ROLES.blobReader },
      { service: "blob", access: "read" },
    ],
    [
      { ...VAULT, ...proved },
      { service: "vault", access: "read" },
    ],
    [
      { ...REGISTRY, prove: true },
      { service: "registry", access: "read" },
    ],
    [REGISTRY, undefined],
  ])("prove %j with %j", (grant, proof) => {
    expect(parse(grant).grants[0].proof).toEqual(proof);
  });
});

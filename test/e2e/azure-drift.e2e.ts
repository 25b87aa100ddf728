// What Azure does of its own accord, under the real engine. Azure and its provider are stand-ins.

import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startSandbox } from "../sandbox";
import { OTHER_SUBSCRIPTION } from "../sandbox/stand-ins/azure/directory";
import { assignmentsIn, putAccount, putCluster, putGuardedSubnet, ROLES } from "../sandbox/stand-ins/azure/estate";
import { hasReleases } from "../upstream";
import { APP, errorOf, expectQuiet, expectSite, httpsFrom, succeeded } from "./scenario";

describe.skipIf(!hasReleases)("three edges and three sites on AKS", () => {
  const FAR = { subscriptionId: OTHER_SUBSCRIPTION };
  const azureDns = (zone, more = {}) => ({ zone, resourceGroup: "rg-dns", ...more });
  const writes = [];
  let sandbox, arm, stack, settings, account;

  const tagged = () => [...arm.all("network:PublicIPAddress"), ...arm.all("managedidentity:UserAssignedIdentity")];
  const change = (more) => {
    settings = { ...settings, ...more };
    stack.configure(settings);
    writes.length = 0;
  };
  const site = (host, zone, more = {}) => httpsFrom(sandbox.acme, [host], { azureDns: zone, ...more });

  beforeAll(async () => {
    sandbox = await startSandbox({ https: true, azure: true });
    arm = sandbox.arm;
    const subnetId = putGuardedSubnet(arm, "rg-net");
    putCluster(arm, "aks", "rg-cluster", { agentPoolProfiles: [{ vnetSubnetID: subnetId }] });
    account = putAccount(arm, "stdata", "rg-data");
    for (const zoneName of ["shop.test", "corp.test"]) arm.put("dns:Zone", { zoneName, resourceGroupName: "rg-dns" });
    arm.put("dns:Zone", { zoneName: "corp.test", resourceGroupName: "rg-dns", ...FAR });
    arm.put("resources:ResourceGroup", { resourceGroupName: "rg-cluster", ...FAR });
    arm.tagPolicy = { demands: ["owner"], adds: { costCentre: "7" } };
    arm.listeners.push(({ verb, resource }) => writes.push(`${verb} ${resource.type}`));
    settings = {
      cluster: { aks: { name: "aks", resourceGroup: "rg-cluster", subnetId } },
      identities: { site: { serviceAccount: "web/site", resourceGroup: "rg-cluster" } },
      grants: [{ to: "site", storageAccount: "stdata", storageResourceGroup: "rg-data" }],
    };
    stack = await sandbox.stack("dev", settings);
  });
  afterAll(() => sandbox?.stop());

  test("a policy that demands tags is named, with the setting that gives them", async () => {
    // The subnet's role is made in this run, and must not work yet in the next.
    arm.roleDelayMs = 3_600_000;
    expect(errorOf(await stack.up())).toMatch(/policy refuses this resource.\n.*the setting tags/);
  });

  test("one up serves every site, though the roles work only after the load balancers have failed", async () => {
    arm.firstRetryMs = 300_000;
    const { cloud } = sandbox.loadBalancer;
    const refused = new Set();
    sandbox.loadBalancer.cloud = (service, leased) => {
      const result = cloud(service, leased);
      if (result instanceof Error) refused.add(service.metadata.name);
      // By now the controller has backed off for all three.
      if (refused.size === 3) arm.finishRoleDelays();
      return result;
    };
    const open = await sandbox.loadBalancer.close("outside");
    arm.listeners.push(({ resource }) => {
      if (resource.type === "network:SecurityRule" && arm.all(resource.type).length === 3) void open();
    });
    change({
      tags: { owner: "platform", env: "prod" },
      addons: { site: APP },
      edges: { inner: { internal: true }, fixed: { publicIp: { resourceGroup: "rg-data" } } },
      https: site("shop.test", azureDns("shop.test")),
      sites: {
        admin: site("admin.corp.test", azureDns("corp.test"), { edges: ["inner"] }),
        api: site("api.shop.test", azureDns("shop.test"), { edges: ["fixed"] }),
      },
    });
    const { output } = succeeded(await stack.up());
    expect(output).toContain("Asking Azure to try");
    expect(output).toContain("overrides what these deny: deny-all (1000)");
    await expectSite(["shop.test", "admin.corp.test", "api.shop.test"], sandbox.acme.root);

    const { edges } = await stack.outputs();
    const opened = arm
      .all("network:SecurityRule")
      .flatMap(({ inputs }) => (inputs.access === "Allow" ? [inputs.destinationAddressPrefix] : []));
    expect(opened.sort()).toEqual([...edges.default.addresses, ...edges.fixed.addresses].sort());
    expect(edges.fixed.addresses).toEqual([arm.all("network:PublicIPAddress")[0].outputs.ipAddress]);
    expect(arm.all("dns:RecordSet").find(({ inputs }) => inputs.zoneName === "corp.test").inputs.aRecords).toEqual([
      { ipv4Address: edges.inner.addresses[0] },
    ]);
    const tags = { owner: "platform", env: "prod", costCentre: "7" };
    expect(tagged()).toMatchObject([{ outputs: { tags } }, { outputs: { tags } }]);
  });

  test("tags that others add, and IDs in another letter case, change nothing", async () => {
    for (const { id } of tagged()) arm.tag(id, { audited: "yes" });
    arm.spell = (id) => id.toUpperCase();
    writes.length = 0;
    succeeded(await stack.preview(["--expect-no-changes"]));
    await expectQuiet(stack);
    expect(writes).toEqual([]);
    arm.spell = (id) => id;
  });

  test("a change of tags keeps those of others, and its preview shows nothing else", async () => {
    for (const { id } of tagged()) arm.tag(id, { since: "refresh" });
    change({ tags: { owner: "web" } });
    const { output } = succeeded(await stack.up());
    expect(output).toMatch(/Resources:\s+~ 2 to update\s+(2 changes. )?\d+ unchanged/);
    expect(writes.sort()).toEqual(["update managedidentity:UserAssignedIdentity", "update network:PublicIPAddress"]);
    for (const { outputs } of tagged()) {
      expect(outputs.tags).toMatchObject({ owner: "web", audited: "yes", since: "refresh" });
      expect(outputs.tags).not.toHaveProperty("env");
    }
  });

  test("a new subscriptionId moves an identity with its grant, and a zone's records", async () => {
    change({
      identities: { site: { ...settings.identities.site, ...FAR } },
      sites: { ...settings.sites, admin: { ...settings.sites.admin, azureDns: azureDns("corp.test", FAR) } },
    });
    succeeded(await stack.up());
    const moved = [
      ...arm.all("managedidentity:UserAssignedIdentity"),
      ...arm.all("managedidentity:FederatedIdentityCredential"),
      ...arm.all("dns:RecordSet").filter(({ inputs }) => inputs.zoneName === "corp.test"),
    ];
    expect(moved.map(({ id }) => id.split("/")[2])).toEqual(Array(3).fill(OTHER_SUBSCRIPTION));
    expect(assignmentsIn(arm).filter(({ scope }) => scope === account.id)).toEqual([
      { scope: account.id, principal: moved[0].outputs.principalId, role: ROLES.blobContributor },
    ]);
    await expectSite(["admin.corp.test"], sandbox.acme.root);
  });
});

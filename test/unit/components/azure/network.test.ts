import * as pulumi from "@pulumi/pulumi";
import { describe, expect, test } from "vitest";
import { parseSettings } from "../../../../config/settings";
import { SUBSCRIPTION } from "../../../sandbox/stand-ins/azure/directory";
import { assignmentsIn, putAssignment, ROLES } from "../../../sandbox/stand-ins/azure/estate";
import { failureOf } from "../../fixtures/failures";
import { assignmentOf, EDGE_ADDRESS } from "../../stand-ins/engine";
import { AKS, azureWith, inOwnSubnet, ofType, refusalOf, runStack } from "./world";

const PREVIEW = { preview: true };
const ACME = { server: "production" };
const DNS01 = { ...ACME, challenge: "dns-01" };
const OWN_SUBNET = "service.beta.kubernetes.io/azure-load-balancer-internal-subnet";
const IN_GROUP = { publicIp: { resourceGroup: "rg-data" } };
const networkId = (group, path) =>
  `/subscriptions/${SUBSCRIPTION}/resourceGroups/${group}/providers/Microsoft.Network/${path}`;

describe("publicIp.existing", () => {
  const edge = { publicIp: { name: "pip", resourceGroup: "rg-data", existing: true } };
  const putIp = (arm, more) =>
    arm.put("network:PublicIPAddress", { publicIpAddressName: "pip", resourceGroupName: "rg-data", ...more });
  const attachedTo = (group, path) => ({ ipConfiguration: { id: networkId(group, path) } });

  test.each([
    [
      { tags: { "k8s-azure-service": "ingress/nginx" } },
      /deletes it with the Service ingress\/nginx.\nFix: .*first annotate.*\n.*--remove tags.k8s-azure-service/,
    ],
    [{ tags: { service: "ingress/nginx" } }, /--remove tags.service/],
    [{ tags: { "aks-managed-type": "aks-slb-managed-outbound-ip" } }, /AKS made for the cluster's own traffic/],
    [
      attachedTo("rg-vm", "networkInterfaces/nic/ipConfigurations/a"),
      /attached to .*\/networkInterfaces\/nic\.\nFix: .*ends the traffic/,
    ],
    [attachedTo("MC_other", "loadBalancers/kubernetes/frontendIPConfigurations/a"), /attached to .*MC_other/],
    [{ natGateway: { id: networkId("rg-net", "natGateways/nat") } }, /attached to .*natGateways\/nat/],
    [{ sku: { name: "Standard", tier: "Global" } }, /has the Global tier/],
  ])("is refused with %j", async (ip, message) => {
    const { arm } = azureWith();
    putIp(arm, ip);
    expect(await refusalOf(arm, { edge }, PREVIEW)).toMatch(message);
  });

  test("passes once the tag is gone, also while this cluster's load balancer uses it", async () => {
    const { arm, cluster } = azureWith();
    const own = attachedTo(
      cluster.outputs.nodeResourceGroup.toLowerCase(),
      "loadBalancers/kubernetes/frontendIPConfigurations/a",
    );
    const { outputs } = putIp(arm, { ...own, tags: { "k8s-azure-dns-label-service": "a/b" } });
    const run = await runStack(arm, { edge });
    expect(assignmentOf(run.named("main-edge-address")).task.edge.staticIp).toBe(outputs.ipAddress);
  });
});

describe("the NSG", () => {
  const ours = (arm) => arm.all("network:SecurityRule").filter(({ inputs }) => inputs.access === "Allow");
  const deny = (arm, securityRuleName, priority, more = {}) =>
    arm.put("network:SecurityRule", {
      ...arm.all("network:SecurityRule")[0].inputs,
      securityRuleName,
      priority,
      ...more,
    });

  test("is opened for the edge's address alone, once Azure has chosen it and before anything probes it", async () => {
    const { arm, aks } = inOwnSubnet();
    const run = await runStack(arm, { cluster: { aks }, edge: {} });
    expect(ours(arm)).toMatchObject([{ inputs: { destinationAddressPrefix: EDGE_ADDRESS, priority: 999 } }]);
    expect(assignmentOf(run.named("main-edge-assigned")).task.probe).toBe(false);
    expect(ofType(run, "SecurityRule")[0].dependsOn).toContain("main-edge-assigned");
    expect(run.named("main-edge-address").request.dependenciesList).toContainEqual(
      expect.stringContaining("SecurityRule"),
    );
  });

  test("names each deny that our rule overrides, until the user has agreed", async () => {
    const { arm, aks } = inOwnSubnet();
    deny(arm, "abusers", 2000, { sourceAddressPrefix: "203.0.113.0/24" });
    const warningsWith = async (securityRule, options) =>
      (await runStack(arm, { cluster: { aks: { ...aks, securityRule } }, edge: {} }, options)).warnings;
    const named = expect.stringContaining("overrides what these deny: deny-all (1000), abusers (2000)");
    expect(await warningsWith(true, {})).toEqual([named]);
    expect(await warningsWith(undefined, PREVIEW)).toEqual([named]);
    expect(await warningsWith(true, PREVIEW)).toEqual([]);
  });

  test("is not reopened, unasked, past a deny that somebody has put ahead of our rule", async () => {
    const { arm, aks } = inOwnSubnet();
    await runStack(arm, { cluster: { aks }, edge: {} });
    deny(arm, "incident", 200, { destinationAddressPrefix: EDGE_ADDRESS });
    expect(await refusalOf(arm, { cluster: { aks }, edge: {} }, PREVIEW)).toMatch(
      /ahead of our rule: incident \(200\).\nFix: set cluster.aks.securityRule/,
    );
    const agreed = await runStack(arm, { cluster: { aks: { ...aks, securityRule: true } }, edge: {} }, PREVIEW);
    expect(ofType(agreed, "SecurityRule")[0].inputs.priority).toBe(199);
    expect(agreed.warnings.join()).toContain("incident (200)");
  });

  test.each(["VirtualNetwork", "10.1.0.0/16", "198.51.100.0/24"])(
    "keeps a deny for %s ahead, which is not the edge's address",
    async (destinationAddressPrefix) => {
      const { arm, aks } = inOwnSubnet();
      deny(arm, "other", 200, { destinationAddressPrefix });
      arm.put("network:PublicIPAddress", { publicIpAddressName: "pip", resourceGroupName: "rg-data" });
      await runStack(arm, {
        cluster: { aks },
        edge: { publicIp: { ...IN_GROUP.publicIp, name: "pip", existing: true } },
      });
      expect(ours(arm)).toMatchObject([{ inputs: { priority: 999 } }]);
    },
  );

  test("keeps its rule behind a deny for another address than the one that Azure chose", async () => {
    const { arm, aks } = inOwnSubnet();
    await runStack(arm, { cluster: { aks }, edge: {} });
    deny(arm, "other", 200, { destinationAddressPrefix: "198.51.100.9" });
    const preview = await runStack(arm, { cluster: { aks }, edge: {} }, PREVIEW);
    expect(ofType(preview, "SecurityRule")[0].inputs.priority).toBe(999);
  });

  test("is opened for nothing where the edge has only a host name", async () => {
    const { arm, aks } = inOwnSubnet();
    const run = await runStack(
      arm,
      { cluster: { aks }, edge: {} },
      { results: { "await-address": ["edge.alb.test"] } },
    );
    expect(ours(arm)).toMatchObject([{ inputs: { destinationAddressPrefix: "192.0.2.0" } }]);
    expect(run.warnings.join()).toContain("opens nothing");
  });

  test("is neither read nor written with securityRule false", async () => {
    const { arm, aks } = inOwnSubnet();
    const run = await runStack(arm, { cluster: { aks: { ...aks, securityRule: false } }, edge: {} });
    expect([arm.calls.filter((call) => call.includes("Security")), run.warnings]).toEqual([[], []]);
    expect(assignmentsIn(arm)).toHaveLength(1);
  });
});

test("a public edge is warned of where the cluster's traffic leaves through a route table", async () => {
  const { arm } = azureWith({ networkProfile: { outboundType: "userDefinedRouting" } });
  expect((await runStack(arm, { edge: {} }, PREVIEW)).warnings.join()).toContain("userDefinedRouting");
  expect((await runStack(arm, { edge: { internal: true } }, PREVIEW)).warnings).toEqual([]);
});

describe("an internal edge", () => {
  const edges = { inner: { internal: true } };

  test("gets the role on the nodes' subnet and on one of its own, which must exist, and no NSG rule", async () => {
    const { arm, aks, cluster, subnetId } = inOwnSubnet();
    const settings = {
      cluster: { aks },
      edges: { inner: { internal: true, serviceAnnotations: { [OWN_SUBNET]: "ingress" } } },
    };
    expect(await refusalOf(arm, settings)).toMatch(/subnet vnet\/ingress.*\n.*\n.*edges.inner.serviceAnnotations/);
    const own = arm.put("network:Subnet", {
      resourceGroupName: "rg-net",
      virtualNetworkName: "vnet",
      subnetName: "ingress",
    });
    const run = await runStack(arm, settings);
    expect([subnetId, own.id].map((id) => arm.holds(cluster.controlPlane, ROLES.network, id))).toEqual([true, true]);
    expect(run.before("main-edges.inner-address")).toContain("main-azure-subnet/ingress");
    expect(ofType(run, "SecurityRule")).toEqual([]);
  });

  test("in the user's own subnet is refused without subnetId, unless the cluster holds a role there", async () => {
    const { arm, cluster, subnetId } = inOwnSubnet();
    expect(await refusalOf(arm, { edges }, PREVIEW)).toContain(`set cluster.aks.subnetId to ${subnetId}`);
    putAssignment(arm, subnetId, cluster.controlPlane, ROLES.network);
    expect(ofType(await runStack(arm, { edges }), "Gateway")).toHaveLength(1);
  });

  test("needs no role in a network that AKS manages", async () => {
    const run = await runStack(azureWith().arm, { edges });
    expect([ofType(run, "Gateway").length, ofType(run, "RoleAssignment").length]).toEqual([1, 0]);
  });
});

describe("named edges", () => {
  test("each have their own IP, label and rule, and share one role on their group", async () => {
    const { arm, aks } = inOwnSubnet();
    const run = await runStack(arm, () => ({
      cluster: { aks },
      edge: IN_GROUP,
      edges: { next: { dnsLabel: "next", publicIp: { resourceGroup: pulumi.output("RG-Data") } } },
      sites: { shop: { edges: ["next"], acme: ACME } },
    }));
    const ips = arm.all("network:PublicIPAddress").map(({ outputs }) => outputs);
    const next = ips.find(({ dnsSettings }) => dnsSettings?.domainNameLabel === "next");
    expect(assignmentOf(run.named("main-edges.next-address")).task.edge.staticIp).toBe(next.ipAddress);
    expect(JSON.stringify(run.resources.map(({ inputs }) => inputs))).toContain(`azure-pip-name":"${next.name}"`);
    const rules = ofType(run, "SecurityRule").map(({ inputs }) => inputs.destinationAddressPrefix);
    expect(rules.sort()).toEqual(ips.map(({ ipAddress }) => ipAddress).sort());
    expect([ips.length, assignmentsIn(arm).length]).toEqual([2, 2]);
    expect(run.outputs.sites.shop.url).toBe("https://next.westeurope.cloudapp.azure.com");
  });

  test("keep that role under its name when the first of them goes", async () => {
    const namesFor = async (settings) =>
      ofType(await runStack(azureWith().arm, settings, PREVIEW), "RoleAssignment").map(({ name }) => name);
    const edges = { next: IN_GROUP };
    expect(await namesFor({ edge: IN_GROUP, edges })).toEqual(["main-azure-ip-role/group/rg-data"]);
    expect(await namesFor({ edges })).toEqual(["main-azure-ip-role/group/rg-data"]);
  });
});

describe("sites in Azure DNS", () => {
  const zone = (name) => ({ zone: name, resourceGroup: `rg-${name.replace(".", "-")}` });
  const site = (host, more = {}) => ({ hosts: [host], azureDns: zone(host.split(".").slice(-2).join(".")), ...more });
  const putZones = (arm) =>
    ["example.org", "example.net"].map((name) =>
      arm.put("dns:Zone", { zoneName: name, resourceGroupName: zone(name).resourceGroup }),
    );

  test("get their records in their own zones, each from its own edge, before they are checked", async () => {
    const { arm } = azureWith();
    putZones(arm);
    const run = await runStack(arm, {
      https: site("example.org", { acme: ACME }),
      edges: { next: {} },
      sites: { api: site("api.example.org"), shop: site("shop.example.net", { edges: ["next"] }) },
    });
    const records = arm.all("dns:RecordSet").map(({ inputs }) => `${inputs.relativeRecordSetName} ${inputs.zoneName}`);
    expect(records.sort()).toEqual(["@ example.org", "api example.org", "shop example.net"]);
    expect(run.named("main-azure-dns/shop.example.net").dependsOn).toContain("main-edges.next-address");
    expect(run.named("main-azure-dns/api.example.org").dependsOn).not.toContain("main-edges.next-address");
    expect(run.before("main-sites-served")).toContain("main-azure-dns/shop.example.net");
    expect(arm.all("managedidentity:UserAssignedIdentity")).toEqual([]);
  });

  test.each([
    ["that of https", { https: site("example.org", { acme: DNS01 }) }, {}],
    ["one of their own", {}, { acme: DNS01 }],
  ])("solve DNS-01 with one identity for each zone, where their issuer is %s", async (_, https, own) => {
    const { arm } = azureWith();
    const zones = putZones(arm);
    const sites = { api: site("api.example.org", own), a: site("a.example.net", own), b: site("b.example.net", own) };
    const [issuer, ...others] = ofType(await runStack(arm, { ...https, sites }), "ClusterIssuer");
    const identities = arm.all("managedidentity:UserAssignedIdentity").map(({ outputs }) => outputs);
    expect([others.length, identities.length, assignmentsIn(arm).length]).toEqual([0, 2, 2]);
    for (const { id, inputs } of zones) {
      const { dns01 } = issuer.inputs.spec.acme.solvers.find(
        ({ selector }) => selector.dnsZones.join() === inputs.zoneName,
      );
      expect(dns01.azureDNS).toMatchObject({
        hostedZoneName: inputs.zoneName,
        resourceGroupName: inputs.resourceGroupName,
      });
      const { principalId } = identities.find(({ clientId }) => clientId === dns01.azureDNS.managedIdentity.clientID);
      expect(arm.holds(principalId, ROLES.dnsZone, id)).toBe(true);
    }
  });

  const publicIp = { name: "pip", resourceGroup: "rg" };
  test.each([
    [{ edge: { publicIp }, edges: { next: { publicIp } } }, /edges.next.publicIp .*\n.*edge has this one/],
    [
      { edge: { dnsLabel: "app" }, edges: { next: { dnsLabel: "app" } } },
      /edges.next.dnsLabel .*\n.*edge has this one/,
    ],
    [{ edges: { inner: { internal: true, publicIp } } }, /edges.inner.publicIp .*\n.*no public IP/],
    [{ cluster: { context: "dev" }, edges: { next: { publicIp } } }, /edges.next.publicIp .*\n.*set cluster.aks/],
    [{ sites: { a: site("a.example.org", { acme: ACME, azureDns: zone("example.net") }) } }, /holds sites.a.hosts/],
    [
      { https: site("example.org", { acme: DNS01 }), sites: { a: { hosts: ["a.example.net"] } } },
      /sites.a.hosts\[0\] .*\n.*only names in example.org/,
    ],
    [
      {
        https: site("example.org", { acme: ACME }),
        sites: { a: site("a.example.org", { azureDns: { zone: "example.org", resourceGroup: "rg-old" } }) },
      },
      /sites.a.azureDns.resourceGroup .*\n.*names the same zone/,
    ],
  ])("%j is one clear problem", async (settings, problem) => {
    const { message } = await failureOf(() => parseSettings({ ...AKS, ...settings }));
    expect(message).toMatch(problem);
    expect(message).toMatch(/^1 setting is wrong/);
  });
});

import { chmodSync } from "node:fs";
import { ManagedCluster } from "@pulumi/azure-native/containerservice";
import * as pulumi from "@pulumi/pulumi";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { NOT_KNOWN_YET } from "../../../../config/azure/values";
import { entraKubeconfig, kubeloginScript } from "../../../sandbox/stand-ins/azure/aks";
import { OTHER_SUBSCRIPTION, SUBSCRIPTION, TENANT } from "../../../sandbox/stand-ins/azure/directory";
import { assignmentsIn, putCluster, putGuardedSubnet, ROLES } from "../../../sandbox/stand-ins/azure/estate";
import { folderWith } from "../../fixtures/files";
import { TOKEN } from "../../fixtures/kubeconfig";
import { assignmentOf, EDGE_ADDRESS, isSecret, taintedCluster } from "../../stand-ins/engine";
import { serveApi } from "../../stand-ins/loopback";
import { AKS, azureWith, inOwnSubnet, ofType, REGISTRY, refusalOf, runStack, SITE, STORAGE } from "./world";

const PREFIX = "service.beta.kubernetes.io/azure-";
const ACME = { server: "production" };
const ZONE = { zone: "example.org", resourceGroup: "rg-dns" };
const DNS01 = { hosts: ["example.org", "*.example.org"], acme: { ...ACME, challenge: "dns-01" }, azureDns: ZONE };
const NGINX = { controller: "ingress-nginx" };
const NGINX_SERVICE = "main-ingress-nginx/Service/ingress-nginx/ingress-nginx-controller";
const IP = { name: "pip-edge", resourceGroup: "rg-data" };

const putZone = (arm) => arm.put("dns:Zone", { zoneName: "example.org", resourceGroupName: "rg-dns" });
const putIp = (arm, more = {}) =>
  arm.put("network:PublicIPAddress", { publicIpAddressName: "pip-edge", resourceGroupName: "rg-data", ...more });

describe("cluster.aks", () => {
  test("gives the provider and the checks Azure's credentials as a secret, and places add-ons on the system pool", async () => {
    const run = await runStack(azureWith().arm, { addons: { "cert-manager": true } });
    expect(ofType(run, "kubernetes")[0].inputs.kubeconfig).toSatisfy(isSecret);
    const inClear = JSON.stringify(run.resources, (_, value) => (isSecret(value) ? "[secret]" : value));
    expect(JSON.stringify(run.named("main-cert-manager-ready").inputs.stdin)).toContain(TOKEN);
    expect(JSON.stringify(JSON.parse(inClear).map(({ inputs }) => inputs))).not.toContain(TOKEN);
    const { spec } = run.named("main-cert-manager/Deployment/cert-manager/cert-manager").inputs.spec.template;
    expect(spec.nodeSelector).toMatchObject({ "kubernetes.azure.com/mode": "system" });
  });

  test("keeps the admissions enforcer off HNC's webhooks too, whose CA is known only later", async () => {
    const run = await runStack(azureWith().arm, { addons: { hnc: true } });
    const { metadata, webhooks } = run.named("main-hnc/ValidatingWebhookConfiguration/hnc-validating").inputs;
    expect(metadata.annotations["admissions.enforcer/disabled"]).toBe("true");
    expect(webhooks[0].namespaceSelector.matchExpressions.map(({ key }) => key)).toContain("control-plane");
  });

  test("a grant that is given a name keeps its place in the state, unless another grant has that now", async () => {
    const aliasesOf = async (...grants) =>
      ofType(await runStack(azureWith().arm, { grants }), "RoleAssignment").map(({ request }) =>
        JSON.stringify([request.aliasesList, request.aliasurnsList]),
      );
    const derived = "kubelet/storage/stdata/Storage Blob Data Contributor";
    expect(await aliasesOf({ ...STORAGE, name: "data" })).toEqual([expect.stringContaining(derived)]);
    expect(await aliasesOf({ ...STORAGE, name: "data" }, STORAGE)).toEqual([expect.not.stringContaining(derived)]);
  });

  test("on Entra ID logs in unattended, and names a missing kubelogin", async () => {
    const { arm } = azureWith();
    arm.kubeconfig = entraKubeconfig(JSON.parse(await serveApi(taintedCluster())).clusters[0].cluster);
    onTestFinished(() => void vi.unstubAllEnvs());
    vi.stubEnv("PATH", folderWith());
    expect(await refusalOf(arm, {})).toMatch(/kubelogin is not installed\nFix: .*az aks install-cli/);

    const programs = folderWith({ kubelogin: kubeloginScript(TOKEN) });
    chmodSync(`${programs}/kubelogin`, 0o755);
    vi.stubEnv("PATH", programs);
    expect(ofType(await runStack(arm, {}), "kubernetes")).toHaveLength(1);
  });

  test("is named when it is not there, is stopped, or the login fails", async () => {
    const { arm } = azureWith({}, { powerState: { code: "Stopped" } });
    const elsewhere = { cluster: { aks: { name: "aks", resourceGroup: "rg-data" } }, grants: [STORAGE] };
    const missing = await refusalOf(arm, elsewhere);
    expect(missing.split(`AKS cluster aks in resource group rg-data of subscription ${SUBSCRIPTION}`)).toHaveLength(2);
    expect(await refusalOf(arm, {})).toContain("is stopped.\nFix: az aks start --name aks --resource-group rg-cluster");
    arm.invoke = () => {
      throw new Error("no account is logged in");
    };
    expect(await refusalOf(arm, {})).toMatch(/Cannot log in to Azure.\n.*no account is logged in\nFix: run az login/);
  });

  test("makes nothing in Azure when the Kubernetes preflight refuses", async () => {
    const { arm } = azureWith();
    const settings = { placement: { pool: "any" }, addons: { "cert-manager": true }, grants: [STORAGE] };
    expect(await refusalOf(arm, settings)).toContain("cannot be scheduled");
    expect(assignmentsIn(arm)).toEqual([]);
  });

  test.each([
    [{ identityProfile: undefined }, { grants: [REGISTRY] }, /has no kubelet identity.*\n.*--enable-managed-identity/],
    [
      { oidcIssuerProfile: { enabled: false } },
      { identities: SITE },
      /has the OIDC issuer turned off, which identities.site needs/,
    ],
    [{ securityProfile: {} }, { identities: SITE }, /has workload identity turned off.*\n.*--enable-workload-identity/],
    [{ securityProfile: {} }, { https: DNS01 }, /has workload identity turned off, which https.azureDns needs/],
    [{ identity: undefined }, { edge: { publicIp: IP } }, /has no managed identity.*\n.*edge.publicIp.grantRole/],
  ])("with %j refuses %j, and skips nothing", async (lacks, settings, error) => {
    const { arm } = azureWith({}, lacks);
    putZone(arm);
    expect(await refusalOf(arm, settings)).toMatch(error);
  });
});

describe("an identity", () => {
  test("trusts one ServiceAccount of this cluster, and its outputs are all that the app needs", async () => {
    const { arm, cluster } = azureWith();
    const { outputs } = await runStack(arm, { identities: SITE });
    const [{ id, outputs: made }] = arm.all("managedidentity:UserAssignedIdentity");
    const [credential] = arm.all("managedidentity:FederatedIdentityCredential");
    expect(credential.id).toContain(id);
    expect(credential.inputs).toMatchObject({
      issuer: cluster.outputs.oidcIssuerProfile.issuerURL,
      subject: "system:serviceaccount:web:site",
      audiences: ["api://AzureADTokenExchange"],
    });
    expect(outputs.identities.site).toEqual({
      clientId: made.clientId,
      principalId: made.principalId,
      tenantId: TENANT,
      serviceAccount: "web/site",
      serviceAccountAnnotations: {
        "azure.workload.identity/client-id": made.clientId,
        "azure.workload.identity/tenant-id": TENANT,
      },
      podLabels: { "azure.workload.identity/use": "true" },
    });
  });

  test("goes to the group and the subscription that are named, which must exist", async () => {
    const { arm } = azureWith();
    const identities = { site: { ...SITE.site, subscriptionId: OTHER_SUBSCRIPTION } };
    expect(await refusalOf(arm, { identities })).toContain(
      `Cannot read resource group rg-cluster of subscription ${OTHER_SUBSCRIPTION}`,
    );
    const group = arm.put("resources:ResourceGroup", {
      resourceGroupName: "rg-cluster",
      subscriptionId: OTHER_SUBSCRIPTION,
    });
    await runStack(arm, { identities });
    expect(arm.all("managedidentity:UserAssignedIdentity")[0].id).toContain(group.id);
  });
});

test("clusters of one name, in two groups and two subscriptions, share no identity, assignment, rule or IP", async () => {
  const { arm, subnetId } = inOwnSubnet();
  const places = [
    ["rg-a", SUBSCRIPTION],
    ["rg-b", SUBSCRIPTION],
    ["rg-a", OTHER_SUBSCRIPTION],
  ];
  for (const [resourceGroup, subscriptionId] of places) {
    putCluster(arm, "aks", resourceGroup, { subscriptionId, agentPoolProfiles: [{ vnetSubnetID: subnetId }] });
    arm.put("resources:ResourceGroup", { resourceGroupName: "rg-data", subscriptionId });
    await runStack(arm, {
      cluster: { aks: { name: "aks", resourceGroup, subscriptionId, subnetId } },
      edge: { ...NGINX, publicIp: { resourceGroup: "rg-data" } },
      identities: SITE,
      grants: [STORAGE, { ...STORAGE, to: "site" }],
    });
  }
  expect(arm.all("managedidentity:UserAssignedIdentity")).toHaveLength(3);
  expect(arm.all("network:PublicIPAddress")).toHaveLength(3);
  expect(arm.all("network:SecurityRule").map(({ inputs }) => inputs.priority)).toEqual([1000, 999, 998, 997]);
  expect(assignmentsIn(arm)).toHaveLength(12);
});

describe("the edge", () => {
  test("takes its label on the address that it has, and that name is the default host", async () => {
    const { arm } = azureWith({ location: "North Europe" });
    const run = await runStack(arm, { edge: { ...NGINX, dnsLabel: "my-app" }, https: { acme: ACME } });
    const azure = Object.entries(run.named(NGINX_SERVICE).inputs.metadata.annotations).filter(([key]) =>
      /azure-(dns|pip)/.test(key),
    );
    expect(azure).toEqual([[`${PREFIX}dns-label-name`, "my-app"]]);
    expect(run.outputs.endpoint.url).toBe("https://my-app.northeurope.cloudapp.azure.com");
    const elsewhere = {
      edge: { dnsLabel: "my-app" },
      https: { acme: ACME, hosts: ["my-app.eastus.cloudapp.azure.com"] },
    };
    expect(await refusalOf(arm, elsewhere)).toContain("use my-app.northeurope.cloudapp.azure.com");
  });

  test.each([
    ["ingress-nginx", { controller: "ingress-nginx" }, NGINX_SERVICE],
    ["envoy-gateway", {}, "main-edge/Gateway/cluster-addons/cluster-addons"],
  ])("on %s waits for the roles, the rule and the IP", async (_, controller, balancer) => {
    const { arm, aks, cluster, subnetId } = inOwnSubnet();
    const run = await runStack(arm, { cluster: { aks }, edge: { ...controller, publicIp: IP, dnsLabel: "my-app" } });
    const urns = new Set(run.named(balancer).request.dependenciesList);
    for (const urn of urns) {
      const resource = run.resources.find(({ type, name }) => urn.endsWith(`${type}::${name}`));
      for (const further of resource.request.dependenciesList) urns.add(further);
    }
    const azure = [...urns].flatMap((urn) => /azure-native:\w+:(\w+)/.exec(urn)?.[1] ?? []);
    expect(azure.sort()).toEqual(["PublicIPAddress", "RoleAssignment", "RoleAssignment", "SecurityRule"]);
    const held = { principal: cluster.controlPlane, role: ROLES.network };
    expect(assignmentsIn(arm)).toContainEqual({ ...held, scope: subnetId });
    expect(assignmentsIn(arm)).toContainEqual({
      ...held,
      scope: `/subscriptions/${SUBSCRIPTION}/resourceGroups/rg-data`,
    });
    const [ip] = ofType(run, "PublicIPAddress");
    expect(ip.request.retainondelete).toBe(true);
    const { ipAddress } = arm.all("network:PublicIPAddress")[0].outputs;
    expect(assignmentOf(run.named("main-edge-address")).task.edge.staticIp).toBe(ipAddress);
    expect(ip.inputs).toMatchObject({ sku: { name: "Standard" }, dnsSettings: { domainNameLabel: "my-app" } });
    const written = JSON.stringify(run.resources.map(({ inputs }) => inputs));
    expect(written).toContain(`"${PREFIX}pip-name":"pip-edge"`);
    expect(written).not.toContain("dns-label-name");
  });

  test("gives a user-assigned cluster identity the role, and the rule goes to the NSG's subscription", async () => {
    const { arm, aks, subnetId } = inOwnSubnet({ subscriptionId: OTHER_SUBSCRIPTION });
    const principalId = arm.newPrincipal();
    const identity = { userAssignedIdentities: { "/some/id": { principalId } } };
    putCluster(
      arm,
      "aks",
      "rg-cluster",
      { agentPoolProfiles: [{ vnetSubnetID: subnetId.toUpperCase() }] },
      { identity },
    );
    await runStack(arm, { cluster: { aks }, edge: NGINX });
    expect(assignmentsIn(arm)).toMatchObject([{ principal: principalId }]);
    expect(arm.all("network:SecurityRule")[1]).toMatchObject({
      id: expect.stringContaining(OTHER_SUBSCRIPTION),
      inputs: { destinationAddressPrefix: EDGE_ADDRESS, sourceAddressPrefix: "Internet" },
    });
  });

  test("opens no port for an internal load balancer or no edge, and leaves roles to a user who asks", async () => {
    const { arm, aks } = inOwnSubnet();
    const cluster = { aks: { ...aks, grantSubnetRole: false } };
    await runStack(arm, {
      cluster,
      edge: { ...NGINX, serviceAnnotations: { [`${PREFIX}load-balancer-internal`]: "true" } },
    });
    await runStack(arm, { cluster });
    await runStack(arm, { edge: { ...NGINX, publicIp: { ...IP, grantRole: false } } });
    expect(arm.all("network:SecurityRule")).toHaveLength(1);
    expect(assignmentsIn(arm)).toEqual([]);
  });

  test("refuses a subnet that holds none of the nodes", async () => {
    const { arm, aks, subnetId } = inOwnSubnet();
    const cluster = { aks: { ...aks, subnetId: putGuardedSubnet(arm, "rg-other") } };
    expect(await refusalOf(arm, { cluster })).toContain(`set cluster.aks.subnetId to ${subnetId}`);
  });

  test("imports the IP that it made earlier, and refuses one of that name that it did not", async () => {
    const { arm } = azureWith();
    const edge = { ...NGINX, publicIp: { ...IP, grantRole: false } };
    await runStack(arm, { edge });
    const [kept] = arm.all("network:PublicIPAddress");
    expect(ofType(await runStack(arm, { edge }), "PublicIPAddress")[0].request.importid).toBe(kept.id);
    putCluster(arm, "aks", "rg-b");
    expect(await refusalOf(arm, { cluster: { aks: { name: "aks", resourceGroup: "rg-b" } }, edge })).toContain(
      "belongs to the cluster rg-cluster/aks",
    );
    putIp(arm);
    expect(await refusalOf(arm, { edge })).toMatch(/was not made by cluster-addons.\n.*existing/);
  });

  test("uses an existing IP as it is, if the load balancer can", async () => {
    const { arm } = azureWith();
    const edge = { ...NGINX, dnsLabel: "my-app", publicIp: { ...IP, existing: true } };
    expect(await refusalOf(arm, { edge })).toContain("Cannot read public IP pip-edge in resource group rg-data");
    putIp(arm, { location: "eastus", sku: { name: "Basic" } });
    expect(await refusalOf(arm, { edge })).toContain("is in eastus and has the Basic SKU");
    putIp(arm, { dnsSettings: { domainNameLabel: "theirs" } });
    expect(await refusalOf(arm, { edge })).toContain("has the DNS label theirs");
    const far = { ...edge, publicIp: { ...IP, subscriptionId: OTHER_SUBSCRIPTION } };
    expect(await refusalOf(arm, { edge: far })).toContain("use an IP in the cluster's subscription");
    putIp(arm);
    const run = await runStack(arm, { edge });
    expect(ofType(run, "PublicIPAddress")).toEqual([]);
    expect(run.named(NGINX_SERVICE).inputs.metadata.annotations).toMatchObject({
      [`${PREFIX}dns-label-name`]: "my-app",
      [`${PREFIX}pip-name`]: "pip-edge",
      [`${PREFIX}load-balancer-resource-group`]: "rg-data",
    });
  });
});

describe("https.azureDns", () => {
  test("writes the zone's hosts before the gate, and makes no identity for HTTP-01", async () => {
    const { arm } = azureWith();
    putZone(arm);
    const run = await runStack(arm, {
      https: { hosts: ["example.org", "a.b.example.org", "notexample.org"], acme: ACME, azureDns: ZONE },
    });
    const records = arm.all("dns:RecordSet").map(({ inputs }) => [inputs.relativeRecordSetName, inputs.aRecords]);
    expect(Object.fromEntries(records)).toEqual({
      "@": [{ ipv4Address: EDGE_ADDRESS }],
      "a.b": [{ ipv4Address: EDGE_ADDRESS }],
    });
    expect(run.before("main-https-gate")).toContain("main-azure-dns/example.org");
    expect(arm.all("managedidentity:UserAssignedIdentity")).toEqual([]);
  });

  test("for DNS-01 gives cert-manager an identity with a role on that zone alone, before the issuer exists", async () => {
    const { arm } = azureWith();
    const zone = putZone(arm);
    const run = await runStack(arm, { https: DNS01 });
    const [{ outputs: identity }] = arm.all("managedidentity:UserAssignedIdentity");
    expect(assignmentsIn(arm)).toEqual([{ scope: zone.id, principal: identity.principalId, role: ROLES.dnsZone }]);
    expect(arm.all("managedidentity:FederatedIdentityCredential")[0].inputs.subject).toBe(
      "system:serviceaccount:cert-manager:cert-manager",
    );
    const [issuer] = ofType(run, "ClusterIssuer");
    const managedIdentity = { clientID: identity.clientId };
    const azureDNS = {
      hostedZoneName: "example.org",
      resourceGroupName: "rg-dns",
      subscriptionID: SUBSCRIPTION,
      managedIdentity,
    };
    expect(issuer.inputs.spec.acme.solvers).toEqual([{ dns01: { azureDNS } }]);
    expect(issuer.request.dependenciesList).toContainEqual(expect.stringContaining("RoleAssignment"));
    const { template } = run.named("main-cert-manager/Deployment/cert-manager/cert-manager").inputs.spec;
    expect(template.metadata.labels).toMatchObject({ "azure.workload.identity/use": "true" });
    expect(template.spec.containers[0].args).not.toContain("--enable-gateway-api");
  });

  test("refuses a wrong group, and a record that somebody else wrote", async () => {
    const { arm } = azureWith();
    const { inputs } = putZone(arm);
    const https = { hosts: ["www.example.org"], acme: ACME, azureDns: ZONE };
    const wrong = { ...https, azureDns: { ...ZONE, resourceGroup: "rg-data" } };
    expect(await refusalOf(arm, { https: wrong })).toContain("DNS zone example.org in resource group rg-data");
    arm.put("dns:RecordSet", { ...inputs, recordType: "CNAME", relativeRecordSetName: "www" });
    expect(await refusalOf(arm, { https })).toContain("already has a record www.example.org of type CNAME");
  });
});

describe("a cluster that the same program creates", () => {
  test("is marked as unknown in the way that Pulumi marks it", () => {
    expect(NOT_KNOWN_YET).toBe(pulumi.runtime.unknownValue);
  });

  const settings = () => {
    const made = new ManagedCluster("cluster", { resourceName: "new", resourceGroupName: "rg-cluster" });
    return {
      cluster: { aks: { name: made.name, resourceGroup: "rg-cluster" } },
      edge: { dnsLabel: "my-app", publicIp: { resourceGroup: "rg-data" } },
      https: { acme: ACME, routes: [{ namespace: "web", service: "site", port: 80 }] },
      grants: [STORAGE, REGISTRY],
    };
  };

  test("has every resource in its first preview, under the name that the update gives it", async () => {
    const { arm } = azureWith();
    const namesIn = ({ resources }) => resources.map(({ type, name }) => `${type} ${name}`).sort();
    const preview = await runStack(arm, settings, { preview: true });
    const update = await runStack(arm, settings);
    expect(ofType(preview, "RoleAssignment")).toHaveLength(3);
    expect(namesIn(preview)).toEqual(namesIn(update));
    expect(ofType(update, "kubernetes")[0].dependsOn).toContain("cluster");
  });

  test("does not keep that preview from finding a wrong resource group", async () => {
    const wrong = () => ({ ...settings(), grants: [{ ...STORAGE, storageResourceGroup: "rg-typo" }] });
    await expect(runStack(azureWith().arm, wrong, { preview: true })).rejects.toThrow("in resource group rg-typo");
  });

  test("may get workload identity in the same update: its preview warns, and only the update is refused", async () => {
    const { arm } = azureWith({}, { securityProfile: {} });
    const managed = () => ({ cluster: { aks: { ...AKS.cluster.aks, name: pulumi.output("aks") } }, identities: SITE });
    const preview = await runStack(arm, managed, { preview: true });
    expect(preview.warnings.join()).toMatch(/Unless this update changes that.*workload identity turned off/);
    expect(ofType(preview, "FederatedIdentityCredential")[0].inputs.issuer).toBe(NOT_KNOWN_YET);
    expect(await refusalOf(arm, managed)).toContain("workload identity turned off");
    expect(await refusalOf(arm, { identities: SITE }, { preview: true })).toContain("workload identity turned off");
  });

  test("cannot stand for a setting that takes no Output", async () => {
    const message = await refusalOf(azureWith().arm, () => ({ edge: { dnsLabel: pulumi.output("my-app") } }));
    expect(message).toContain("edge.dnsLabel is an Output");
  });
});

// The real engine, Kubernetes provider and controllers. Azure, kubelogin and what AKS does around a cluster are stand-ins.

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { readStackFile } from "../../cli/stack-file";
import { withAzureSolver } from "../../plan/site/issuer";
import { visit } from "../demo/visitor";
import { startSandbox } from "../sandbox";
import { checkout } from "../sandbox/checkout";
import { enforceAdmissions } from "../sandbox/stand-ins/azure/aks";
import { OTHER_SUBSCRIPTION, SUBSCRIPTION, TENANT } from "../sandbox/stand-ins/azure/directory";
import {
  assignmentsIn,
  putAccount,
  putAssignment,
  putCluster,
  putGuardedSubnet,
  putRegistry,
  ROLES,
} from "../sandbox/stand-ins/azure/estate";
import { planOf } from "../unit/fixtures/plans";
import { hasReleases } from "../upstream";
import { programIn } from "./linked-package";
import { APP, errorOf, expectOnSystemNode, expectQuiet, expectSite, manifestIn, succeeded } from "./scenario";

const CLUSTER = { cluster: { aks: { name: "aks-blast", resourceGroup: "rg-cluster" } } };
const STORAGE = { to: "kubelet", storageAccount: "stdata", storageResourceGroup: "rg-data" };

let sandbox, arm, cluster, account, registry;

beforeAll(async () => {
  sandbox = await startSandbox({ https: true, azure: true });
  arm = sandbox.arm;
  cluster = putCluster(arm, "aks-blast", "rg-cluster");
  account = putAccount(arm, "stdata", "rg-data");
  registry = putRegistry(arm, "acrprod", "rg-shared");
});
afterAll(() => sandbox?.stop());

/** An example's settings, with the sandbox's CA and an app behind its routes. */
async function example(name, https = {}) {
  const { settings } = await readStackFile(join(checkout, `examples/Pulumi.${name}.yaml`));
  const { url, caBundle, root } = sandbox.acme;
  const ca = { acme: { server: url, caBundle }, trustBundle: root };
  return { ...settings, addons: { site: APP }, https: { ...settings.https, ...ca, ...https } };
}

const loadBalancers = async () => (await sandbox.list("services")).filter(({ spec }) => spec.type === "LoadBalancer");

describe("grants", () => {
  let stack;
  const onAccount = (role) => ({ scope: account.id, principal: cluster.kubelet, role });

  beforeAll(async () => {
    stack = await sandbox.stack("grants", CLUSTER);
  });

  test("a wrong resource group fails the preview, as a 404 and as a narrow login's 403, and nothing is assigned", async () => {
    const onRegistry = { to: "kubelet", registry: "acrprod", registryResourceGroup: "rg-shared" };
    stack.configure({ ...CLUSTER, grants: [onRegistry, { ...STORAGE, storageResourceGroup: "rg-cluster" }] });
    const tried = `storage account stdata in resource group rg-cluster of subscription ${SUBSCRIPTION}`;
    const notFound = errorOf(await stack.preview());
    expect(notFound).toContain(tried);
    expect(notFound).toMatch(/ResourceNotFound.*\n.*grants\[1\]\.storageResourceGroup/);

    const { reach } = arm;
    arm.reach = [cluster.id, account.id, registry.id];
    const forbidden = errorOf(await stack.preview());
    expect(forbidden).toContain(tried);
    expect(forbidden).toMatch(/AuthorizationFailed.*\n.*a wrong group too/);
    expect(errorOf(await stack.up(["--skip-preview"]))).toContain(tried);
    arm.reach = reach;
    expect(assignmentsIn(arm)).toEqual([]);
  });

  test("a login that may not assign roles is told which role it needs", async () => {
    stack.configure({ ...CLUSTER, grants: [STORAGE] });
    arm.mayAssignRoles = false;
    const result = await stack.up();
    arm.mayAssignRoles = true;
    expect(errorOf(result)).toMatch(/may not assign roles there.\n.*Role Based Access Control Administrator/);
  });

  test("a grant that is listed twice in different letter case is made once", async () => {
    const duplicate = {
      to: "Kubelet",
      storageAccount: "StData",
      storageResourceGroup: "RG-DATA",
      role: ROLES.blobContributor.toUpperCase(),
    };
    stack.configure({ ...CLUSTER, grants: [duplicate, STORAGE] });
    succeeded(await stack.up());
    expect(assignmentsIn(arm)).toEqual([onAccount(ROLES.blobContributor)]);
  });

  test("a new role replaces the assignment, with no moment in which there is none", async () => {
    const counts = [];
    arm.listeners.push(() => counts.push(assignmentsIn(arm).length));
    stack.configure({ ...CLUSTER, grants: [{ ...STORAGE, role: "Storage Blob Data Reader" }] });
    succeeded(await stack.up());
    arm.listeners.pop();
    expect(assignmentsIn(arm)).toEqual([onAccount(ROLES.blobReader)]);
    expect(counts).toEqual([2, 1]);
  });

  test("one that exists under another GUID fails the preview with its ID, and importId adopts it as it is", async () => {
    const theirs = putAssignment(arm, account.id, cluster.kubelet, ROLES.blobContributor, { description: "by hand" });
    stack.configure({ ...CLUSTER, grants: [STORAGE] });
    const error = errorOf(await stack.preview());
    expect(error).toContain(`Principal ${cluster.kubelet} already has Storage Blob Data Contributor on ${account.id}`);
    expect(error).toContain(`importId: ${theirs.id}`);
    // Where the preview cannot know, Azure's refusal gives the same ID.
    arm.mayListAssignments = false;
    const refused = errorOf(await stack.up());
    arm.mayListAssignments = true;
    expect(refused).toContain(theirs.id);

    stack.configure({ ...CLUSTER, grants: [{ ...STORAGE, importId: theirs.id }] });
    expect(succeeded(await stack.up()).output).toContain("1 imported");
    expect(arm.all("authorization:RoleAssignment")).toEqual([theirs]);
    await expectQuiet(stack);
  });

  test("after the admissions enforcer has run, a webhook with a selector is upgraded with no conflict", async () => {
    const webhooks = (timeoutSeconds) => ({
      apiVersion: "admissionregistration.k8s.io/v1",
      kind: "ValidatingWebhookConfiguration",
      metadata: { name: "policy" },
      webhooks: [
        {
          name: "policy.example.test",
          admissionReviewVersions: ["v1"],
          sideEffects: "None",
          failurePolicy: "Ignore",
          timeoutSeconds,
          clientConfig: {
            url: "https://policy.example.test",
            caBundle: Buffer.from(sandbox.acme.root).toString("base64"),
          },
          namespaceSelector: { matchExpressions: [{ key: "policy", operator: "Exists" }] },
        },
      ],
    });
    stack.configure({ ...CLUSTER, addons: { policy: { manifest: manifestIn(stack, "policy", [webhooks(5)]) } } });
    succeeded(await stack.up());
    await enforceAdmissions(sandbox);
    manifestIn(stack, "policy", [webhooks(6)]);
    succeeded(await stack.up());
    const [live] = (await sandbox.get("validatingwebhookconfiguration", "policy")).webhooks;
    expect(live.timeoutSeconds).toBe(6);
    const keys = live.namespaceSelector.matchExpressions.map(({ key }) => key);
    expect(keys).toEqual(["policy", "control-plane", "kubernetes.azure.com/managedby"]);
    succeeded(await stack.destroy());
    expect(assignmentsIn(arm)).toEqual([]);
  });
});

describe("StorageGrant in a program of its own", () => {
  let stack, settings;

  beforeAll(async () => {
    settings = { principalId: arm.newPrincipal(), group: "rg-data" };
    stack = await programIn(sandbox, "test/e2e/grant-program", settings);
  });

  test("a wrong group in an Output fails the preview, once and by name", async () => {
    stack.configure({ ...settings, group: "rg-typo" });
    expect(errorOf(await stack.preview()).split("storage account stdata in resource group rg-typo")).toHaveLength(2);
  });

  test("a RegistryGrant may have the same name", async () => {
    stack.configure({ ...settings, registry: "acrprod" });
    succeeded(await stack.up());
    expect(
      assignmentsIn(arm)
        .map(({ scope }) => scope)
        .sort(),
    ).toEqual([account.id, registry.id]);
  });

  test("a new role replaces the assignment", async () => {
    stack.configure(settings);
    succeeded(await stack.up());
    stack.configure({ ...settings, role: "Storage Blob Data Reader" });
    expect(succeeded(await stack.up()).output).toContain("1 replaced");
    expect(assignmentsIn(arm)).toEqual([
      { scope: account.id, principal: settings.principalId, role: ROLES.blobReader },
    ]);
    succeeded(await stack.destroy());
  });
});

describe.skipIf(!hasReleases)("the example of a tainted AKS cluster", () => {
  const host = "my-app.westeurope.cloudapp.azure.com";
  let stack;

  beforeAll(async () => {
    stack = await sandbox.stack("tainted", await example("aks-tainted"));
  });
  afterAll(async () => void succeeded(await stack.destroy()));

  test("one up gives placed add-ons, HTTPS on the cloudapp name, and both grants at their own scopes", async () => {
    const { output } = succeeded(await stack.up());
    expectOnSystemNode(sandbox, ["cert-manager-webhook", "ingress-nginx-controller", "cm-acme-http-solver"]);
    await expectSite([host], sandbox.acme.root);
    expect(assignmentsIn(arm)).toHaveLength(2);
    expect(assignmentsIn(arm)).toContainEqual({
      scope: account.id,
      principal: cluster.kubelet,
      role: ROLES.blobContributor,
    });
    expect(assignmentsIn(arm)).toContainEqual({ scope: registry.id, principal: cluster.kubelet, role: ROLES.acrPull });
    expect(await stack.outputs()).toMatchObject({
      endpoint: { state: "ready", verified: true, url: `https://${host}` },
      grants: [
        { principal: cluster.kubelet, role: "Storage Blob Data Contributor", scope: account.id },
        { principal: cluster.kubelet, role: "AcrPull", scope: registry.id },
      ],
    });
    expect(stack.stateText() + output).not.toMatch(/get-token|certificate-authority-data/);
    expect(stack.stateText()).not.toContain(stack.dir);
  });

  test("the admissions enforcer causes no drift", async () => {
    expect(await enforceAdmissions(sandbox)).toContain("MutatingWebhookConfiguration/cert-manager-webhook");
    await expectQuiet(stack);
  });
});

describe.skipIf(!hasReleases)("the example of a production cluster, over HTTP-01", () => {
  const hosts = ["example.org", "www.example.org"];
  /** How many load balancers there were whenever the network's roles, rule or IP changed. */
  const seen = [];
  let stack, settings, own, subnetId, address;

  beforeAll(async () => {
    subnetId = putGuardedSubnet(arm, "rg-net");
    own = putCluster(arm, "aks-prod", "rg-cluster", { agentPoolProfiles: [{ vnetSubnetID: subnetId }] });
    arm.put("resources:ResourceGroup", { resourceGroupName: "rg-ingress" });
    arm.put("dns:Zone", { zoneName: "example.org", resourceGroupName: "rg-dns" });
    arm.put("storage:BlobContainer", { ...account.inputs, containerName: "uploads" });
    putRegistry(arm, "acrprod", "rg-shared", { subscriptionId: OTHER_SUBSCRIPTION });
    arm.listeners.push(({ verb, resource: { type, id } }) => {
      if (/\/rg-(net|ingress)\//.test(id))
        seen.push(`${verb} ${type} with ${sandbox.loadBalancer.count} load balancers`);
    });
    settings = await example("aks-production", { hosts });
    stack = await sandbox.stack("production", settings);
  });

  test("the roles, the NSG rule and the static IP exist before the load balancer, and the records lead to it", async () => {
    succeeded(await stack.up());
    expect(seen.splice(0).sort()).toEqual([
      "create authorization:RoleAssignment with 0 load balancers",
      "create authorization:RoleAssignment with 0 load balancers",
      "create network:PublicIPAddress with 0 load balancers",
      "create network:SecurityRule with 0 load balancers",
    ]);
    address = arm.all("network:PublicIPAddress")[0].outputs.ipAddress;
    expect((await loadBalancers())[0].status.loadBalancer.ingress).toMatchObject([{ ip: address }]);
    expect(arm.all("network:SecurityRule")[1].inputs).toMatchObject({
      priority: 999,
      destinationAddressPrefix: address,
      destinationPortRanges: ["80", "443"],
    });
    expect(assignmentsIn(arm)).toContainEqual({ scope: subnetId, principal: own.controlPlane, role: ROLES.network });
    await expectSite([hosts[0]], sandbox.acme.root);
  });

  test("the identity's outputs match Azure, and the grants are on one container and in another subscription", async () => {
    const [{ outputs: identity }] = arm.all("managedidentity:UserAssignedIdentity");
    const { identities, grants } = await stack.outputs();
    expect(identities.site).toMatchObject({
      clientId: identity.clientId,
      principalId: identity.principalId,
      tenantId: TENANT,
    });
    expect(grants).toMatchObject([
      { principal: identity.principalId, scope: `${account.id}/blobServices/default/containers/uploads` },
      { principal: own.kubelet, scope: registry.id.replace(SUBSCRIPTION, OTHER_SUBSCRIPTION) },
    ]);
  });

  test("a second up changes nothing", () => expectQuiet(stack));

  test("removing publicIp from the running edge is refused, and the address stays", async () => {
    const { publicIp: _, ...edge } = settings.edge;
    stack.configure({ ...settings, edge });
    expect(errorOf(await stack.up())).toContain("cannot give up the address of edge.publicIp");
    expect((await loadBalancers())[0].status.loadBalancer.ingress).toMatchObject([{ ip: address }]);
    stack.configure(settings);
  });

  test("cert-manager would admit the example's issuer for DNS-01", async () => {
    const { issuers } = await planOf(
      (await readStackFile(join(checkout, "examples/Pulumi.aks-production.yaml"))).settings,
    );
    const issuer = withAzureSolver(issuers[0].object, {
      subscriptionID: SUBSCRIPTION,
      managedIdentity: { clientID: TENANT },
    });
    const admitted = await sandbox.kubectl(
      ["create", "--dry-run=server", "-o", "json", "-f", "-"],
      JSON.stringify(issuer),
    );
    expect(JSON.parse(admitted).spec.acme.solvers).toEqual(issuer.spec.acme.solvers);
  });

  test("destroy removes the roles and the rule after the load balancer, and keeps only the IP", async () => {
    succeeded(await stack.destroy());
    expect(seen.splice(0).sort()).toEqual([
      "delete authorization:RoleAssignment with 0 load balancers",
      "delete authorization:RoleAssignment with 0 load balancers",
      "delete network:SecurityRule with 0 load balancers",
    ]);
    expect([
      ...assignmentsIn(arm),
      ...arm.all("dns:RecordSet"),
      ...arm.all("managedidentity:UserAssignedIdentity"),
    ]).toEqual([]);
    expect(arm.all("network:PublicIPAddress")).toHaveLength(1);
  });

  test("a load balancer that lacks the subnet's role fails the run with its event and the role; the next up finds the IP again", async () => {
    const edge = { controller: "ingress-nginx", publicIp: settings.edge.publicIp };
    const unhurried = { "ingress-nginx": { timeoutSeconds: 300 } };
    const { subnetId: _, ...aks } = settings.cluster.aks;
    stack.configure({ cluster: { aks }, edge, addons: unhurried, timeoutSeconds: 5 });
    const error = errorOf(await stack.up());
    expect(error).toMatch(/SyncLoadBalancerFailed: .*LinkedAuthorizationFailed/);
    expect(error).toContain(`probably lacks Network Contributor on ${subnetId}; cluster.aks.subnetId grants it`);

    stack.configure({ cluster: settings.cluster, edge, addons: unhurried });
    succeeded(await stack.up());
    expect((await stack.outputs()).edge.addresses).toEqual([address]);
    expect(seen.filter((line) => line.includes("PublicIPAddress"))).toEqual([]);
    succeeded(await stack.destroy());
  });
});

describe.skipIf(!hasReleases)("the example program, which creates its cluster", () => {
  let stack, previewed;

  beforeAll(async () => {
    stack = await programIn(sandbox, "examples/aks-program", { name: "shop" });
    const { url, caBundle, root } = sandbox.acme;
    const ca = JSON.stringify({ acme: { server: url, caBundle }, trustBundle: root });
    const program = join(stack.dir, "index.ts");
    writeFileSync(program, readFileSync(program, "utf8").replace('{ acme: { server: "staging" } }', ca));
  });

  test("the first preview lists the objects and the grant, and looks nothing up", async () => {
    arm.calls.length = 0;
    const { steps } = JSON.parse(succeeded(await stack.preview(["--json"])).stdout);
    previewed = steps.map(({ urn }) => urn);
    expect(previewed).toContainEqual(expect.stringMatching(/Deployment\/cert-manager\/cert-manager-webhook$/));
    expect(previewed).toContainEqual(expect.stringMatching(/RoleAssignment::.*Storage Blob Data Contributor$/));
    expect(arm.calls).toEqual(["azure-native:authorization:getClientConfig"]);
  });

  test("one up makes exactly what that preview listed, and serves HTTPS", async () => {
    succeeded(await stack.up());
    const made = JSON.parse(stack.stateText()).checkpoint.latest.resources.map(({ urn }) => urn);
    const listed = (urns) => urns.filter((urn) => !urn.includes("::pulumi:providers:")).sort();
    expect(listed(made)).toEqual(listed(previewed));
    expect((await visit("https://shop.westeurope.cloudapp.azure.com/", sandbox.acme.root)).status).toBe(404);
    const { identities } = await stack.outputs();
    const scope = expect.stringMatching(/rg-shop\/.*\/stshop$/);
    expect(assignmentsIn(arm)).toEqual([
      { scope, principal: identities.site.principalId, role: ROLES.blobContributor },
    ]);
  });
});

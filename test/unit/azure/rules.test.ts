import { execFile } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { fitForAks } from "../../../azure/aks-objects";
import { unattendedKubeconfig } from "../../../azure/entra";
import { azureRemedy } from "../../../azure/load-balancer-events";
import { priorityFor } from "../../../azure/security-rule";
import { render } from "../../../cli/render";
import { readStackFile } from "../../../cli/stack-file";
import { Client } from "../../../cluster/api/client";
import { loadContext } from "../../../cluster/api/kubeconfig";
import { probeAddress } from "../../../cluster/edge/probes";
import { parseSettings } from "../../../config/settings";
import { refTo } from "../../../kube/object";
import { finishedObjects } from "../../../plan/addon/addon-plan";
import { entraKubeconfig } from "../../sandbox/stand-ins/azure/aks";
import { hasReleases, releases } from "../../upstream";
import { AKS, REGISTRY, SITE, STORAGE } from "../components/azure/world";
import { failureOf } from "../fixtures/failures";
import { manifestOf } from "../fixtures/files";
import { HTTPS, planOf, SYSTEM_POOL, withSmallManifests } from "../fixtures/plans";
import { ApiServer } from "../stand-ins/api-server";
import { taintedCluster } from "../stand-ins/engine";
import { serveApi } from "../stand-ins/loopback";

const PREFIX = "service.beta.kubernetes.io/azure-";

test("a stack with no Azure settings loads no Azure SDK, and calls no provider", async () => {
  const settings = withSmallManifests({ ...SYSTEM_POOL, https: HTTPS, kubeconfig: await serveApi(taintedCluster()) });
  // In a process of its own, since other tests have loaded the SDK into this one.
  const args = ["--require", "tsx/cjs", join(__dirname, "loaded-modules.ts"), JSON.stringify(settings)];
  const loaded = JSON.parse((await promisify(execFile)(process.execPath, args)).stdout);
  expect(loaded).toContain("kubernetes");
  expect(loaded).not.toContain("azure-native");
});

describe("the examples", () => {
  const folder = join(__dirname, "../../../examples");
  // The platform example needs Helm, and has a test of its own.
  test.each(readdirSync(folder).filter((name) => /^Pulumi\.(?!aks-platform).+\.yaml$/.test(name)))(
    "%s is planned with no cloud",
    async (name) => {
      const plan = await planOf((await readStackFile(join(folder, name))).settings);
      expect(plan.addons.map((addon) => addon.name)).toContain("cert-manager");
      expect(plan.sites[0].routesOn(plan.edges[0])).toHaveLength(1);
    },
  );

  test.skipIf(!hasReleases)("of AKS are rendered with no cloud, placed and annotated", async () => {
    vi.stubEnv("CLUSTER_ADDONS_MANIFESTS", releases);
    onTestFinished(() => void vi.unstubAllEnvs());
    const rendered = await render(join(folder, "Pulumi.aks-tainted.yaml"), true, () => {});
    expect(rendered).toContain(`"${PREFIX}dns-label-name": "my-app"`);
    expect(rendered).toContain('"kubernetes.azure.com/mode": "system"');
  });
});

describe("the settings", () => {
  const context = { cluster: { context: "dev" } };
  const acme = { server: "staging" };
  const azureDns = { zone: "example.org", resourceGroup: "rg-dns" };
  const publicIp = { name: "pip", resourceGroup: "rg" };

  test.each([
    [{ cluster: {} }, /cluster.context is missing\n.*cluster.aks/],
    [{ cluster: { ...AKS.cluster, context: "dev" } }, /keep only one of context, aks/],
    [{ kubeconfig: "clusters: []" }, /kubeconfig is not valid.*\n.*Azure gives the credentials/],
    [{ cluster: { aks: { name: "aks" } } }, /cluster.aks.resourceGroup is missing/],
    [{ cluster: { aks: { ...AKS.cluster.aks, login: "devicecode" } } }, /works unattended/],
    [{ cluster: { aks: { ...AKS.cluster.aks, subnetId: "nodes" } } }, /the subnet's whole ID/],
    [{ identities: { site: { serviceAccount: "web/site" } } }, /identities.site.resourceGroup is missing/],
    [{ identities: { kubelet: SITE.site } }, /rename it/],
    [{ identities: SITE, grants: [{ ...STORAGE, to: "sit" }] }, /did you mean site\?/],
    [{ grants: [{ ...STORAGE, role: "Storage Blob Reader" }] }, /did you mean Storage Blob Data Reader\?/],
    [{ grants: [{ ...STORAGE, role: "" }] }, /give the role's ID/],
    [{ grants: [{ ...STORAGE, principalType: "User" }] }, /a managed identity is a ServicePrincipal/],
    [{ grants: [{ ...STORAGE, subscriptionId: "Production" }] }, /a GUID, not its name/],
    [{ grants: [{ ...STORAGE, importId: "2a2b9908-6ea1-4ae2-8e65-a410df84e7d1" }] }, /whole ID/],
    [{ grants: [{ ...REGISTRY, registry: "acrprod.azurecr.io" }] }, /without .azurecr.io/],
    [{ grants: [{ ...REGISTRY, container: "uploads" }] }, /grants\[0\].container is not a setting/],
    [{ grants: [null] }, /grants\[0\] is missing\n.*give a map/],
    [{ ...context, grants: [STORAGE] }, /grants\[0\].to is "kubelet"\n.*set cluster.aks/],
    [{ ...context, identities: SITE }, /identities.site is .*\n.*set cluster.aks/],
    [{ ...context, edge: { dnsLabel: "my-app" } }, /edge.dnsLabel is .*\n.*set cluster.aks/],
    [{ edge: { dnsLabel: "My_App" }, https: { acme } }, /give the label alone/],
    [{ edge: { gateway: "a/b", publicIp } }, /edge.publicIp is .*\n.*remove it/],
    [{ edge: { publicIp: { name: "pip" } } }, /edge.publicIp.resourceGroup is missing/],
    [{ edge: { publicIp: { resourceGroup: "rg", existing: true } } }, /name the public IP that exists/],
    [{ edge: { publicIp, serviceAnnotations: { [`${PREFIX}pip-name`]: "other" } } }, /edge.publicIp decides that/],
    [{ edge: { publicIp, serviceAnnotations: { [`${PREFIX}load-balancer-internal`]: "true" } } }, /no public IP/],
    [
      { addons: { "ingress-nginx": { existing: true } }, edge: { controller: "ingress-nginx", publicIp } },
      /never changed/,
    ],
    [
      {
        addons: { "cert-manager": { existing: true } },
        https: { hosts: ["example.org"], acme: { ...acme, challenge: "dns-01" }, azureDns },
      },
      /cannot be given an identity/,
    ],
    [{ https: { acme } }, /https.hosts is missing/],
    [{ https: { ...HTTPS, routes: [{ namespace: "web", service: "site", port: 80 }] } }, /routes\[0\].host is missing/],
    [
      { https: { hosts: ["example.org"], acme, azureDns: { zone: "example.org" } } },
      /azureDns.resourceGroup is missing/,
    ],
    [{ https: { hosts: ["example.net"], acme, azureDns } }, /none of them is in this one/],
    [{ https: { hosts: ["*.example.org"], acme, azureDns } }, /set https.acme.challenge to dns-01/],
    [
      { https: { hosts: ["example.org", "example.net"], acme: { ...acme, challenge: "dns-01" }, azureDns } },
      /hosts\[1\].*\n.*zone example.org alone/,
    ],
    [
      { ...context, https: { hosts: ["example.org"], acme: { ...acme, challenge: "dns-01" }, azureDns } },
      /set cluster.aks to solve/,
    ],
  ])("%j is one clear problem", async (settings, problem) => {
    const { message } = await failureOf(() => parseSettings({ ...AKS, ...settings }));
    expect(message).toMatch(problem);
    expect(message).toMatch(/^1 setting is wrong/);
  });

  test("default the pool to system on AKS, beside any tolerations, unless another is named", () => {
    const selectorOf = (placement) => parseSettings({ ...AKS, placement }).placement.nodeSelector;
    expect(selectorOf({ tolerations: ["spot=true:NoSchedule"] })).toEqual({ "kubernetes.azure.com/mode": "system" });
    expect(selectorOf({ pool: "any" })).toEqual({});
  });

  test("take a role by name in any letter case, or by ID", () => {
    const roleOf = (role) => parseSettings({ ...AKS, grants: [{ ...REGISTRY, role }] }).grants[0].role;
    const push = { name: "AcrPush", id: "8311e382-0749-4cb8-b61a-304f252e45ec" };
    expect([roleOf("acrpush"), roleOf(push.id.toUpperCase())]).toEqual([push, push]);
    const own = "abcdefab-1234-4234-8234-123456789abc";
    expect(roleOf(`/subscriptions/s/providers/Microsoft.Authorization/roleDefinitions/${own}`)).toEqual({
      name: own,
      id: own,
    });
  });
});

describe("an Entra kubeconfig in device-code mode", () => {
  const deviceCode = entraKubeconfig({ server: "https://aks.example.test" });
  const argsFor = (login) => JSON.parse(unattendedKubeconfig(deviceCode, login)).users[0].user.exec.args.join(" ");

  test("is rewritten for the chosen login, without the client ID of the device-code application", () => {
    expect(argsFor("workloadidentity")).toBe(
      "get-token --login workloadidentity --server-id aks-server --environment AzurePublicCloud --tenant-id tenant",
    );
    expect(argsFor("spn")).toBe(
      "get-token --login spn --server-id aks-server --environment AzurePublicCloud --tenant-id tenant --use-azurerm-env-vars",
    );
  });

  test("is refused at once where it is the user's own, with the command that converts it", async () => {
    const { message } = await failureOf(loadContext({ context: "dev", kubeconfig: deviceCode }));
    expect(message).toMatch(/device code.*\n.*kubelogin convert-kubeconfig --login azurecli/);
  });

  test("is not quoted when it cannot be read", async () => {
    const { message } = await failureOf(() => unattendedKubeconfig("token: marker\n\t- [", "azurecli"));
    expect(message).toBe("The kubeconfig from Azure is not YAML.");
  });
});

describe("on AKS, a webhook configuration", () => {
  const configuration = (...webhooks) => ({
    apiVersion: "admissionregistration.k8s.io/v1",
    kind: "MutatingWebhookConfiguration",
    metadata: { name: "hook" },
    webhooks,
  });
  const contested = configuration({ name: "a", namespaceSelector: { matchLabels: { on: "yes" } } }, { name: "b" });

  test("with a selector turns the enforcer off, and still spares AKS's own namespaces in every webhook", () => {
    const fitted = fitForAks(contested);
    expect(fitted.metadata.annotations).toEqual({ "admissions.enforcer/disabled": "true" });
    const matchExpressions = [
      { key: "control-plane", operator: "NotIn", values: ["true"] },
      { key: "kubernetes.azure.com/managedby", operator: "NotIn", values: ["aks"] },
    ];
    expect(fitted.webhooks).toEqual([
      { name: "a", namespaceSelector: { matchLabels: { on: "yes" }, matchExpressions } },
      { name: "b", namespaceSelector: { matchExpressions } },
    ]);
    expect(fitForAks(fitted)).toEqual(fitted);
  });

  test("with no selector, or whose author has turned the enforcer off, is left alone", () => {
    const optedOut = { ...contested, metadata: { name: "hook", labels: { "admissions.enforcer/disabled": "true" } } };
    for (const object of [configuration({ name: "a" }), optedOut]) expect(fitForAks(object)).toEqual(object);
  });

  test("is changed, and on another cluster it is not", async () => {
    const addons = { hook: { manifest: manifestOf(contested) } };
    const applied = async (settings) =>
      JSON.stringify(finishedObjects((await planOf({ ...settings, addons })).addons[0]));
    expect(await applied(AKS)).toContain("admissions.enforcer");
    expect(await applied({})).not.toContain("admissions.enforcer");
  });
});

test.each([
  ["Local", {}, undefined],
  ["Cluster", {}, "/healthz"],
  [undefined, {}, "/healthz"],
  ["Cluster", { [`${PREFIX}load-balancer-health-probe-request-path`]: "/own" }, "/own"],
])(
  "with the traffic policy %s and the annotations %j, nginx is probed at %s",
  (externalTrafficPolicy, annotations, path) => {
    const metadata = { name: "ingress-nginx-controller", namespace: "ingress-nginx", annotations };
    const service = fitForAks({ apiVersion: "v1", kind: "Service", metadata, spec: { externalTrafficPolicy } });
    expect(service.metadata.annotations[`${PREFIX}load-balancer-health-probe-request-path`]).toBe(path);
  },
);

describe("the NSG rule's priority", () => {
  const rule = (name, priority, more = {}) => ({
    ...{ name, priority, direction: "Inbound", access: "Deny", protocol: "*" },
    ...{ sourceAddressPrefix: "*", destinationAddressPrefix: "*", destinationPortRange: "*", ...more },
  });

  test.each([
    ["is late in an empty NSG", [], 4000],
    ["is ahead of a rule against everyone, and free", [rule("wall", 500), rule("ssh", 499, { access: "Allow" })], 498],
    [
      "sees ports inside a range",
      [rule("wall", 500, { destinationPortRange: undefined, destinationPortRanges: ["1-100"] })],
      499,
    ],
    ["stays behind a block list", [rule("abusers", 200, { sourceAddressPrefix: "203.0.113.0/24" })], 4000],
    [
      "ignores other ports and outbound rules",
      [rule("ssh", 200, { destinationPortRange: "22" }), rule("out", 300, { direction: "Outbound" })],
      4000,
    ],
    ["stays what it is", [rule("ours", 300, { access: "Allow" }), rule("wall", 500)], 300],
    ["moves ahead of a new rule against everyone", [rule("ours", 4000, { access: "Allow" }), rule("wall", 500)], 499],
  ])("%s", (_, rules, priority) => {
    expect(priorityFor("ours", "nsg", rules)).toBe(priority);
  });

  test("is an error where there is no room", async () => {
    expect((await failureOf(() => priorityFor("ours", "nsg", [rule("wall", 100)]))).message).toContain(
      "ahead of its rule wall",
    );
  });
});

describe("a pending load balancer", () => {
  const service = (annotations = {}) => ({
    apiVersion: "v1",
    kind: "Service",
    metadata: { name: "edge", annotations },
  });
  const onIp = service({ [`${PREFIX}load-balancer-resource-group`]: "rg-net" });
  const subnet = "/subscriptions/s/resourceGroups/g/providers/Microsoft.Network/virtualNetworks/v/subnets/nodes";

  test.each([
    [
      onIp,
      `LinkedAuthorizationFailed: on the linked scope(s) '${subnet}' (respectively)`,
      `Network Contributor on ${subnet};`,
    ],
    [
      onIp,
      "AuthorizationFailed: Microsoft.Network/publicIPAddresses/read",
      "Network Contributor on the resource group rg-net",
    ],
    [onIp, undefined, "Network Contributor on the resource group rg-net"],
    [service(), "AuthorizationFailed", "Network Contributor on the scope that the event names"],
    [service(), "DnsRecordInUse", "choose another edge.dnsLabel"],
  ])("is explained (%#)", (pending, warning, remedy) => {
    expect(azureRemedy(pending, warning)).toContain(remedy);
  });

  test("is one that still reports its earlier address in place of the static IP", async () => {
    const api = new ApiServer();
    const status = (ip) => ({ loadBalancer: { ingress: [{ ip }] } });
    const metadata = { ...onIp.metadata, namespace: "default" };
    const live = api.put({ ...onIp, metadata, spec: { type: "LoadBalancer" }, status: status("192.0.2.1") });
    const probe = () => probeAddress(new Client(api.transport), { addressOf: refTo(live), staticIp: "192.0.2.2" });
    expect(await probe()).toMatchObject({
      state: "progressing",
      detail: expect.stringContaining("does not have the address 192.0.2.2 yet"),
      remedy: expect.stringContaining("Network Contributor on the resource group rg-net"),
    });
    api.update(live, { status: status("192.0.2.2") });
    expect(await probe()).toMatchObject({ state: "ready", value: ["192.0.2.2"] });
  });

  test("is not blamed on a role when its event names another cause", () => {
    expect(azureRemedy(onIp, "PublicIPCountLimitReached")).toBeUndefined();
    expect(azureRemedy(service(), undefined)).toBeUndefined();
  });
});

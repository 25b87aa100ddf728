// The real engine, Helm, API server, curl and Azurite. Azure Resource Manager, Entra ID, the check of roles, Key Vault,
// the registry and the workload identity webhook are stand-ins.

import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startSandbox } from "../sandbox";
import { putAccount, putCluster, putRegistry, putVault } from "../sandbox/stand-ins/azure/estate";
import { SANDBOX_ISSUER, startDataPlane } from "../sandbox/stand-ins/azure-data/data-plane";
import { idOf } from "../unit/fixtures/identities";
import { faultsOf } from "./commands";
import { errorOf, expectQuiet, phasesOf, succeeded } from "./scenario";

const ROLE_DELAY_MS = 5 * 60_000;
const TEMPLATE = `
apiVersion: v1
kind: ServiceAccount
metadata: { name: main }
---
apiVersion: v1
kind: Secret
metadata: { name: login }
data: { client: {{ .Values.client | b64enc }} }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: app }
spec:
  selector: { matchLabels: { app: app } }
  template:
    metadata: { labels: { app: app } }
    spec:
      serviceAccountName: main
      containers: [{ name: main, image: "sandbox.invalid/app:1" }]
`;
const ON_DATA = { to: "site", storageAccount: "stdata", storageResourceGroup: "rg-data" };
const GRANTS = [
  { to: "app", keyVault: "kv-prod", keyVaultResourceGroup: "rg-sec", prove: true },
  { ...ON_DATA, container: "uploads", prove: true },
  { ...ON_DATA, role: "Storage Blob Data Reader", prove: true },
  { to: "kubelet", registry: "acrprod", registryResourceGroup: "rg-shared", prove: true },
  { ...ON_DATA, to: "app" },
];
const ON_LOCKED = { to: "site", storageAccount: "stlocked", storageResourceGroup: "rg-data", prove: true };

function settings(grants, resourceGroup = "rg-cluster") {
  return {
    cluster: { aks: { name: "aks", resourceGroup: "rg-cluster" } },
    identities: {
      app: { serviceAccount: "app/main", resourceGroup },
      site: { serviceAccount: "web/site", resourceGroup: "rg-cluster" },
    },
    addons: { app: { chart: "./app", namespace: "app", identity: "app", values: { client: idOf("app") } } },
    grants,
  };
}

let sandbox, azure, stack;

beforeAll(async () => {
  sandbox = await startSandbox({ azure: true, helm: 3 });
  const { arm } = sandbox;
  putCluster(arm, "aks", "rg-cluster", {}, SANDBOX_ISSUER);
  putVault(arm, "kv-prod", "rg-sec");
  putRegistry(arm, "acrprod", "rg-shared");
  for (const account of ["stdata", "stlocked"]) putAccount(arm, account, "rg-data");
  arm.put("storage:BlobContainer", { accountName: "stdata", containerName: "uploads", resourceGroupName: "rg-data" });
  azure = await startDataPlane(sandbox);
  expect((await azure.asOwner("PUT", "stdata", "uploads?restype=container")).status).toBe(201);
  await sandbox.kubectl(["create", "namespace", "web"]);
  await sandbox.kubectl(["label", "namespace", "web", "pod-security.kubernetes.io/enforce=restricted"]);

  stack = await sandbox.stack("dev", settings(GRANTS));
  mkdirSync(join(stack.dir, "app/templates"), { recursive: true });
  writeFileSync(join(stack.dir, "app/Chart.yaml"), "{ apiVersion: v2, name: app, version: 1.0.0 }");
  writeFileSync(join(stack.dir, "app/templates/all.yaml"), TEMPLATE);
});
afterAll(async () => {
  await azure?.stop();
  await sandbox?.stop();
});

async function expectAppToHave(clientId) {
  const login = await sandbox.get("secret", "login", "app");
  expect(atob(login.data.client)).toBe(clientId);
  const pods = (await sandbox.list("pods")).filter(
    ({ metadata }) => metadata.labels.app && !metadata.deletionTimestamp,
  );
  expect(pods).toHaveLength(1);
  expect(pods[0].spec.containers[0].env).toContainEqual({ name: "AZURE_CLIENT_ID", value: clientId });
}

async function leftByProofs() {
  const all = await sandbox.list("pods,serviceaccounts");
  return all.filter(({ metadata }) => metadata.labels?.["cluster-addons/proof"] && !metadata.deletionTimestamp);
}

test("one up gives a chart its new identity, and waits for roles that work only after some minutes", async () => {
  const { arm, kubelet } = sandbox;
  let now = 0;
  arm.now = () => now;
  arm.roleDelayMs = ROLE_DELAY_MS;
  // The chart's own proof starts only after the kubelet's, so its role must take longer if it is to be refused too.
  arm.listeners.push(({ resource: { id } }) => {
    if (/kv-prod.*roleAssignments/i.test(id)) arm.delayRole(id, 2 * arm.roleDelayMs);
  });
  const refusing = new Set();
  const appStarted = () => kubelet.placements().some(({ labels }) => labels.app);
  const startedEarly = [];
  azure.listeners.push(({ host, status }) => {
    if (host.startsWith("kv-prod") && now < 2 * ROLE_DELAY_MS) startedEarly.push(appStarted());
    if (status === 401 || status === 403) refusing.add(host);
    if (refusing.size > 1) now = (refusing.size - 1) * ROLE_DELAY_MS;
  });

  const { output } = succeeded(await stack.up());
  arm.roleDelayMs = 0;
  const { preview, update } = phasesOf(output);
  for (const name of ["ServiceAccount/app/main", "Secret/app/login", "Deployment/app/app", "main-proof-site"]) {
    expect(preview).toContain(name);
  }
  expect(preview).toContain(`${/(\d+) created/.exec(update)[1]} to create`);
  expect(update).toMatch(/the role does not work yet: kv-prod\S+ answered 403 Forbidden ForbiddenByRbac/);
  expect(update).toMatch(/the role does not work yet: stdata\S+ answered 403 AuthorizationPermissionMismatch/);
  expect(update).toMatch(/the role does not work yet: acrprod\S+ answered 401/);
  expect(new Set(startedEarly)).toEqual(new Set([false]));

  const { identities, grants } = await stack.outputs();
  expect(grants.map(({ proved }) => proved)).toEqual([true, true, true, true, false]);
  await expectAppToHave(identities.app.clientId);
});

test("the proofs have changed no data, logged no token, and left nothing", async () => {
  const { body } = await azure.asOwner("GET", "stdata", "uploads?restype=container&comp=list");
  expect(body).toContain("<Blobs/>");
  expect(azure.answered).toContainEqual({ host: "stdata.blob.azure.test", method: "PUT", status: 404 });
  expect(await leftByProofs()).toEqual([]);

  const podLogs = readdirSync(join(sandbox.dir, "pods")).map((file) => join("pods", file));
  const logs = [...podLogs, "pulumi-dev.log"].map((file) => readFileSync(join(sandbox.dir, file), "utf8"));
  const written = [...logs, stack.stateText()].join("\n");
  expect(written).toContain("request 404 BlobNotFound");
  expect(azure.tokens.length).toBeGreaterThan(6);
  expect(azure.tokens.filter((token) => written.includes(token.slice(-20)))).toEqual([]);
});

test("a second up is quiet and proves nothing again, and status finds no fault", async () => {
  const before = azure.answered.length;
  await expectQuiet(stack);
  expect(azure.answered).toHaveLength(before);
  expect(await faultsOf(stack)).toEqual([]);
});

test("a firewall is told from a role that does not work yet, and stops the run", async () => {
  azure.firewalled.add("stlocked");
  stack.configure(settings([...GRANTS, ON_LOCKED]));
  expect(errorOf(await stack.up(["--skip-preview"]))).toMatch(
    /a firewall keeps the pod out.*stlocked\S+ answered 403 AuthorizationFailure\s+Fix: allow the nodes' subnet/,
  );
  expect(azure.answered.filter(({ host }) => host.startsWith("stlocked"))).toHaveLength(1);
  expect(await leftByProofs()).toEqual([]);
});

test("the next up proves that grant, and an identity that is made anew reaches the chart and its pods", async () => {
  const before = (await sandbox.get("serviceaccount", "main", "app")).metadata.annotations;
  azure.firewalled.clear();
  stack.configure(settings([...GRANTS, ON_LOCKED], "rg-sec"));
  succeeded(await stack.up());
  const { identities, grants } = await stack.outputs();
  expect(grants.at(-1).proved).toBe(true);
  expect(identities.app.clientId).not.toBe(before["azure.workload.identity/client-id"]);
  await expectAppToHave(identities.app.clientId);
});

test("a destroy removes the identities and their roles", async () => {
  succeeded(await stack.destroy(["--skip-preview"]));
  const { arm } = sandbox;
  expect([...arm.all("managedidentity:UserAssignedIdentity"), ...arm.all("authorization:RoleAssignment")]).toEqual([]);
});

// examples/Pulumi.aks-platform.yaml, with the real engine, Helm, cert-manager, Envoy Gateway and CA. Azure and the two
// charts are stand-ins, and BIND answers the DNS-01 challenge in Azure DNS's place.

import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { readStackFile } from "../../cli/stack-file";
import { visit } from "../demo/visitor";
import { startSandbox } from "../sandbox";
import { checkout } from "../sandbox/checkout";
import { TENANT } from "../sandbox/stand-ins/azure/directory";
import { putCluster, putRegistry, putVault } from "../sandbox/stand-ins/azure/estate";
import { SANDBOX_ISSUER, startDataPlane } from "../sandbox/stand-ins/azure-data/data-plane";
import { object } from "../unit/fixtures/objects";
import { hasReleases } from "../upstream";
import { faultsOf } from "./commands";
import { APP, expectOnSystemNode, expectQuiet, expectSite, figure, manifestIn, succeeded } from "./scenario";

const CHARTS = ["external-dns", "external-secrets"];

let sandbox, azure, stack, zone;

/** The example, in BIND's zone, with the sandbox's CA, the stand-in charts and an app behind its routes. */
async function example() {
  const { settings: written } = await readStackFile(join(checkout, "examples/Pulumi.aks-platform.yaml"));
  const settings = JSON.parse(JSON.stringify(written).replaceAll("example.org", zone));
  for (const name of CHARTS) {
    const { repo: _repo, version: _version, sha256: _sha256, ...rest } = settings.addons[name];
    settings.addons[name] = { ...rest, chart: join(checkout, "test/sandbox/stand-ins/charts", name) };
  }
  const spec = { selector: { app: "site" }, ports: [{ port: 80, targetPort: 8080 }] };
  const services = ["api", "admin"].map((name) => object("v1", "Service", `web/${name}`, { spec }));
  settings.addons.site = APP;
  settings.addons.services = { manifest: manifestIn(stack, "services", services), dependsOn: ["site"] };

  const { url: server, caBundle, root: trustBundle } = sandbox.acme;
  const { nameserver, tsigKeyName, tsigAlgorithm, tsigSecret } = sandbox.dns01;
  const rfc2136 = { nameserver, tsigKeyName, tsigAlgorithm, tsigSecretSecretRef: { name: "tsig", key: "secret" } };
  const byBind = { dns01: { rfc2136 }, secrets: { tsig: { secret: tsigSecret } } };
  Object.assign(settings.https, { acme: { server, caBundle }, trustBundle });
  Object.assign(settings.sites.admin, { acme: { server, caBundle, ...byBind }, trustBundle });
  return settings;
}

beforeAll(async () => {
  sandbox = await startSandbox({ dns01: true, azure: true, helm: 3 });
  zone = sandbox.dns01.zone;
  const { arm } = sandbox;
  putCluster(arm, "aks-prod", "rg-cluster", {}, SANDBOX_ISSUER);
  putVault(arm, "kv-prod", "rg-sec");
  putRegistry(arm, "acrprod", "rg-shared");
  arm.put("resources:ResourceGroup", { resourceGroupName: "rg-ingress" });
  for (const zoneName of [zone, `apps.${zone}`]) arm.put("dns:Zone", { zoneName, resourceGroupName: "rg-dns" });
  azure = await startDataPlane(sandbox);
  stack = await sandbox.stack("prod", {});
  stack.configure(await example());
});
afterAll(async () => {
  await azure?.stop();
  await sandbox?.stop();
});

test.skipIf(!hasReleases)("the platform example deploys in one up, and a second is quiet", async () => {
  figure("seconds for the first up, with its preview", Math.round(succeeded(await stack.up()).seconds));
  const { edges, sites, grants } = await stack.outputs();
  expect(Object.values(sites)).toMatchObject(Array(3).fill({ state: "ready", verified: true }));
  expect(edges.internal.addresses).not.toEqual(edges.default.addresses);
  await expectSite([zone, `api.${zone}`, `admin.${zone}`], sandbox.acme.root);
  expect((await visit(`https://www.${zone}/`, sandbox.acme.root)).location).toContain(`https://${zone}`);

  expect(grants.map(({ role, proved }) => `${role}: ${proved}`)).toEqual([
    "DNS Zone Contributor: false",
    "Reader: false",
    "Key Vault Secrets User: true",
    "AcrPull: true",
  ]);
  for (const name of CHARTS) {
    const log = () => sandbox.kubectl(["logs", `deployment/${name}`, "--namespace", name]);
    await expect.poll(log).toContain("logged in");
  }
  const { data } = await sandbox.get("secret", "azure", "external-dns");
  expect(JSON.parse(atob(data["azure.json"]))).toMatchObject({ tenantId: TENANT });
  expect(await sandbox.get("clustersecretstore", "key-vault")).toBeDefined();
  expectOnSystemNode(sandbox, [...CHARTS, "cluster-addons-proof"]);

  await expectQuiet(stack);
  expect(await faultsOf(stack)).toEqual([]);
});

import { join } from "node:path";
import { expect, test } from "vitest";
import { readStackFile } from "../../../cli/stack-file";
import { parseSettings } from "../../../config/settings";
import { identityUsesOf } from "../../../plan/identity/uses";
import { checkout } from "../../sandbox/checkout";
import { emptyStore, planOf } from "../fixtures/plans";

const written = async () => (await readStackFile(join(checkout, "examples/Pulumi.aks-platform.yaml"))).settings;

test("the platform example's settings are valid, and each chart has its own identity in its own namespace", async () => {
  const settings = parseSettings(await written());
  const uses = await identityUsesOf(settings, emptyStore());
  expect(Object.fromEntries(uses.byAddon)).toEqual({ "external-dns": ["dns"], "external-secrets": ["eso"] });
  for (const { identity, namespace, chart } of Object.values(settings.addons)) {
    expect(settings.identities[identity].serviceAccount).toBe(`${namespace}/${chart}`);
  }
  const { values } = uses.settingsWith(new Map([["dns", { tenantId: "tenant" }]])).addons["external-dns"];
  expect(JSON.parse(values.secretConfiguration.data["azure.json"])).toMatchObject({ tenantId: "tenant" });
});

test("the platform example plans three sites on a public and an internal edge", async () => {
  const settings = await written();
  // The charts need Helm, and teams need a real release of Envoy Gateway. The end-to-end test has both.
  const { sites } = await planOf({ ...settings, addons: {}, edge: { ...settings.edge, teams: undefined } });
  expect(Object.fromEntries(sites.map(({ name, edge }) => [name, edge.name]))).toEqual({
    default: "default",
    api: "default",
    admin: "internal",
  });
});

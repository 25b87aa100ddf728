import { afterEach, describe, expect, test, vi } from "vitest";
import { NOT_KNOWN_YET } from "../../../config/azure/values";
import * as helm from "../../../sources/chart/helm";
import { TENANT } from "../../sandbox/stand-ins/azure/directory";
import { putRegistry, putVault } from "../../sandbox/stand-ins/azure/estate";
import { folderWith, manifestOf } from "../fixtures/files";
import { APP_IDENTITY, APP_OBJECTS, idOf } from "../fixtures/identities";
import { object } from "../fixtures/objects";
import { assignmentOf } from "../stand-ins/engine";
import { azureWith, ofType, REGISTRY, refusalOf, runStack, STORAGE } from "./azure/world";

const CLIENT_ID = "azure.workload.identity/client-id";
const USE = { "azure.workload.identity/use": "true" };
const VAULT = { to: "app", keyVault: "kv-prod", keyVaultResourceGroup: "rg-sec" };
const PROVED = { results: { "prove-grants": true } };
const [ACCOUNT, SETTINGS, USER] = ["ServiceAccount/app/main", "ConfigMap/app/settings", "Deployment/app/user"].map(
  (name) => `main-app/${name}`,
);

function world() {
  const { arm } = azureWith();
  putVault(arm, "kv-prod", "rg-sec");
  return { arm, made: () => arm.all("managedidentity:UserAssignedIdentity")[0]?.outputs };
}

function stackWith(app = {}, more = {}) {
  const patches = [
    { target: { kind: "ConfigMap" }, patch: { data: { login: `${idOf("app")}@${idOf("app", "tenantId")}` } } },
  ];
  const addons = { app: { manifest: manifestOf(...APP_OBJECTS), namespace: "app", identity: "app", patches, ...app } };
  return { identities: APP_IDENTITY, addons, grants: [VAULT], ...more };
}

afterEach(() => vi.restoreAllMocks());

describe("an add-on with an identity", () => {
  test("gets the new identity's IDs in its first update: on its ServiceAccount, its pods and its patches", async () => {
    const { arm, made } = world();
    const { named, resources } = await runStack(arm, stackWith());
    const { clientId } = made();
    expect(named(ACCOUNT).inputs.metadata.annotations).toMatchObject({
      [CLIENT_ID]: clientId,
      "azure.workload.identity/tenant-id": TENANT,
    });
    expect(named(USER).inputs.spec.template.metadata).toMatchObject({
      labels: USE,
      annotations: { "cluster-addons/identity": clientId },
    });
    expect(named(SETTINGS).inputs.data).toEqual({ login: `${clientId}@${TENANT}` });
    const others = ["ServiceAccount/app/other", "Deployment/app/bystander"].map(
      (name) => named(`main-app/${name}`).inputs,
    );
    expect(JSON.stringify(others)).not.toContain("identity");
    expect(JSON.stringify(resources.map(({ inputs }) => inputs))).not.toContain("00000000-0000-4000");
  });

  test("waits for that identity's grants, and for no other", async () => {
    const run = await runStack(world().arm, stackWith({}, { grants: [VAULT, STORAGE] }));
    const [toApp, toKubelet] = ["vault", "stdata"].map(
      (word) => ofType(run, "RoleAssignment").find(({ name }) => name.includes(word)).name,
    );
    expect(run.before(USER)).toContain(toApp);
    expect(run.before(USER)).not.toContain(toKubelet);
  });

  test("has every object in its first preview, with the IDs unknown, and Azure is left as it was", async () => {
    const { arm, made } = world();
    const settings = stackWith({}, { grants: [{ ...VAULT, prove: true }] });
    const preview = await runStack(arm, settings, { preview: true });
    expect(made()).toBeUndefined();
    expect(preview.named(ACCOUNT).inputs.metadata.annotations[CLIENT_ID]).toBe(NOT_KNOWN_YET);
    expect(preview.named(SETTINGS).inputs.data).toEqual({ login: NOT_KNOWN_YET });
    const names = ({ resources }) => resources.map(({ type, name }) => `${type} ${name}`).sort();
    expect(names(preview)).toEqual(names(await runStack(arm, settings, PROVED)));
  });

  test("has the same objects in a later preview, although that knows no output of the identity", async () => {
    const { arm } = world();
    const settings = stackWith();
    const update = await runStack(arm, settings);
    const preview = await runStack(arm, settings, { preview: true });
    for (const name of [ACCOUNT, SETTINGS, USER]) expect(preview.named(name).inputs).toEqual(update.named(name).inputs);
  });

  test("is refused before the identity is made, if its objects lack that ServiceAccount", async () => {
    const identities = { app: { ...APP_IDENTITY.app, serviceAccount: "app/mian" } };
    expect(await refusalOf(world().arm, stackWith({}, { identities }))).toMatch(
      /ServiceAccount app\/mian is not among the objects of app.\nFix: set identities.app.serviceAccount to app\/main or app\/other/,
    );
  });
});

describe("a chart", () => {
  /** `template` stands in for Helm. */
  function chartOf(template, settings) {
    vi.spyOn(helm, "describeChart").mockResolvedValue({ name: "app", version: "1.0.0", warnings: [] });
    vi.spyOn(helm, "renderChart").mockImplementation(async ({ values }) => {
      const { objects, hooks = [] } = template({ ...values.plain, ...values.secret });
      const listed = (all) => all.map((one) => ({ object: one, origin: "templates/all.yaml" }));
      return { crds: [], objects: listed(objects), hooks: listed(hooks) };
    });
    const chart = folderWith({ "Chart.yaml": "{ apiVersion: v2, name: app, version: 1.0.0 }" });
    return stackWith({ manifest: undefined, patches: [], chart, namespace: "app", ...settings });
  }

  test("is given the IDs themselves, so a template may encode them, from values and from a values file", async () => {
    const { arm, made } = world();
    const file = `${folderWith({ "values.yaml": `principal: ${idOf("app", "principalId")}\nclient: overridden` })}/values.yaml`;
    const template = ({ client, principal, text }) => ({
      objects: [
        APP_OBJECTS[0],
        object("v1", "ConfigMap", "app/settings", { data: { client: btoa(client), principal, text } }),
      ],
    });
    const values = { client: idOf("app"), text: `$${idOf("nobody")}` };
    const { named } = await runStack(arm, chartOf(template, { values, valuesFiles: [file] }));
    const { clientId, principalId } = made();
    expect(named(SETTINGS).inputs.data).toEqual({
      client: btoa(clientId),
      principal: principalId,
      text: idOf("nobody"),
    });
  });

  test("may not name an object after an ID", async () => {
    const template = ({ client }) => ({ objects: [APP_OBJECTS[0], object("v1", "ConfigMap", `app/of-${client}`)] });
    expect(await refusalOf(world().arm, chartOf(template, { values: { client: idOf("app") } }))).toContain(
      "ConfigMap app/of-[clientId of app] is named after an identity's ID",
    );
  });

  test("with a wrong reference in a values file is refused", async () => {
    const file = `${folderWith({ "values.yaml": `azure: { id: "${idOf("apq")}" }` })}/values.yaml`;
    expect(
      await refusalOf(
        world().arm,
        chartOf(() => ({ objects: [] }), { valuesFiles: [file] }),
      ),
    ).toMatch(/azure.id in addons.app.valuesFiles holds .*\nFix: did you mean app\?/);
  });
});

describe("prove", () => {
  const PROOF = "main-proof-app";

  test("runs between the add-on's ServiceAccount and its pods, as the identity and where those pods run", async () => {
    const { arm, made } = world();
    const settings = stackWith(
      { placement: { pool: "tools" } },
      { grants: [{ ...VAULT, prove: true }], preflight: false },
    );
    const { named, before } = await runStack(arm, settings, PROVED);
    expect(before(PROOF)).toContain(ACCOUNT);
    expect(before(USER)).toContain(PROOF);
    expect(assignmentOf(named(PROOF))).toMatchObject({
      timeoutSeconds: 1200,
      task: {
        prover: {
          namespace: "app",
          serviceAccount: "main",
          identity: { clientId: made().clientId },
          placement: { nodeSelector: named(USER).inputs.spec.template.spec.nodeSelector },
        },
        grants: [{ service: "vault", endpoint: "https://kv-prod.vault.azure.test/" }],
      },
    });
  });

  test("also waits for the ServiceAccount of an add-on that does not name the identity", async () => {
    const settings = stackWith({ identity: undefined, patches: [] }, { grants: [{ ...VAULT, prove: true }] });
    expect((await runStack(world().arm, settings, PROVED)).before(PROOF)).toContain(ACCOUNT);
  });

  test("makes a grant's output say proved, and any other grant is only assigned", async () => {
    const grants = [
      { ...VAULT, prove: true },
      { ...STORAGE, to: "app" },
      { ...REGISTRY, prove: true },
    ];
    const settings = { identities: APP_IDENTITY, grants, imageRegistry: "mirror.example.org" };
    const { outputs, named, before } = await runStack(world().arm, settings, PROVED);
    expect(outputs.grants.map(({ proved }) => proved)).toEqual([true, false, true]);
    expect(assignmentOf(named(PROOF)).task.prover.image).toMatch(/^mirror\.example\.org\//);
    expect(before("main-proof-kubelet")).toContainEqual(expect.stringContaining("acrprod"));
  });

  test("does not say proved where the run has left the proof out", async () => {
    const { outputs } = await runStack(world().arm, { grants: [{ ...REGISTRY, prove: true }] });
    expect(outputs.grants).toMatchObject([{ proved: false }]);
  });
});

test("an add-on waits until the kubelet's grant is proved", async () => {
  const run = await runStack(world().arm, stackWith({}, { grants: [{ ...REGISTRY, prove: true }] }), PROVED);
  expect(run.before(USER)).toContain("main-proof-kubelet");
});

test("a grant on a registry that anybody may pull from is not proved, but refused", async () => {
  const { arm } = world();
  putRegistry(arm, "acropen", "rg-shared", { anonymousPullEnabled: true });
  const grants = [{ ...REGISTRY, registry: "acropen", prove: true }];
  expect(await refusalOf(arm, { grants })).toContain("anybody may read it with no login");
});

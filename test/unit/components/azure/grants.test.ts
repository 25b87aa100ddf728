import { Provider } from "@pulumi/azure-native/provider";
import * as pulumi from "@pulumi/pulumi";
import { describe, expect, onTestFinished, test } from "vitest";
import { explainAssignmentError, parseArmError } from "../../../../azure/arm-errors";
import { assignmentName } from "../../../../azure/ids";
import { DnsZoneGrant, KeyVaultGrant, RegistryGrant, StorageGrant } from "../../../../components";
import { OTHER_SUBSCRIPTION, SUBSCRIPTION } from "../../../sandbox/stand-ins/azure/directory";
import { assignmentsIn, putAccount, putAssignment, putRegistry, ROLES } from "../../../sandbox/stand-ins/azure/estate";
import { taintedCluster } from "../../stand-ins/engine";
import { serveApi } from "../../stand-ins/loopback";
import { azureWith, lateError, ofType, REGISTRY, refusalOf, runOn, runStack, SITE, STORAGE } from "./world";

const KINDS = [
  { key: "storageResourceGroup", grant: STORAGE, Component: StorageGrant },
  { key: "registryResourceGroup", grant: REGISTRY, Component: RegistryGrant },
  { key: "keyVaultResourceGroup", grant: { to: "kubelet", keyVault: "kv-prod" }, Component: KeyVaultGrant },
  { key: "dnsZoneResourceGroup", grant: { to: "kubelet", dnsZone: "example.org" }, Component: DnsZoneGrant },
];
const NO_GROUP = KINDS.flatMap((kind) => [undefined, null, "", "  "].map((group) => ({ ...kind, group })));

describe.each(NO_GROUP)("with $key as $group, no call is made to Azure", ({ key, grant, Component, group }) => {
  const refused = new RegExp(`${key} is .*\\n.*it has no default`);
  const { to: _, ...target } = grant;

  test("through the settings, as a value or an Output", async () => {
    const { arm } = azureWith();
    expect(await refusalOf(arm, { grants: [{ ...grant, [key]: group }] })).toMatch(refused);
    expect(await refusalOf(arm, () => ({ grants: [{ ...grant, [key]: pulumi.output(group) }] }))).toMatch(refused);
    expect(arm.calls).toEqual([]);
  });

  test("through the component, as a value or an Output", async () => {
    const { arm, cluster } = azureWith();
    const make = (value) => new Component("data", { ...target, principalId: cluster.kubelet, [key]: value });
    await expect(runOn(arm, () => make(group))).rejects.toThrow(refused);
    expect((await lateError(() => runOn(arm, () => void make(pulumi.output(group))))).message).toMatch(refused);
    expect(arm.calls).toEqual([]);
  });
});

describe("a grant's scope", () => {
  test("is the resource's own ID, with one group for everything", async () => {
    const { arm, cluster } = azureWith();
    const [account, registry] = [putAccount(arm, "stone", "RG-Cluster"), putRegistry(arm, "acrone", "RG-Cluster")];
    const { outputs } = await runStack(arm, {
      grants: [
        { to: "kubelet", storageAccount: "stone", storageResourceGroup: "rg-cluster" },
        { to: "kubelet", registry: "acrone", registryResourceGroup: "rg-cluster" },
      ],
    });
    expect(outputs.grants).toMatchObject([
      { principal: cluster.kubelet, role: "Storage Blob Data Contributor", scope: account.id },
      { principal: cluster.kubelet, role: "AcrPull", scope: registry.id },
    ]);
    expect(assignmentsIn(arm)).toContainEqual({ principal: cluster.kubelet, role: ROLES.acrPull, scope: registry.id });
    expect(account.id).toContain("/RG-Cluster/");
  });

  test("may be in another subscription, and that is never searched unasked", async () => {
    const { arm, cluster } = azureWith();
    const far = putAccount(arm, "stfar", "rg-data", { subscriptionId: OTHER_SUBSCRIPTION });
    const grant = { ...STORAGE, storageAccount: "stfar" };
    expect(await refusalOf(arm, { grants: [grant] })).toContain(
      `stfar in resource group rg-data of subscription ${SUBSCRIPTION}`,
    );
    await runStack(arm, { grants: [{ ...grant, subscriptionId: OTHER_SUBSCRIPTION.toUpperCase() }] });
    expect(assignmentsIn(arm)).toEqual([{ principal: cluster.kubelet, role: ROLES.blobContributor, scope: far.id }]);
  });

  test("in another subscription is read with the stack's own login, whose token stays secret", async () => {
    const { arm } = azureWith();
    putAccount(arm, "stdata", "rg-data", { subscriptionId: OTHER_SUBSCRIPTION });
    const run = await runStack(arm, () => {
      pulumi.runtime.setAllConfig({ "azure-native:useOidc": "true", "azure-native:oidcToken": "marker" });
      onTestFinished(() => pulumi.runtime.setAllConfig({}));
      return { grants: [{ ...STORAGE, subscriptionId: OTHER_SUBSCRIPTION }] };
    });
    const [{ inputs }] = ofType(run, "azure-native");
    expect(inputs.useOidc).toBe("true");
    expect(inputs.oidcToken).toSatisfy(pulumi.runtime.isRpcSecret);
  });

  test("may be one container, which must exist", async () => {
    const { arm, account } = azureWith();
    const grants = [{ ...STORAGE, container: "uploads" }];
    expect(await refusalOf(arm, { grants })).toContain(
      "container uploads of storage account stdata in resource group rg-data",
    );
    const container = arm.put("storage:BlobContainer", { ...account.inputs, containerName: "uploads" });
    await runStack(arm, { grants });
    expect(assignmentsIn(arm)).toMatchObject([{ scope: container.id }]);
  });

  test("is not looked for in the cluster's group, and every wrong group is named at once", async () => {
    const { arm } = azureWith();
    putAccount(arm, "stdata", "rg-cluster");
    const message = await refusalOf(arm, {
      grants: [
        STORAGE,
        { ...STORAGE, storageResourceGroup: "rg-typo" },
        { ...REGISTRY, registryResourceGroup: "rg-data" },
      ],
    });
    expect(message).toMatch(
      /stdata in resource group rg-typo .*\n.*ResourceGroupNotFound.*\n.*grants\[1\]\.storageResourceGroup/,
    );
    expect(message).toMatch(
      /acrprod in resource group rg-data .*\n.*ResourceNotFound.*\n.*grants\[2\]\.registryResourceGroup/,
    );
  });
});

describe("a grant's principal", () => {
  test("may be one of the stack's identities, or any ID with its type", async () => {
    const { arm } = azureWith();
    const team = arm.newPrincipal("Group");
    const grants = [
      { ...STORAGE, to: "site" },
      { ...STORAGE, to: team, principalType: "Group" },
    ];
    const { outputs } = await runStack(arm, { identities: SITE, grants });
    expect(outputs.grants.map(({ principal }) => principal)).toEqual([outputs.identities.site.principalId, team]);
  });

  test("needs no AKS cluster when it is an ID", async () => {
    const { arm } = azureWith();
    const kubeconfig = await serveApi(taintedCluster());
    await runStack(arm, { cluster: { context: "dev" }, kubeconfig, grants: [{ ...STORAGE, to: arm.newPrincipal() }] });
    expect(assignmentsIn(arm)).toHaveLength(1);
  });

  test("is granted once, also where it is written in two ways", async () => {
    const { arm, cluster } = azureWith();
    const role = `/providers/Microsoft.Authorization/roleDefinitions/${ROLES.blobContributor}`;
    const run = await runStack(arm, { grants: [STORAGE, { ...STORAGE, to: cluster.kubelet.toUpperCase(), role }] });
    expect(ofType(run, "RoleAssignment")).toHaveLength(1);
  });
});

describe("an assignment's name", () => {
  test("is the same in every release, whatever the letter case", () => {
    expect(assignmentName("/Subscriptions/S/x", "P", "R")).toBe("af5bfc35-5ed4-531c-bf8b-36608e6e5f2a");
    expect(assignmentName("/subscriptions/s/x", "p", "r")).toBe("af5bfc35-5ed4-531c-bf8b-36608e6e5f2a");
  });

  test("changes with the scope, the principal and the role", () => {
    const triples = [
      ["s", "p", "r"],
      ["t", "p", "r"],
      ["s", "q", "r"],
      ["s", "p", "x"],
    ];
    expect(new Set(triples.map(([scope, principal, role]) => assignmentName(scope, principal, role))).size).toBe(4);
  });

  test("in the state does not depend on the order of the list", async () => {
    const namesFor = async (grants) =>
      ofType(await runStack(azureWith().arm, { grants }), "RoleAssignment").map(({ name }) => name);
    expect((await namesFor([STORAGE, REGISTRY])).sort()).toEqual((await namesFor([REGISTRY, STORAGE])).sort());
  });

  test("must be given where two grants differ only in their Outputs", async () => {
    const { arm } = azureWith();
    putAccount(arm, "stlogs", "rg-data");
    const on = (account, more = {}) => ({ ...STORAGE, storageAccount: pulumi.output(account), ...more });
    expect(await refusalOf(arm, () => ({ grants: [on("stdata"), on("stlogs")] }))).toMatch(
      /grants\[0\] and grants\[1\].*\n.*name/,
    );
    await runStack(arm, () => ({ grants: [on("stdata"), on("stlogs", { name: "logs" })] }));
    expect(assignmentsIn(arm)).toHaveLength(2);
  });
});

describe("importId", () => {
  test("imports the assignment under Azure's spelling of its ID, also from a duplicate grant", async () => {
    const { arm, account, cluster } = azureWith();
    const theirs = putAssignment(arm, account.id, cluster.kubelet, ROLES.blobContributor);
    const run = await runStack(arm, { grants: [STORAGE, { ...STORAGE, importId: theirs.id.toLowerCase() }] });
    expect(ofType(run, "RoleAssignment").map(({ request }) => request.importid)).toEqual([theirs.id]);
  });

  test("is refused for an assignment with another scope, principal or role, or a condition", async () => {
    const { arm, account, registry, cluster } = azureWith();
    const refusal = (...assignment) =>
      refusalOf(arm, { grants: [{ ...STORAGE, importId: putAssignment(arm, ...assignment).id }] });
    expect(await refusal(registry.id, cluster.kubelet, ROLES.blobContributor)).toContain("is not on the scope");
    expect(await refusal(account.id, cluster.controlPlane, ROLES.blobContributor)).toContain("is for the principal");
    expect(await refusal(account.id, cluster.kubelet, ROLES.blobReader)).toContain("gives the role");
    expect(await refusal(account.id, cluster.kubelet, ROLES.blobContributor, { condition: "x" })).toContain(
      "has a condition",
    );
  });

  test("is held against a principal that is known only later, in the stack and in the component", async () => {
    const { arm, account, cluster } = azureWith();
    const { id: importId } = putAssignment(arm, account.id, cluster.controlPlane, ROLES.blobContributor);
    const inStack = await lateError(() =>
      runStack(arm, { identities: SITE, grants: [{ ...STORAGE, to: "site", importId }] }),
    );
    expect(inStack.message).toContain("grants[0].importId is not this grant: it is for the principal");
    const { to: _, ...target } = STORAGE;
    const make = () => void new StorageGrant("data", { ...target, principalId: cluster.kubelet, importId });
    expect((await lateError(() => runOn(arm, make))).message).toContain("data.importId is not this grant");
  });
});

describe("the components", () => {
  test("take Outputs, and set the principal's type", async () => {
    const { arm, account, registry, cluster } = azureWith();
    const { outputs } = await runOn(arm, () => {
      const principalId = pulumi.output(cluster.kubelet);
      return [
        new StorageGrant("a", {
          principalId,
          storageAccount: "stdata",
          storageResourceGroup: pulumi.output("rg-data"),
        }),
        new RegistryGrant("b", {
          principalId,
          registry: Promise.resolve("acrprod"),
          registryResourceGroup: "rg-shared",
        }),
      ].map(({ output }) => output);
    });
    expect(outputs.map(({ scope }) => scope)).toEqual([account.id, registry.id]);
    expect(arm.all("authorization:RoleAssignment").map(({ inputs }) => inputs.principalType)).toEqual([
      "ServicePrincipal",
      "ServicePrincipal",
    ]);
  });

  test("look up through the provider that they are given", async () => {
    const { arm, cluster } = azureWith();
    const far = putAccount(arm, "stdata", "rg-data", { subscriptionId: OTHER_SUBSCRIPTION });
    const { to: _, ...target } = STORAGE;
    const { outputs } = await runOn(arm, () => {
      const providers = [new Provider("far", { subscriptionId: OTHER_SUBSCRIPTION })];
      return new StorageGrant("data", { ...target, principalId: cluster.kubelet }, { providers }).output;
    });
    expect(outputs.scope).toBe(far.id);
  });

  test("name a wrong group", async () => {
    const { arm, cluster } = azureWith();
    const make = () =>
      void new RegistryGrant("images", {
        principalId: cluster.kubelet,
        registry: "acrprod",
        registryResourceGroup: "rg-data",
      });
    expect((await lateError(() => runOn(arm, make))).message).toMatch(
      /resource group rg-data of.*\n.*\n.*images\.registryResourceGroup/,
    );
    expect(assignmentsIn(arm)).toEqual([]);
  });
});

test.each([
  [
    'Status=409 Code="RoleAssignmentExists" Message="x"',
    /does not own.\nFix: adopt it.*\n.*--scope '\/s' --role 'AcrPull'/,
  ],
  [
    'Status=409 Code="RoleAssignmentExists" Message="The ID of the existing role assignment is 0123456789abcdef0123456789abcdef."',
    /Its ID is:\n {2}\/s\/providers\/Microsoft.Authorization\/roleAssignments\/01234567-89ab-cdef-0123-456789abcdef$/,
  ],
  ['cannot create already existing resource "/s/x"', /pulumi state rename/],
  ['Status=403 Code="AuthorizationFailed" Message="x"', /Role Based Access Control Administrator/],
  ['Status=400 Code="UnmatchedPrincipalType" Message="x"', /principalType/],
  ['Status=400 Code="PrincipalNotFound" Message="x"', /not an application's client ID/],
])("the refusal %s gets a remedy", (error, remedy) => {
  expect(
    explainAssignmentError(parseArmError(error), { scope: "/s", principalId: "p", role: "AcrPull" }, "adopt it."),
  ).toMatch(remedy);
});

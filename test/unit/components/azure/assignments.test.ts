// What a preview knows of the role assignments that exist already.
import { describe, expect, test } from "vitest";
import { armOriginOf } from "../../../../azure/arm-origin";
import { StorageGrant } from "../../../../components";
import { SUBSCRIPTION } from "../../../sandbox/stand-ins/azure/directory";
import { putAssignment, ROLES } from "../../../sandbox/stand-ins/azure/estate";
import {
  azureWith,
  inOwnSubnet,
  lateError,
  ofType,
  REGISTRY,
  refusalOf,
  runOn,
  runStack,
  SITE,
  STORAGE,
} from "./world";

const PREVIEW = { preview: true };
const groupId = (name) => `/subscriptions/${SUBSCRIPTION}/resourceGroups/${name}`;

describe("a grant that az has made already", () => {
  test("fails the preview with the importId to paste, which then passes", async () => {
    const { arm, cluster, registry } = azureWith();
    // These fill the first page of the list.
    for (const role of [ROLES.reader, ROLES.contributor]) putAssignment(arm, registry.id, cluster.kubelet, role);
    const theirs = putAssignment(arm, registry.id, cluster.kubelet, ROLES.acrPull);
    const message = await refusalOf(arm, { grants: [STORAGE, REGISTRY] }, PREVIEW);
    expect(message).toMatch(/already has AcrPull.*\n.*set grants\[1\].importId/);
    const importId = /importId: (\S+)$/.exec(message)[1];
    expect(importId).toBe(theirs.id);
    const run = await runStack(arm, { grants: [{ ...REGISTRY, importId }] }, PREVIEW);
    expect(ofType(run, "RoleAssignment")[0].request.importid).toBe(theirs.id);
  });

  test("is known for an identity of the stack, in any letter case, and in a component", async () => {
    const { arm, account } = azureWith();
    const { principalId } = (await runStack(arm, { identities: SITE })).outputs.identities.site;
    const { id } = putAssignment(arm, account.id.toLowerCase(), principalId.toUpperCase(), ROLES.blobContributor);
    expect(await refusalOf(arm, { identities: SITE, grants: [{ ...STORAGE, to: "site" }] }, PREVIEW)).toContain(id);
    const { to: _, ...target } = STORAGE;
    const make = () => void new StorageGrant("data", { ...target, principalId });
    expect((await lateError(() => runOn(arm, make, PREVIEW))).message).toContain(`data.importId:\n  importId: ${id}`);
  });

  test("is not offered for adoption if it has a condition", async () => {
    const { arm, cluster, account } = azureWith();
    putAssignment(arm, account.id, cluster.kubelet, ROLES.blobContributor, { condition: "x" });
    const message = await refusalOf(arm, { grants: [STORAGE] }, PREVIEW);
    expect(message).toContain("has a condition");
    expect(message).not.toContain("importId");
  });

  test("is not our own assignment, nor one for another principal or on the group", async () => {
    const { arm, cluster, account } = azureWith();
    putAssignment(arm, groupId("rg-data"), cluster.kubelet, ROLES.blobContributor);
    putAssignment(arm, account.id, cluster.controlPlane, ROLES.blobContributor);
    await runStack(arm, { grants: [STORAGE] });
    const again = await runStack(arm, { grants: [STORAGE] }, PREVIEW);
    expect([ofType(again, "RoleAssignment").length, again.warnings]).toEqual([1, []]);
  });

  test("is left to the update, with one warning, where the login may not list assignments", async () => {
    const { arm } = azureWith();
    arm.mayListAssignments = false;
    const run = await runStack(arm, { grants: [STORAGE, REGISTRY] }, PREVIEW);
    expect(run.warnings).toEqual([expect.stringMatching(/Cannot list the role assignments.*\n.*AuthorizationFailed/)]);
    expect(ofType(run, "RoleAssignment")).toHaveLength(2);
  });
});

describe("the cluster's network role", () => {
  const rolesFor = async ({ arm, aks }, more = {}) =>
    ofType(await runStack(arm, { cluster: { aks }, ...more }, PREVIEW), "RoleAssignment").map(
      ({ inputs }) => inputs.scope,
    );

  test.each([
    ["on the subnet", undefined, ROLES.network, {}, true],
    ["on its group", groupId("rg-net"), ROLES.network, {}, true],
    ["as Contributor", groupId("rg-net"), ROLES.contributor, {}, true],
    ["only as Reader", undefined, ROLES.reader, {}, false],
    ["only with a condition", groupId("rg-net"), ROLES.network, { condition: "x" }, false],
  ])("that somebody assigned %s", async (_, scope, role, more, isHeld) => {
    const world = inOwnSubnet();
    putAssignment(world.arm, scope ?? world.subnetId, world.cluster.controlPlane, role, more);
    expect(await rolesFor(world)).toEqual(isHeld ? [] : [world.subnetId]);
  });

  test("on an IP's group is not held through a role below that group", async () => {
    const world = inOwnSubnet();
    const { arm, subnetId, cluster } = world;
    const edge = { publicIp: { resourceGroup: "rg-net" } };
    putAssignment(arm, subnetId, cluster.controlPlane, ROLES.network);
    expect(await rolesFor(world, { edge })).toEqual([groupId("rg-net")]);
    putAssignment(arm, groupId("rg-net"), cluster.controlPlane, ROLES.network);
    expect(await rolesFor(world, { edge })).toEqual([]);
  });

  test("that the stack assigned stays in the stack, whatever else the cluster holds later", async () => {
    const world = inOwnSubnet();
    await runStack(world.arm, { cluster: { aks: world.aks } });
    putAssignment(world.arm, groupId("rg-net"), world.cluster.controlPlane, ROLES.network);
    expect(await rolesFor(world)).toEqual([world.subnetId]);
  });

  test("is not held through an assignment of ours that this run may delete", async () => {
    const world = inOwnSubnet();
    await runStack(world.arm, { edge: { publicIp: { resourceGroup: "rg-net" } } });
    expect(await rolesFor(world)).toEqual([world.subnetId]);
  });
});

describe("the login's token", () => {
  const tokenFor = (aud) => `a.${Buffer.from(JSON.stringify({ aud })).toString("base64url")}.c`;

  test.each([
    ["https://management.azure.com/", "https://management.azure.com"],
    ["https://management.core.windows.net/", "https://management.azure.com"],
    ["https://management.core.chinacloudapi.cn", "https://management.chinacloudapi.cn"],
  ])("for %s is meant for %s", (audience, origin) => {
    expect(armOriginOf(tokenFor(audience))).toBe(origin);
  });

  test.each([undefined, "opaque", tokenFor("an-application"), tokenFor("http://arm.example.test")])(
    "%s is sent nowhere",
    (token) => expect(() => armOriginOf(token)).toThrow("does not name Azure Resource Manager"),
  );
});

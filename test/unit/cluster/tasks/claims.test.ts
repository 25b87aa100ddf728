import { describe, expect, test } from "vitest";
import { claimParts, releaseClaims } from "../../../../cluster/tasks/claims";
import { failureOf } from "../../fixtures/failures";
import { refusal } from "../../stand-ins/api-server";
import { standInSession } from "../../stand-ins/session";

const part = (name) => ({ name, firstObject: { apiVersion: "v1", kind: "ConfigMap", namespace: "default", name } });
const claimsOf = (stack, names, succeeds = []) => ({ stack, component: "main", succeeds, parts: names.map(part) });
const holders = ({ api }) => api.all("Lease").map(({ spec }) => spec.holderIdentity);

describe("a part that another stack has claimed", () => {
  async function claimed() {
    const session = standInSession({ timeoutSeconds: 86_400 });
    await claimParts(session, claimsOf("p/first", ["shop"]));
    return session;
  }

  test("is refused by name, and the loser gives up its other claims", async () => {
    const session = await claimed();
    const { message } = await failureOf(claimParts(session, claimsOf("p/second", ["shop", "cache"])));
    expect(message).toContain("shop cannot be installed: the stack p/first is installing the same objects");
    expect(holders(session)).toEqual(["p/first"]);
  });

  test.each([
    ["that stack was destroyed", (session) => releaseClaims(session, { stack: "p/first", component: "main" }), []],
    ["the claim has expired", ({ clock }) => clock.sleep(31 * 60_000), []],
    ["this stack is its successor", () => {}, ["p/first"]],
  ])("is free where %s", async (_why, meanwhile, succeeds) => {
    const session = await claimed();
    await meanwhile(session);
    await claimParts(session, claimsOf("p/second", ["shop"], succeeds));
    expect(holders(session)).toEqual(["p/second"]);
  });
});

test.each([
  [403, "leases.coordination.k8s.io is forbidden"],
  [500, 'failed calling webhook "objects.example.test": connection refused'],
])("a Lease that is refused with %i holds nothing up, and the run says so", async (code, message) => {
  const session = standInSession();
  session.api.admit = () => refusal(code, message);
  await claimParts(session, claimsOf("p/first", ["shop"]));
  expect(session.lines).toEqual([expect.stringContaining("Going on without the claim on shop")]);
  expect(session.clock.sleeps).toEqual([]);
});

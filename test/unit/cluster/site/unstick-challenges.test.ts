// Each test leaves a Challenge in one state for a whole run, and looks at what the run wrote and said.

import { describe, expect, test } from "vitest";
import { issueCertificate } from "../../../../cluster/site/issue-certificate";
import { refTo } from "../../../../kube/object";
import { failureOf } from "../../fixtures/failures";
import { condition, object, warningAbout } from "../../fixtures/objects";
import { ISSUER, workingSite } from "../../fixtures/site";

const ACME_API = "acme.cert-manager.io/v1";
const SPEC = { dnsName: "a.test", type: "DNS-01" };

function attempt(status, orderState = "pending") {
  const session = workingSite({ timeoutSeconds: 60 });
  const { api, clock, site } = session;
  const ownedBy = ({ metadata: { uid } }, more = {}) => ({ metadata: { ownerReferences: [{ uid }], ...more } });
  const conditions = [condition("Ready", "False"), condition("Issuing", "True")];
  const certificate = api.put(object("cert-manager.io/v1", "Certificate", "edge/site", { status: { conditions } }));
  const annotations = { "cert-manager.io/certificate-revision": "1" };
  const request = api.put(
    object("cert-manager.io/v1", "CertificateRequest", "edge/site-1", ownedBy(certificate, { annotations })),
  );
  const order = api.put(
    object(ACME_API, "Order", "edge/site-1-2", { ...ownedBy(request), status: { state: orderState } }),
  );
  const made = object(ACME_API, "Challenge", "edge/site-1-2-3", {
    ...ownedBy(order, { creationTimestamp: clock.timestamp() }),
    spec: SPEC,
    status,
  });
  const challenge = api.put(made);
  const writtenAt = [];
  api.intercept = ({ method }) => void (method !== "GET" && writtenAt.push(clock.elapsed));
  const task = { certificate: refTo(certificate), issuer: refTo(ISSUER), site };
  const run = async () => (await failureOf(issueCertificate(session, task))).message;
  return { ...session, made, challenge, writtenAt, run };
}

describe("behind a deleted Challenge that cannot be cleaned up", () => {
  function behind(name, status = {}, spec = {}) {
    const world = attempt({});
    const metadata = { deletionTimestamp: world.clock.timestamp(), finalizers: ["acme.cert-manager.io/finalizer"] };
    const stuck = {
      metadata,
      spec: { ...SPEC, ...spec },
      status: { processing: true, reason: "bad token", ...status },
    };
    world.api.put(object(ACME_API, "Challenge", `edge/${name}`, stuck));
    return world;
  }

  test("ours that was never presented is released, once cert-manager has had 10 s", async () => {
    const { run, api, writtenAt } = behind("site-1-8-9");
    await run();
    expect(api.writes()).toMatchObject([
      { path: expect.stringContaining("site-1-8-9"), body: { metadata: { finalizers: [] } } },
    ]);
    expect(writtenAt[0]).toBeGreaterThanOrEqual(10_000);
  });

  test.each([
    ["may have left a record", "site-1-8-9", { presented: true }],
    ["is another Certificate's", "theirs-1-8-9", {}],
  ])("one that %s is left, and named with its reason", async (_, name, status) => {
    const { run, api } = behind(name, status);
    expect(await run()).toMatch(
      new RegExp(`not been cleaned up: bad token\\nFix: .*kubectl patch challenge ${name} -n edge`),
    );
    expect(api.writes()).toEqual([]);
  });

  test("one for another host holds nothing up", async () => {
    const { run, api } = behind("site-1-8-9", {}, { dnsName: "b.test" });
    expect(await run()).toContain("a.test: the Challenge is pending");
    expect(api.writes()).toEqual([]);
  });
});

describe("a Challenge that has ended in an error", () => {
  test("under a pending Order is replaced twice, 10 s apart, and no more", async () => {
    const { run, api, clock, made, writtenAt } = attempt({ state: "errored", reason: "400 badNonce" });
    clock.every(100, () => api.find("Challenge", made.metadata.name) ?? api.put(made));
    expect(await run()).toContain("a.test: 400 badNonce");
    expect(api.writes().map(({ method }) => method)).toEqual(["DELETE", "DELETE"]);
    expect(writtenAt[1] - writtenAt[0]).toBeGreaterThanOrEqual(10_000);
  });

  test.each([
    ["the CA has validated", { state: "invalid" }, "pending"],
    ["its Order has failed too", { state: "errored" }, "invalid"],
    ["the CA named a later time", { state: "errored", reason: "429 retry after 2099-01-01 00:00:00 UTC" }, "pending"],
    [
      "the CA's rate limit was hit",
      { state: "errored", reason: "429 urn:ietf:params:acme:error:rateLimited" },
      "pending",
    ],
  ])("is left where %s", async (_, status, orderState) => {
    const { run, api } = attempt(status, orderState);
    await run();
    expect(api.writes()).toEqual([]);
  });
});

test.each([
  ["that could not be presented is woken once", { reason: "bad token" }, ["PATCH"]],
  ["that has been presented is not woken", { reason: "Waiting for DNS-01 challenge propagation", presented: true }, []],
  ["with no error is not woken", {}, []],
])("a Challenge %s", async (_, status, methods) => {
  const { run, api } = attempt({ state: "pending", processing: true, ...status });
  await run();
  expect(api.writes().map(({ method }) => method)).toEqual(methods);
});

test("a reason that cert-manager has redacted is taken from the Challenge's event", async () => {
  const { run, api, challenge } = attempt({ reason: "<redacted Azure SDK error: see events and logs for details>" });
  api.put(warningAbout(challenge, "PresentError", "403 AuthorizationFailed"));
  expect(await run()).toContain("a.test: PresentError: 403 AuthorizationFailed");
});

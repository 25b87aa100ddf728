// What an earlier attempt has left behind must never be taken for the outcome of this one.

import { expect, test } from "vitest";
import { readIssuance } from "../../../../cluster/site/issuance";
import { isSettled, judgeIssuance } from "../../../../cluster/site/issuance-judge";
import { judgeCertificate } from "../../../../cluster/site/renewal";
import { condition, object } from "../../fixtures/objects";
import { workingSite } from "../../fixtures/site";

const FAILED_AT = "2026-03-01T12:00:00Z";
const SPEC = { dnsNames: ["a.test"], issuerRef: { name: "production" } };
const of = (kind, name, rest) =>
  object(`${["Order", "Challenge"].includes(kind) ? "acme." : ""}cert-manager.io/v1`, kind, `edge/${name}`, rest);
const challenge = (state, spec = {}) => ({
  challenge: of("Challenge", state, { spec: { dnsName: "a.test", ...spec }, status: { state } }),
});

function judged({ seconds = 0, generation = 1, ...changes } = {}) {
  const conditions = [
    { ...condition("Ready", "False"), observedGeneration: 1 },
    condition("Issuing", "False", "Failed", "the certificate has expired"),
  ];
  const status = { conditions, lastFailureTime: FAILED_AT };
  const issuance = {
    certificate: of("Certificate", "site", { metadata: { generation }, spec: SPEC, status }),
    request: of("CertificateRequest", "site-1", { spec: SPEC }),
    order: of("Order", "site-1", { spec: SPEC, status: { state: "invalid" } }),
    attempts: [challenge("invalid", { wildcard: true }), challenge("valid")],
    now: Date.parse(FAILED_AT) + seconds * 1000,
  };
  return judgeIssuance({ ...issuance, ...changes }, true);
}

test("a failed attempt whose validations have all ended is reported at once, by its failed hosts", () => {
  expect(judged().value).toMatchObject({ reasons: ["*.a.test: the Challenge is invalid"], failures: 1 });
});

test("a validation that is still open gets 20 s, and no more", () => {
  const attempts = [challenge("invalid"), challenge("pending")];
  expect([19, 21].map((seconds) => judged({ attempts, seconds }).state)).toEqual(["progressing", "ready"]);
});

test.each([
  ["an earlier spec", { generation: 2 }],
  ["another issuer", { request: of("CertificateRequest", "site-1", { spec: { issuerRef: { name: "staging" } } }) }],
  ["other hosts", { order: of("Order", "site-1", { spec: { dnsNames: ["b.test"] } }) }],
])("a failure for %s is not this attempt's", (_, changes) => {
  expect(judged(changes).state).toBe("progressing");
});

test("the request that is read is this Certificate's, for its next revision, and not one on its way out", async () => {
  const { api, client } = workingSite();
  const certificate = api.put(of("Certificate", "site", { status: { revision: 1 } }));
  const request = (name, revision, uid, more = {}) => {
    const annotations = { "cert-manager.io/certificate-revision": revision };
    return of("CertificateRequest", name, { metadata: { annotations, ownerReferences: [{ uid }], ...more } });
  };
  const { uid } = certificate.metadata;
  api.put(request("a", "1", uid), request("b", "2", "other"), request("c", "2", uid, { deletionTimestamp: FAILED_AT }));
  expect((await readIssuance(client, certificate)).request).toBeUndefined();
  api.put(request("d", "2", uid));
  expect((await readIssuance(client, certificate)).request.metadata.name).toBe("d");
});

test("a failure after the issuer has answered is given in the Certificate's words", () => {
  const status = { conditions: [condition("Ready", "True", "Issued")] };
  const request = of("CertificateRequest", "site-1", { spec: SPEC, status });
  expect(judged({ request, order: undefined, attempts: [] }).value.reasons).toEqual(["the certificate has expired"]);
});

test.each([
  ["Issued", true],
  ["Failed", false],
])("a valid certificate whose last attempt ended as %s is settled: %s", (reason, settled) => {
  const status = { conditions: [condition("Ready", "True"), condition("Issuing", "False", reason)] };
  expect(isSettled({ certificate: of("Certificate", "site", { status }), attempts: [], now: 0 })).toBe(settled);
});

test("a failure is not judged by an Order that was read before it, which lacks the CA's reason", () => {
  const order = of("Order", "site-1-1", { spec: SPEC, status: { state: "pending" } });
  expect(judged({ order, attempts: [], seconds: 2 }).state).toBe("progressing");
  expect(judged({ order, attempts: [], seconds: 60 }).value.failures).toBe(1);
});

test.each([
  [-1, "ready"],
  [1, "ready"],
  [60, "progressing"],
])("%i minutes after its renewal time, a Certificate that nobody renews is %s", (minutes, state) => {
  const status = { conditions: [condition("Ready", "True")], renewalTime: FAILED_AT, notAfter: "2026-03-31T12:00:00Z" };
  const now = Date.parse(FAILED_AT) + minutes * 60_000;
  const issuance = { certificate: of("Certificate", "site", { status }), attempts: [], now };
  expect([judgeIssuance(issuance, true).state, judgeCertificate(issuance, true).state]).toEqual([state, state]);
});

import { expect, test } from "vitest";
import { awaitIssuer } from "../../../../cluster/tasks/await-issuer";
import { refTo } from "../../../../kube/object";
import { failureOf } from "../../fixtures/failures";
import { condition, object } from "../../fixtures/objects";
import { ISSUER } from "../../fixtures/site";
import { rateLimited } from "../../stand-ins/acme-ca";
import { START_OF_TIME } from "../../stand-ins/clock";
import { CERT_MANAGER_KINDS, kinds } from "../../stand-ins/served-kinds";
import { standInSession } from "../../stand-ins/session";

const READY = { status: { conditions: [condition("Ready", "True")] } };
const INVALID_CONTACT = "400 urn:ietf:params:acme:error:invalidContact: contact email has forbidden domain";

function unregistered(problem) {
  const session = standInSession();
  const refused = condition("Ready", "False", "ErrRegisterACMEAccount", `Failed to register ACME account: ${problem}`);
  session.api.serve(CERT_MANAGER_KINDS).put({ ...ISSUER, status: { conditions: [refused] } });
  return session;
}

test("an account that the CA refuses is asked for once more, then fails with the CA's words long before the deadline", async () => {
  const session = unregistered(INVALID_CONTACT);
  const { message } = await failureOf(awaitIssuer(session, refTo(ISSUER)));
  expect(message).toContain(INVALID_CONTACT);
  expect(message).toContain("Fix: correct the issuer's server, email or externalAccountBinding");
  expect(session.api.writes()).toHaveLength(1);
  expect(session.clock.slept()).toBeLessThan(15_000);
});

test("a refusal from an earlier run does not fail this one, if the CA now accepts", async () => {
  const session = unregistered(INVALID_CONTACT);
  session.clock.every(2000, () => session.api.writes().length > 0 && session.api.update(ISSUER, READY));
  await awaitIssuer(session, refTo(ISSUER));
  expect(session.lines.at(-1)).toContain("ClusterIssuer acme: ready");
});

test("no registration is asked for before the time that the CA named", async () => {
  const session = unregistered(rateLimited(START_OF_TIME + 3_600_000));
  expect((await failureOf(awaitIssuer(session, refTo(ISSUER)))).message).toContain("again after 2026-03-01T13:00:00Z");
  expect(session.api.writes()).toEqual([]);
});

test("a CA that cannot be reached is waited for, since cert-manager retries that by itself", async () => {
  const session = unregistered("dial tcp: i/o timeout");
  session.clock.after(60_000, () => session.api.update(ISSUER, READY));
  await awaitIssuer(session, refTo(ISSUER));
  expect(session.lines[0]).toContain("dial tcp: i/o timeout");
  expect(session.api.writes()).toEqual([]);
});

test("an external issuer is read in its group's preferred version", async () => {
  const session = standInSession();
  session.api.serve(kinds("ca.example.test/v1beta1", [], ["CorpIssuer"]));
  session.api.put(object("ca.example.test/v1beta1", "CorpIssuer", "corp", READY));
  await awaitIssuer(session, { apiVersion: "ca.example.test/", kind: "CorpIssuer", name: "corp" });
  expect(session.lines).toEqual(["CorpIssuer corp: ready (after 0.0 s)"]);
});

import { describe, expect, test } from "vitest";
import { failedConnection, timedOut } from "../../../../cluster/api/api-error";
import { passGate, probeGate } from "../../../../cluster/site/gate";
import { proveHttps } from "../../../../cluster/site/proof";
import { refTo } from "../../../../kube/object";
import { progressing } from "../../../../kube/verdict";
import { selfSigned } from "../../fixtures/certificates";
import { failureOf } from "../../fixtures/failures";
import { object } from "../../fixtures/objects";
import { ADDRESS, HOSTS, ISSUER, workingEdge, workingSite } from "../../fixtures/site";
import { standInSession } from "../../stand-ins/session";

const SERVER = "https://api.example.test";
const THIRTEEN = Array.from({ length: 13 }, (_, index) => `host-${index}.example.test`);
const CUT_OFF = { error: "timed out", cutOff: true };

/** Answers with `usual`, until less than 6 s are left. A request then lasts until the deadline, as the real network reports it. */
function slowAtTheEnd({ wait, clock }, usual) {
  return (...request) => {
    if (wait.msLeft() > 6000) return usual(...request);
    clock.advance(Math.max(0, wait.msLeft()));
    return CUT_OFF;
  };
}

describe("with one host of 13 not in DNS,", () => {
  function site() {
    const session = workingSite({ timeoutSeconds: 60, hosts: THIRTEEN });
    session.network.dns.delete(THIRTEEN[7]);
    return session;
  }

  test.each([
    ["the canary's requests", (session) => session.network.http.set(ADDRESS, slowAtTheEnd(session, workingEdge))],
    [
      "the lookups",
      (session) => {
        const resolve = slowAtTheEnd(session, session.network.resolveInZone.bind(session.network));
        session.network.resolveInZone = async (name) => resolve(name);
      },
    ],
  ])("the error names that host alone when the deadline cuts off %s", async (_, slowDown) => {
    const session = site();
    slowDown(session);
    const { message } = await failureOf(passGate(session, session.site, refTo(ISSUER)));
    expect(message).toMatch(
      /^Gave up on the edge after 60.0 s.\n {2}host-7.example.test is not in DNS yet.*\nFix: create/,
    );
    expect(message).not.toMatch(/firewall|name servers|timed out/);
  });

  test("a single look that is cut off for the other hosts names that host alone", async () => {
    const session = site();
    session.network.http.set(ADDRESS, () => CUT_OFF);
    expect((await probeGate(session, session.site, ISSUER)).detail).toMatch(
      /^host-7.example.test is not in DNS yet.*$/,
    );
  });
});

test("a port that stays silent for a request's whole time is still blamed on the firewall", async () => {
  const session = workingSite({ timeoutSeconds: 60 });
  session.network.http.set(
    ADDRESS,
    slowAtTheEnd(session, () => ({ error: "timed out" })),
  );
  expect((await failureOf(passGate(session, session.site, refTo(ISSUER)))).message).toContain("open port 80");
});

describe("the proof of HTTPS", () => {
  const issued = selfSigned(HOSTS);
  const good = () => ({ fingerprint256: issued.fingerprint256, subject: "DNS:example.test", nameMatches: true });
  function prove(session) {
    const secret = session.api.put(object("v1", "Secret", "edge/tls", { data: { "tls.crt": btoa(issued.cert) } }));
    const proof = { site: session.site, secret: refTo(secret), routes: [], backends: [], trust: "public" };
    return failureOf(proveHttps(session, { ...proof, redirects: true }));
  }

  test("does not pass a missing redirect because its last request was cut off", async () => {
    const session = workingSite({ timeoutSeconds: 60 });
    session.network.tls.set(ADDRESS, good);
    session.network.http.set(
      ADDRESS,
      slowAtTheEnd(session, () => ({ status: 200 })),
    );
    expect((await prove(session)).message).toContain("plain HTTP answers 200");
  });

  test("blames the time, and no port, if its first handshakes are cut off", async () => {
    const session = workingSite({ timeoutSeconds: 2 });
    session.network.tls.set(ADDRESS, slowAtTheEnd(session, good));
    const { message } = await prove(session);
    expect(message).toMatch(/the time ran out.*raise timeoutSeconds/s);
    expect(message).not.toContain("firewall");
  });
});

describe("any wait", () => {
  /** Gives `first` until 10 s are left, and then `last`, a millisecond before the deadline. */
  function waitThrough(first, last) {
    const { wait, clock } = standInSession({ timeoutSeconds: 30 });
    const probe = async () => {
      if (wait.msLeft() > 10_000) return first();
      clock.advance(Math.max(0, wait.msLeft() - 1));
      return last();
    };
    return failureOf(wait.until("it", probe));
  }
  const timeOut = () => Promise.reject(timedOut(SERVER));

  test("keeps the last complete probe's cause", async () => {
    const { message } = await waitThrough(
      () => progressing("panic: no config", "give it one."),
      () => progressing("its log cannot be read"),
    );
    expect(message).toBe("Gave up on it after 30.0 s.\n  panic: no config\nFix: give it one.");
  });

  test("keeps an outage's own cause", async () => {
    const refused = Object.assign(new Error("connect ECONNREFUSED"), { code: "ECONNREFUSED" });
    const { message } = await waitThrough(() => Promise.reject(failedConnection(SERVER, refused)), timeOut);
    expect(message).toContain("ECONNREFUSED");
  });

  test.each([
    [200, "the time ran out"],
    [30_000, "did not answer in time"],
  ])("whose only request had %i ms says that %s", async (ms, words) => {
    const { wait, clock } = standInSession({ timeoutSeconds: 30 });
    clock.advance(30_000 - ms);
    const hang = () => {
      clock.advance(ms);
      return timeOut();
    };
    expect((await failureOf(wait.retry("it", hang))).message).toContain(words);
  });
});

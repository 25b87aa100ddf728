import { describe, expect, onTestFinished, test, vi } from "vitest";
import { issueCertificate } from "../../../../cluster/site/issue-certificate";
import { LETS_ENCRYPT } from "../../../../config/https";
import { refTo } from "../../../../kube/object";
import { failureOf } from "../../fixtures/failures";
import { condition, object, warningAbout } from "../../fixtures/objects";
import { ADDRESS, HOSTS, ISSUER, workingEdge, workingSite } from "../../fixtures/site";
import { CONNECTION_PROBLEM, rateLimited } from "../../stand-ins/acme-ca";
import { CertManager, RUNNING } from "../../stand-ins/cert-manager";
import { START_OF_TIME } from "../../stand-ins/clock";
import { standInSession } from "../../stand-ins/session";

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const UNLUCKY = "auth.example.test";
const CERTIFICATE = object("cert-manager.io/v1", "Certificate", "cluster-addons/cluster-addons", {
  spec: { dnsNames: HOSTS, issuerRef: { name: ISSUER.metadata.name } },
});

/** A Certificate that was just created behind a working edge. Each `up()` is a run of its own. */
function issuing() {
  const { api, network, clock, site } = workingSite();
  const certManager = new CertManager(api);
  api.put(CERTIFICATE);
  const lines = [];
  async function up(timeoutSeconds = 600) {
    const session = standInSession({ api, network, timeoutSeconds });
    try {
      await issueCertificate(session, { certificate: refTo(CERTIFICATE), issuer: refTo(ISSUER), site });
    } finally {
      lines.push(...session.lines);
    }
  }
  const status = () => api.find("Certificate", "cluster-addons").status;
  return { api, network, clock, certManager, ca: certManager.ca, lines, up, status };
}

const failsOnce = (host, count) => (host === UNLUCKY && count === 1 ? CONNECTION_PROBLEM : undefined);
const alwaysFails = (host) => (host === UNLUCKY ? CONNECTION_PROBLEM : undefined);

test("a certificate that is issued at the first try costs one Order and no write", async () => {
  const { up, ca, api, lines } = issuing();
  await up();
  expect(ca.orders).toHaveLength(1);
  expect(api.writes()).toEqual([]);
  expect(lines.at(-1)).toContain("issued, valid until 2026-05-30");
});

test("a healthy certificate is never renewed", async () => {
  const { up, ca, api, clock } = issuing();
  await up();
  await up();
  clock.advance(MINUTE);
  expect(ca.orders).toHaveLength(1);
  expect(api.writes()).toEqual([]);
});

test("a Certificate that does not exist yet is waited for", async () => {
  const { up, api, clock, lines, status } = issuing();
  api.remove(CERTIFICATE);
  clock.after(70_000, () => api.put(CERTIFICATE));
  await up();
  expect(lines[0]).toContain("Certificate cluster-addons/cluster-addons: does not exist yet");
  expect(status().revision).toBe(1);
});

describe("when one validation of four fails once", () => {
  test("cert-manager alone leaves the Certificate in back-off for an hour", () => {
    const { ca, clock, status } = issuing();
    ca.problemWith = failsOnce;
    clock.advance(59 * MINUTE);
    expect(status()).toMatchObject({ failedIssuanceAttempts: 1 });
    expect(ca.orders).toHaveLength(1);
  });

  test.each([
    ["right", 0],
    ["5 minutes ahead", 5 * MINUTE],
    ["5 minutes behind", -5 * MINUTE],
  ])("exactly one more Order is made, for that host alone, with this machine's clock %s", async (_, skew) => {
    const { up, ca, clock, lines, api, status } = issuing();
    const setClientClock = () => vi.setSystemTime(clock.timeOfDay() + skew);
    setClientClock();
    clock.every(250, setClientClock);
    onTestFinished(() => void vi.useRealTimers());
    ca.problemWith = failsOnce;

    await up();

    expect(status().revision).toBe(1);
    expect(ca.orders).toHaveLength(2);
    expect(ca.validations.slice(HOSTS.length)).toEqual([UNLUCKY]);
    expect(lines).toContain(`Issuance failed: ${UNLUCKY}: Error accepting authorization: ${CONNECTION_PROBLEM}`);
    const [retry, ...others] = api.writes();
    expect(others).toEqual([]);
    // The Order follows within moments. A time ahead of the server's would let a second failure loop with no back-off.
    const lag = ca.orders[1] - Date.parse(retry.body.status.conditions.at(-1).lastTransitionTime);
    expect(lag).toBeGreaterThanOrEqual(0);
    expect(lag).toBeLessThan(5000);
  });

  test("the retry waits until the edge passes the gate again", async () => {
    const { up, ca, clock, network } = issuing();
    ca.problemWith = failsOnce;
    network.http.clear();
    clock.after(2 * MINUTE, () => network.http.set(ADDRESS, workingEdge));
    await up();
    expect(ca.orders).toHaveLength(2);
    expect(ca.orders[1]).toBeGreaterThan(START_OF_TIME + 2 * MINUTE);
  });

  test("the retry is not made in the second of the failure, where cert-manager would not act on it", async () => {
    const { up, ca, api } = issuing();
    ca.problemWith = failsOnce;
    // With no HTTP-01 solver, the gate passes at once.
    api.update(ISSUER, { spec: { acme: { solvers: [{ dns01: {} }] } } });
    await up();
    const [{ body }] = api.writes();
    expect(body.status.conditions.at(-1).lastTransitionTime > body.status.lastFailureTime).toBe(true);
  });

  test("a slower host's validation finishes first, so that the retry need not repeat it", async () => {
    const { up, ca, certManager, clock } = issuing();
    ca.problemWith = failsOnce;
    certManager.selfCheck = (host) => (host === "api.example.test" && clock.elapsed < 15_000 ? "503" : undefined);
    await up();
    expect(ca.orders[1]).toBeGreaterThan(START_OF_TIME + 15_000);
    expect(ca.validations.slice(HOSTS.length)).toEqual([UNLUCKY]);
  });

  test("no retry is made if cert-manager moves on by itself while the gate is shut", async () => {
    const { up, ca, clock, network, api, status } = issuing();
    ca.problemWith = failsOnce;
    clock.advance(58 * MINUTE);
    network.http.clear();
    clock.after(4 * MINUTE, () => network.http.set(ADDRESS, workingEdge));
    await up();
    expect(status().revision).toBe(1);
    expect(api.writes()).toEqual([]);
  });

  test("a later run gets the Certificate out of back-off", async () => {
    const { up, ca, clock, status } = issuing();
    ca.problemWith = failsOnce;
    clock.advance(10 * MINUTE);
    await up();
    expect(status().revision).toBe(1);
    expect(ca.orders[1]).toBeLessThan(START_OF_TIME + 11 * MINUTE);
  });
});

describe("when validation always fails", () => {
  test("one run retries twice, the next once, and the third not at all", async () => {
    const { up, ca, status } = issuing();
    ca.problemWith = alwaysFails;
    expect((await failureOf(up())).message).toContain("allowed now, but one run makes at most 2 retries");
    expect(ca.orders).toHaveLength(3);
    await failureOf(up());
    expect(ca.orders).toHaveLength(4);
    const { message, exitCode } = await failureOf(up());
    expect(ca.orders).toHaveLength(4);
    const allowed = new Date(Date.parse(status().lastFailureTime) + 15 * MINUTE).toISOString().replace(".000", "");
    expect(message).toContain(`The next try is allowed at ${allowed}, because 4 attempts in a row have failed`);
    expect(exitCode).toBe(1);
  });

  test.each([1, 14, 16, 61])("a run every %i minutes for 8 hours never empties the CA's bucket", async (minutes) => {
    const { up, ca, clock } = issuing();
    ca.problemWith = alwaysFails;
    while (clock.elapsed < 8 * HOUR) {
      const { message } = await failureOf(up());
      expect(message).toContain(`${UNLUCKY}: Error accepting authorization: ${CONNECTION_PROBLEM}`);
      expect(message).toContain("The next try is allowed");
      clock.advance(minutes * MINUTE);
    }
    expect(ca.fewestTokens).toBeGreaterThanOrEqual(1);
    expect(ca.orders.at(-1), "it still tries").toBeGreaterThan(START_OF_TIME + 6.5 * HOUR);
  });

  test("the certificate arrives once the cause is gone and the pause is over", async () => {
    const { up, ca, clock, status } = issuing();
    ca.problemWith = alwaysFails;
    await failureOf(up());
    await failureOf(up());
    ca.problemWith = () => undefined;
    clock.advance(15 * MINUTE);
    await up();
    expect(status().revision).toBe(1);
  });
});

describe("when the CA answers 429", () => {
  test("no retry is made before the time that it names, and one is made after", async () => {
    const { up, ca, clock, status } = issuing();
    const until = START_OF_TIME + 40 * MINUTE;
    ca.refusal = () => (clock.timeOfDay() < until ? rateLimited(until) : undefined);
    const { message } = await failureOf(up());
    expect(message).toContain("the Order is errored: Failed to create Order: 429");
    expect(message).toContain("allowed at 2026-03-01T12:40:00Z, because the CA named that time");

    clock.advance(until - clock.timeOfDay() - 1000);
    await failureOf(up());
    expect(ca.orders).toHaveLength(1);

    clock.advance(1000);
    await up();
    expect(status().revision).toBe(1);
  });

  test("the token in a paused account's link is not shown", async () => {
    const { up, ca } = issuing();
    ca.refusal = () => "429 urn:ietf:params:acme:error:rateLimited: visit https://ca.example.test/unpause?jwt=s3cret";
    const { message } = await failureOf(up());
    expect(message).toContain("https://ca.example.test/unpause?jwt=…");
    expect(message).not.toContain("s3cret");
    expect(ca.orders).toHaveLength(1);
  });
});

describe.each([
  [
    "a paused account",
    (ca, problem) => (ca.refusal = () => problem),
    "429 urn:ietf:params:acme:error:rateLimited: Your account is temporarily prevented from requesting certificates for example.test and possibly others. Please visit: https://portal.example.test/sfe/v1/unpause?jwt=s3cret",
    /Waiting does not end that.\nFix: unpause the account .* kubectl get orders\S* cluster-addons-1-order -n cluster-addons/,
  ],
  [
    "a CAA record that only the CA sees",
    (ca, problem) => (ca.problemWith = (host) => (host === UNLUCKY ? problem : undefined)),
    "403 urn:ietf:params:acme:error:caa: CAA record for example.test prevents issuance",
    /Fix: permit the CA in the CAA records/,
  ],
])("%s", (_, refuse, problem, advice) => {
  test("gets no retry and the right advice, and the next run tries at once, but only once", async () => {
    const { up, ca, status } = issuing();
    refuse(ca, problem);
    const { message } = await failureOf(up());
    expect(message).toMatch(advice);
    expect(message).not.toContain("next try is allowed");
    expect(ca.orders).toHaveLength(1);

    expect((await failureOf(up())).message).toMatch(advice);
    expect(ca.orders).toHaveLength(2);

    refuse(ca, undefined);
    await up();
    expect(status().revision).toBe(1);
  });

  test.each([
    ["just before the check began gets no retry", MINUTE, 1],
    ["long before the run gets one try", 30 * MINUTE, 2],
  ])("that was met %s", async (_, msEarlier, orders) => {
    const { up, ca, clock } = issuing();
    refuse(ca, problem);
    clock.advance(msEarlier);
    await failureOf(up());
    expect(ca.orders).toHaveLength(orders);
  });
});

test("a self check that cannot resolve the host is put down to the cluster's resolver, and not to a firewall", async () => {
  const { up, certManager } = issuing();
  certManager.selfCheck = (host) => `dial tcp: lookup ${host} on 10.0.0.10:53: no such host`;
  expect((await failureOf(up(60))).message).toMatch(/Fix: the cluster's DNS does not know the host/);
});

test("an invalid Order with no failed Challenge gets likely causes and the CA's own record", async () => {
  const { up, certManager } = issuing();
  certManager.ordersEndInvalid = true;
  const { message } = await failureOf(up());
  expect(message).toMatch(/the Order is invalid, but no Challenge failed.*CAA.*https:\/\/ca.example.test\/order\/1/);
});

test("a self-check that fails inside the cluster is told apart from the outside", async () => {
  const { up, certManager, ca } = issuing();
  certManager.selfCheck = () => "dial tcp 192.0.2.10:80: i/o timeout";
  const { message } = await failureOf(up(30));
  expect(message).toContain(`${UNLUCKY}: Waiting for HTTP-01 challenge propagation: dial tcp`);
  expect(message).toContain("fails from inside the cluster, although the edge answered from outside");
  expect(ca.validations).toEqual([]);
});

describe("a solver pod", () => {
  const SOLVER = `cluster-addons-1-order-${UNLUCKY}-solver`;
  const EVICTED = { phase: "Failed", reason: "Evicted", message: "The node was low on resource: memory." };

  test("that is Pending is named, with the scheduler's words, and is left alone", async () => {
    const { up, certManager, api } = issuing();
    const unscheduled = condition("PodScheduled", "False", "Unschedulable", "0/3 nodes are available");
    certManager.solverStatus = (host) => (host === UNLUCKY ? { phase: "Pending", conditions: [unscheduled] } : RUNNING);
    const { message } = await failureOf(up(30));
    expect(message).toContain(`${UNLUCKY}: solver pod ${SOLVER}: Unschedulable: 0/3 nodes are available`);
    expect(api.writes()).toEqual([]);
  });

  test("that cannot mount or start is explained by its event", async () => {
    const { up, certManager, api, clock } = issuing();
    certManager.solverStatus = (host) => (host === UNLUCKY ? { phase: "Pending" } : RUNNING);
    clock.after(10_000, () => api.put(warningAbout(api.find("Pod", SOLVER), "FailedCreatePodSandBox", "no IP left")));
    expect((await failureOf(up(30))).message).toContain(`${SOLVER}: FailedCreatePodSandBox: no IP left`);
  });

  test("that has ended is replaced, and the same Order succeeds", async () => {
    const { up, certManager, ca, lines, api } = issuing();
    const statuses = [EVICTED];
    certManager.solverStatus = (host) => (host === UNLUCKY && statuses.shift()) || RUNNING;
    await up();
    expect(lines).toContain(`Replacing a solver that has ended: pod ${SOLVER}: Evicted: ${EVICTED.message}`);
    expect(api.writes().map(({ method }) => method)).toEqual(["DELETE"]);
    expect(ca.orders).toHaveLength(1);
  });

  test("that keeps ending is replaced three times, then named in the error", async () => {
    const { up, certManager, api } = issuing();
    certManager.solverStatus = (host) => (host === UNLUCKY ? EVICTED : RUNNING);
    expect((await failureOf(up(60))).message).toContain(`solver pod ${SOLVER}: Evicted`);
    expect(api.writes()).toHaveLength(3);
  });
});

test("a request that a policy denies fails at once", async () => {
  const { up, api, clock, certManager } = issuing();
  certManager.selfCheck = () => "not asked yet";
  clock.advance(3000);
  api.update(api.all("CertificateRequest")[0], {
    status: { conditions: [condition("Denied", "True", "Policy", "no")] },
  });
  expect((await failureOf(up())).message).toContain("the request was refused: Policy: no");
  expect(clock.sleeps).toEqual([]);
});

test("Ready from before a host was added does not count", async () => {
  const { up, api } = issuing();
  await up();
  api.update(CERTIFICATE, { spec: { dnsNames: [...HOSTS, "new.example.test"] } });
  expect((await failureOf(up(1))).message).toContain("has not seen the latest change");
});

describe("hosts with private addresses", () => {
  const NO_RECORDS = `400 urn:ietf:params:acme:error:dns: no valid A records found for ${UNLUCKY}`;

  function behind(addresses, server, problem) {
    const run = issuing();
    run.api.update(ISSUER, { spec: { acme: { server } } });
    run.network.dns.set(UNLUCKY, addresses);
    for (const address of addresses) run.network.http.set(address, workingEdge);
    run.ca.problemWith = (host, count) => (host === UNLUCKY && count === 1 ? problem : undefined);
    return run;
  }

  test.each(["10.0.0.5", "100.100.0.1", "172.31.0.1", "192.168.1.1", "fd00::1"])(
    "get no retry once Let's Encrypt has turned %s down",
    async (address) => {
      const { up, ca, lines } = behind([address], LETS_ENCRYPT.production, NO_RECORDS);
      expect((await failureOf(up())).message).toMatch(
        /issued: auth.example.test resolved only to private .*\nFix: .*DNS-01/,
      );
      expect(lines.at(-1)).toContain("Warning: auth.example.test resolved only to private");
      expect(ca.orders).toHaveLength(1);
    },
  );

  test.each([
    ["the CA is a private one", ["10.0.0.5"], "https://ca.example.test/directory", NO_RECORDS],
    ["the CA sees other DNS", ["10.0.0.5"], LETS_ENCRYPT.production, CONNECTION_PROBLEM],
    ["one address is public", ["10.0.0.5", ADDRESS], LETS_ENCRYPT.production, NO_RECORDS],
  ])("are retried as usual where %s", async (_, ...setting) => {
    const { up, ca } = behind(...setting);
    await up();
    expect(ca.orders).toHaveLength(2);
  });
});

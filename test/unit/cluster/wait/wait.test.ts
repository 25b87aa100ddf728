import { describe, expect, test } from "vitest";
import { failedConnection, timedOut } from "../../../../cluster/api/api-error";
import { probeObjects } from "../../../../cluster/objects/probes";
import { refTo } from "../../../../kube/object";
import { progressing } from "../../../../kube/verdict";
import { failureOf } from "../../fixtures/failures";
import { AVAILABLE, condition, workload } from "../../fixtures/objects";
import { refusal } from "../../stand-ins/api-server";
import { standInSession } from "../../stand-ins/session";

const WEBHOOK = workload("Deployment", "cert-manager/webhook", { status: AVAILABLE });
const SERVER = "https://api.example.test";

function waitFor({ wait, client }, target = WEBHOOK) {
  return wait.until("the webhook", () => probeObjects(client, [refTo(target)]));
}

function away(code = "ECONNREFUSED") {
  throw failedConnection(SERVER, Object.assign(new Error(`connect ${code}`), { code }));
}

const seconds = (ms) => `${(ms / 1000).toFixed(1)} s`;

describe("the wait goes on, and its sleeps add up to the time that it reports,", () => {
  test("for an object that appears only after 100 s", async () => {
    const session = standInSession();
    const { clock, api, lines } = session;
    clock.after(100_000, () => api.put(WEBHOOK));
    await waitFor(session);
    expect(clock.slept()).toBeGreaterThanOrEqual(100_000);
    expect(clock.slept()).toBeLessThanOrEqual(105_000);
    expect(lines).toEqual([
      "Waiting for the webhook (0.0 s): Deployment cert-manager/webhook: does not exist yet",
      `the webhook: ready (after ${seconds(clock.slept())})`,
    ]);
  });

  test.each([
    ["is away", () => away(), "cannot reach the API server"],
    ["resets connections", () => away("ECONNRESET"), "ECONNRESET"],
    ["answers 429", () => refusal(429, "Too many requests"), "answered 429: Too many requests"],
    ["answers 503", () => ({ status: 503, body: "no healthy upstream" }), "answered 503: no healthy upstream"],
  ])("while the API server %s for 10 s", async (_, fault, words) => {
    const session = standInSession();
    const { clock, api, lines } = session;
    api.put(WEBHOOK);
    api.intercept = () => (clock.elapsed < 10_000 ? fault() : undefined);
    await waitFor(session);
    expect(clock.slept()).toBeGreaterThanOrEqual(10_000);
    expect(clock.slept()).toBeLessThanOrEqual(11_000);
    expect(lines).toEqual([expect.stringContaining(words), `the webhook: ready (after ${seconds(clock.slept())})`]);
  });
});

test("a long state is cut short while waiting, and whole in the failure", async () => {
  const { wait, lines } = standInSession({ timeoutSeconds: 1 });
  const stuck = (count) => Array.from({ length: count }, (_, index) => `pod-${index + 1}`);
  const { message } = await failureOf(wait.until("the pods", async () => progressing(stuck(10).join("\n"))));
  expect(lines).toEqual([`Waiting for the pods (0.0 s): ${stuck(8).join("; ")}; and 2 more`]);
  expect(message).toContain("  pod-10\n");
});

describe("the wait fails at once, with the cause,", () => {
  test.each([
    ["when it is forbidden", () => refusal(403, "deployments.apps is forbidden"), /is forbidden\nFix: use a context/],
    ["when the credential has expired", () => refusal(401, "Unauthorized"), /401: Unauthorized\nFix: log in again/],
    [
      "when the server's certificate is not trusted",
      () => away("SELF_SIGNED_CERT_IN_CHAIN"),
      /SELF_SIGNED.*\nFix:.*CA/,
    ],
    ["when a proxy answers with a page", () => ({ status: 200, body: "<html>" }), /not JSON/],
  ])("%s", async (_, fault, words) => {
    const session = standInSession();
    session.api.intercept = fault;
    expect(await failureOf(waitFor(session))).toMatchObject({ exitCode: 3, message: expect.stringMatching(words) });
    expect(session.clock.sleeps).toEqual([]);
  });

  test("when a Job has failed", async () => {
    const session = standInSession();
    const conditions = [condition("Failed", "True", "BackoffLimitExceeded", "Job has reached the backoff limit")];
    const job = session.api.put(workload("Job", "app/migrate", { status: { conditions } }));
    const { message, exitCode } = await failureOf(waitFor(session, job));
    expect(message).toContain("failed after 0.0 s.\n  Job app/migrate: BackoffLimitExceeded: Job has reached");
    expect(exitCode).toBe(1);
    expect(session.clock.sleeps).toEqual([]);
  });
});

describe("at the deadline", () => {
  test("an object that never appeared has been waited for in full", async () => {
    const session = standInSession({ timeoutSeconds: 300 });
    const { message, exitCode } = await failureOf(waitFor(session));
    expect(session.clock.slept()).toBeCloseTo(300_000);
    expect(message).toContain("after 300.0 s.\n  Deployment cert-manager/webhook: does not exist yet\nFix:");
    expect(exitCode).toBe(1);
  });

  test("the time is the measured one, not the configured one", async () => {
    const { wait, clock } = standInSession({ timeoutSeconds: 10 });
    const slowProbe = async () => {
      clock.advance(17_000);
      return progressing("slow", "speed it up.");
    };
    const { message } = await failureOf(wait.until("it", slowProbe));
    expect(message).toBe("Gave up on it after 17.0 s.\n  slow\nFix: speed it up.");
  });

  test("an API server that is still away is the cause, beside the last state seen", async () => {
    const session = standInSession({ timeoutSeconds: 20 });
    session.api.intercept = () => (session.clock.elapsed > 5000 ? away() : undefined);
    const { message, exitCode } = await failureOf(waitFor(session));
    expect(message).toMatch(/does not exist yet\n {2}cannot reach the API server/);
    expect(exitCode).toBe(3);
  });

  test("a request that the deadline itself cut off does not hide the last state", async () => {
    const session = standInSession({ timeoutSeconds: 20 });
    session.api.intercept = () => {
      if (session.clock.elapsed < 15_000) return undefined;
      session.clock.advance(session.wait.msLeft());
      throw timedOut(SERVER);
    };
    const { message, exitCode } = await failureOf(waitFor(session));
    expect(message).not.toContain("did not answer");
    expect(exitCode).toBe(1);
  });
});

test("each sleep is a tenth of the time waited so far, from 0.25 s to 5 s", async () => {
  const session = standInSession({ timeoutSeconds: 120 });
  await failureOf(waitFor(session));
  let waited = 0;
  for (const sleep of session.clock.sleeps.slice(0, -1)) {
    expect(sleep).toBeCloseTo(waited < 2500 ? 250 : waited > 50_000 ? 5000 : waited / 10);
    waited += sleep;
  }
  expect(waited).toBeGreaterThanOrEqual(115_000);
});

test("one deadline spans absent, not ready, and a check's later waits", async () => {
  const session = standInSession({ timeoutSeconds: 100 });
  const { api, clock, wait } = session;
  clock.after(30_000, () => api.put({ ...WEBHOOK, status: {} }));
  clock.after(60_000, () => api.put(WEBHOOK));
  await waitFor(session);
  await failureOf(wait.until("more", async () => progressing("not yet")));
  expect(clock.slept()).toBeCloseTo(100_000);
});

test("a defect in a probe is neither retried nor disguised", async () => {
  const { wait, clock } = standInSession();
  await expect(wait.until("it", () => Promise.reject(new TypeError("a defect")))).rejects.toThrow(TypeError);
  expect(clock.sleeps).toEqual([]);
});

describe("a 403", () => {
  function restarting(forbiddenUntil, first = away) {
    const session = standInSession();
    const { api, clock } = session;
    api.put(WEBHOOK);
    api.intercept = () =>
      clock.elapsed < 2000 ? first() : clock.elapsed < forbiddenUntil ? refusal(403, "no") : undefined;
    return session;
  }

  test("from an API server that has just come back is waited through", async () => {
    const session = restarting(8000);
    await waitFor(session);
    expect(session.clock.slept()).toBeGreaterThanOrEqual(8000);
  });

  test("that stays ends the wait 15 s after the outage", async () => {
    const session = restarting(Infinity);
    expect((await failureOf(waitFor(session))).message).toMatch(/failed after 1[678]\.\d s.*answered 403/s);
  });

  test("after mere throttling ends the wait at once", async () => {
    const session = restarting(Infinity, () => refusal(429, "slow down"));
    expect((await failureOf(waitFor(session))).message).toContain("failed after 2.0 s");
  });
});

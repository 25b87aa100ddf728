import { describe, expect, test } from "vitest";
import { isOutage, outageRetries } from "../../../../cluster/wait/outage";
import { object } from "../../fixtures/objects";
import { refusal } from "../../stand-ins/api-server";
import { standInSession } from "../../stand-ins/session";

const PATCH = 'Patch "https://10.0.0.1:6443/api/v1/namespaces/app/configmaps/settings?fieldManager=cluster-addons"';
const REFUSED = `${PATCH}: dial tcp 10.0.0.1:6443: connect: connection refused`;

test.each([
  [true, REFUSED],
  [true, `${PATCH}: read tcp 10.0.0.2:51234->10.0.0.1:6443: read: connection reset by peer`],
  [true, `${PATCH}: EOF`],
  [true, `${PATCH}: unexpected EOF`],
  [true, `${PATCH}: http2: client connection lost`],
  [true, `${PATCH}: net/http: TLS handshake timeout`],
  [true, "apiserver is shutting down"],
  [true, "the server is currently unable to handle the request"],
  [true, "etcdserver: leader changed"],
  [false, `failed calling webhook "webhook.cert-manager.io": failed to call webhook: ${REFUSED}`],
  [false, `conversion webhook for example.test/v1, Kind=Widget failed: ${REFUSED}`],
  [false, 'ConfigMap "settings" is invalid: data[EOF ]: Invalid value'],
  [false, 'configmaps "settings" is forbidden'],
  [false, `${PATCH}: tls: failed to verify certificate: x509: certificate signed by unknown authority`],
])("an outage is %s for: %s", (expected, error) => {
  expect(isOutage(error)).toBe(expected);
});

describe("a write that met an outage", () => {
  function withOutage(untilMs) {
    const { api, clock } = standInSession();
    api.intercept = ({ path }) =>
      path === "/readyz" && clock.elapsed < untilMs ? refusal(500, "not ready") : undefined;
    const sessions = [];
    const shouldRetry = outageRetries(async () => {
      sessions.push(standInSession({ api, timeoutSeconds: 60 }));
      return sessions.at(-1);
    });
    return { clock, sessions, shouldRetry };
  }

  test("is repeated once the API server is ready, after one wait for all such writes", async () => {
    const { clock, sessions, shouldRetry } = withOutage(10_000);
    expect(await Promise.all([shouldRetry([REFUSED]), shouldRetry([REFUSED])])).toEqual([true, true]);
    expect(clock.slept()).toBeGreaterThanOrEqual(10_000);
    expect(clock.slept()).toBeLessThanOrEqual(11_000);
    expect(sessions).toHaveLength(1);
    await shouldRetry([REFUSED]);
    expect(sessions).toHaveLength(2);
  });

  test("fails, with the time waited, if the API server stays away", async () => {
    const { sessions, shouldRetry } = withOutage(Infinity);
    expect(await shouldRetry([REFUSED])).toBe(false);
    expect(sessions[0].lines.at(-1)).toContain("Gave up on the API server after 60.0 s");
  });

  test("is repeated five times at most, and not once it has another error", async () => {
    const { shouldRetry } = withOutage(0);
    const errors = [Array(5).fill(REFUSED), Array(6).fill(REFUSED), ["it is invalid", REFUSED]];
    expect(await Promise.all(errors.map(shouldRetry))).toEqual([true, false, false]);
  });
});

describe("a write that a webhook failed", () => {
  const post = (cause) => `Post "https://guard.policy.svc:443/validate?timeout=2s": ${cause}`;
  const calling = (words) => `failed calling webhook "guard.example.test": failed to call webhook: ${words}`;
  const DOWN = calling(post("dial tcp 10.0.0.9:443: connect: connection refused"));
  const UNTRUSTED = calling(post("tls: failed to verify certificate: x509: certificate signed by unknown authority"));
  const slice = object("discovery.k8s.io/v1", "EndpointSlice", "policy/guard-1", {
    metadata: { labels: { "kubernetes.io/service-name": "guard" } },
    endpoints: [{ conditions: { ready: true } }],
  });

  function withEndpointsAt(ms) {
    const { api, clock } = standInSession();
    api.put(object("v1", "Namespace", "policy"));
    api.intercept = () => {
      if (clock.elapsed >= ms) api.put(slice);
    };
    const sessions = [];
    const shouldRetry = outageRetries(async () => {
      sessions.push(standInSession({ api, timeoutSeconds: 600 }));
      return sessions.at(-1);
    });
    return { clock, sessions, shouldRetry };
  }

  test.each([DOWN, `conversion webhook for example.test/v1, Kind=Widget failed: ${post("EOF")}`])(
    "is repeated once its Service has endpoints, after one wait for all such writes: %s",
    async (error) => {
      const { clock, sessions, shouldRetry } = withEndpointsAt(40_000);
      expect(await Promise.all([shouldRetry([error]), shouldRetry([error])])).toEqual([true, true]);
      expect(clock.slept()).toBeGreaterThanOrEqual(40_000);
      expect(clock.slept()).toBeLessThanOrEqual(44_000);
      expect(sessions).toHaveLength(1);
    },
  );

  test.each([
    ["is not trusted yet", UNTRUSTED, 0],
    ["is outside the cluster", calling('Post "https://guard.example.test/validate": EOF'), Infinity],
  ])("is repeated after growing pauses, five times, where it %s", async (_, error, endpointsAt) => {
    const { clock, shouldRetry } = withEndpointsAt(endpointsAt);
    for (const [index, pause] of [2000, 4000, 8000, 16_000, 32_000].entries()) {
      const before = clock.slept();
      expect(await shouldRetry(Array(index + 1).fill(error))).toBe(true);
      expect(clock.slept() - before).toBeGreaterThanOrEqual(pause);
      expect(clock.slept() - before).toBeLessThan(pause * 1.2);
    }
    expect(await shouldRetry(Array(6).fill(error))).toBe(false);
  });

  test("fails after two minutes, naming the Service, if no endpoints come", async () => {
    const { clock, sessions, shouldRetry } = withEndpointsAt(Infinity);
    expect(await shouldRetry([DOWN])).toBe(false);
    expect(clock.slept()).toBeGreaterThanOrEqual(120_000);
    expect(clock.slept()).toBeLessThanOrEqual(125_000);
    expect(sessions[0].lines.at(-1)).toContain("Service policy/guard has no ready endpoints");
  });

  test("is not repeated where the webhook denied it", async () => {
    const { sessions, shouldRetry } = withEndpointsAt(0);
    const denial = 'admission webhook "guard.example.test" denied the request: connection refused is no label';
    expect(await shouldRetry([denial])).toBe(false);
    expect(sessions).toEqual([]);
  });
});

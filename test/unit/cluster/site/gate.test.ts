import { describe, expect, test } from "vitest";
import { passGate, probeDns } from "../../../../cluster/site/gate";
import { CANARY_PATH } from "../../../../edges/canary";
import { refTo } from "../../../../kube/object";
import { failureOf } from "../../fixtures/failures";
import { AVAILABLE, condition, workload } from "../../fixtures/objects";
import {
  ADDRESS,
  GATEWAY,
  HOSTS,
  HTTP_LISTENER,
  ISSUER,
  MARKER,
  ROUTE,
  routeStatus,
  workingEdge,
  workingSite,
} from "../../fixtures/site";
import { refusal } from "../../stand-ins/api-server";

const HOST = "www.example.test";
const ELSEWHERE = "198.51.100.7";
const IPV6 = "2001:db8::10";

const gate = (session) => passGate(session, session.site, refTo(ISSUER));
const callsTo = ({ network }, host, address = ADDRESS) =>
  network.gets.filter((get) => get.host === host && get.address === address && get.path === CANARY_PATH).length;
const listener = (changes) => ({ status: { listeners: [{ ...HTTP_LISTENER, ...changes }] } });

describe("the streak", () => {
  test("is five answers from every address of every host, with sleeps between", async () => {
    const session = workingSite();
    session.network.dns.set(HOST, [ADDRESS, IPV6]);
    session.network.http.set(IPV6, workingEdge);
    await gate(session);
    expect(HOSTS.map((host) => callsTo(session, host))).toEqual([5, 5, 5, 5]);
    expect(callsTo(session, HOST, IPV6)).toBe(5);
    expect(session.clock.sleeps).toHaveLength(4);
  });

  test("starts again after one miss of one host", async () => {
    const session = workingSite();
    session.network.http.set(ADDRESS, (host, path) =>
      host === HOST && callsTo(session, HOST) === 5 ? { status: 503 } : workingEdge(host, path),
    );
    await gate(session);
    expect(callsTo(session, HOST)).toBe(10);
  });

  test("starts again after a round that the API server cut short", async () => {
    const session = workingSite();
    session.api.intercept = () => (session.clock.sleeps.length === 3 ? refusal(503, "restarting") : undefined);
    await gate(session);
    expect(callsTo(session, HOST)).toBe(8);
  });

  test("is never reached by an edge that drops every fourth request", async () => {
    const session = workingSite({ hosts: [HOST], timeoutSeconds: 60 });
    session.network.http.set(ADDRESS, (host, path) =>
      callsTo(session, HOST) % 4 === 0 ? { error: "ECONNRESET" } : workingEdge(host, path),
    );
    expect((await failureOf(gate(session))).message).toContain("Gave up on the edge after 60.0 s");
  });
});

describe("DNS", () => {
  const faults = [
    ["is missing", [], `${HOST} is not in DNS yet; create ${HOST} A ${ADDRESS}`],
    [
      "points elsewhere",
      [ELSEWHERE],
      `the A record ${ELSEWHERE}, which does not lead to this edge (HTTP 200 without this stack's marker); it should be ${HOST} A ${ADDRESS}`,
    ],
    [
      "has a dead AAAA record",
      [ADDRESS, IPV6],
      `the AAAA record ${IPV6}, which does not lead to this edge (ECONNREFUSED); it should be ${HOST} A ${ADDRESS}`,
    ],
  ];

  test.each(faults)(
    "that %s is shown with the right record, and passes once it is corrected",
    async (_, records, words) => {
      const session = workingSite();
      const { network, clock, lines } = session;
      network.dns.set(HOST, records);
      network.http.set(ELSEWHERE, () => ({ body: "parked" }));
      clock.after(90_000, () => network.dns.set(HOST, [ADDRESS]));
      await gate(session);
      expect(lines[0]).toContain(words);
      expect(clock.slept()).toBeGreaterThan(90_000);
    },
  );

  test.each(faults)("that %s to the end gives an error with every record to create", async (_, records) => {
    const session = workingSite({ timeoutSeconds: 5 });
    session.network.dns.set(HOST, records);
    const { message } = await failureOf(gate(session));
    expect(message).toContain(HOSTS.map((host) => `${host} A ${ADDRESS}`).join(", "));
  });

  test("that fails is told apart from a missing record", async () => {
    const session = workingSite({ timeoutSeconds: 5 });
    session.network.dns.set(HOST, { error: "ESERVFAIL" });
    expect((await failureOf(gate(session))).message).toContain(`looking up ${HOST} failed: ESERVFAIL`);
  });

  test("that leads to a proxy in front passes, if the canary comes back", async () => {
    const session = workingSite();
    session.network.dns.set(HOST, [ELSEWHERE]);
    session.network.http.set(ELSEWHERE, workingEdge);
    await gate(session);
    expect(callsTo(session, HOST, ELSEWHERE)).toBe(5);
  });

  test("that leads to another stack's canary does not pass", async () => {
    const session = workingSite({ timeoutSeconds: 5 });
    session.network.dns.set(HOST, [ELSEWHERE]);
    session.network.http.set(ELSEWHERE, () => ({ status: 302, location: "http://cluster-addons-other.invalid/" }));
    expect((await failureOf(gate(session))).message).toContain("HTTP 302 without this stack's marker");
  });

  test.each([
    ["pending while a host is missing", [], "progressing"],
    ["pending while a host is somebody else's", [ELSEWHERE], "progressing"],
    ["there once every host has the edge's address, even if the edge does not answer yet", [ADDRESS], "ready"],
  ])("with waitForDns off, is %s", async (_, records, state) => {
    const { network, site } = workingSite();
    network.http.clear();
    network.dns.set(HOST, records);
    expect((await probeDns(network, site, [ADDRESS])).state).toBe(state);
  });
});

describe("the probe", () => {
  test("says that the outside is shut when only the conditions are good", async () => {
    const session = workingSite({ timeoutSeconds: 5 });
    session.network.http.set(ADDRESS, () => ({ error: "timed out" }));
    expect((await failureOf(gate(session))).message).toMatch(
      /from outside the cluster \(timed out\).*Fix: open port 80/s,
    );
  });

  test("is not fooled by a redirect that takes the challenge's path", async () => {
    const session = workingSite({ timeoutSeconds: 5 });
    session.network.http.set(ADDRESS, (host, path) => ({ status: 308, location: `https://${host}${path}` }));
    expect((await failureOf(gate(session))).message).toMatch(/HTTP 308 without.*Fix: look for a redirect/s);
  });

  test("takes the marker from a body, as an Ingress's canary gives it", async () => {
    const session = workingSite();
    session.network.http.set(ADDRESS, () => ({ body: MARKER }));
    await gate(session);
    expect(session.lines.at(-1)).toContain("answered 5 times in a row");
  });

  test("suggests ipv4 on a machine with no IPv6", async () => {
    const session = workingSite({ timeoutSeconds: 5 });
    session.network.dns.set(HOST, [ADDRESS, IPV6]);
    session.network.http.set(IPV6, () => ({ error: "ENETUNREACH" }));
    expect((await failureOf(gate(session))).message).toContain("set edge.probe to ipv4");
  });

  test("set to ipv4 leaves AAAA records out", async () => {
    const session = workingSite({ probe: "ipv4" });
    session.network.dns.set(HOST, [ADDRESS, IPV6]);
    await gate(session);
    expect([callsTo(session, HOST), callsTo(session, HOST, IPV6)]).toEqual([5, 0]);
  });

  test("set to false sends nothing, and says so", async () => {
    const session = workingSite({ probe: false });
    await gate(session);
    expect(session.network.gets).toEqual([]);
    expect(session.lines.at(-1)).toContain("not probed from outside");
  });

  test("is not needed for an issuer with no HTTP-01 solver", async () => {
    const session = workingSite();
    session.api.update(ISSUER, { spec: { acme: { solvers: [{ dns01: {} }] } } });
    await gate(session);
    expect(session.network.gets).toEqual([]);
  });
});

describe("the Gateway's status", () => {
  test("as Traefik reports it, not accepted for want of the certificate, causes no deadlock", async () => {
    const session = workingSite();
    session.api.update(GATEWAY, { status: { conditions: [condition("Accepted", "False", "ListenersNotValid")] } });
    await gate(session);
    expect(session.lines.at(-1)).toContain("answered 5 times in a row");
  });

  test("with a port that the controller does not listen on fails at once, naming edge.ports", async () => {
    const session = workingSite();
    session.api.update(GATEWAY, listener({ conditions: [condition("Accepted", "False", "PortUnavailable")] }));
    expect((await failureOf(gate(session))).message).toMatch(/PortUnavailable\nFix: set edge.ports/);
    expect(session.clock.sleeps).toEqual([]);
  });

  const stale = { ...condition("Programmed", "True"), observedGeneration: 0 };
  test.each([
    ["no address", GATEWAY, { status: { addresses: null } }, "has no address yet"],
    ["a listener that is not programmed", GATEWAY, listener({ conditions: [] }), "listener http is not programmed"],
    ["a listener programmed for an earlier spec", GATEWAY, listener({ conditions: [stale] }), "latest change"],
    ["no route attached", GATEWAY, listener({ attachedRoutes: 0 }), "0 of 1 routes attached"],
    [
      "our route refused",
      ROUTE,
      { status: routeStatus(condition("Accepted", "False", "NotAllowedByListeners")) },
      "not accepted: NotAllowedByListeners",
    ],
  ])("with %s keeps the gate shut, although the canary would answer", async (_, target, patch, words) => {
    const session = workingSite({ timeoutSeconds: 5 });
    session.api.update(target, patch);
    expect((await failureOf(gate(session))).message).toContain(words);
  });

  test("does not open the gate while the proxy's pod is not available", async () => {
    const session = workingSite({ timeoutSeconds: 5 });
    const status = { ...AVAILABLE, availableReplicas: 0 };
    session.api.put(workload("Deployment", "envoy/proxy", { metadata: { labels: { role: "proxy" } }, status }));
    session.site.edge.proxy = { namespace: "envoy", labelSelector: "role=proxy" };
    expect((await failureOf(gate(session))).message).toContain("Deployment envoy/proxy: 0 of 1 pods available");
  });
});

test.each([
  ["began to answer just before the deadline is only slow", (ms) => ms > 25_000, "raise timeoutSeconds"],
  [
    "keeps dropping out is blamed on the load balancer",
    (ms, round) => ms > 25_000 || round % 2 === 1,
    "only now and then",
  ],
])("an edge that %s", async (_, answers, remedy) => {
  const session = workingSite({ timeoutSeconds: 30, hosts: [HOSTS[0]] });
  const { network, clock, site } = session;
  network.http.set(ADDRESS, (...request) =>
    answers(clock.elapsed, network.gets.length) ? workingEdge(...request) : { error: "ECONNREFUSED" },
  );
  expect((await failureOf(passGate(session, site, refTo(ISSUER)))).message).toContain(remedy);
});

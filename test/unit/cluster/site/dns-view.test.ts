import { describe, expect, test } from "vitest";
import { dnsViewFor } from "../../../../cluster/site/dns-view";
import { passGate, probeDns } from "../../../../cluster/site/gate";
import { visitAll } from "../../../../cluster/site/visits";
import { LETS_ENCRYPT } from "../../../../config/https";
import { refTo } from "../../../../kube/object";
import { ready } from "../../../../kube/verdict";
import { failureOf } from "../../fixtures/failures";
import { ADDRESS, GATEWAY, ISSUER, workingEdge, workingSite } from "../../fixtures/site";

const HOST = "www.example.test";
const [ELSEWHERE, PRIVATE] = ["198.51.100.7", "10.0.0.5"];

/** An edge at `address`, with a host for which the zone and the resolver may differ. */
function seenAs(zone, resolver, { address = ADDRESS, server = LETS_ENCRYPT.production } = {}) {
  const session = workingSite({ hosts: [HOST], timeoutSeconds: 60 });
  const { api, network, site } = session;
  api.update(GATEWAY, { status: { addresses: [{ value: address }] } });
  api.update(ISSUER, { spec: { acme: { server } } });
  network.http.set(address, workingEdge);
  network.dns.set(HOST, zone);
  network.resolver.set(HOST, resolver);
  const gate = () => passGate(session, site, refTo(ISSUER));
  return { ...session, gate, refusal: async () => (await failureOf(gate())).message };
}

describe("the gate", () => {
  test("passes on a record that the resolver still denies, and never asks the resolver", async () => {
    const { gate, network, clock } = seenAs([], []);
    clock.after(20_000, () => network.dns.set(HOST, [ADDRESS]));
    await gate();
    expect(network.askedOfResolver).toEqual([]);
  });

  test("does not ask the resolver for a load balancer's name that is not there yet", async () => {
    const { refusal, network } = seenAs([], [], { address: "lb.cloud.test" });
    await refusal();
    expect(network.askedOfResolver).toEqual([]);
  });

  test.each([
    ["lacks", [], "is not in DNS yet"],
    ["has moved", [ELSEWHERE], `has the A record ${ELSEWHERE}`],
  ])("stays shut on a record that the zone %s, although the resolver leads to the edge", async (_, zone, words) => {
    expect(await seenAs(zone, [ADDRESS]).refusal()).toContain(words);
  });

  test("waits for a name server that lags", async () => {
    const { network, refusal } = seenAs([ADDRESS], []);
    network.resolveInZone = async () => ({ records: [ADDRESS], lagging: ["ns2.example.test"] });
    expect(await refusal()).toContain("ns2.example.test lacks it");
  });

  test("says so where it had to ask the resolver, whether it passes or not", async () => {
    const [passing, failing] = [seenAs([], [ADDRESS]), seenAs([ADDRESS], [])];
    for (const { network } of [passing, failing]) network.fallback = "port 53 is closed";
    await passing.gate();
    expect(passing.lines.filter((line) => line.includes("port 53 is closed"))).toHaveLength(1);
    expect(await failing.refusal()).toContain("may be an old answer: port 53 is closed");
  });

  test("takes a private name for a private edge from a private CA, but not from Let's Encrypt", async () => {
    await seenAs([], [PRIVATE], { address: PRIVATE, server: "https://ca.corp.test/directory" }).gate();
    expect(await seenAs([], [PRIVATE], { address: PRIVATE }).refusal()).toContain("is not in DNS yet");
  });

  describe("behind NAT, where local DNS gives the edge's private address,", () => {
    test("checks that one, with a warning, if the public address cannot be called from inside", async () => {
      const { gate, lines } = seenAs([ELSEWHERE], [PRIVATE], { address: PRIVATE });
      expect(await gate()).toEqual([]);
      expect(lines.at(-1)).toContain(`${ELSEWHERE} cannot be reached from here, so ${HOST} was checked at ${PRIVATE}`);
    });

    test("stays shut if something else answers at the public address", async () => {
      const { refusal, network } = seenAs([ELSEWHERE], [PRIVATE], { address: PRIVATE });
      network.http.set(ELSEWHERE, () => ({ body: "parked" }));
      expect(await refusal()).toContain("does not lead to this edge");
    });
  });
});

test("with waitForDns off, a missing host is kept from the resolver, unless it needs no HTTP-01", async () => {
  const { network, site } = seenAs([], [ADDRESS]);
  expect((await probeDns(network, site, [ADDRESS])).state).toBe("progressing");
  expect(network.askedOfResolver).toEqual([]);
  const overDns = { ...ISSUER, spec: { acme: { solvers: [{ dns01: {} }] } } };
  expect((await probeDns(network, site, [ADDRESS], dnsViewFor(overDns, [ADDRESS]))).state).toBe("ready");
});

test.each([
  ["the zone's address, where the resolver still denies the name", [ADDRESS], [], ADDRESS],
  ["the zone's address, where the resolver has an old one", [ADDRESS], [ELSEWHERE], ADDRESS],
  ["a proxy in the zone, where the resolver still denies the name", [ELSEWHERE], [], ELSEWHERE],
  ["the resolver's address, for a private name", [], [ADDRESS], ADDRESS],
  ["the resolver's address, where the public one is somebody else's", [ELSEWHERE], [ADDRESS], ADDRESS],
  ["the resolver's address, where the zone's servers fail", { error: "ESERVFAIL" }, [ADDRESS], ADDRESS],
])("the proof visits %s", async (_, zone, resolver, expected) => {
  const { network, site } = seenAs(zone, resolver);
  const visited = [];
  await visitAll(network, site, [ADDRESS], async ({ address }) => visited.push(address) && ready(""));
  expect(visited).toEqual([expected]);
});

import { describe, expect, test } from "vitest";
import { Zones } from "../../../../cluster/wait/zones";
import { RECORD_TYPES } from "../../../sandbox/stand-ins/dns-messages";
import { replyOfZone, serverOf } from "../../../sandbox/stand-ins/dns-zones";
import { FakeClock } from "../../stand-ins/clock";

const EDGE = "192.0.2.10";
const HOST = "www.shop.test";

/** Stand-in for DNS in memory: a server for each zone, and a resolver that never forgets that a name was missing. */
function internet(zoneNames = ["test", "shop.test"]) {
  const clock = new FakeClock();
  const table = new Map();
  const servers = new Map(zoneNames.map((zone, index) => [zone, `198.51.100.${index + 1}`]));
  const view = { servers, lookUp: (name) => table.get(name), names: () => [...table.keys()] };
  const denied = new Set();
  const questions = [];
  /** May answer in place of the stand-in. */
  const hooks = { intercept: (_type, _name, _server) => undefined };

  function fromZone(zone, type, name) {
    const { code, answers = [] } = replyOfZone(zone, { name, type: RECORD_TYPES[type], end: 0 }, view);
    if (code === "REFUSED") return { error: "EREFUSED" };
    const records = answers.filter((answer) => answer.type === type).map(({ value }) => value);
    return { exists: code !== "NXDOMAIN", records };
  }

  function fromResolver(type, name) {
    const zone = [...servers.keys()].filter((one) => `.${name}`.endsWith(`.${one}`)).at(-1);
    if (zone === undefined || denied.has(name)) return { exists: false, records: [] };
    const alias = table.get(name)?.cname;
    const reply = alias && type !== "CNAME" ? fromResolver(type, alias) : fromZone(zone, type, name);
    if (!reply.exists) denied.add(name);
    return reply;
  }

  async function ask(type, name, server) {
    questions.push({ type, name, server });
    const [zone] = [...servers].find(([, address]) => address === server) ?? [];
    return hooks.intercept(type, name, server) ?? (server ? fromZone(zone, type, name) : fromResolver(type, name));
  }
  return { zones: new Zones(ask, () => clock.now()), clock, table, servers, denied, questions, hooks, fromZone };
}

describe("a record that is made after the first question", () => {
  test.each([
    ["a host", HOST],
    ["the apex", "shop.test"],
    ["a host two levels down", "a.b.shop.test"],
    ["a host in a delegated zone", "api.eu.shop.test"],
    ["the apex of a delegated zone", "eu.shop.test"],
    ["a host right under the top level", "app.test"],
  ])("is seen for %s, and the resolver has remembered no denial", async (_, name) => {
    const { zones, table, clock, denied } = internet(["test", "shop.test", "eu.shop.test"]);
    expect(await zones.addresses(name)).toEqual({ records: [] });
    expect(await zones.caa(name)).toEqual({ records: [] });
    table.set(name, { a: [EDGE], aaaa: ["2001:db8::1"] });
    clock.advance(1000);
    expect(await zones.addresses(name)).toEqual({ records: [EDGE, "2001:db8::1"] });
    expect(denied).toEqual(new Set());
  });

  test("is seen although somebody else has made the resolver remember a denial", async () => {
    const { zones, table, denied } = internet();
    denied.add(HOST);
    table.set(HOST, { a: [EDGE] });
    expect(await zones.addresses(HOST)).toEqual({ records: [EDGE] });
  });

  test("is seen in a zone that was delegated meanwhile", async () => {
    const { zones, table, servers, clock } = internet();
    await zones.addresses("api.eu.shop.test");
    servers.set("eu.shop.test", "198.51.100.9");
    table.set("api.eu.shop.test", { a: [EDGE] });
    clock.advance(31_000);
    expect(await zones.addresses("api.eu.shop.test")).toEqual({ records: [EDGE] });
  });
});

describe("aliases", () => {
  test("are followed from zone to zone, and a missing target is kept from the resolver", async () => {
    const { zones, table, clock, denied } = internet(["test", "shop.test", "cdn.test", "cloud.test"]);
    table.set(HOST, { cname: "shop.cdn.test" }).set("shop.cdn.test", { cname: "lb.cloud.test" });
    expect(await zones.addresses(HOST)).toEqual({ records: [] });
    table.set("lb.cloud.test", { a: [EDGE] });
    clock.advance(1000);
    expect(await zones.addresses(HOST)).toEqual({ records: [EDGE] });
    expect(denied).toEqual(new Set());
  });

  test("above a host do not put it in their target's zone", async () => {
    const { zones, table } = internet(["test", "shop.test", "cdn.test"]);
    table.set(HOST, { cname: "cdn.test" }).set(`api.${HOST}`, { a: [EDGE] });
    expect(await zones.addresses(`api.${HOST}`)).toEqual({ records: [EDGE] });
  });

  test("that form a loop are an error", async () => {
    const { zones, table } = internet();
    table.set(HOST, { cname: "b.shop.test" }).set("b.shop.test", { cname: HOST });
    expect(await zones.addresses(HOST)).toEqual({ error: expect.stringContaining("loop") });
  });
});

describe("the resolver answers, with the reason,", () => {
  test.each([
    ["a firewall drops our questions", { error: "timed out" }, "(timed out)"],
    ["a private zone names servers that refuse it", { error: "EREFUSED" }, "(EREFUSED)"],
    ["the servers do not have the zone", { exists: true, records: [] }, "(not authoritative)"],
  ])("where %s", async (_, reply, words) => {
    const { zones, table, hooks } = internet();
    table.set(HOST, { a: [EDGE] });
    hooks.intercept = (_type, _name, server) => (server ? reply : undefined);
    expect(await zones.addresses(HOST)).toEqual({
      records: [EDGE],
      fallback: `the name servers of shop.test do not answer this machine ${words}`,
    });
  });

  test("where it knows of no name servers", async () => {
    const { zones, table, hooks } = internet();
    table.set(HOST, { a: [EDGE] });
    hooks.intercept = (type) => (type === "NS" ? { exists: true, records: [] } : undefined);
    expect(await zones.addresses(HOST)).toEqual({ records: [EDGE], fallback: expect.stringContaining("no name") });
  });
});

describe("with two name servers,", () => {
  const SECOND = "198.51.100.99";
  function withSecond(reply) {
    const world = internet();
    world.table.set(HOST, { a: [EDGE] }).set("ns2.shop.test", { a: [SECOND] });
    world.hooks.intercept = (type, name, server) => {
      if (type === "NS" && name === "shop.test") return { exists: true, records: [serverOf(name), "ns2.shop.test"] };
      return server === SECOND ? reply(type) : undefined;
    };
    return world.zones.addresses(HOST);
  }

  test("one that lacks the record is named", async () => {
    expect(await withSecond(() => ({ exists: false, records: [] }))).toEqual({
      records: [EDGE],
      lagging: ["ns2.shop.test"],
    });
  });

  test("an old address on one is given too", async () => {
    const old = (type) => ({ exists: true, records: type === "A" ? ["192.0.2.99"] : [] });
    expect(await withSecond(old)).toEqual({ records: [EDGE, "192.0.2.99"] });
  });

  test("one that fails is passed over", async () => {
    expect(await withSecond(() => ({ error: "ESERVFAIL" }))).toEqual({ records: [EDGE] });
  });
});

test("a zone's server that fails for a name gives an error, and the resolver is not asked for addresses", async () => {
  const { zones, table, hooks } = internet();
  table.set(HOST, { a: [EDGE] });
  hooks.intercept = (type, name, server) =>
    server && name === HOST && type === "AAAA" ? { error: "ESERVFAIL" } : undefined;
  expect(await zones.addresses(HOST)).toEqual({ error: "ESERVFAIL" });
});

test("100 hosts that three checks ask for at once cost one search for their zone, and three questions each", async () => {
  const { zones, table, questions } = internet();
  const hosts = Array.from({ length: 100 }, (_, index) => `site-${index}.shop.test`);
  for (const host of hosts) table.set(host, { a: [EDGE] });
  await Promise.all([...hosts, ...hosts, ...hosts].map((host) => zones.addresses(host)));
  expect(questions.filter(({ name }) => hosts.includes(name))).toHaveLength(300);
  expect(questions.filter(({ name }) => !hosts.includes(name))).toHaveLength(9);
});

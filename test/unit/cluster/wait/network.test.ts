import { createSocket } from "node:dgram";
import dns from "node:dns/promises";
import { once } from "node:events";
import { createServer as createHttpServer } from "node:http";
import { createServer as createHttpsServer } from "node:https";
import { createServer as createTcpServer } from "node:net";
import { createServer as createTlsServer } from "node:tls";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { systemNetwork } from "../../../../cluster/wait/network";
import { RECORD_TYPES, readQuestion, writeMessage, writeReply } from "../../../sandbox/stand-ins/dns-messages";
import { replyOfZone } from "../../../sandbox/stand-ins/dns-zones";
import { selfSigned } from "../../fixtures/certificates";
import { closedPort, onLoopback } from "../../stand-ins/loopback";

const LOOPBACK = "127.0.0.1";
const HOST = "www.example.test";
const plenty = () => 60_000;
const almostNone = () => 30;

describe("resolve", () => {
  async function resolverWith(reply, msLeft = plenty) {
    const socket = createSocket("udp4", (query, { port }) => {
      const answer = reply(query, readQuestion(query));
      if (answer) socket.send(answer, port, LOOPBACK);
    });
    await once(socket.bind(0, LOOPBACK), "listening");
    onTestFinished(() => void socket.close());
    const dnsPort = socket.address().port;
    return systemNetwork(msLeft, { nameServers: [`${LOOPBACK}:${dnsPort}`], dnsPort });
  }

  const zone = (records) => (query, question) => {
    const answers = records.filter(([type]) => RECORD_TYPES[type] === question.type);
    const named = answers.map(([type, value]) => ({ name: question.name, type, value }));
    return writeReply(query, question, named, records.length > 0);
  };

  test.each([
    [
      "every A and AAAA address",
      [
        ["A", "192.0.2.2"],
        ["A", "192.0.2.1"],
        ["AAAA", "2001:db8::1"],
      ],
      ["192.0.2.1", "192.0.2.2", "2001:db8::1"],
    ],
    ["the A address of a name with no AAAA record", [["A", "192.0.2.1"]], ["192.0.2.1"]],
    ["nothing for a name that does not exist", [], []],
  ])("gives %s", async (_, records, addresses) => {
    expect(await (await resolverWith(zone(records))).resolve(HOST)).toEqual(addresses);
  });

  test("gives an error if only the AAAA lookup fails, as a CA does", async () => {
    const SERVER_FAILURE = 2;
    const network = await resolverWith((query, question) => {
      const reply = zone([["A", "192.0.2.1"]])(query, question);
      if (question.type === RECORD_TYPES.AAAA) reply[3] |= SERVER_FAILURE;
      return reply;
    });
    expect(await network.resolve(HOST)).toEqual({ error: "ESERVFAIL" });
  });

  test("reads aliases, addresses and CAA records from the zone's own server", async () => {
    const table = new Map([
      [HOST, { cname: "lb.test" }],
      ["lb.test", { a: ["192.0.2.1"], caa: ['128 future "x"', '0 issue "ca.test; a=b"'] }],
    ]);
    const zones = { servers: new Map([["test", LOOPBACK]]), lookUp: (name) => table.get(name), names: () => [HOST] };
    const network = await resolverWith((query, asked) => writeMessage(query, asked, replyOfZone("test", asked, zones)));
    expect(await network.resolveInZone(HOST)).toEqual({ records: ["192.0.2.1"] });
    expect(await network.resolveInZone("gone.test")).toEqual({ records: [] });
    expect((await network.caa(HOST)).records).toEqual([
      { flags: 128, tag: "future", value: "x" },
      { flags: 0, tag: "issue", value: "ca.test; a=b" },
    ]);
  });

  test("uses the system's lookup, and says so, where Node's resolver is a closed port, as on some Windows machines", async () => {
    const socket = createSocket("udp4");
    await once(socket.bind(0, LOOPBACK), "listening");
    const network = systemNetwork(plenty, { nameServers: [`${LOOPBACK}:${socket.address().port}`] });
    await once(socket.close(), "close");
    const lookup = vi.spyOn(dns, "lookup").mockResolvedValue([{ address: "192.0.2.1", family: 4 }]);
    onTestFinished(() => lookup.mockRestore());
    expect(await network.resolve(HOST)).toEqual(["192.0.2.1"]);
    expect(await network.resolveInZone(HOST)).toEqual({
      records: ["192.0.2.1"],
      fallback: expect.stringContaining("hosts file"),
    });
  });

  test("gives up on a silent server at the deadline, also where it looks for the zone", async () => {
    const network = await resolverWith(() => undefined, almostNone);
    expect(await network.resolveInZone(HOST)).toMatchObject({ cutOff: true });
    expect(await network.caa(HOST)).toMatchObject({ cutOff: true });
  });

  test("gives up on a silent server at the deadline", async () => {
    expect(await (await resolverWith(() => undefined, almostNone)).resolve(HOST)).toEqual({
      error: "timed out",
      cutOff: true,
    });
  });
});

describe("get", () => {
  const networkFor = async (server, msLeft = plenty) => systemNetwork(msLeft, { httpPort: await onLoopback(server) });

  test("asks the address for the host, and does not follow a redirect", async () => {
    const server = createHttpServer(({ headers, url }, response) => {
      response.writeHead(302, { location: "/next" }).end(`${headers.host}${url}`);
    });
    const reply = await (await networkFor(server)).get(LOOPBACK, HOST, "/path");
    expect(reply).toEqual({ status: 302, location: "/next", body: `${HOST}/path` });
  });

  test("goes over TLS where it is told to, whatever the certificate", async () => {
    const server = createHttpsServer(selfSigned(["default.invalid"]), ({ socket }, response) => {
      response.writeHead(200, { "strict-transport-security": "max-age=1" }).end(socket.servername);
    });
    const network = systemNetwork(plenty, { httpsPort: await onLoopback(server) });
    const reply = await network.get(LOOPBACK, HOST, "/", { secure: true, port: 443 });
    expect(reply).toEqual({ status: 200, location: "", body: HOST, hsts: "max-age=1" });
  });

  test("opens a fresh connection each time", async () => {
    const sockets = new Set();
    const network = await networkFor(createHttpServer(({ socket }, response) => sockets.add(socket) && response.end()));
    for (const path of ["/1", "/2", "/3"]) await network.get(LOOPBACK, HOST, path);
    expect(sockets.size).toBe(3);
  });

  test("stops reading a body that does not end", async () => {
    const network = await networkFor(createHttpServer((_, response) => response.write("x".repeat(8192))));
    expect(await network.get(LOOPBACK, HOST, "/")).toMatchObject({ status: 200 });
  });

  test("reports a closed port", async () => {
    const network = systemNetwork(plenty, { httpPort: await closedPort() });
    expect(await network.get(LOOPBACK, HOST, "/")).toEqual({ error: "ECONNREFUSED" });
  });

  test("gives up on a silent server at the deadline", async () => {
    const network = await networkFor(createTcpServer(), almostNone);
    expect(await network.get(LOOPBACK, HOST, "/")).toEqual({ error: "timed out", cutOff: true });
  });
});

describe("handshake", () => {
  const networkFor = async (server, msLeft = plenty) => systemNetwork(msLeft, { httpsPort: await onLoopback(server) });
  const served = selfSigned(["*.example.test"]);

  test("asks for the host by name, and verifies the chain against an extra root", async () => {
    const server = createTlsServer(selfSigned(["default.invalid"]));
    server.addContext(HOST, served);
    expect(await (await networkFor(server)).handshake(LOOPBACK, HOST, [served.cert])).toEqual({
      fingerprint256: served.fingerprint256,
      subject: "DNS:*.example.test",
      nameMatches: true,
      http2: false,
    });
  });

  test("tells whose certificate it is even when nobody trusts it", async () => {
    expect(await (await networkFor(createTlsServer(served))).handshake(LOOPBACK, HOST, [])).toMatchObject({
      fingerprint256: served.fingerprint256,
      chainError: "DEPTH_ZERO_SELF_SIGNED_CERT",
    });
  });

  test("tells a wrong name apart from a bad chain", async () => {
    const result = await (await networkFor(createTlsServer(served))).handshake(LOOPBACK, "other.test", [served.cert]);
    expect(result).toMatchObject({ nameMatches: false, chainError: undefined });
  });

  test("reports an expired certificate", async () => {
    const expired = selfSigned([HOST], { daysLeft: -1 });
    const result = await (await networkFor(createTlsServer(expired))).handshake(LOOPBACK, HOST, [expired.cert]);
    expect(result).toMatchObject({ chainError: "CERT_HAS_EXPIRED" });
  });

  test("gives up on a silent server at the deadline", async () => {
    const network = await networkFor(createTcpServer(), almostNone);
    expect(await network.handshake(LOOPBACK, HOST, [])).toEqual({ error: "timed out", cutOff: true });
  });
});

test("head names the host in TLS and in HTTP, and does not judge the certificate", async () => {
  const seen = [];
  const server = createHttpsServer(selfSigned(["default.invalid"]), ({ method, url, headers, socket }, response) => {
    seen.push(method, url, headers.host, socket.servername);
    response.writeHead(503).end();
  });
  const network = systemNetwork(plenty, { httpsPort: await onLoopback(server) });
  expect(await network.head(LOOPBACK, HOST, "/shop")).toMatchObject({ status: 503 });
  expect(seen).toEqual(["HEAD", "/shop", HOST, HOST]);
});

test("an ACME directory is read once for many sites, and only from a server that the issuer trusts", async () => {
  const served = selfSigned([LOOPBACK]);
  let requests = 0;
  const listener = createHttpsServer(served, (_, response) => response.end(`{"request":${++requests}}`));
  const server = `https://${LOOPBACK}:${await onLoopback(listener)}/dir`;
  const read = (more) => systemNetwork(plenty).directory({ server, ...more });
  expect(await read({})).toEqual({ error: "DEPTH_ZERO_SELF_SIGNED_CERT" });
  const trusted = { caBundle: btoa(served.cert) };
  expect([await read(trusted), await read(trusted)]).toEqual(Array(2).fill({ document: { request: 1 } }));
});

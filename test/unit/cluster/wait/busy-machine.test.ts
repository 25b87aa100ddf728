import { createServer as createHttpServer } from "node:http";
import { createServer as createTcpServer } from "node:net";
import tls from "node:tls";
import { expect, onTestFinished, test, vi } from "vitest";
import { systemNetwork } from "../../../../cluster/wait/network";
import { MOST_AT_ONCE } from "../../../../cluster/wait/request-limits";
import { selfSigned } from "../../fixtures/certificates";
import { onLoopback } from "../../stand-ins/loopback";

const LOOPBACK = "127.0.0.1";
const HOSTS = Array.from({ length: 100 }, (_, index) => `host-${index}.example.test`);
const plenty = () => 600_000;
/** Stops this whole process, as a busy machine does. */
const stall = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);

test("100 hosts with a trust bundle are verified with one TLS context, and a bounded number of connections", async () => {
  const served = selfSigned(["*.example.test"]);
  const httpsPort = await onLoopback(tls.createServer(served));
  const [contexts, connects] = [vi.spyOn(tls, "createSecureContext"), vi.spyOn(tls, "connect")];
  onTestFinished(() => void vi.restoreAllMocks());
  const network = systemNetwork(plenty, { httpsPort });

  const all = HOSTS.map((host) => network.handshake(LOOPBACK, host, [served.cert]));
  await Promise.race(all);
  expect(connects.mock.calls.length).toBeLessThan(2 * MOST_AT_ONCE);

  for (const result of await Promise.all(all))
    expect(result).toMatchObject({ nameMatches: true, chainError: undefined });
  expect(contexts).toHaveBeenCalledTimes(1);
});

test("a request does not time out while this process is stalled for longer than the request may take", async () => {
  const httpPort = await onLoopback(createHttpServer((_, response) => response.end()));
  const reply = systemNetwork(plenty, { httpPort, requestMs: 200 }).get(LOOPBACK, "example.test", "/");
  stall(400);
  expect(await reply).toMatchObject({ status: 200 });
});

test("a stall that reaches the deadline is our own cut-off, and not the server's silence", async () => {
  const httpPort = await onLoopback(createTcpServer());
  const reply = systemNetwork(() => 300, { httpPort, requestMs: 200 }).get(LOOPBACK, "example.test", "/");
  stall(400);
  expect(await reply).toEqual({ error: "timed out", cutOff: true });
});

test("a server that stays silent still times out", async () => {
  const network = systemNetwork(plenty, { httpPort: await onLoopback(createTcpServer()), requestMs: 40 });
  expect(await network.get(LOOPBACK, "example.test", "/")).toEqual({ error: "timed out" });
});

import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { describe, expect, test } from "vitest";
import { openTransport } from "../../../../cluster/api/transport";
import { selfSigned } from "../../fixtures/certificates";
import { folderWith } from "../../fixtures/files";
import { kubeconfigFor, TOKEN } from "../../fixtures/kubeconfig";
import { closedPort, onLoopback, serveHttp } from "../../stand-ins/loopback";

const VERSION = { method: "GET", path: "/version" };
const DATE = "Sun, 01 Mar 2026 12:00:00 GMT";

const transportTo = (server, { msLeft = 60_000, ...entries } = {}) =>
  openTransport({ context: "dev", kubeconfig: kubeconfigFor(server, entries) }, () => msLeft);
const apiError = (transient, words) => ({ name: "ApiError", transient, message: expect.stringContaining(words) });

async function echo(request, response) {
  const { method, url, headers } = request;
  response.writeHead(201, { date: DATE }).end(JSON.stringify({ method, url, headers, body: await text(request) }));
}

test("sends the request with the context's token, below the server's own path, and returns the server's date", async () => {
  const transport = await transportTo(`${await serveHttp(echo)}/clusters/c1/`);
  const reply = await transport({ method: "PATCH", path: "/api/v1?x=1", body: { a: 1 }, contentType: "a/b" });
  expect(reply).toMatchObject({ status: 201, date: DATE });
  expect(JSON.parse(reply.body)).toMatchObject({
    method: "PATCH",
    url: "/clusters/c1/api/v1?x=1",
    headers: { authorization: `Bearer ${TOKEN}`, "content-type": "a/b" },
    body: '{"a":1}',
  });
});

test("a DELETE's body arrives, and does not spoil the next request on its connection", async () => {
  const transport = await transportTo(await serveHttp(echo));
  expect(JSON.parse((await transport({ method: "DELETE", path: "/a", body: { a: "é" } })).body).body).toBe('{"a":"é"}');
  expect((await transport(VERSION)).status).toBe(201);
});

describe("over TLS", () => {
  const identity = selfSigned(["127.0.0.1"]);
  const trusting = ({ cert }) => ({ "certificate-authority-data": btoa(cert) });
  const serve = async (options = {}) =>
    `https://127.0.0.1:${await onLoopback(createServer({ ...identity, ...options }, echo))}`;

  test("trusts the context's CA, and presents its client certificate", async () => {
    const client = selfSigned(["admin"]);
    const user = { "client-certificate-data": btoa(client.cert), "client-key-data": btoa(client.key) };
    const server = await serve({ requestCert: true, rejectUnauthorized: true, ca: client.cert });
    expect((await (await transportTo(server, { cluster: trusting(identity), user }))(VERSION)).status).toBe(201);
  });

  test("refuses a server that another CA signed, for good", async () => {
    const transport = await transportTo(await serve(), { cluster: trusting(selfSigned(["127.0.0.1"])) });
    await expect(transport(VERSION)).rejects.toMatchObject(apiError(false, "self-signed certificate"));
  });
});

describe("a transient fault", () => {
  test("is a closed port", async () => {
    const transport = await transportTo(`http://127.0.0.1:${await closedPort()}`);
    await expect(transport(VERSION)).rejects.toMatchObject(apiError(true, "ECONNREFUSED"));
  });

  test("is a reply that is cut short", async () => {
    const server = await serveHttp((_, response) => response.write("{", () => response.destroy()));
    await expect((await transportTo(server))(VERSION)).rejects.toMatchObject(apiError(true, "cannot reach"));
  });

  test.each([
    ["no reply", () => undefined],
    ["a body that stalls", (_, response) => response.write("{")],
  ])("is %s by the deadline", async (_, listener) => {
    const transport = await transportTo(await serveHttp(listener), { msLeft: 100 });
    await expect(transport(VERSION)).rejects.toMatchObject(apiError(true, "did not answer in time"));
  });
});

describe("a credential plugin", () => {
  const plugin = (command, ...args) => ({ exec: { apiVersion: "client.authentication.k8s.io/v1", command, args } });

  test("runs once for several requests", async () => {
    const runs = join(folderWith(), "runs");
    const script = `fs.appendFileSync(process.argv[1], "x"); console.log('{"status":{"token":"from-plugin"}}')`;
    const transport = await transportTo(await serveHttp(echo), { user: plugin(process.execPath, "-e", script, runs) });
    await transport(VERSION);
    expect(JSON.parse((await transport(VERSION)).body).headers.authorization).toBe("Bearer from-plugin");
    expect(readFileSync(runs, "utf8")).toBe("x");
  });

  test("that is not installed fails for good", async () => {
    const transport = await transportTo(await serveHttp(echo), { user: plugin(join(folderWith(), "kubelogin")) });
    await expect(transport(VERSION)).rejects.toMatchObject(
      apiError(false, "cannot get the credentials of context dev"),
    );
  });
});

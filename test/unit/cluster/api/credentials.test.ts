import { chmodSync, readdirSync, readFileSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { load } from "js-yaml";
import { afterEach, describe, expect, test, vi } from "vitest";
import { Client } from "../../../../cluster/api/client";
import { openTransport } from "../../../../cluster/api/transport";
import { Wait } from "../../../../cluster/wait/wait";
import { progressing, ready } from "../../../../kube/verdict";
import { selfSigned } from "../../fixtures/certificates";
import { folderWith } from "../../fixtures/files";
import { kubeconfigFor } from "../../fixtures/kubeconfig";
import { FakeClock } from "../../stand-ins/clock";
import { onLoopback, serveHttp } from "../../stand-ins/loopback";

const VERSION = { method: "GET", path: "/version" };
const EXEC_API = "client.authentication.k8s.io/v1";
const open = (kubeconfig = undefined) => openTransport({ context: "dev", kubeconfig }, () => 60_000);
const errorOf = async (transport) => (await transport)(VERSION).then(expect.unreachable, (error) => error);

afterEach(() => void vi.unstubAllEnvs());

/** An API server that takes every token but those in `revoked`, and this machine's kubeconfig for it. */
async function loggedInAs(user, files = {}) {
  const [tokens, requests, revoked] = [[], [], new Set()];
  const server = await serveHttp((request, response) => {
    const token = request.headers.authorization?.replace("Bearer ", "");
    tokens.push(token);
    requests.push(request);
    response.writeHead(revoked.has(token) ? 401 : 200).end("{}");
  });
  const folder = folderWith({ config: kubeconfigFor(server, { user }), ...files });
  for (const name of Object.keys(files)) chmodSync(join(folder, name), 0o700);
  const file = join(folder, "config");
  vi.stubEnv("KUBECONFIG", file);
  return { server, folder, file, tokens, requests, revoked };
}

describe("a credential plugin", () => {
  const PLUGIN = `#!/bin/sh
    cd "$(dirname "$0")" && echo "$KUBERNETES_EXEC_INFO" >> runs
    echo "{\\"status\\":{\\"token\\":\\"t$(($(wc -l < runs)))\\",\\"expirationTimestamp\\":\\"$EXPIRES\\"}}"`;
  const withPlugin = (exec = {}, script = PLUGIN) =>
    loggedInAs({ exec: { apiVersion: EXEC_API, command: "./bin/login", ...exec } }, { "bin/login": script });

  test("with a relative command is found beside the kubeconfig, and is told of the cluster if it asks", async () => {
    const { server, folder, tokens } = await withPlugin({ provideClusterInfo: true });
    await (await open())(VERSION);
    expect(tokens).toEqual(["t1"]);
    expect(JSON.parse(readFileSync(join(folder, "bin/runs"), "utf8"))).toMatchObject({
      apiVersion: EXEC_API,
      kind: "ExecCredential",
      spec: { interactive: false, cluster: { server } },
    });
  });

  test.each([
    ["2000-01-01T00:00:00Z", ["t1", "t2"]],
    ["2999-01-01T00:00:00Z", ["t1", "t1"]],
  ])("whose token expires at %s gives %s", async (value, expected) => {
    const { tokens } = await withPlugin({ env: [{ name: "EXPIRES", value }] });
    const transport = await open();
    await transport(VERSION);
    await transport(VERSION);
    expect(tokens).toEqual(expected);
  });

  test("whose token is refused in the middle of a wait runs once more for all requests, and the wait goes on", async () => {
    const { tokens, revoked } = await withPlugin();
    const client = new Client(await open());
    await new Wait(new FakeClock(), 600, () => {}).until("the pods", async () => {
      await Promise.all([client.requireReady(), client.requireReady(), client.requireReady()]);
      if (revoked.size > 0) return ready("");
      revoked.add("t1");
      return progressing("not yet");
    });
    expect(tokens.toSorted()).toEqual([...Array(6).fill("t1"), ...Array(3).fill("t2")]);
  });

  test("whose new token is refused too fails for good, after one more try", async () => {
    const { tokens, revoked } = await withPlugin();
    revoked.add("t1").add("t2");
    expect(await errorOf(open())).toMatchObject({ status: 401, transient: false });
    expect(tokens).toEqual(["t1", "t2"]);
  });

  test.each([
    ["fails", {}, "echo run az login >&2; exit 1", /login failed: run az login log in again/],
    ["prints something else", {}, "echo s3cret", /printed no ExecCredential/],
    ["is missing", { command: "./absent", installHint: "brew it" }, "", /absent is not installed brew it/],
    ["needs a terminal", { interactiveMode: "Always" }, "", /needs a terminal.*IfAvailable/],
  ])("that %s is explained, without its arguments or its output", async (_, exec, script, words) => {
    await withPlugin({ args: ["--secret=s3cret"], ...exec }, `#!/bin/sh\n${script}`);
    const { message, remedy } = await errorOf(open());
    expect(`${message} ${remedy}`).toMatch(words);
    expect(message).not.toContain("s3cret");
  });

  test("may give a client certificate", async () => {
    const [served, client] = [selfSigned(["127.0.0.1"]), selfSigned(["admin"])];
    const options = { ...served, requestCert: true, rejectUnauthorized: true, ca: client.cert };
    const port = await onLoopback(createServer(options, (_, response) => response.end()));
    const status = { clientCertificateData: client.cert, clientKeyData: client.key };
    const user = { exec: { command: "printf", args: ["%s", JSON.stringify({ status })] } };
    const cluster = { "certificate-authority-data": btoa(served.cert) };
    const transport = await open(kubeconfigFor(`https://127.0.0.1:${port}`, { cluster, user }));
    expect((await transport(VERSION)).status).toBe(200);
  });
});

test("every field of impersonation is sent, with one header for each value", async () => {
  const as = { as: "jo", "as-uid": "7", "as-groups": ["a", "b"], "as-user-extra": { "example.test/team": ["x"] } };
  const { requests } = await loggedInAs({ token: "t", ...as });
  await (await open())(VERSION);
  expect(requests[0].headersDistinct).toMatchObject({
    "impersonate-user": ["jo"],
    "impersonate-uid": ["7"],
    "impersonate-group": ["a", "b"],
    "impersonate-extra-example.test%2fteam": ["x"],
  });
});

describe("a token that rotates during a run", () => {
  test("is read again from its file", async () => {
    const { folder, tokens, revoked } = await loggedInAs({ tokenFile: "token" }, { token: "old" });
    const transport = await open();
    revoked.add("old");
    writeFileSync(join(folder, "token"), "new");
    expect([(await transport(VERSION)).status, tokens]).toEqual([200, ["old", "new"]]);
  });

  test("is not taken from a context that now leads to another server", async () => {
    const { file, tokens, revoked } = await loggedInAs({ token: "old" });
    const transport = await open();
    revoked.add("old");
    writeFileSync(file, kubeconfigFor(await serveHttp(() => {}), { user: { token: "another cluster's" } }));
    expect([(await errorOf(transport)).status, tokens]).toEqual([401, ["old"]]);
  });

  test("is renewed with pulumi up only where the stack has a copy of the kubeconfig", async () => {
    const { file, revoked } = await loggedInAs({ token: "old" });
    revoked.add("old");
    expect((await errorOf(open())).remedy).toMatch(/^log in again[^\n]*$/);
    expect((await errorOf(open(readFileSync(file, "utf8")))).remedy).toContain("pulumi up once, without --refresh");
  });
});

describe("an OIDC token", () => {
  const jwt = (seconds) => `e30.${Buffer.from(JSON.stringify({ exp: seconds })).toString("base64url")}.`;
  const [EXPIRED, CURRENT] = [jwt(1), jwt(32e9)];

  /** Its issuer has a private CA, and takes a refresh token only once. */
  async function withIssuer(given = {}, { takesHeader = true } = {}) {
    const identity = selfSigned(["127.0.0.1"]);
    const first = crypto.randomUUID();
    const unused = new Set([first]);
    const server = createServer(identity, async (request, response) => {
      const answer = (status, body) => response.writeHead(status).end(JSON.stringify(body));
      if (request.url === "/.well-known/openid-configuration") return answer(200, { token_endpoint: `${url}/token` });
      const form = new URLSearchParams(await text(request));
      const isClient = takesHeader
        ? request.headers.authorization === `Basic ${btoa("cli:s3cret")}`
        : form.get("client_secret") === "s3cret";
      if (!isClient) return answer(401, { error: "invalid_client" });
      if (!unused.delete(form.get("refresh_token"))) return answer(400, { error: "invalid_grant" });
      answer(200, { id_token: CURRENT, refresh_token: "second" });
    });
    const url = `https://127.0.0.1:${await onLoopback(server)}`;
    const config = {
      "idp-issuer-url": url,
      "idp-certificate-authority-data": btoa(identity.cert),
      "client-id": "cli",
      "client-secret": "s3cret",
      "id-token": EXPIRED,
      "refresh-token": first,
      ...given,
    };
    return { unused, config, ...(await loggedInAs({ "auth-provider": { name: "oidc", config } })) };
  }

  test("that is current is used as it is", async () => {
    const { tokens, unused } = await withIssuer({ "id-token": CURRENT });
    await (await open())(VERSION);
    expect([tokens, unused.size]).toEqual([[CURRENT], 1]);
  });

  test("that has expired is renewed once for all connections, and saved in the kubeconfig", async () => {
    const { tokens, file, folder, config } = await withIssuer();
    chmodSync(file, 0o600);
    const transports = await Promise.all([open(), open(), open()]);
    await Promise.all(transports.map((transport) => transport(VERSION)));
    expect(tokens).toEqual(Array(3).fill(CURRENT));
    const saved = load(readFileSync(file, "utf8")).users[0].user["auth-provider"];
    expect(saved).toEqual({ name: "oidc", config: { ...config, "id-token": CURRENT, "refresh-token": "second" } });
    expect([statSync(file).mode & 0o777, readdirSync(folder)]).toEqual([0o600, ["config"]]);
  });

  test("is renewed past the lock of a killed process, by an issuer that wants the client's login in the form", async () => {
    const { tokens, file } = await withIssuer({}, { takesHeader: false });
    writeFileSync(`${file}.cluster-addons-lock`, "");
    utimesSync(`${file}.cluster-addons-lock`, 0, 0);
    await (await open())(VERSION);
    expect(tokens).toEqual([CURRENT]);
  });

  test("in the kubeconfig setting is renewed once in a process", async () => {
    const { tokens, file } = await withIssuer();
    for (const kubeconfig of Array(2).fill(readFileSync(file, "utf8"))) await (await open(kubeconfig))(VERSION);
    expect(tokens).toEqual([CURRENT, CURRENT]);
  });

  test.each([
    [{ "refresh-token": "spent" }, /did not renew it \(invalid_grant\) log in to the identity provider/],
    [{ "refresh-token": undefined }, /has no refresh-token log in to the identity provider/],
    [{ "idp-certificate-authority-data": undefined }, /not trusted.*NODE_EXTRA_CA_CERTS/],
  ])("that cannot be renewed, with %j, says why", async (given, words) => {
    const { tokens } = await withIssuer(given);
    const { message, remedy } = await errorOf(open());
    expect(`${message} ${remedy}`).toMatch(words);
    expect(tokens).toEqual([]);
  });
});

/** A chart repository and OCI registries on loopback. The registries are real; their token service is a stand-in. */
import { randomUUID, sign } from "node:crypto";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import type { RequestListener } from "node:http";
import { createServer } from "node:https";
import { connect } from "node:net";
import { basename, join } from "node:path";
import { selfSigned } from "./certificates";
import { Daemon } from "./processes";
import { listen } from "./servers";
import { tool } from "./tools/catalog";
import { registryProgram } from "./tools/registry";

export const USER = "robot";
export const PASSWORD = "open:sesame now";
const BCRYPT_OF_PASSWORD = "$2b$04$8rXx0l0IjDeKZpK9QfUYme/EPgzZlGc3PQRv.xEkSLgNYxnStZ4mO";
const AUTHORIZATION = `Basic ${Buffer.from(`${USER}:${PASSWORD}`).toString("base64")}`;

export const HOSTS = {
  repository: "127.0.0.1:5440",
  /** Redirects each archive to `repository`, as one that keeps its archives in a bucket does. */
  privateRepository: "127.0.0.1:5441",
  tokenService: "127.0.0.1:5442",
  /** Plain http, and no login. */
  openRegistry: "127.0.0.1:5000",
  passwordRegistry: "127.0.0.1:5001",
  /** Anybody may pull what is under public/. */
  tokenRegistry: "127.0.0.1:5002",
};

const portOf = (host: string) => Number(host.split(":")[1]);

/** The repositories serve the files in `published`. The registries share one storage. */
export async function startChartServers(folder: string, published: string) {
  const pair = await selfSigned(tool("openssl"), "charts", ["127.0.0.1"]);
  function write(name: string, content: string): string {
    writeFileSync(join(folder, name), content);
    return join(folder, name);
  }
  const tls = { certificate: write("cert.pem", pair.cert), key: write("key.pem", pair.key) };
  const loginsAtRepository: string[] = [];

  const serveFile: RequestListener = ({ url = "" }, response) => {
    const path = join(published, basename(url));
    if (existsSync(path)) response.end(readFileSync(path));
    else response.writeHead(404).end();
  };
  const serve = (host: string, listener: RequestListener) =>
    listen(createServer(pair, listener), "127.0.0.1", portOf(host));
  const closers = await Promise.all([
    serve(HOSTS.repository, (request, response) => {
      if (request.headers.authorization) loginsAtRepository.push(request.headers.authorization);
      serveFile(request, response);
    }),
    serve(HOSTS.privateRepository, (request, response) => {
      if (request.headers.authorization !== AUTHORIZATION) response.writeHead(401).end();
      else if (request.url === "/index.yaml") serveFile(request, response);
      else response.writeHead(302, { location: `https://${HOSTS.repository}${request.url}` }).end();
    }),
    serve(HOSTS.tokenService, ({ url = "", headers }, response) => {
      const [type, name = ""] = new URL(url, "https://token").searchParams.get("scope")?.split(":") ?? [];
      const allowed = headers.authorization === AUTHORIZATION || name.startsWith("public/");
      response.end(JSON.stringify({ token: tokenFor(allowed ? [{ type, name, actions: ["pull"] }] : [], pair) }));
    }),
  ]);

  const htpasswd = { realm: "charts", path: write("htpasswd", `${USER}:${BCRYPT_OF_PASSWORD}\n`) };
  const realm = `https://${HOSTS.tokenService}/token`;
  const token = { realm, service: "charts", issuer: "charts", rootcertbundle: tls.certificate };
  const registries = [
    { http: { addr: HOSTS.openRegistry } },
    { http: { addr: HOSTS.passwordRegistry, tls }, auth: { htpasswd } },
    { http: { addr: HOSTS.tokenRegistry, tls }, auth: { token } },
  ].map((settings) => {
    const port = portOf(settings.http.addr);
    const storage = { filesystem: { rootdirectory: join(folder, "registry") } };
    const config = write(`${port}.json`, JSON.stringify({ version: "0.1", storage, ...settings }));
    return { port, daemon: new Daemon(registryProgram(), ["serve", config], join(folder, `${port}.log`)) };
  });
  for (const { port, daemon } of registries) {
    await daemon.ready(async () => {
      const socket = connect(port, "127.0.0.1");
      await once(socket, "connect");
      socket.destroy();
    });
  }
  return {
    caFile: tls.certificate,
    loginsAtRepository,
    async stop() {
      for (const close of closers) close();
      await Promise.all(registries.map(({ daemon }) => daemon.stop()));
    },
  };
}

/** The signed JWT that Distribution checks. */
function tokenFor(access: object[], { cert, key }: { cert: string; key: string }): string {
  const now = Math.floor(Date.now() / 1000);
  const signed = [
    { typ: "JWT", alg: "ES256", x5c: [cert.replace(/-----[^-]+-----|\s/g, "")] },
    { iss: "charts", aud: "charts", nbf: now - 60, exp: now + 300, jti: randomUUID(), access },
  ]
    .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
    .join(".");
  return `${signed}.${sign("sha256", Buffer.from(signed), { key, dsaEncoding: "ieee-p1363" }).toString("base64url")}`;
}

/** This machine's view of the edge: DNS, HTTP and TLS, each on a fresh connection, as a CA or a browser makes them. */

import http from "node:http";
import https from "node:https";
import { isIP, isIPv6 } from "node:net";
import { json } from "node:stream/consumers";
import tls from "node:tls";
import { routeTo } from "../api/route";
import { type Ask, type CaaRecord, type DnsOptions, lookUpInSystem, systemAsk } from "./dns-queries";
import { beforeDeadline, sharedFor, takingTurns, timed, type Unreachable } from "./request-limits";
import { systemClock } from "./wait";
import { readAddresses, type ZoneResult, Zones } from "./zones";

export type { Unreachable };

export interface HttpReply {
  readonly status: number;
  readonly location: string;
  readonly body: string;
  /** The Strict-Transport-Security header. */
  readonly hsts?: string;
}

export interface Handshake {
  /** Of the served leaf certificate. */
  readonly fingerprint256: string;
  readonly subject: string;
  /** OpenSSL's code, where the chain does not verify. */
  readonly chainError?: string;
  readonly nameMatches: boolean;
  /** The server chose HTTP/2. */
  readonly http2?: boolean;
}

/** Where a redirect leads, if not to plain HTTP on port 80. */
export interface Listener {
  /** The certificate is not verified. */
  readonly secure: boolean;
  readonly port: 80 | 443;
}

/** An ACME server, as an issuer names it. */
export interface AcmeServer {
  readonly server: string;
  /** PEM in base64. */
  readonly caBundle?: string;
  readonly skipTLSVerify?: boolean;
}

export interface Network {
  /** Every A and AAAA address that this machine's resolver gives. It will remember a name that does not exist. */
  resolve(name: string): Promise<readonly string[] | Unreachable>;
  /** The same from the zone's own name servers, where they can be asked. */
  resolveInZone(name: string): Promise<ZoneResult<string>>;
  /** The CAA records at exactly this name, or at its alias. */
  caa(name: string): Promise<ZoneResult<CaaRecord>>;
  directory(acme: AcmeServer): Promise<{ readonly document: unknown } | Unreachable>;
  get(address: string, host: string, path: string, listener?: Listener): Promise<HttpReply | Unreachable>;
  handshake(address: string, host: string, extraRoots: readonly string[]): Promise<Handshake | Unreachable>;
  /** A HEAD request over TLS. Judging the certificate is left to `handshake`. */
  head(address: string, host: string, path: string): Promise<HttpReply | Unreachable>;
}

const LONGEST_REQUEST_MS = 5000;
const LONGEST_BODY = 4096;
const DIRECTORY_KEPT_MS = 60_000;
const PLAIN: Listener = { secure: false, port: 80 };
const SECURE: Listener = { secure: true, port: 443 };

const NO_RESOLVER =
  "no resolver answers Node on this machine, so the system's lookup was used, which also reads the hosts file";

const inTurn = takingTurns();
const sharedDirectory = sharedFor<{ document: unknown } | Unreachable>(DIRECTORY_KEPT_MS, systemClock.now);
/** All sessions of a process share what they have learnt about zones. */
const systemZones = sharedZones({});

const contexts = new Map<string, tls.SecureContext>();

/** Reading the system's roots into a context costs far more than a handshake. */
function trusting(extraRoots: readonly string[]): tls.SecureContext {
  const key = extraRoots.join();
  const context =
    contexts.get(key) ?? tls.createSecureContext(key ? { ca: [...tls.rootCertificates, ...extraRoots] } : {});
  contexts.set(key, context);
  return context;
}

/** They differ from the usual only in tests of this file. */
export interface NetworkOptions extends DnsOptions {
  readonly httpPort?: number;
  readonly httpsPort?: number;
  readonly requestMs?: number;
}

export function wasCutOff(answer: object): boolean {
  return "cutOff" in answer;
}

export function systemNetwork(msLeft: () => number, options: NetworkOptions = {}): Network {
  const { httpPort = 80, httpsPort = 443, requestMs = LONGEST_REQUEST_MS } = options;
  const ask = systemAsk(options, msLeft);
  const zones = options.nameServers ? sharedZones(options) : systemZones;
  const limited = <T>(work: (signal: AbortSignal) => Promise<T>): Promise<T | Unreachable> =>
    inTurn(() => timed(requestMs, msLeft(), work));
  function request(method: string, address: string, host: string, path: string, { secure, port }: Listener) {
    const plain = {
      method,
      host: address,
      port: port === 80 ? httpPort : httpsPort,
      path,
      headers: { host: isIPv6(host) ? `[${host}]` : host },
    };
    if (!secure) return limited((signal) => send(http, { ...plain, signal }));
    const overTls = { servername: isIP(host) ? "" : host, rejectUnauthorized: false, secureContext: trusting([]) };
    return limited((signal) => send(https, { ...plain, ...overTls, signal }));
  }
  return {
    resolve: (name) => beforeDeadline(msLeft(), resolve(ask, name)),
    resolveInZone: (name) => beforeDeadline(msLeft(), resolveInZone(zones(msLeft()), name)),
    caa: (name) => beforeDeadline(msLeft(), zones(msLeft()).caa(name)),
    directory: (acme) => {
      const read = () => timed(requestMs, Infinity, (signal) => readDirectory(acme, signal));
      return beforeDeadline(msLeft(), sharedDirectory(JSON.stringify(acme), read));
    },
    get: (address, host, path, listener = PLAIN) => request("GET", address, host, path, listener),
    head: (address, host, path) => request("HEAD", address, host, path, SECURE),
    handshake: (address, host, extraRoots) =>
      limited((signal) => handshake(address, httpsPort, host, extraRoots, signal)),
  };
}

/** Returns a function that takes a caller's time. The questions that callers share end with the last of their deadlines. */
function sharedZones(options: DnsOptions): (msLeft: number) => Zones {
  let lastDeadline = 0;
  const ask = systemAsk(options, () => lastDeadline - systemClock.now());
  const zones = new Zones(ask, systemClock.now);
  return (msLeft) => {
    lastDeadline = Math.max(lastDeadline, systemClock.now() + msLeft);
    return zones;
  };
}

/** On some Windows machines, Node finds no resolver and sends its questions to 127.0.0.1, while the system's lookup works. */
function isRefused(reply: object): boolean {
  return "error" in reply && reply.error === "ECONNREFUSED";
}

async function resolve(ask: Ask, name: string): Promise<readonly string[] | Unreachable> {
  const reply = await readAddresses(ask, name);
  if (isRefused(reply)) return lookUpInSystem(name);
  return "error" in reply ? reply : reply.records;
}

async function resolveInZone(zones: Zones, name: string): Promise<ZoneResult<string>> {
  const answer = await zones.addresses(name);
  if (!answer.fallback || !isRefused(answer)) return answer;
  const records = await lookUpInSystem(name);
  return { ...("error" in records ? records : { records }), fallback: NO_RESOLVER };
}

async function readDirectory(
  { server, caBundle, skipTLSVerify }: AcmeServer,
  signal: AbortSignal,
): Promise<{ document: unknown } | Unreachable> {
  const ca = caBundle ? Buffer.from(caBundle, "base64") : undefined;
  const options = { ca, rejectUnauthorized: !skipTLSVerify, headers: { "user-agent": "cluster-addons" }, signal };
  // Unlike the edge, the CA is reached as any other site is: through this machine's proxy.
  const route = await routeTo(new URL(server));
  const response = await new Promise<http.IncomingMessage>((resolve, reject) => {
    https.get(server, { ...options, ...(route.proxy ? route.options : { agent: false }) }, resolve).on("error", reject);
  });
  if (response.statusCode === 200) return { document: await json(response) };
  response.destroy();
  return { error: `HTTP ${response.statusCode}` };
}

async function send(protocol: typeof http | typeof https, request: https.RequestOptions): Promise<HttpReply> {
  const response = await new Promise<http.IncomingMessage>((resolve, reject) => {
    protocol
      .request({ ...request, agent: false }, resolve)
      .on("error", reject)
      .end();
  });
  let body = "";
  for await (const chunk of response) {
    body += String(chunk);
    if (body.length > LONGEST_BODY) break;
  }
  const { location = "", "strict-transport-security": hsts } = response.headers;
  return { status: response.statusCode ?? 0, location, body, ...(hsts ? { hsts } : {}) };
}

function handshake(
  address: string,
  port: number,
  host: string,
  extraRoots: readonly string[],
  signal: AbortSignal,
): Promise<Handshake> {
  return new Promise((resolve, reject) => {
    // The handshake must finish even with a bad chain, to tell whose certificate is served. Nothing is sent over it.
    const socket = tls.connect({
      host: address,
      port,
      servername: host,
      rejectUnauthorized: false,
      checkServerIdentity: () => undefined,
      secureContext: trusting(extraRoots),
      ALPNProtocols: ["h2", "http/1.1"],
    });
    signal.addEventListener("abort", () => socket.destroy(new Error("timed out")));
    socket.on("error", reject).on("secureConnect", () => {
      const leaf = socket.getPeerCertificate();
      resolve({
        fingerprint256: leaf.fingerprint256,
        subject: leaf.subjectaltname ?? String(leaf.subject?.CN ?? "no name"),
        chainError: socket.authorized ? undefined : String(socket.authorizationError),
        nameMatches: tls.checkServerIdentity(host, leaf) === undefined,
        http2: socket.alpnProtocol === "h2",
      });
      socket.destroy();
    });
  });
}

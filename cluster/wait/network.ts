/** This machine's view of the edge: DNS, HTTP and TLS, each on a fresh connection, as a CA or a browser makes them. */

import { Resolver } from "node:dns/promises";
import http from "node:http";
import https from "node:https";
import tls from "node:tls";
import { codeOf, messageOf } from "../../errors/failure";

export interface Unreachable {
  /** Node's code, such as ECONNREFUSED, or else a message. */
  readonly error: string;
  /** Our own deadline ended the request before it had had its usual time. */
  readonly cutOff?: true;
}

export interface HttpReply {
  readonly status: number;
  readonly location: string;
  readonly body: string;
}

export interface Handshake {
  /** Of the served leaf certificate. */
  readonly fingerprint256: string;
  readonly subject: string;
  /** OpenSSL's code, where the chain does not verify. */
  readonly chainError?: string;
  readonly nameMatches: boolean;
}

export interface Network {
  /** Every A and AAAA address; none for a name that does not exist. */
  resolve(name: string): Promise<readonly string[] | Unreachable>;
  get(address: string, host: string, path: string): Promise<HttpReply | Unreachable>;
  handshake(address: string, host: string, extraRoots: readonly string[]): Promise<Handshake | Unreachable>;
  /** A HEAD request over TLS. Judging the certificate is left to `handshake`. */
  head(address: string, host: string, path: string): Promise<HttpReply | Unreachable>;
}

const LONGEST_REQUEST_MS = 5000;
const LONGEST_BODY = 4096;
/** A request's time starts with its turn. With more at once, our own work on the others would use that time up. */
const MOST_AT_ONCE = 32;

let running = 0;
const waiting: (() => void)[] = [];

async function inTurn<T>(work: () => Promise<T>): Promise<T> {
  if (running < MOST_AT_ONCE) running++;
  else await new Promise<void>((start) => waiting.push(start));
  try {
    return await work();
  } finally {
    const next = waiting.shift();
    if (next) next();
    else running--;
  }
}

const contexts = new Map<string, tls.SecureContext>();

/** Reading the system's roots into a context costs far more than a handshake. */
function trusting(extraRoots: readonly string[]): tls.SecureContext {
  const key = extraRoots.join();
  const context =
    contexts.get(key) ?? tls.createSecureContext(key ? { ca: [...tls.rootCertificates, ...extraRoots] } : {});
  contexts.set(key, context);
  return context;
}

/** Ports and name servers differ from the usual only in tests of this file. */
export interface NetworkOptions {
  readonly httpPort?: number;
  readonly httpsPort?: number;
  readonly nameServers?: readonly string[];
}

export function wasCutOff(answer: object): boolean {
  return "cutOff" in answer;
}

export function systemNetwork(msLeft: () => number, options: NetworkOptions = {}): Network {
  const { httpPort = 80, httpsPort = 443, nameServers } = options;
  const limited = <T>(work: (signal: AbortSignal) => Promise<T>): Promise<T | Unreachable> => inTurn(() => timed(work));
  async function timed<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T | Unreachable> {
    const limitMs = Math.ceil(Math.max(1, Math.min(msLeft(), LONGEST_REQUEST_MS)));
    const signal = AbortSignal.timeout(limitMs);
    try {
      return await work(signal);
    } catch (error) {
      if (!signal.aborted) return { error: codeOf(error) ?? messageOf(error) };
      return limitMs < LONGEST_REQUEST_MS ? { error: "timed out", cutOff: true } : { error: "timed out" };
    }
  }
  return {
    resolve: (name) => limited((signal) => resolve(name, signal, nameServers)),
    get: (address, host, path) =>
      limited((signal) => send(http, { host: address, port: httpPort, path, headers: { host }, signal })),
    head: (address, host, path) => {
      const request = { method: "HEAD", host: address, port: httpsPort, path, headers: { host }, servername: host };
      return limited((signal) => send(https, { ...request, rejectUnauthorized: false, signal }));
    },
    handshake: (address, host, extraRoots) =>
      limited((signal) => handshake(address, httpsPort, host, extraRoots, signal)),
  };
}

/** Asks DNS itself. The system's lookup would read the hosts file and hide AAAA records, and a CA does neither. */
async function resolve(name: string, signal: AbortSignal, nameServers?: readonly string[]): Promise<string[]> {
  const resolver = new Resolver({ timeout: 1500 });
  if (nameServers) resolver.setServers(nameServers);
  signal.addEventListener("abort", () => resolver.cancel());
  const none = (error: unknown): string[] => {
    if (codeOf(error) === "ENODATA" || codeOf(error) === "ENOTFOUND") return [];
    throw error;
  };
  const answers = await Promise.all([resolver.resolve4(name).catch(none), resolver.resolve6(name).catch(none)]);
  return answers.flatMap((addresses) => addresses.sort());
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
  return { status: response.statusCode ?? 0, location: response.headers.location ?? "", body };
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
    });
    signal.addEventListener("abort", () => socket.destroy(new Error("timed out")));
    socket.on("error", reject).on("secureConnect", () => {
      const leaf = socket.getPeerCertificate();
      resolve({
        fingerprint256: leaf.fingerprint256,
        subject: leaf.subjectaltname ?? String(leaf.subject?.CN ?? "no name"),
        chainError: socket.authorized ? undefined : String(socket.authorizationError),
        nameMatches: tls.checkServerIdentity(host, leaf) === undefined,
      });
      socket.destroy();
    });
  });
}

/** `fetch` on a user's machine: through its proxy, and with words for the faults that proxies and company CAs cause. */
import type { Dispatcher } from "undici";
import { codeOf, Failure, messageOf } from "../errors/failure";
import { describeProxy, isSocks, type ProxyServer, proxyFor, proxyRemedy } from "./proxy";

export interface WebRequest {
  readonly method?: "GET" | "POST";
  readonly headers?: Record<string, string>;
  readonly body?: string;
  readonly signal: AbortSignal;
  /** Trusted in place of Node's own CAs. */
  readonly ca?: string;
}

export type WebResponse = Pick<Response, "ok" | "status" | "statusText" | "url" | "text"> & {
  readonly body: (AsyncIterable<Uint8Array> & { cancel(): Promise<void> }) | null;
  readonly headers: Pick<Headers, "get">;
};

export interface WebFault {
  readonly problem: string;
  readonly transient: boolean;
  /** Given where the cause is on this machine, and not with the address. */
  readonly remedy?: string;
}

const dispatchers = new Map<string, Dispatcher>();

/** Follows no redirect, since the next host may need another proxy and must not get this one's headers. */
export async function fetchOnce(url: URL, { ca, ...request }: WebRequest): Promise<WebResponse> {
  const proxy = proxyFor(url);
  if (!proxy && !ca) return fetch(url, { ...request, redirect: "manual" });
  if (proxy && isSocks(proxy)) {
    throw new Failure(
      "bad-input",
      `Cannot reach ${url.host}: ${proxy.setting} names a SOCKS proxy, which only the API server's connection can use.`,
      `name an HTTP proxy, or add ${url.hostname} to NO_PROXY.`,
    );
  }
  // Loading it takes as long as the rest of a runner's start.
  const undici = await import("undici");
  const key = JSON.stringify([proxy?.url, ca]);
  const dispatcher =
    dispatchers.get(key) ??
    (proxy
      ? // Proxies mostly allow a tunnel to port 443 only, so plain HTTP is not sent through one.
        new undici.ProxyAgent({ uri: proxy.url.href, requestTls: { ca }, proxyTunnel: false })
      : new undici.Agent({ connect: { ca } }));
  dispatchers.set(key, dispatcher);
  return undici.fetch(url, { ...request, redirect: "manual", dispatcher });
}

const UNKNOWN_CA =
  /^(UNABLE_TO_VERIFY_LEAF_SIGNATURE|UNABLE_TO_GET_ISSUER_CERT(_LOCALLY)?|SELF_SIGNED_CERT_IN_CHAIN|DEPTH_ZERO_SELF_SIGNED_CERT|CERT_SIGNATURE_FAILURE)$/;

export function isUnknownCa(error: unknown): boolean {
  return UNKNOWN_CA.test(codeOf(error) ?? "");
}

export function unknownCaRemedy(): string {
  const file = process.env.NODE_EXTRA_CA_CERTS;
  return file
    ? `if your company's CA signs for that host, check that it is in ${file}, the PEM file of NODE_EXTRA_CA_CERTS.`
    : "if your company's CA signs for that host, set NODE_EXTRA_CA_CERTS to its PEM file. Node does not read the system's CAs.";
}

/** For an error of `fetchOnce` that is no Failure. */
export function connectionFault(url: URL, error: unknown): WebFault {
  const cause = rootCauseOf(error);
  const words = messageOf(cause) || (codeOf(cause) ?? "the connection failed");
  if (isUnknownCa(cause)) {
    const problem = `the certificate of ${url.host} is from a CA that is not trusted (${words})`;
    return { problem, transient: false, remedy: unknownCaRemedy() };
  }
  const proxy = proxyFor(url);
  if (!proxy) return { problem: words, transient: true };
  // undici has no field for the proxy's answer.
  const status = /^Proxy \D*\((\d{3})\)/.exec(words)?.[1];
  if (status) return refusedByProxy(proxy, url, Number(status));
  return { problem: `${words}, through ${describeProxy(proxy)}`, transient: true, remedy: proxyRemedy(proxy, url) };
}

export function refusedByProxy(proxy: ProxyServer, target: URL, status: number): Required<WebFault> {
  const problem = `${describeProxy(proxy)} answered ${status}`;
  return { problem, transient: status >= 500, remedy: proxyRemedy(proxy, target, status) };
}

function rootCauseOf(error: unknown): unknown {
  return error instanceof Error && error.cause ? rootCauseOf(error.cause) : error;
}

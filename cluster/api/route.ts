/** The way from this machine to a server: direct, or through the proxy that kubectl would take. */

import http from "node:http";
import https from "node:https";
import { checkServerIdentity } from "node:tls";
import { hostOf, isSocks, type ProxyServer, proxyAt, proxyFor } from "../../sources/proxy";

export interface Route {
  readonly proxy: ProxyServer | undefined;
  /** For each request. */
  readonly options: Pick<https.RequestOptions, "agent" | "checkServerIdentity">;
}

const POOL = { keepAlive: true, maxSockets: 16 };

export interface RouteSettings {
  /** A kubeconfig's `proxy-url`, which goes before the environment, NO_PROXY included. */
  readonly proxyUrl?: string;
  readonly tlsServerName?: string;
}

export async function routeTo(server: URL, { proxyUrl, tlsServerName }: RouteSettings = {}): Promise<Route> {
  const proxy = proxyUrl ? proxyAt(proxyUrl, "the kubeconfig's proxy-url") : proxyFor(server);
  if (!proxy) return { proxy, options: { agent: new (server.protocol === "http:" ? http : https).Agent(POOL) } };
  const agent = isSocks(proxy)
    ? // As in Go, the proxy looks the name up.
      new (await import("socks-proxy-agent")).SocksProxyAgent(proxy.url.href.replace(/^socks5:/, "socks5h:"), POOL)
    : new (await import("https-proxy-agent")).HttpsProxyAgent(proxy.url, POOL);
  // For a server at an IP address, these agents would check the certificate against the proxy's name or localhost.
  const name = tlsServerName || hostOf(server);
  return { proxy, options: { agent, checkServerIdentity: (_name, found) => checkServerIdentity(name, found) } };
}

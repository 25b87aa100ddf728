// Part of the ingress-nginx stand-in: the data plane, on ports 80 and 443.

import { X509Certificate } from "node:crypto";
import http, { type IncomingMessage, type ServerResponse } from "node:http";
import https from "node:https";
import { createSecureContext } from "node:tls";
import { selfSigned } from "../../certificates";
import { flag } from "../flags";
import { annotatedRedirect, findLocation, findTls, redirectsToHttps } from "./rules";
import type { View } from "./view";

export async function startProxy(view: View): Promise<void> {
  const fake = await selfSigned("openssl", "Kubernetes Ingress Controller Fake Certificate", ["ingress.local"]);

  function certificateFor(host: string) {
    const entry = findTls(view.ingresses(), host);
    const own = entry && view.keyPair(entry.namespace, entry.secretName);
    if (own && new X509Certificate(own.cert).checkHost(host)) return own;
    const [namespace, name] = flag("default-ssl-certificate")?.split("/") ?? [];
    return view.keyPair(namespace, name) ?? fake;
  }

  http.createServer((request, response) => serve(view, "http", request, response)).listen(80);
  // No default key pair: OpenSSL would keep it beside a chosen one of another key type, and might serve it instead.
  https
    .createServer(
      { SNICallback: (host, use) => use(null, createSecureContext(certificateFor(host))) },
      (request, response) => serve(view, "https", request, response),
    )
    .listen(443);
}

function serve(view: View, scheme: "http" | "https", request: IncomingMessage, response: ServerResponse): void {
  const { method, url = "/" } = request;
  const host = (request.headers.host ?? "").replace(/:\d+$/, "").toLowerCase();
  const ingresses = view.ingresses();
  const location = findLocation(ingresses, host, url.replace(/\?.*/, ""));
  const redirect = location && annotatedRedirect(location);
  const endpoint = location && view.readyEndpoint(location);
  const reply = (status: number, headers = {}) => response.writeHead(status, headers).end(http.STATUS_CODES[status]);

  if (redirect) reply(redirect.status, { location: redirect.url });
  else if (scheme === "http" && redirectsToHttps(location, findTls(ingresses, host) !== undefined)) {
    reply(308, { location: `https://${host}${url}` });
  } else if (!endpoint) reply(location ? 503 : 404);
  else {
    const headers = { ...request.headers, "x-forwarded-proto": scheme };
    const upstream = http.request({ ...endpoint, method, path: url, headers, agent: false }, (answer) => {
      answer.pipe(response.writeHead(answer.statusCode ?? 502, answer.headers));
    });
    upstream.on("error", (error) => {
      console.error(`upstream of ${host}${url}: ${error}`);
      if (response.headersSent) response.destroy();
      else reply(502);
    });
    request.pipe(upstream);
  }
}

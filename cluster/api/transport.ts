/** One HTTP exchange with the API server, with the kubeconfig's credentials and a time limit. */

import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { text } from "node:stream/consumers";
import { urlOf } from "../../config/values";
import { codeOf, Failure } from "../../errors/failure";
import { textAt } from "../../kube/fields";
import { refusedByProxy } from "../../sources/web";
import {
  ApiError,
  failedConnection,
  isLoginFault,
  ofStoredKubeconfig,
  ProxyRefusal,
  refusedRequest,
  timedOut,
  UNAUTHORIZED,
} from "./api-error";
import { jsonIn } from "./credential-plugin";
import { type Credential, Credentials } from "./credentials";
import { type Connection, loadContext } from "./kubeconfig";
import { routeTo } from "./route";

export interface ApiRequest {
  readonly method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  readonly path: string;
  readonly body?: unknown;
  readonly contentType?: string;
}

export interface ApiReply {
  readonly status: number;
  readonly body: string;
  /** The server's clock, from the Date header. */
  readonly date?: string;
}

export type Transport = (request: ApiRequest) => Promise<ApiReply>;

const LONGEST_REQUEST_MS = 30_000;

export async function openTransport(connection: Connection, msLeft: () => number): Promise<Transport> {
  const context = await loadContext(connection);
  const { server = "", ...settings } = context.config.getCurrentCluster() ?? {};
  const url = serverUrl(server, connection);
  const protocol = url.protocol === "http:" ? http : https;
  const { proxy, options: route } = await routeTo(url, settings);
  const way = { server, url, proxy };
  const credentials = new Credentials(connection, context);

  async function exchange(request: ApiRequest, signal: AbortSignal): Promise<ApiReply> {
    const credential = await credentials.current();
    const reply = await send(request, credential, signal);
    // The server has not acted on a request that it answers so, which makes a write safe to repeat too.
    const renewed = reply.status === UNAUTHORIZED ? await credentials.insteadOf(credential) : undefined;
    const last = renewed ? await send(request, renewed, signal) : reply;
    if (last.status !== UNAUTHORIZED) return last;
    throw refusedRequest(UNAUTHORIZED, textAt(jsonIn(last.body), "message") ?? "Unauthorized");
  }

  async function send(request: ApiRequest, credential: Credential, signal: AbortSignal): Promise<ApiReply> {
    const { options } = credential;
    let sent: http.ClientRequest | undefined;
    const { method, path, body, contentType } = request;
    const payload = body === undefined ? "" : JSON.stringify(body);
    const headers = {
      ...options.headers,
      "user-agent": "cluster-addons",
      "content-type": contentType ?? "application/json",
      // Node does not frame the body of a DELETE by itself, and the server would read it as the next request.
      "content-length": Buffer.byteLength(payload),
    };
    try {
      const response = await new Promise<http.IncomingMessage>((resolve, reject) => {
        sent = protocol
          .request(`${url.href.replace(/\/$/, "")}${path}`, { ...options, ...route, method, headers, signal }, resolve)
          // The agent would hand the proxy's refusal on as if the API server had made it.
          .on("proxyConnect", ({ statusCode }: { statusCode: number }) => {
            if (!proxy || statusCode === 200) return;
            const { problem, transient, remedy } = refusedByProxy(proxy, url, statusCode);
            reject(new ProxyRefusal(`cannot reach the API server at ${server}: ${problem}`, transient, remedy));
          })
          .on("error", reject)
          .end(payload);
      });
      return { status: response.statusCode ?? 0, body: await text(response), date: response.headers.date };
    } catch (error) {
      if (error instanceof ApiError) throw error;
      // The server had closed a connection that was kept open. Each repeat uses one up, so they end.
      if (method === "GET" && sent?.reusedSocket && codeOf(error) === "ECONNRESET")
        return send(request, credential, signal);
      throw signal.aborted ? timedOut(way) : failedConnection({ ...way, hasOwnCa: Boolean(options.ca) }, error);
    }
  }

  return async (request) => {
    const abort = new AbortController();
    const timer = setTimeout(() => abort.abort(), Math.max(1, Math.min(msLeft(), LONGEST_REQUEST_MS)));
    // The signal cannot stop a credential plugin that waits for a login, so the limit is raced as well.
    const limit = once(abort.signal, "abort").then(() => Promise.reject(timedOut(way)));
    try {
      return await Promise.race([exchange(request, abort.signal), limit]);
    } catch (error) {
      throw connection.kubeconfig && error instanceof ApiError && isLoginFault(error)
        ? ofStoredKubeconfig(error)
        : error;
    } finally {
      // Until it rang, the timer would keep the reply in memory.
      clearTimeout(timer);
    }
  };
}

function serverUrl(server: string, { context }: Connection): URL {
  const url = urlOf(server);
  if (url && /^https?:$/.test(url.protocol)) return url;
  throw new Failure("bad-input", `The server of context ${context} is not a URL.`, "write it as https://host:port.");
}

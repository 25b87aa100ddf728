/** One HTTP exchange with the API server, with the kubeconfig's credentials and a time limit. */

import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { text } from "node:stream/consumers";
import { isKubelogin } from "../../azure/entra";
import { codeOf, messageOf } from "../../errors/failure";
import { ApiError, failedConnection, timedOut } from "./api-error";
import { type Connection, loadKubeconfig } from "./kubeconfig";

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
/** A credential plugin is a process of its own, too slow to start for every request. */
const CREDENTIALS_REUSED_MS = 30_000;

export async function openTransport(connection: Connection, msLeft: () => number): Promise<Transport> {
  const config = await loadKubeconfig(connection);
  const { server = "", proxyUrl } = config.getCurrentCluster() ?? {};
  const protocol = server.startsWith("http:") ? http : https;
  const agent = new protocol.Agent({ keepAlive: true, maxSockets: 16 });
  let credentials: { options: Promise<https.RequestOptions>; since: number } | undefined;

  async function authenticate(): Promise<https.RequestOptions> {
    const options: https.RequestOptions = {};
    try {
      await config.applyToHTTPSOptions(options);
    } catch (error) {
      if (codeOf(error) === "ENOENT" && isKubelogin(config.getCurrentUser()?.exec)) {
        const missing = "the cluster logs in with Entra ID, and kubelogin is not installed";
        throw new ApiError(missing, false, "put Azure's kubelogin on PATH; az aks install-cli installs it.");
      }
      const problem = `cannot get the credentials of context ${connection.context}: ${messageOf(error).trim()}`;
      throw new ApiError(problem, false, "log in again, and check that the context's credential plugin is installed.");
    }
    return proxyUrl ? options : { ...options, agent };
  }

  async function exchange({ method, path, body, contentType }: ApiRequest, signal: AbortSignal): Promise<ApiReply> {
    if (!credentials || performance.now() - credentials.since > CREDENTIALS_REUSED_MS) {
      credentials = { options: authenticate(), since: performance.now() };
    }
    const options = await credentials.options;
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
        protocol
          .request(`${server.replace(/\/$/, "")}${path}`, { ...options, method, headers, signal }, resolve)
          .on("error", reject)
          .end(payload);
      });
      return { status: response.statusCode ?? 0, body: await text(response), date: response.headers.date };
    } catch (error) {
      throw signal.aborted ? timedOut(server) : failedConnection(server, error);
    }
  }

  return async (request) => {
    const abort = new AbortController();
    const timer = setTimeout(() => abort.abort(), Math.max(1, Math.min(msLeft(), LONGEST_REQUEST_MS)));
    // The signal cannot stop a credential plugin that waits for a login, so the limit is raced as well.
    const limit = once(abort.signal, "abort").then(() => Promise.reject(timedOut(server)));
    try {
      return await Promise.race([exchange(request, abort.signal), limit]);
    } finally {
      // Until it rang, the timer would keep the reply in memory.
      clearTimeout(timer);
    }
  };
}

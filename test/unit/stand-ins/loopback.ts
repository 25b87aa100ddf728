// Servers on loopback that last for one test, for the code that opens real connections.

import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo, Server } from "node:net";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import type { ApiRequest } from "../../../cluster/api/transport";
import { listen } from "../../sandbox/servers";
import { kubeconfigFor, TOKEN } from "../fixtures/kubeconfig";
import type { ApiServer } from "./api-server";

/** Returns the port. */
export async function onLoopback(server: Server) {
  onTestFinished(await listen(server, "127.0.0.1", 0));
  return (server.address() as AddressInfo).port;
}

/** Returns the URL. */
export async function serveHttp(listener: RequestListener) {
  return `http://127.0.0.1:${await onLoopback(createServer(listener))}`;
}

/** The port of a server that has just stopped. */
export async function closedPort() {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

/** Serves the in-memory API server over HTTP. Returns a kubeconfig for it. */
export async function serveApi(api: ApiServer) {
  const url = await serveHttp(async (request, response) => {
    if (request.headers.authorization !== `Bearer ${TOKEN}`) return void response.writeHead(401).end("Unauthorized");
    const body = await text(request);
    const reply = await api.transport({
      method: request.method as ApiRequest["method"],
      path: request.url ?? "",
      body: body ? JSON.parse(body) : undefined,
      contentType: request.headers["content-type"],
    });
    response.writeHead(reply.status, { date: reply.date }).end(reply.body);
  });
  return kubeconfigFor(url);
}

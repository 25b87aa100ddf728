// Stand-in for a company's HTTP proxy. It looks up no name: each host that it knows leads to a port on loopback.
import { createServer, request as send } from "node:http";
import { connect } from "node:net";
import { onTestFinished, vi } from "vitest";
import { onLoopback } from "./loopback";

/** `ports` is by host, and any other host gets 403. `login` is `user:password`. */
export async function serveProxy(ports: Record<string, number>, login?: string) {
  const asked: string[] = [];
  function admit({ method, headers }, host: string) {
    asked.push(`${method} ${host}`);
    if (login && headers["proxy-authorization"] !== `Basic ${btoa(login)}`) return { refusal: 407 };
    const port = ports[host.replace(/:\d+$/, "")];
    return port ? { port } : { refusal: 403 };
  }
  const server = createServer((request, response) => {
    const { host, pathname: path } = new URL(request.url);
    const { port, refusal } = admit(request, host);
    if (refusal) return void response.writeHead(refusal).end();
    send({ host: "127.0.0.1", port, path }, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode, reply.headers)),
    ).end();
  });
  server.on("connect", (request, client) => {
    const { port, refusal } = admit(request, request.url);
    client.on("error", () => client.destroy());
    if (refusal) return void client.end(`HTTP/1.1 ${refusal} Refused\r\n\r\n`);
    const upstream = connect(port, "127.0.0.1", () => client.write("HTTP/1.1 200 OK\r\n\r\n"));
    upstream.on("error", () => client.destroy());
    client.on("close", () => upstream.destroy());
    client.pipe(upstream).pipe(client);
  });
  return { host: `127.0.0.1:${await onLoopback(server)}`, asked };
}

/** Sets these variables for one test, and clears the machine's own. */
export function useProxyVariables(variables: Record<string, string>) {
  for (const name of ["HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY"].flatMap((one) => [one.toLowerCase(), one]))
    vi.stubEnv(name, variables[name]);
  onTestFinished(() => void vi.unstubAllEnvs());
}

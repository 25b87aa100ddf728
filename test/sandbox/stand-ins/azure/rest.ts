// Part of the Azure stand-in: ARM on loopback. It answers the provider plugin's calls, and the few GETs of ARM's REST API.
import { createServer, type IncomingMessage } from "node:http";
import { text } from "node:stream/consumers";
import { type Close, listen } from "../../servers";
import type { Arm } from "./arm";
import { API_VERSIONS, RESOURCE_TYPES, within } from "./resource-types";

/** Small, so that a test meets `nextLink`. */
const PAGE_SIZE = 2;

/** With port 0, on any free port. It sets `arm.url`. */
export async function serveArm(arm: Arm, port: number): Promise<Close> {
  const server = createServer(async (request, response) => {
    try {
      const [status, body] = request.method === "GET" ? get(arm, request) : [200, await call(arm, request)];
      response.writeHead(status).end(JSON.stringify(body ?? null));
    } catch (error) {
      response.writeHead(400).end(error instanceof Error ? error.message : String(error));
    }
  });
  const close = await listen(server, "127.0.0.1", port);
  arm.url = `http://127.0.0.1:${Object(server.address()).port}`;
  return close;
}

async function call(arm: Arm, request: IncomingMessage): Promise<unknown> {
  return arm[String(request.url).slice(1)](...JSON.parse(await text(request)));
}

function get(arm: Arm, request: IncomingMessage): [number, unknown] {
  const url = new URL(String(request.url), arm.url);
  const path = decodeURIComponent(url.pathname);
  arm.calls.push(`GET ${path}`);
  if (request.headers.authorization !== `Bearer ${arm.token}`) return refusal(401, "InvalidAuthenticationToken");
  if (!url.searchParams.has("api-version")) return refusal(400, "MissingApiVersionParameter");
  const scope = /^(.+)\/providers\/Microsoft\.Authorization\/roleAssignments$/i.exec(path)?.[1];
  if (scope) return listAssignments(arm, scope, url);
  const namespace = /^\/subscriptions\/[^/]+\/providers\/([^/]+)$/i.exec(path)?.[1]?.toLowerCase();
  // As in Azure, the list lacks child types.
  const types = Object.values(RESOURCE_TYPES).flatMap(({ path }) => {
    const [, own, resourceType] = /\/providers\/([^/]+)\/([^/]+)\/\{\w+\}$/.exec(path) ?? [];
    return own && own.toLowerCase() === namespace ? [{ resourceType, apiVersions: API_VERSIONS }] : [];
  });
  return types.length > 0 ? [200, { resourceTypes: types }] : refusal(404, "InvalidResourceNamespace");
}

/** `atScope()` gives those at the scope and above. `principalId eq` gives that principal's at, above and below it. */
function listAssignments(arm: Arm, scope: string, url: URL): [number, unknown] {
  if (!arm.reachable(scope) || !arm.mayListAssignments) return refusal(403, "AuthorizationFailed");
  const filter = url.searchParams.get("$filter") ?? "";
  const principal = /^principalId eq '(.+)'$/.exec(filter)?.[1];
  if (!principal && !["", "atScope()"].includes(filter)) return refusal(400, "UnsupportedQuery");
  const all = arm
    .all("authorization:RoleAssignment")
    .filter(({ inputs }) => !principal || `${inputs.principalId}`.toLowerCase() === principal.toLowerCase())
    .filter(
      ({ inputs }) => within(scope, `${inputs.scope}`) || (filter !== "atScope()" && within(`${inputs.scope}`, scope)),
    )
    .map(({ outputs: { id, name, ...properties } }) => arm.respelt({ id, name, properties }));
  const from = Number(url.searchParams.get("$skipToken"));
  url.searchParams.set("$skipToken", String(from + PAGE_SIZE));
  return [200, { value: all.slice(from, from + PAGE_SIZE), nextLink: all.length > from + PAGE_SIZE ? url.href : null }];
}

function refusal(status: number, code: string): [number, unknown] {
  return [status, { error: { code, message: "The Azure stand-in refuses this request." } }];
}

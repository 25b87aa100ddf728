// Stand-ins for how Storage, Key Vault and a registry check a caller: first the network rules, then the token, then the role.
import { textAt } from "../../../../kube/fields";
import { ROLES } from "../azure/access";
import type { Arm } from "../azure/arm";
import type { TypeName } from "../azure/resource-types";
import type { Entra } from "./entra";
import { type Call, json, type Reply } from "./exchange";

export const STORAGE_AUDIENCE = "https://storage.azure.com";

interface Cloud {
  arm: Arm;
  entra: Entra;
  firewalled: ReadonlySet<string>;
}

function resourceAt(arm: Arm, type: TypeName, host: string) {
  const [name = ""] = host.split(".");
  const found = arm.all(type).find(({ outputs }) => outputs.name === name);
  if (!found) throw new Error(`Azure has no ${type} ${name}.`);
  return { name, id: found.id };
}

/** Undefined for a call that may go on to Azurite. */
export function answerBlob({ arm, entra, firewalled }: Cloud, call: Call): Reply | undefined {
  const refusal = (status: number, code: string): Reply => ({
    status,
    headers: { "x-ms-error-code": code, "content-type": "application/xml" },
    body: `<?xml version="1.0" encoding="utf-8"?><Error><Code>${code}</Code></Error>`,
  });
  const account = resourceAt(arm, "storage:StorageAccount", call.url.hostname);
  if (firewalled.has(account.name)) return refusal(403, "AuthorizationFailure");
  const principal = entra.principalOf(call, STORAGE_AUDIENCE);
  if (!principal) return refusal(401, "InvalidAuthenticationInfo");
  const [, container] = call.url.pathname.split("/");
  const scope = container ? `${account.id}/blobServices/default/containers/${container}` : account.id;
  const roles = call.method === "GET" ? [ROLES.blobReader, ROLES.blobContributor] : [ROLES.blobContributor];
  const isAllowed = roles.some((role) => arm.holds(principal, role, scope));
  return isAllowed ? undefined : refusal(403, "AuthorizationPermissionMismatch");
}

/** It holds no secret's value, so every version that is asked for is missing. */
export function answerVault({ arm, entra, firewalled }: Cloud, call: Call): Reply {
  const forbidden = (code: string) => json(403, { error: { code: "Forbidden", innererror: { code } } });
  const vault = resourceAt(arm, "keyvault:Vault", call.url.hostname);
  if (firewalled.has(vault.name)) return forbidden("ForbiddenByFirewall");
  const principal = entra.principalOf(call, "https://vault.azure.test");
  if (!principal) return json(401, { error: { code: "Unauthorized" } });
  const secret = /^\/secrets\/([-a-z0-9]{1,127})(\/[0-9a-f]{32})?$/i.exec(call.url.pathname)?.[1];
  if (call.method !== "GET" || !secret || !call.url.searchParams.has("api-version")) {
    return json(400, { error: { code: "BadParameter" } });
  }
  if (!arm.holds(principal, ROLES.secretsUser, `${vault.id}/secrets/${secret}`)) return forbidden("ForbiddenByRbac");
  return json(404, { error: { code: "SecretNotFound" } });
}

/** The registry holds no image. The body is the kubelet's message. Undefined for an image from anywhere else. */
export function answerPull({ arm, firewalled }: Cloud, image: string): Reply | undefined {
  const host = image.replace(/\/.*/, "");
  if (!host.endsWith(".registry.azure.test")) return undefined;
  const registry = resourceAt(arm, "containerregistry:Registry", host);
  const cluster = arm.all("containerservice:ManagedCluster").at(-1)?.outputs;
  const kubelet = textAt(cluster, "identityProfile", "kubeletidentity", "objectId");
  const failure = `failed to pull and unpack image "${image}": failed to resolve reference "${image}"`;
  const anonymous = (answer: string) =>
    `${failure}: failed to authorize: failed to fetch anonymous token: unexpected status from GET request to https://${host}/oauth2/token: ${answer}`;
  if (firewalled.has(registry.name)) return { status: 403, body: anonymous("403 Forbidden") };
  if (![ROLES.acrPull, ROLES.repositoryReader].some((role) => arm.holds(kubelet, role, registry.id))) {
    return { status: 401, body: anonymous("401 Unauthorized") };
  }
  // The kubelet tries each login that it has, and then none.
  const notFound = `rpc error: code = NotFound desc = ${failure}: ${image}: not found`;
  return { status: 404, body: `[${notFound}, ${anonymous("401 Unauthorized")}]` };
}

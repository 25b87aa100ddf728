/**
 * The kubeconfig's `oidc` auth provider, as kubectl has it. The client library's refresh fails on every issuer, and it
 * would neither use a proxy nor save the new tokens.
 */

import { readFile } from "node:fs/promises";
import { Failure } from "../../errors/failure";
import { type Fields, fieldsAt, numberAt, textAt } from "../../kube/fields";
import { webUrl } from "../../sources/download";
import { connectionFault, fetchOnce, type WebRequest } from "../../sources/web";
import { LoginError } from "./api-error";
import { type IssuedCredential, jsonIn } from "./credential-plugin";
import type { UserEntry } from "./kubeconfig";
import { updateAuthProvider } from "./kubeconfig-file";

const EXPIRY_MARGIN_MS = 10_000;
const REQUEST_MS = 10_000;
const LOG_IN = "log in to the identity provider again, and put the new tokens in the kubeconfig.";

/** By their first refresh token, the logins that have no file to be saved in. */
const unsaved = new Map<string | undefined, Promise<Fields>>();

export async function oidcCredential({ name, user, file }: UserEntry): Promise<IssuedCredential> {
  const given = fieldsAt(user, "auth-provider", "config");
  if (isCurrent(given)) return credentialOf(given);
  const renew = async (config: Fields): Promise<Fields> => (isCurrent(config) ? config : refreshed(config));
  // A refresh token may work only once, so its successor is saved, and only one process asks at a time.
  if (file) return credentialOf(await updateAuthProvider(file, name, renew));
  const key = textAt(given, "refresh-token");
  const latest = unsaved.get(key) ?? Promise.resolve(given);
  const next = latest.then(renew);
  // The caller gets the error. The next one starts from the last tokens that there were.
  unsaved.set(
    key,
    next.catch(() => latest),
  );
  return credentialOf(await next);
}

function credentialOf(config: Fields): IssuedCredential {
  const token = textAt(config, "id-token");
  const claims = jsonIn(Buffer.from(token?.split(".")[1] ?? "", "base64url").toString());
  return { token, expiresAt: (numberAt(claims, "exp") ?? 0) * 1000 - EXPIRY_MARGIN_MS };
}

function isCurrent(config: Fields): boolean {
  return Date.now() < (credentialOf(config).expiresAt ?? 0);
}

async function refreshed(config: Fields): Promise<Fields> {
  const [issuer, id = "", secret, token] = ["idp-issuer-url", "client-id", "client-secret", "refresh-token"].map(
    (key) => textAt(config, key),
  );
  if (!issuer || !token) {
    throw new LoginError(
      `its OIDC token has expired, and it has no ${token ? "idp-issuer-url" : "refresh-token"}`,
      LOG_IN,
    );
  }
  const ca = await caOf(config);
  const metadata = await ask(`${issuer.replace(/\/$/, "")}/.well-known/openid-configuration`, { ca });
  const endpoint = textAt(metadata.answer, "token_endpoint");
  if (!endpoint) {
    const problem = `${issuer} answered ${metadata.status}, and named no token endpoint`;
    throw new LoginError(problem, "check idp-issuer-url in the kubeconfig.", metadata.status >= 500);
  }
  const post = (form: Record<string, string>, headers = {}): ReturnType<typeof ask> =>
    ask(endpoint, {
      method: "POST",
      headers: { "content-type": "application/x-www-form-urlencoded", ...headers },
      body: String(new URLSearchParams({ grant_type: "refresh_token", refresh_token: token, ...form })),
      ca,
    });
  // Issuers differ in where they take the client's login. Like kubectl, we try the header first.
  const login = Buffer.from([id, secret ?? ""].map(encodeURIComponent).join(":")).toString("base64");
  const first = await post({}, { authorization: `Basic ${login}` });
  const knowsClient = first.status === 200 || textAt(first.answer, "error") === "invalid_grant";
  const { status, answer } = knowsClient
    ? first
    : await post({ client_id: id, ...(secret && { client_secret: secret }) });
  const idToken = textAt(answer, "id_token");
  if (status === 200 && idToken) {
    return { ...config, "id-token": idToken, "refresh-token": textAt(answer, "refresh_token") || token };
  }
  const reason = textAt(answer, "error") ?? (status === 200 ? "no id_token" : `status ${status}`);
  throw new LoginError(`its OIDC token has expired, and ${issuer} did not renew it (${reason})`, LOG_IN, status >= 500);
}

async function caOf(config: Fields): Promise<string | undefined> {
  const [data, file] = [textAt(config, "idp-certificate-authority-data"), textAt(config, "idp-certificate-authority")];
  return data ? Buffer.from(data, "base64").toString() : file && readFile(file, "utf8");
}

async function ask(address: string, request: Omit<WebRequest, "signal">): Promise<{ status: number; answer: unknown }> {
  const url = webUrl(address);
  if (!url) throw new LoginError("its OIDC issuer has no plain https URL", "check idp-issuer-url in the kubeconfig.");
  try {
    const response = await fetchOnce(url, { ...request, signal: AbortSignal.timeout(REQUEST_MS) });
    return { status: response.status, answer: jsonIn(await response.text()) };
  } catch (error) {
    if (error instanceof Failure) throw error;
    const { problem, transient, remedy } = connectionFault(url, error);
    const fix = remedy ?? "check that this machine can reach the identity provider.";
    throw new LoginError(`its OIDC token has expired, and ${url.host} cannot be reached: ${problem}`, fix, transient);
  }
}

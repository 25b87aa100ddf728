/** What each request carries to show who sends it. Credentials are renewed when they expire or are refused. */

import type { OutgoingHttpHeaders } from "node:http";
import type { RequestOptions } from "node:https";
import { isDeepStrictEqual } from "node:util";
import { Failure, messageOf } from "../../errors/failure";
import { type Fields, fieldsAt, isFields, textAt, textsAt } from "../../kube/fields";
import { ApiError, LoginError } from "./api-error";
import { type IssuedCredential, runPlugin } from "./credential-plugin";
import { type Connection, type Context, loadContext } from "./kubeconfig";
import { oidcCredential } from "./oidc";

export interface Credential {
  readonly options: Omit<RequestOptions, "agent" | "headers"> & { readonly headers: OutgoingHttpHeaders };
  readonly expiresAt: number;
}

export class Credentials {
  /** Shared by all requests, so that a plugin runs once for those that start together. */
  private latest: Promise<Credential> | undefined;

  constructor(
    private readonly connection: Connection,
    private context: Context,
  ) {}

  async current(): Promise<Credential> {
    const known = this.latest;
    if (!known) return this.replace(known, () => this.issue());
    const credential = await known;
    return Date.now() < credential.expiresAt ? credential : this.replace(known, () => this.issue());
  }

  /** After a 401. Undefined if there is no other credential to try. */
  async insteadOf(refused: Credential): Promise<Credential | undefined> {
    const known = this.latest;
    const latest = await known;
    const next = latest && latest !== refused ? latest : await this.replace(known, () => this.reload());
    return isDeepStrictEqual(next.options, refused.options) ? undefined : next;
  }

  private replace(known: Promise<Credential> | undefined, issue: () => Promise<Credential>): Promise<Credential> {
    if (this.latest && this.latest !== known) return this.latest;
    this.latest = issue().catch((error: unknown) => {
      this.latest = undefined;
      throw error instanceof Failure ? error : this.explained(error);
    });
    return this.latest;
  }

  /** Somebody may have logged in again during a long wait. A context that now leads elsewhere is not followed. */
  private async reload(): Promise<Credential> {
    const loaded = await loadContext(this.connection);
    if (isDeepStrictEqual(loaded.cluster, this.context.cluster)) this.context = loaded;
    return this.issue();
  }

  private async issue(): Promise<Credential> {
    const { config, cluster, login } = this.context;
    const given: RequestOptions = {};
    await config.applyToHTTPSOptions(given);
    const { agent: _agent, headers, ...options } = given;
    const { user } = login;
    const hasOwn = Boolean(textAt(headers, "Authorization") || options.cert || options.auth);
    const issued: IssuedCredential =
      textAt(user, "auth-provider", "name") === "oidc"
        ? await oidcCredential(login)
        : isFields(user.exec) && !hasOwn
          ? await runPlugin(user.exec, cluster, Buffer.isBuffer(options.ca) ? options.ca : undefined)
          : {};
    const { token, cert, key, expiresAt = Infinity } = issued;
    const authorization = token ? `Bearer ${token}` : textAt(headers, "Authorization");
    const all = { ...(authorization && { authorization }), ...impersonationOf(user) };
    return { options: { ...options, ...(cert && { cert, key }), headers: all }, expiresAt };
  }

  private explained(error: unknown): ApiError {
    const problem = `cannot get the credentials of context ${this.connection.context}: ${messageOf(error).trim()}`;
    return error instanceof LoginError
      ? new ApiError(problem, error.transient, error.remedy)
      : new ApiError(problem, false, "check the files that the context names, and log in again.");
  }
}

function impersonationOf(user: Fields): OutgoingHttpHeaders {
  const extras = Object.keys(fieldsAt(user, "as-user-extra")).map((key) => [
    `impersonate-extra-${encodeURIComponent(key).replace(/[()]/g, (sign) => `%${sign.charCodeAt(0).toString(16)}`)}`,
    textsAt(user, "as-user-extra", key),
  ]);
  const headers = [
    ["impersonate-user", textAt(user, "as")],
    ["impersonate-uid", textAt(user, "as-uid")],
    ["impersonate-group", textsAt(user, "as-groups")],
    ...extras,
  ];
  return Object.fromEntries(headers.filter(([, value]) => value?.length));
}

import { codeOf, messageOf } from "../../errors/failure";
import { describeProxy, type ProxyServer, proxyRemedy } from "../../sources/proxy";
import { isUnknownCa, unknownCaRemedy } from "../../sources/web";

/** How an admission webhook kept a request from succeeding. */
export interface WebhookFault {
  readonly name: string;
  readonly outcome: "denied" | "untrusted" | "unreachable";
}

/** A request to the API server that did not succeed. */
export class ApiError extends Error {
  constructor(
    message: string,
    /** Whether asking again can help. */
    readonly transient: boolean,
    readonly remedy: string,
    /** The HTTP status, if there was a reply. */
    readonly status?: number,
    /** The reason in the server's Status object, such as Conflict or AlreadyExists. A proxy's reply has none. */
    readonly reason?: string,
    readonly webhook?: WebhookFault,
  ) {
    super(message);
    this.name = "ApiError";
  }
}

/** A request that we gave up on, because its time limit or the check's deadline had come. */
export class ApiTimeout extends ApiError {}

/** The proxy would not open a connection. The API server has seen nothing. */
export class ProxyRefusal extends ApiError {}

/** Why a context has no credentials. Its message follows "cannot get the credentials of context X:". */
export class LoginError extends Error {
  constructor(
    message: string,
    readonly remedy: string,
    readonly transient = false,
  ) {
    super(message);
  }
}

export const UNAUTHORIZED = 401;

const REACH = "check that the cluster is running and that this machine can reach it.";
const TRANSIENT_NETWORK_ERRORS = /^(ECONN\w+|ETIMEDOUT|EPIPE|EAI_AGAIN|ENOTFOUND|E(HOST|NET)(UNREACH|DOWN))$/;

/** `text` and `reason` are the message and the reason of the server's Status object. */
export function refusedRequest(status: number, text: string, reason?: string): ApiError {
  // A 409 is mostly a write that lost a race, and the next try reads the object again.
  const transient = status >= 500 || status === 429 || status === 408 || status === 409;
  const message = `the API server answered ${status}: ${text}`;
  return new ApiError(message, transient, remedyFor(status, transient), status, reason, webhookFaultIn(text));
}

function remedyFor(status: number, transient: boolean): string {
  if (status === UNAUTHORIZED) return "log in again: the context's credential has expired or is not valid.";
  if (status === 403) return "use a context whose user is allowed to do this.";
  return transient ? "check the API server's health." : "correct what it names.";
}

/** A Status has no field for the webhook, so the API server's wording is all there is. */
function webhookFaultIn(text: string): WebhookFault | undefined {
  const denier = /admission webhook "([^"]*)" denied the request/.exec(text)?.[1];
  if (denier !== undefined) return { name: denier, outcome: "denied" };
  const name = /failed calling webhook "([^"]*)"/.exec(text)?.[1];
  return name === undefined ? undefined : { name, outcome: text.includes("x509") ? "untrusted" : "unreachable" };
}

/** How the API server is reached. */
interface Way {
  readonly server: string;
  readonly url: URL;
  readonly proxy: ProxyServer | undefined;
}

/** `hasOwnCa` tells whether the context names the server's CA. */
export function failedConnection(way: Way & { readonly hasOwnCa: boolean }, error: unknown): ApiError {
  const code = codeOf(error) ?? "";
  // The proxy agents' own errors have no code.
  const transient = TRANSIENT_NETWORK_ERRORS.test(code) || (way.proxy !== undefined && code === "");
  const remedy = transient
    ? reachRemedy(way)
    : isUnknownCa(error)
      ? caRemedy(way)
      : "check the context's server address, CA and client certificate.";
  return new ApiError(`cannot reach ${describeWay(way)}: ${messageOf(error) || code}`, transient, remedy);
}

export function timedOut(way: Way): ApiError {
  return new ApiTimeout(`${describeWay(way)} did not answer in time`, true, reachRemedy(way));
}

function describeWay({ server, proxy }: Way): string {
  return `the API server at ${server}${proxy ? ` through ${describeProxy(proxy)}` : ""}`;
}

function reachRemedy({ url, proxy }: Way): string {
  return proxy ? proxyRemedy(proxy, url) : REACH;
}

/** As in kubectl, a CA in the kubeconfig is the only one that counts. */
function caRemedy({ url, proxy, hasOwnCa }: Way & { readonly hasOwnCa: boolean }): string {
  if (!hasOwnCa) return unknownCaRemedy();
  const inspected = proxy ? ` If the proxy opens TLS connections, add ${url.hostname} to NO_PROXY.` : "";
  return `the context's CA is not the server's. If the cluster's CA has rotated, get its kubeconfig again.${inspected}`;
}

const RENEW_THE_COPY =
  "The stack's state has a copy of the kubeconfig. If that is out of date, run pulumi config set --secret kubeconfig " +
  "with the new one (cluster.aks needs no such step), then pulumi up once, without --refresh. " +
  "Do not set PULUMI_K8S_DELETE_UNREACHABLE for this: Pulumi would forget objects that still exist.";

/** For a login or a CA that no longer works, where the kubeconfig was given as text. A new login on this machine does not reach it. */
export function ofStoredKubeconfig({ message, transient, remedy, status }: ApiError): ApiError {
  return new ApiError(message, transient, `${remedy}\n${RENEW_THE_COPY}`, status);
}

export function isLoginFault(error: ApiError): boolean {
  return !error.transient && !(error instanceof ProxyRefusal) && (error.status ?? UNAUTHORIZED) === UNAUTHORIZED;
}

export const FORBIDDEN = Symbol("forbidden");

export async function ifAllowed<T>(read: Promise<T>): Promise<T | typeof FORBIDDEN> {
  try {
    return await read;
  } catch (error) {
    if (error instanceof ApiError && error.status === 403) return FORBIDDEN;
    throw error;
  }
}

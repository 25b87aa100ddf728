import { codeOf, messageOf } from "../../errors/failure";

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
  if (status === 401) return "log in again: the context's credential has expired or is not valid.";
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

export function failedConnection(server: string, error: unknown): ApiError {
  const code = codeOf(error) ?? "";
  const transient = TRANSIENT_NETWORK_ERRORS.test(code);
  const remedy = transient ? REACH : "check the context's server address, CA and client certificate.";
  return new ApiError(`cannot reach the API server at ${server}: ${messageOf(error) || code}`, transient, remedy);
}

export function timedOut(server: string): ApiError {
  return new ApiTimeout(`the API server at ${server} did not answer in time`, true, REACH);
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

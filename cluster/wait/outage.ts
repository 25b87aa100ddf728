/**
 * Pulumi's provider fails a write at the first connection error. So an API server's restart would end the run, and so would
 * another add-on's webhook while it starts or rolls.
 */

import { Failure } from "../../errors/failure";
import { failed, progressing, ready } from "../../kube/verdict";
import { hasReadyEndpoints } from "../objects/services";
import type { ReadOnlySession } from "./session";

const MOST_RETRIES = 5;

/** In the words of Go's HTTP client, and of an API server that is starting, stopping or without its etcd. */
const OUTAGE_MESSAGES = [
  /connection refused|actively refused it/,
  /connection reset by peer|forcibly closed by the remote host|broken pipe/,
  /(: |unexpected )EOF\b/,
  /http2: (client connection (lost|force closed)|server sent GOAWAY)/,
  /TLS handshake timeout|i\/o timeout/,
  /apiserver (is shutting down|not ready)|before all known HTTP paths have been installed/,
  /the server is currently unable to handle the request/,
  /etcdserver: (leader changed|no leader|request timed out)/,
];

/** A webhook that was not reached or not trusted. One that has answered with a denial has no such words. */
const WEBHOOK_MESSAGE = /failed calling webhook "[^"]*"|conversion webhook for .*? failed: Post/;
const WEBHOOK_SERVICE = /Post "https:\/\/([a-z0-9-]+)\.([a-z0-9-]+)\.svc[:/]/;
/** The webhook's pods may be gone for good, and a removal must not hang on them. */
const WEBHOOK_WAIT_MS = 120_000;

const CONFLICT_MESSAGE = /Apply failed with \d+ conflicts?/;
const CONFLICT_ADVICE =
  "Another manager took a field of an object while this run was under way.\n" +
  "Fix: run pulumi up again. It leaves a controller's field alone and puts back a person's edit, so do not force the write.";

type Recovery = (session: ReadOnlySession) => Promise<unknown>;

interface WebhookDown {
  readonly cause: "webhook";
  /** The same for all errors about one webhook. */
  readonly key: string;
  readonly service?: string;
  readonly namespace?: string;
}

/** The provider gives us only an error's text. Undefined where repeating the write cannot help. */
function parseWriteError(error: string): { readonly cause: "api-server" } | WebhookDown | undefined {
  if (isOutage(error)) return { cause: "api-server" };
  const key = WEBHOOK_MESSAGE.exec(error)?.[0];
  const [, service, namespace] = WEBHOOK_SERVICE.exec(error) ?? [];
  return key ? { cause: "webhook", key, service, namespace } : undefined;
}

export function isOutage(error: string): boolean {
  // The API server quotes the same words where it is a webhook that it cannot reach.
  return !/webhook "|conversion webhook/.test(error) && OUTAGE_MESSAGES.some((pattern) => pattern.test(error));
}

/**
 * Returns a function that takes a write's errors, newest first, and tells whether to repeat it, once that can succeed.
 * All writes that one outage hits share one wait.
 */
export function outageRetries(open: () => Promise<ReadOnlySession>): (errors: readonly string[]) => Promise<boolean> {
  const waiting = new Map<string, Promise<boolean>>();
  function shared(key: string, recovery: Recovery): Promise<boolean> {
    const wait =
      waiting.get(key) ??
      open()
        .then((session) => recovers(session, recovery))
        .finally(() => waiting.delete(key));
    waiting.set(key, wait);
    return wait;
  }
  return async (errors) => {
    if (CONFLICT_MESSAGE.test(errors[0] ?? "")) (await open()).wait.report(CONFLICT_ADVICE);
    const fault = parseWriteError(errors[0] ?? "");
    if (!fault || errors.length > MOST_RETRIES) return false;
    if (fault.cause === "api-server") return shared("", awaitApiServer);
    return shared(`${errors.length} ${fault.key}`, (session) =>
      awaitWebhook(session, fault, 2 ** errors.length * 1000),
    );
  };
}

async function recovers(session: ReadOnlySession, recovery: Recovery): Promise<boolean> {
  try {
    await recovery(session);
    return true;
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    // The write's own error ends the run, and an error from here would hide it.
    session.wait.report(error.message);
    return false;
  }
}

function awaitApiServer({ client, wait }: ReadOnlySession): Promise<unknown> {
  wait.noteOutage();
  return wait.until("the API server", () => client.requireReady().then(() => ready("it is back")));
}

/** The pause is for what no status shows: a CA that is being injected, or a route to a new pod. */
function awaitWebhook(
  { client, wait }: ReadOnlySession,
  { service, namespace }: WebhookDown,
  pauseMs: number,
): Promise<unknown> {
  return wait.until("a webhook that failed a write", async () => {
    if (service && namespace && !(await hasReadyEndpoints(client, namespace, service))) {
      const problem = `Service ${namespace}/${service} has no ready endpoints`;
      const remedy = "repair its pods, or delete its webhook configuration if that is a leftover.";
      return wait.msElapsed() < WEBHOOK_WAIT_MS ? progressing(problem, remedy) : failed(problem, remedy);
    }
    return wait.msElapsed() < pauseMs ? progressing("pausing before the next try") : ready("trying again");
  });
}

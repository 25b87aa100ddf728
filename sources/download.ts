import { urlOf } from "../config/values";
import { Failure } from "../errors/failure";
import { looksLikeHtml } from "./manifest";
import { connectionFault, fetchOnce, type WebFault, type WebRequest, type WebResponse } from "./web";

const MIB = 1024 * 1024;
export const LARGEST_MANIFEST_BYTES = 32 * MIB;
const PAUSES_MS = [1000, 3000];
const REDIRECTS = [301, 302, 303, 307, 308];
const MOST_REDIRECTS = 20;

export interface DownloadOptions {
  readonly clock: { sleep(ms: number): Promise<void> };
  readonly report: (line: string) => void;
  /** For one attempt, body included. */
  readonly timeoutMs?: number;
}

export interface Wanted {
  readonly url: string;
  /** Such as "a manifest". */
  readonly what: string;
  /** The way around a download that keeps failing. */
  readonly remedy: string;
  readonly largestBytes?: number;
  /** Asked again at each redirect, so that no header follows one to another host. */
  readonly headersFor?: (url: URL) => Record<string, string>;
  /** The error statuses that the caller deals with. Their bodies are not read. */
  readonly handled?: readonly number[];
}

export interface Reply {
  /** Where the redirects ended. */
  readonly url: URL;
  readonly status: number;
  readonly headers: WebResponse["headers"];
  readonly bytes: Uint8Array;
}

/** Tries three times if the fault is transient. */
export async function download(wanted: Wanted, options: DownloadOptions): Promise<Reply> {
  for (let tries = 1; ; tries++) {
    const result = await attempt(wanted, options.timeoutMs ?? 60_000);
    if ("bytes" in result) return result;
    const pause = result.transient ? PAUSES_MS[tries - 1] : undefined;
    const problem = `Cannot download ${withoutQuery(wanted.url)}: ${result.problem}`;
    if (pause === undefined)
      throw new Failure(
        "bad-input",
        `${problem}${tries > 1 ? ` (${tries} tries)` : ""}.`,
        result.remedy ?? wanted.remedy,
      );
    options.report(`${problem}. Trying again.`);
    await options.clock.sleep(pause);
  }
}

async function attempt(wanted: Wanted, timeoutMs: number): Promise<Reply | WebFault> {
  const { largestBytes = LARGEST_MANIFEST_BYTES } = wanted;
  const signal = AbortSignal.timeout(timeoutMs);
  const chunks: Uint8Array[] = [];
  let size = 0;
  try {
    const response = await follow(wanted, signal);
    if ("problem" in response) return response;
    const { status, headers } = response;
    const head = { url: new URL(response.url), status, headers };
    if (!response.ok) {
      await response.body?.cancel();
      if (wanted.handled?.includes(status)) return { ...head, bytes: new Uint8Array() };
      const transient = status >= 500 || status === 429 || status === 408;
      return { problem: `the server answered ${status} ${response.statusText}`, transient };
    }
    for await (const chunk of response.body ?? []) {
      chunks.push(chunk);
      size += chunk.length;
      if (size > largestBytes) return { problem: `it is larger than ${largestBytes / MIB} MiB`, transient: false };
    }
    const bytes = Buffer.concat(chunks);
    if (!looksLikeHtml(bytes)) return { ...head, bytes };
    const problem = `the reply is an HTML page, not ${wanted.what} (a proxy's error or login page?)`;
    return { problem, transient: false };
  } catch (error) {
    if (error instanceof Failure) throw error;
    if (signal.aborted) return { problem: `it timed out after ${timeoutMs / 1000} s`, transient: true };
    return { problem: `it was cut short after ${size} bytes`, transient: true };
  }
}

async function follow({ url: first, headersFor }: Wanted, signal: AbortSignal): Promise<WebResponse | WebFault> {
  let url = webUrl(first);
  for (let redirects = 0; url && redirects <= MOST_REDIRECTS; redirects++) {
    const response = await ask(url, headersFor?.(url), signal);
    if ("problem" in response) return response;
    const location = response.headers.get("location");
    if (!REDIRECTS.includes(response.status) || location === null) return response;
    await response.body?.cancel();
    url = webUrl(location, url);
  }
  const problem = url ? `it redirects more than ${MOST_REDIRECTS} times` : "it leads to no plain http or https URL";
  return { problem, transient: false };
}

async function ask(url: URL, headers: WebRequest["headers"], signal: AbortSignal): Promise<WebResponse | WebFault> {
  try {
    return await fetchOnce(url, { signal, headers });
  } catch (error) {
    if (error instanceof Failure || signal.aborted) throw error;
    return connectionFault(url, error);
  }
}

/** Undefined for a URL with a password too, which fetch would refuse by quoting it. */
export function webUrl(text: string, base?: URL): URL | undefined {
  const url = base && URL.canParse(text, base.href) ? new URL(text, base) : urlOf(text);
  return url && /^https?:$/.test(url.protocol) && !url.username && !url.password ? url : undefined;
}

/** A query may hold a signature, which belongs in no message and no state. */
export function withoutQuery(url: string): string {
  return url.replace(/[?#].*/s, "");
}

import { codeOf, Failure, messageOf } from "../errors/failure";
import { looksLikeHtml } from "./manifest";

export const LARGEST_MANIFEST_BYTES = 32 * 1024 * 1024;
const PAUSES_MS = [1000, 3000];

export interface DownloadOptions {
  readonly clock: { sleep(ms: number): Promise<void> };
  readonly report: (line: string) => void;
  /** For one attempt, body included. */
  readonly timeoutMs?: number;
}

type Attempt = { bytes: Uint8Array } | { problem: string; transient: boolean };

/** Tries three times if the fault is transient. `remedy` is the way around a download that keeps failing. */
export async function download(url: string, remedy: string, options: DownloadOptions): Promise<Uint8Array> {
  for (let tries = 1; ; tries++) {
    const result = await attempt(url, options.timeoutMs ?? 60_000);
    if ("bytes" in result) return result.bytes;
    const pause = result.transient ? PAUSES_MS[tries - 1] : undefined;
    const problem = `Cannot download ${withoutQuery(url)}: ${result.problem}`;
    if (pause === undefined)
      throw new Failure("bad-input", `${problem}${tries > 1 ? ` (${tries} tries)` : ""}.`, remedy);
    options.report(`${problem}. Trying again.`);
    await options.clock.sleep(pause);
  }
}

async function attempt(url: string, timeoutMs: number): Promise<Attempt> {
  const signal = AbortSignal.timeout(timeoutMs);
  const chunks: Uint8Array[] = [];
  let size = 0;
  let answered = false;
  try {
    const response = await fetch(url, { signal });
    answered = true;
    if (!response.ok) {
      await response.body?.cancel();
      const transient = response.status >= 500 || response.status === 429 || response.status === 408;
      return { problem: `the server answered ${response.status} ${response.statusText}`, transient };
    }
    for await (const chunk of response.body ?? []) {
      chunks.push(chunk);
      size += chunk.length;
      if (size > LARGEST_MANIFEST_BYTES) return { problem: "it is larger than 32 MiB", transient: false };
    }
  } catch (error) {
    if (signal.aborted) return { problem: `it timed out after ${timeoutMs / 1000} s`, transient: true };
    if (answered) return { problem: `it was cut short after ${size} bytes`, transient: true };
    const cause = error instanceof Error && error.cause ? error.cause : error;
    return { problem: messageOf(cause) || (codeOf(cause) ?? "the connection failed"), transient: true };
  }
  const bytes = Buffer.concat(chunks);
  if (!looksLikeHtml(bytes)) return { bytes };
  return { problem: "the reply is an HTML page, not a manifest (a proxy's error or login page?)", transient: false };
}

/** A query may hold a signature, which belongs in no message and no state. */
export function withoutQuery(url: string): string {
  return url.replace(/[?#].*/s, "");
}

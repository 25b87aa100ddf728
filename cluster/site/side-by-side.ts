/** How many sites are checked at once over one connection, with about the load of one. */
import { sharingReads } from "../api/shared-reads";
import type { ReadOnlySession } from "../wait/session";
import type { Wait } from "../wait/wait";

/** Keeps the number of requests in a second about the same, however many sites there are. */
const SLEEP_MS_PER_SITE = 10;
/** A list of many sites' Orders or Challenges costs the API server more, so it is read less often. */
const SHARED_MS = { least: 500, perSite: 25, most: 3000 };

export function sharedAmong<S extends ReadOnlySession>(session: S, sites: number): S {
  const keepMs = Math.min(Math.max(SHARED_MS.least, sites * SHARED_MS.perSite), SHARED_MS.most);
  return { ...session, client: sharingReads(session.client, keepMs, () => session.wait.msElapsed()) };
}

/** The wait of one among that many sites. Its lines start with its part. */
export function waitOfSite(wait: Wait, part: string, sites: number): Wait {
  return wait.fork((line) => wait.report(`${part}: ${line}`), sites * SLEEP_MS_PER_SITE, part);
}

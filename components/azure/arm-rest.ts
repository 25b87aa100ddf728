/** The few reads for which Azure's SDK has no function. They use the provider's own login. */
import { setTimeout as sleep } from "node:timers/promises";
import { armOriginOf } from "../../azure/arm-origin";

import { listAt, textAt } from "../../kube/fields";
import { download } from "../../sources/download";
import { showProgress } from "../messages";

const CODES = { 401: "AuthenticationFailed", 403: "AuthorizationFailed", 404: "NotFound" } as const;
const MOST_PAGES = 100;

/** `path` starts with a slash and has its query. A refusal is worded as the provider's are, for `parseArmError`. */
export async function getFromArm(path: string, token: string): Promise<unknown> {
  const origin = armOriginOf(token);
  const { status, bytes } = await download(
    {
      url: `${origin}${path}`,
      what: "an answer from Azure",
      remedy: "",
      headersFor: (url): Record<string, string> => (url.origin === origin ? { authorization: `Bearer ${token}` } : {}),
      handled: Object.keys(CODES).map(Number),
    },
    { clock: { sleep }, report: showProgress },
  );
  const code = textAt(CODES, status);
  if (code) throw new Error(`Status=${status} Code="${code}" Message="GET ${path.replace(/\?.*/, "")} was refused."`);
  return JSON.parse(Buffer.from(bytes).toString());
}

/** Every page of a list. */
export async function listFromArm(path: string, token: string): Promise<unknown[]> {
  const items: unknown[] = [];
  for (let pages = 0, next = path; pages < MOST_PAGES; pages++) {
    const page = await getFromArm(next, token);
    items.push(...listAt(page, "value"));
    const link = textAt(page, "nextLink");
    if (!link) return items;
    const { pathname, search } = new URL(link);
    next = pathname + search;
  }
  throw new Error(`Azure's list has more than ${MOST_PAGES} pages.`);
}

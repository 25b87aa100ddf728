/** The logins for private repositories and registries. Each is sent to its own host and port, and nowhere else. */

import { urlOf } from "../../config/values";
import { Failure } from "../../errors/failure";
import { download, type Reply, type Wanted, withoutQuery } from "../download";
import { isLoopback } from "../proxy";
import type { Store } from "../store";

const VARIABLE = "CLUSTER_ADDONS_CHART_LOGINS";
export const REFUSALS: readonly number[] = [401, 403];
export const TOKEN = /^[!-~]+$/;

interface Login {
  readonly host: string;
  readonly authorization: string;
}

function isSafeForLogin(url: URL): boolean {
  return url.protocol === "https:" || isLoopback(url);
}

/** Each line is `host=user:password` or `host=token`. */
function readLogins(text = ""): Login[] {
  return text.split("\n").flatMap((line, index) => {
    if (line.trim() === "") return [];
    const [, host = "", secret = ""] = /^([-.:\w[\]]+)=(.+)$/.exec(line.trim()) ?? [];
    const isPassword = /^[^:]+:./.test(secret);
    if (!urlOf(`https://${host}`) || !(isPassword || (TOKEN.test(secret) && !secret.includes(":")))) {
      throw new Failure(
        "bad-input",
        `Line ${index + 1} of ${VARIABLE} is not a whole login.`,
        "write host=user:password or host=token, with no https:// and no path. Check that no part is empty.",
      );
    }
    const authorization = isPassword ? `Basic ${Buffer.from(secret).toString("base64")}` : `Bearer ${secret}`;
    return [{ host, authorization }];
  });
}

/** Gives each request the login of its own host, if there is one and the connection keeps it private. */
export function loginHeaders(store: Pick<Store, "logins">): (url: URL) => Record<string, string> {
  const logins = readLogins(store.logins);
  return (url): Record<string, string> => {
    const login = logins.find(({ host }) => urlOf(`${url.protocol}//${host}`)?.host === url.host);
    return login && isSafeForLogin(url) ? { authorization: login.authorization } : {};
  };
}

/** `loginUrl` is where a login counts: a registry leaves that to its token service. */
export function refusal(url: string, reply: Reply, store: Store, loginUrl = reply.url): Failure {
  const problem = `Cannot download ${withoutQuery(url)}: ${reply.url.host} answered ${reply.status}`;
  if (!isSafeForLogin(loginUrl)) {
    return new Failure("bad-input", `${problem}, and no login is sent over plain http.`, "use an https address.");
  }
  if (loginHeaders(store)(loginUrl).authorization) {
    const fix = `check the address, and that the login for ${loginUrl.host} in ${VARIABLE} is current and may read it.`;
    return new Failure("bad-input", `${problem}, although a login was sent.`, fix);
  }
  const fix = `check the address. If the chart is private and you trust ${loginUrl.host}, set ${VARIABLE} to ${loginUrl.host}=<user>:<password>.`;
  return new Failure("bad-input", `${problem}.`, fix);
}

export async function downloadWithLogin(wanted: Wanted, store: Store): Promise<Reply> {
  const reply = await download({ ...wanted, headersFor: loginHeaders(store), handled: REFUSALS }, store);
  if (REFUSALS.includes(reply.status)) throw refusal(wanted.url, reply, store);
  return reply;
}

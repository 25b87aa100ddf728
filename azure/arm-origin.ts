/** Finds Azure Resource Manager's address, which the provider knows but does not tell. */
import { urlOf } from "../config/values";
import { textAt } from "../kube/fields";

/** Each cloud's ARM also accepts tokens for the name of the API that came before it. */
const CLASSIC_AUDIENCES: Readonly<Record<string, string>> = {
  "https://management.core.windows.net": "https://management.azure.com",
  "https://management.core.usgovcloudapi.net": "https://management.usgovcloudapi.net",
  "https://management.core.chinacloudapi.cn": "https://management.chinacloudapi.cn",
};

/** The token's audience, so that the token goes only to the service for which it was issued. */
export function armOriginOf(token: string | undefined): string {
  const audience = urlOf(textAt(claimsOf(token ?? ""), "aud") ?? "");
  const isPrivate = audience?.protocol === "https:" || audience?.hostname === "127.0.0.1";
  if (!audience || !isPrivate) throw new Error("The login's token does not name Azure Resource Manager's address.");
  return CLASSIC_AUDIENCES[audience.origin] ?? audience.origin;
}

function claimsOf(token: string): unknown {
  try {
    return JSON.parse(Buffer.from(token.split(".")[1] ?? "", "base64url").toString());
  } catch {
    // The parser's message would quote the token. The caller reports that there is no audience.
    return undefined;
  }
}

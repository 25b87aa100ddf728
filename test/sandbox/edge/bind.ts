import { randomBytes } from "node:crypto";
import { Resolver } from "node:dns/promises";
import { BIND_ADDRESS, UNCACHED_DNS_ADDRESS } from "../addresses";
import type { Workspace } from "../workspace";

const ZONE = "dns01.test";
const KEY_NAME = "cert-manager";

/** A zone that takes RFC 2136 updates. The names are those of cert-manager's rfc2136 solver. */
export interface Dns01 {
  zone: string;
  nameserver: string;
  tsigKeyName: string;
  tsigAlgorithm: "HMACSHA256";
  /** In base64, which is the text that the solver's Secret must hold. */
  tsigSecret: string;
}

export async function startBind(workspace: Workspace): Promise<Dns01> {
  const tsigSecret = randomBytes(32).toString("base64");
  // BIND is a hidden primary: the zone's name server is the DNS stand-in, which also has the records that a test sets.
  const records = ["$TTL 1", "@ SOA ns hostmaster 1 60 60 600 1", "@ NS ns", `ns A ${UNCACHED_DNS_ADDRESS}`, ""];
  const zoneFile = workspace.write("bind/zone", records.join("\n"));
  const config = `
    options {
      directory "${workspace.mkdir("bind")}";
      listen-on { ${BIND_ADDRESS}; };
      listen-on-v6 { none; };
      pid-file none;
      session-keyfile none;
      recursion no;
      dnssec-validation no;
    };
    controls {};
    key "${KEY_NAME}" { algorithm hmac-sha256; secret "${tsigSecret}"; };
    zone "${ZONE}" { type primary; file "${zoneFile}"; update-policy { grant "${KEY_NAME}" zonesub TXT; }; };
  `;
  const daemon = workspace.start("named", ["-g", "-n", "1", "-c", workspace.write("bind/named.conf", config)]);
  const resolver = new Resolver({ timeout: 500, tries: 1 });
  resolver.setServers([BIND_ADDRESS]);
  await daemon.ready(() => resolver.resolveSoa(ZONE));
  return {
    zone: ZONE,
    nameserver: `${BIND_ADDRESS}:53`,
    tsigKeyName: KEY_NAME,
    tsigAlgorithm: "HMACSHA256",
    tsigSecret,
  };
}

import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import type { IncomingMessage } from "node:http";
import { get } from "node:https";
import { text } from "node:stream/consumers";
import { NODE_ADDRESS, UNCACHED_DNS_ADDRESS } from "../addresses";
import { selfSigned } from "../certificates";
import { tool } from "../tools/catalog";
import type { Workspace } from "../workspace";
import { AcmeFront } from "./acme-front";
import { type FailValidation, startValidationPath } from "./validation-path";

const PEBBLE_ENVIRONMENT = { PEBBLE_AUTHZREUSE: "100", PEBBLE_VA_NOSLEEP: "1", PEBBLE_WFE_NONCEREJECT: "0" };

/** The name by which CAA records permit a sandbox CA. Pebble lists it in its directory, and itself checks no records. */
export const CAA_IDENTITY = "pebble.letsencrypt.org";

export interface AcmeOptions {
  externalAccountBinding?: boolean;
}

/** A running Pebble. Each fault switch returns the function that ends the fault. */
export interface Acme {
  /** The directory's URL. */
  url: string;
  /** PEM that verifies the API's TLS. */
  caBundle: string;
  /** PEM of the root that issued certificates lead to. */
  root: string;
  /** With externalAccountBinding. The key is in base64url, which is the text that the issuer's Secret must hold. */
  eab?: { keyId: string; key: string };
  /** Every finished validation, oldest first. */
  validations(): { host: string; ok: boolean }[];
  /**
   * How many orders Pebble has accepted. Two with no outcome between them count as one: cert-manager sometimes submits an
   * Order twice, which Let's Encrypt answers with the same order, and Pebble with a second.
   */
  orders(): number;
  /** How many requests rateLimitOrders, pauseAccount and refuseAccounts have turned away. */
  refusedRequests(): number;
  /** Resets the CA's connections to a host, for so many HTTP-01 validations. */
  failValidation: FailValidation;
  rateLimitOrders(until: Date): () => void;
  pauseAccount(): () => void;
  refuseAccounts(): () => void;
}

/** CAs with different indexes share nothing. */
export async function startAcme(workspace: Workspace, index: number, options: AcmeOptions = {}): Promise<Acme> {
  const ports = { front: 14000 + index, api: 14500 + index, management: 15000 + index, validation: 5002 + index };
  const name = `pebble-${index}`;
  const tls = await selfSigned(tool("openssl"), name, [NODE_ADDRESS, "127.0.0.1"]);
  const eab = options.externalAccountBinding ? { keyId: name, key: randomBytes(48).toString("base64url") } : undefined;
  const pebble = {
    listenAddress: `127.0.0.1:${ports.api}`,
    managementListenAddress: `127.0.0.1:${ports.management}`,
    certificate: workspace.write(`${name}/tls.crt`, tls.cert),
    privateKey: workspace.write(`${name}/tls.key`, tls.key),
    httpPort: ports.validation,
    tlsPort: 443,
    caaIdentities: [CAA_IDENTITY],
    retryAfter: { authz: 1, order: 1 },
    // With several profiles, an order that names none gets one at random.
    profiles: { default: { description: "90 days", validityPeriod: 90 * 24 * 3600 } },
    externalAccountBindingRequired: eab !== undefined,
    externalAccountMACKeys: eab && { [eab.keyId]: eab.key },
  };
  const config = workspace.write(`${name}/config.json`, JSON.stringify({ pebble }));
  const args = ["-config", config, "-dnsserver", `${UNCACHED_DNS_ADDRESS}:53`];
  const daemon = workspace.start("pebble", args, { env: PEBBLE_ENVIRONMENT, logName: name });
  const root = await daemon.ready(() => fetchText(`https://${pebble.managementListenAddress}/roots/0`, tls.cert));
  await daemon.ready(() => fetchText(`https://${pebble.listenAddress}/dir`, tls.cert));

  const front = new AcmeFront(tls, ports.api);
  await front.listen(workspace, ports.front);
  const logged = (pattern: RegExp) => [...readFileSync(daemon.log, "utf8").matchAll(pattern)];
  return {
    url: `https://${NODE_ADDRESS}:${ports.front}/dir`,
    caBundle: tls.cert,
    root,
    eab,
    validations: () =>
      logged(/authz (\S+) set (VALID|INVALID) by completed challenge/g).map(([, id = "", result]) => ({
        host: front.hostsByAuthorization.get(id) ?? `authorization ${id}`,
        ok: result === "VALID",
      })),
    orders: () =>
      logged(/Added order |set INVALID|Issued certificate/g)
        .map(([event]) => event === "Added order ")
        .filter((added, at, all) => added && !all[at - 1]).length,
    refusedRequests: front.refusedRequests,
    failValidation: await startValidationPath(workspace, ports.validation),
    rateLimitOrders: front.rateLimitOrders,
    pauseAccount: front.pauseAccount,
    refuseAccounts: front.refuseAccounts,
  };
}

async function fetchText(url: string, ca: string): Promise<string> {
  const options = { ca, agent: false, headers: { "user-agent": "sandbox" } };
  return text(await new Promise<IncomingMessage>((resolve, reject) => get(url, options, resolve).on("error", reject)));
}

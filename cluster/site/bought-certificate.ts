/** A pure judge of a certificate that the user brings: would every client accept it for these hosts? */
import { createPrivateKey, type KeyObject, X509Certificate } from "node:crypto";
import { isWildcard, sampleOf } from "../../config/hosts";
import { readCertificates } from "../../config/values";
import { codeOf } from "../../errors/failure";
import { textAt } from "../../kube/fields";
import type { KubeObject } from "../../kube/object";
import { failed, readyWith, type Verdict } from "../../kube/verdict";

const DAY_MS = 86_400_000;

export interface Bought {
  /** A TLS Secret's `data`, with both parts as plain PEM. */
  readonly data: Readonly<Record<"tls.crt" | "tls.key", string>>;
  readonly daysLeft: number;
}

/** No verdict quotes the key. */
export function judgeBought(secret: KubeObject, hosts: readonly string[], now: number): Verdict<Bought> {
  const textOf = (name: string): string => Buffer.from(textAt(secret, "data", name) ?? "", "base64").toString();
  const pem = readCertificates(textOf("tls.crt"));
  const chain = pem?.split(/(?=-----BEGIN)/).map((one) => new X509Certificate(one)) ?? [];
  const [leaf] = chain;
  if (!pem || !leaf) {
    return failed(
      "its tls.crt is not a chain of PEM certificates",
      "give the certificate and then its intermediates, and nothing else.",
    );
  }
  const key = readKey(textOf("tls.key"));
  if (!key)
    return failed(
      "its tls.key is not a private key in PEM, or has a passphrase",
      "give what openssl pkey -in <key file> prints.",
    );
  if (!chain.some((one) => one.checkPrivateKey(key))) {
    return failed("the key is not that of the certificate", "give the key with which this certificate was requested.");
  }
  if (!leaf.checkPrivateKey(key) || chain.slice(1).some((issuer, index) => !chain[index]?.checkIssued(issuer))) {
    return failed(
      `the chain is out of order: ${chain.map(subjectOf).join(", ")}`,
      "put the host's own certificate first, and after each certificate the one that signed it.",
    );
  }
  const uncovered = hosts.filter((host) => !covers(leaf, host));
  if (uncovered.length > 0) {
    return failed(
      `it is for ${leaf.subjectAltName ?? "no DNS name"}, and not for ${uncovered.join(", ")}`,
      "get one for all of the site's hosts, or put those in another site.",
    );
  }
  const expired = chain.find(({ validTo }) => Date.parse(validTo) <= now);
  if (expired)
    return failed(
      `${subjectOf(expired)} expired on ${dayOf(expired.validTo)}`,
      "give its successor, and run pulumi up.",
    );
  if (Date.parse(leaf.validFrom) > now)
    return failed(`it is valid only from ${dayOf(leaf.validFrom)}`, "keep the earlier one until then.");
  const daysLeft = Math.floor((Math.min(...chain.map(({ validTo }) => Date.parse(validTo))) - now) / DAY_MS);
  const data = { "tls.crt": btoa(pem), "tls.key": btoa(String(key.export({ type: "pkcs8", format: "pem" }))) };
  return readyWith({ data, daysLeft }, `${daysLeft} ${daysLeft === 1 ? "day" : "days"} left`);
}

function readKey(text: string): KeyObject | undefined {
  const pem = text.includes("-----BEGIN") ? text : Buffer.from(text, "base64").toString();
  // As for certificates, YAML's folded style may have turned the line breaks into spaces.
  const [, label, body = ""] = /-----BEGIN ((?:RSA |EC )?PRIVATE KEY)-----([^-]+)-----END/.exec(pem) ?? [];
  if (!label) return undefined;
  try {
    return createPrivateKey(`-----BEGIN ${label}-----\n${body.trim().replace(/\s+/g, "\n")}\n-----END ${label}-----\n`);
  } catch (error) {
    if (codeOf(error)?.startsWith("ERR_OSSL")) return undefined;
    throw error;
  }
}

/** Clients go by the alternative names alone. */
function covers(leaf: X509Certificate, host: string): boolean {
  const match = leaf.checkHost(sampleOf(host), { subject: "never", partialWildcards: false });
  return isWildcard(host) ? match?.toLowerCase() === host : match !== undefined;
}

function subjectOf({ subject, subjectAltName }: X509Certificate): string {
  return subject?.split("\n").at(-1) ?? subjectAltName ?? "a certificate";
}

function dayOf(time: string): string {
  return new Date(time).toISOString().slice(0, "2000-01-01".length);
}

/** The certificates and keys that a chart generates: whether an earlier set still serves, and when it is due. */
import { createPrivateKey, type KeyObject, X509Certificate } from "node:crypto";
import type { Revision } from "../../sources/chart/chart";
import { PEM_BLOCK } from "./random-parts";

const DAY_MS = 86_400_000;
/** As cert-manager does by default. */
const RENEWED_AFTER = 2 / 3;
/** The base64 of a text that starts with a PEM block. */
const ENCODED_PEM = /LS0tLS1CRUdJTi[A-Za-z0-9+/]+/g;

export interface Pki {
  readonly certificates: readonly X509Certificate[];
  readonly keys: readonly KeyObject[];
}

/** Those in these texts, plain or in base64, in their order. */
export function pkiIn(texts: readonly string[]): Pki {
  const blocks = texts
    .map((text) => text.replace(ENCODED_PEM, (encoded) => Buffer.from(encoded, "base64").toString("latin1")))
    .flatMap((text) => text.match(PEM_BLOCK) ?? [])
    // A block may be indented, or be in a quoted string.
    .map((block) => block.replace(/(\\n|\n)\s*/g, "\n"));
  const read = <T>(label: string, parse: (block: string) => T): T[] =>
    blocks
      .filter((block) => block.endsWith(`${label}-----`))
      .flatMap((block) => {
        try {
          return [parse(block)];
        } catch {
          // Text that only looks like PEM, such as an example in a description.
          return [];
        }
      });
  return {
    certificates: read("CERTIFICATE", (block) => new X509Certificate(block)),
    keys: read("PRIVATE KEY", (block) => createPrivateKey(block)),
  };
}

/** Public certificates, and nothing else. */
export function isOnlyCertificates(text: string): boolean {
  return /^(\s*-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----)+\s*$/.test(text);
}

function lifeOf({ validFrom, validTo }: X509Certificate): { from: number; to: number } {
  return { from: Date.parse(validFrom), to: Date.parse(validTo) };
}

export function datesOf(certificates: readonly X509Certificate[]): Revision["certificates"] {
  if (certificates.length === 0) return undefined;
  const lives = certificates.map(lifeOf);
  const earliest = (times: number[]): string => new Date(Math.min(...times)).toISOString();
  return {
    notAfter: earliest(lives.map(({ to }) => to)),
    renewAt: earliest(lives.map(({ from, to }) => from + (to - from) * RENEWED_AFTER)),
  };
}

/** What the chart asked for. */
function requestOf(certificate: X509Certificate | undefined): string | undefined {
  if (!certificate) return undefined;
  const { from, to } = lifeOf(certificate);
  const { subject, issuer, subjectAltName = "" } = certificate;
  return JSON.stringify([subject, issuer, subjectAltName.split(", ").sort(), Math.round((to - from) / DAY_MS)]);
}

export interface PkiChoice {
  readonly drawn: Pki;
  readonly drawnAgain: Pki;
  /** What would take the place of `drawn`, item by item. */
  readonly kept: Pki;
  /** What the chart was given, such as the user's own CA. */
  readonly supplied: Pki;
}

/** Why the earlier certificates cannot stay. */
export function reasonToRenew({ drawn, drawnAgain, kept, supplied }: PkiChoice, now: Date): string | undefined {
  if (kept.certificates.length !== drawn.certificates.length || kept.keys.length !== drawn.keys.length) {
    return "the chart now has one that it did not have before";
  }
  const differs = drawn.certificates.some((certificate, at) => {
    const request = requestOf(certificate);
    return request === requestOf(drawnAgain.certificates[at]) && request !== requestOf(kept.certificates[at]);
  });
  if (differs) return "their names or their lifetime have changed";
  const held = new Set(linksIn(kept, supplied));
  if (!linksIn(drawn, supplied).every((link) => held.has(link))) return "the earlier ones do not fit their CA or keys";
  const dates = datesOf(kept.certificates);
  return dates && now >= new Date(dates.renewAt) ? `one expires on ${dayOf(dates.notAfter)}` : undefined;
}

/** Which certificate has signed which, and which key is whose, by their positions. */
function linksIn(generated: Pki, supplied: Pki): string[] {
  const issuers = [...generated.certificates, ...supplied.certificates];
  const keys = [...generated.keys, ...supplied.keys];
  return generated.certificates.flatMap((certificate, at) => [
    ...issuers.flatMap((issuer, by) =>
      certificate.issuer === issuer.subject && certificate.verify(issuer.publicKey) ? [`${at} signed by ${by}`] : [],
    ),
    ...keys.flatMap((key, which) => (certificate.checkPrivateKey(key) ? [`${at} has key ${which}`] : [])),
  ]);
}

export function dayOf(time: string): string {
  return time.slice(0, "2000-01-01".length);
}

export function expiryWarning(addon: string, certificates: Revision["certificates"], now: Date): string | undefined {
  if (!certificates || now < new Date(certificates.renewAt)) return undefined;
  const verb = now < new Date(certificates.notAfter) ? "expires" : "expired";
  return `A certificate that the chart of ${addon} generated ${verb} on ${dayOf(certificates.notAfter)}. Run pulumi up, which renews it.`;
}

/** A pure judge of whether a set of CAA records lets a CA issue: RFC 8659, and RFC 8657 for accounts and methods. */

import type { CaaRecord } from "../wait/dns-queries";
import type { AcmeIssuer } from "./acme-issuer";

export interface Ca extends Omit<AcmeIssuer, "api"> {
  /** The names by which CAA records know it. */
  readonly identities: readonly string[];
}

export interface CaaRefusal {
  readonly why: string;
  /** The tag of a record that would permit it. Absent where adding one would not help. */
  readonly permit?: "issue" | "issuewild";
}

const CRITICAL = 128;
/** Many zones set this bit when they mean the other, so Let's Encrypt takes either. */
const MISTAKEN_FOR_CRITICAL = 1;
const KNOWN_TAGS = ["issue", "issuewild", "iodef", "issuemail", "issuevmc"];
/** Let's Encrypt does not know these, and another CA may. */
const CONTACT_TAGS = ["contactemail", "contactphone"];

/** The host and each name above it. The first that has any CAA record decides. */
export function namesToClimb(host: string): string[] {
  const labels = host.replace(/^\*\./, "").split(".");
  return labels.map((_, index) => labels.slice(index).join("."));
}

export function formatCaa({ flags, tag, value }: CaaRecord): string {
  return `CAA ${flags} ${tag} ${JSON.stringify(value)}`;
}

/** Undefined where the CA may issue. */
export function refusalBy(records: readonly CaaRecord[], host: string, ca: Ca): CaaRefusal | undefined {
  const known = ca.isLetsEncrypt ? KNOWN_TAGS : [...KNOWN_TAGS, ...CONTACT_TAGS];
  const criticalBits = ca.isLetsEncrypt ? CRITICAL | MISTAKEN_FOR_CRITICAL : CRITICAL;
  const unknown = records.find(({ flags, tag }) => flags & criticalBits && !known.includes(tag.toLowerCase()));
  if (unknown) return { why: `the tag ${unknown.tag} is marked critical, and the CA does not know it` };

  const tagged = (wanted: string): CaaRecord[] => records.filter(({ tag }) => tag.toLowerCase() === wanted);
  const wildcard = host.startsWith("*.");
  const permit = wildcard && tagged("issuewild").length > 0 ? "issuewild" : "issue";
  // A wildcard is always validated over DNS.
  const request: Ca = wildcard ? { ...ca, methods: ["dns-01"] } : ca;
  const ours = tagged(permit).filter(({ value }) => namesCa(value, ca));
  const objections = ours.map(({ value }) => objectionTo(value, request));
  if (tagged(permit).length === 0 || objections.includes(undefined)) return undefined;
  return { why: objections[0] ?? `no ${permit} record names ${ca.identities.join(" or ")}`, permit };
}

function namesCa(value: string, { identities, isLetsEncrypt }: Ca): boolean {
  const name = value.replace(/;.*/s, "").trim();
  // Let's Encrypt compares letter for letter.
  return identities.some((own) => (isLetsEncrypt ? own === name : own.toLowerCase() === name.toLowerCase()));
}

function objectionTo(value: string, ca: Ca): string | undefined {
  const written = value.split(";").slice(1);
  if (written.length === 1 && written[0]?.trim() === "") return undefined;
  const parameters = written.map((text) => /^[ \t]*([a-z0-9-]*)[ \t]*=[ \t]*([!-~]*)[ \t]*$/i.exec(text));
  if (parameters.includes(null)) return "its parameters are not written as name=value";
  const valuesOf = (name: string): string[] =>
    parameters.flatMap((match) => (match?.[1] === name ? [match[2] ?? ""] : []));
  const [accounts, methods] = [valuesOf("accounturi"), valuesOf("validationmethods")];
  if (accounts.length > 1 || methods.length > 1) return "it repeats a parameter, which nothing can satisfy";
  if (ca.accountUri && accounts.some((account) => currentUri(account) !== ca.accountUri))
    return `it is for another account than the issuer's, which is ${ca.accountUri}`;
  if (methods.some((list) => !ca.methods.some((method) => list.split(",").includes(method))))
    return `it does not allow validation by ${ca.methods.join(" or ")}`;
  return undefined;
}

/** Let's Encrypt still takes an account's URI from its first API. */
function currentUri(account: string): string {
  return account.replace("//acme-v01.api.letsencrypt.org/acme/reg/", "//acme-v02.api.letsencrypt.org/acme/acct/");
}

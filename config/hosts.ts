import { isIP } from "node:net";
import { domainToASCII } from "node:url";
import * as z from "zod";

export function isWildcard(host: string): boolean {
  return host.startsWith("*.");
}

/** The name under which a host is looked up and called: a wildcard is proved through a sample. */
export function sampleOf(host: string): string {
  return isWildcard(host) ? `cluster-addons-probe${host.slice(1)}` : host;
}

/** A wildcard stands for exactly one label, as it does in a certificate. */
export function hostCovers(host: string, name: string): boolean {
  return host === name || (isWildcard(host) && name.slice(name.indexOf(".")) === host.slice(1));
}

/** Accepts a host as people paste it, where the meaning is plain. */
export function readHost(text: string): { host: string } | { fix: string } {
  const bare = text
    .trim()
    .replace(/^https?:\/\//i, "")
    .replace(/\.?(:443)?\/?$/, "");
  if (isIP(bare.replace(/^\[|\]$/g, ""))) return { fix: "give a DNS name, not an address" };
  if (/[/?#@:\\%\s]/.test(bare)) return { fix: "give one host name alone, with no port, path or user" };
  const name = domainToASCII(isWildcard(bare) ? bare.slice(2) : bare);
  const labels = name.split(".");
  if (labels.some(({ length }) => length > 63))
    return { fix: "shorten it: each part between dots has at most 63 characters" };
  if (isIP(name) || labels.length < 2 || !labels.every((label) => /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/.test(label))) {
    return { fix: "give a full DNS name such as app.example.org, or a wildcard such as *.example.org" };
  }
  const host = isWildcard(bare) ? `*.${name}` : name;
  return sampleOf(host).length > 253 ? { fix: "shorten it: a DNS name has at most 253 characters" } : { host };
}

/** Endings that are reserved for private networks. No public CA issues for a name under one. */
const PRIVATE_ENDING = /\.(internal|local|localhost|localdomain|invalid|lan|home|corp|intranet|private|home\.arpa)$/;

export function privateEndingOf(name: string): string | undefined {
  return PRIVATE_ENDING.exec(name)?.[0];
}

/** The host that a draft's text stands for, if it is one. */
export function hostOf(text: string | null | undefined): string | undefined {
  const read = readHost(text ?? "");
  return "host" in read ? read.host : undefined;
}

export const hostSchema = z.string("give a host name").transform((text, context) => {
  const read = readHost(text);
  if ("host" in read) return read.host;
  context.addIssue(read.fix);
  return z.NEVER;
});

/**
 * Which proxy a URL goes through. The rules are those of Go, so that we take the same way as kubectl, Helm and Pulumi's
 * providers. Node's libraries know no address ranges in NO_PROXY, by which clusters are usually exempted.
 */
import { BlockList, isIP } from "node:net";
import { urlOf } from "../config/values";
import { Failure } from "../errors/failure";

export interface ProxyServer {
  /** It may hold a password, so messages use `describeProxy`. */
  readonly url: URL;
  /** The variable or field that names it. */
  readonly setting: string;
}

type Variables = Readonly<Record<string, string | undefined>>;

export function proxyFor(target: URL, variables: Variables = process.env): ProxyServer | undefined {
  const given = (name: string): string | undefined => [name, name.toLowerCase()].find((key) => variables[key]);
  const setting = given(target.protocol === "https:" ? "HTTPS_PROXY" : "HTTP_PROXY");
  if (!setting || isLoopback(target)) return undefined;
  const exemptions = (variables[given("NO_PROXY") ?? ""] ?? "").toLowerCase().split(",");
  if (exemptions.some((entry) => exempts(entry.trim(), target))) return undefined;
  return proxyAt(variables[setting] ?? "", setting);
}

export function proxyAt(address: string, setting: string): ProxyServer {
  const url = urlOf(address.includes("://") ? address : `http://${address}`);
  if (url?.hostname && /^(https?|socks5h?):$/.test(url.protocol) && isEscaped(url)) return { url, setting };
  throw new Failure(
    "bad-input",
    `${setting} is not the address of a proxy.`,
    "write it as http://host:port or http://user:password@host:port. Percent-encode the signs in a password.",
  );
}

function isEscaped({ username, password }: URL): boolean {
  return !/%(?![0-9a-f]{2})/i.test(`${username}:${password}`);
}

export function isSocks({ url }: ProxyServer): boolean {
  return url.protocol.startsWith("socks");
}

export function describeProxy({ url, setting }: ProxyServer): string {
  return `the proxy ${url.host} of ${setting}`;
}

const LOGIN_NEEDED = 407;

/** The fix for a connection that failed at the proxy. `status` is its answer, if it gave one. */
export function proxyRemedy({ setting }: ProxyServer, target: URL, status?: number): string {
  if (status === LOGIN_NEEDED) return `put the proxy's login in ${setting}, as http://user:password@host:port.`;
  const around = /_proxy$/i.test(setting) ? ` To go there directly, add ${target.hostname} to NO_PROXY.` : "";
  return `check ${setting}, and that the proxy may reach ${target.host}.${around}`;
}

export function isLoopback({ hostname }: URL): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname);
}

/** Without the brackets of an IPv6 address. */
export function hostOf({ hostname }: URL): string {
  return hostname.replace(/^\[|\]$/g, "");
}

function exempts(entry: string, target: URL): boolean {
  if (entry === "*") return true;
  const host = hostOf(target);
  const [, network, bits] = /^(.+)\/(\d+)$/.exec(entry) ?? [];
  if (network) return isInRange(host, network, Number(bits));
  const [, name = entry, port] = isIP(entry) ? [] : (/^\[?(.+?)\]?:(\d+)$/.exec(entry) ?? []);
  if (port && port !== (target.port || (target.protocol === "https:" ? "443" : "80"))) return false;
  if (isIP(name)) return isInRange(host, name);
  if (name === "" || isIP(host)) return false;
  // With a leading dot, it stands for the subdomains alone.
  const domain = name.replace(/^\*\./, ".");
  return domain.startsWith(".") ? host.endsWith(domain) : host === domain || host.endsWith(`.${domain}`);
}

function isInRange(host: string, network: string, bits?: number): boolean {
  const version = isIP(network);
  const [family, length] = version === 4 ? (["ipv4", 32] as const) : (["ipv6", 128] as const);
  if (version === 0 || isIP(host) !== version || (bits ?? length) > length) return false;
  const range = new BlockList();
  range.addSubnet(network, bits ?? length, family);
  return range.check(host, family);
}

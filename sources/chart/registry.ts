/** Pulls a chart from an OCI registry. */

import { codeOf, Failure } from "../../errors/failure";
import { sha256 } from "../../kube/digest";
import { listAt, textAt, textsAt } from "../../kube/fields";
import { download, type Reply, webUrl } from "../download";
import { isLoopback } from "../proxy";
import type { Store } from "../store";
import { downloadWithLogin, loginHeaders, REFUSALS, refusal, TOKEN } from "./logins";
import type { Downloaded } from "./remote";
import { listedAs, newestStable, unknownVersion } from "./versions";

/** Helm wrote the second before 3.7. */
const CHART_LAYERS = ["application/vnd.cncf.helm.chart.content.v1.tar+gzip", "application/tar+gzip"];
/** A registry answers 404 for a manifest of a type that is not listed, which would hide that the tag is an image's. */
const ACCEPT = [
  "application/vnd.oci.image.manifest.v1+json",
  "application/vnd.oci.image.index.v1+json",
  "application/vnd.docker.distribution.manifest.v2+json",
  "application/vnd.docker.distribution.manifest.list.v2+json",
  "*/*",
].join(", ");
const NOT_TLS = ["ERR_SSL_WRONG_VERSION_NUMBER", "ERR_SSL_PACKET_LENGTH_TOO_LONG"];
const NOT_FOUND = 404;
const MOST_TAG_PAGES = 100;

export async function pullChart(
  address: string,
  wanted: string | undefined,
  remedy: string,
  store: Store,
): Promise<Downloaded> {
  const repository = new OciRepository(address, await apiUrlOf(address), remedy, store);
  const { version, manifest } = await findManifest(repository, wanted);
  const layer = listAt(jsonIn(manifest), "layers").find((one) => CHART_LAYERS.includes(textAt(one, "mediaType") ?? ""));
  const digest = /^sha256:([0-9a-f]{64})$/.exec(textAt(layer, "digest") ?? "")?.[1];
  const origin = `${address}:${version}`;
  if (!digest)
    throw new Failure("bad-input", `${origin} is not a Helm chart.`, "give the chart's address, not an image's.");
  const { bytes } = await repository.get(`blobs/sha256:${digest}`);
  return { bytes, origin, version, listedDigest: digest, manifestDigest: sha256(manifest.bytes) };
}

async function apiUrlOf(address: string): Promise<URL> {
  const url = new URL(address.replace(/^oci/, "https"));
  if (url.host === "docker.io") url.host = "registry-1.docker.io";
  url.pathname = `/v2${url.pathname}/`;
  if (isLoopback(url) && (await answersWithoutTls(url))) url.protocol = "http:";
  return url;
}

/** Any other fault is left for the download to report. */
function answersWithoutTls(url: URL): Promise<boolean> {
  return fetch(new URL("/v2/", url), { method: "HEAD", redirect: "manual", signal: AbortSignal.timeout(10_000) }).then(
    () => false,
    (error: unknown) => error instanceof Error && NOT_TLS.includes(codeOf(error.cause) ?? ""),
  );
}

async function findManifest(
  repository: OciRepository,
  wanted: string | undefined,
): Promise<{ version: string; manifest: Reply }> {
  // A tag cannot hold a +, so Helm writes _ for it.
  const path = (version: string): string => `manifests/${version.replaceAll("+", "_")}`;
  if (wanted) {
    const manifest = await repository.get(path(wanted), [NOT_FOUND]);
    if (manifest.status !== NOT_FOUND) return { version: wanted, manifest };
  }
  const versions = (await tagsOf(repository)).map((tag) => tag.replaceAll("_", "+"));
  const version = wanted ? listedAs(wanted, versions) : newestStable(repository.address, versions);
  if (!version) throw unknownVersion(repository.address, wanted ?? "", versions);
  return { version, manifest: await repository.get(path(version)) };
}

async function tagsOf(repository: OciRepository): Promise<string[]> {
  const pages: (readonly string[])[] = [];
  for (let next: string | undefined = "tags/list"; next; ) {
    if (pages.length === MOST_TAG_PAGES) {
      const problem = `${repository.address} has more than ${MOST_TAG_PAGES} pages of tags.`;
      throw new Failure("bad-input", problem, "give a version that it has.");
    }
    const page = await repository.get(next, [NOT_FOUND]);
    if (page.status === NOT_FOUND) {
      const fix = "check the address, which ends in the chart's name.";
      throw new Failure("bad-input", `The registry has no chart ${repository.address}.`, fix);
    }
    pages.push(textsAt(jsonIn(page), "tags"));
    next = /<([^>]+)>;\s*rel="?next/.exec(page.headers.get("link") ?? "")?.[1];
    next &&= webUrl(next, page.url)?.href;
  }
  return pages.flat();
}

function jsonIn({ url, bytes }: Reply): unknown {
  try {
    return JSON.parse(new TextDecoder().decode(bytes));
  } catch {
    // The parser's own message quotes the reply, which may hold a token.
    const fix = "check that the address is an OCI registry's.";
    throw new Failure("bad-input", `${url.origin}${url.pathname} did not answer in JSON.`, fix);
  }
}

/** One chart's part of a registry, which logs in when the registry asks for that. */
class OciRepository {
  private grant: { readonly token: string; readonly from: URL } | undefined;
  /** The first request is anonymous, because a registry that is sent a password may not name its token service. */
  private challenged = false;

  constructor(
    readonly address: string,
    private readonly base: URL,
    private readonly remedy: string,
    private readonly store: Store,
  ) {}

  async get(path: string, handled: readonly number[] = []): Promise<Reply> {
    const url = new URL(path, this.base).href;
    let reply = await this.send(url, handled);
    const service = this.tokenServiceIn(reply);
    if (service) this.grant = { token: await this.tokenFrom(service), from: service };
    if (service || (REFUSALS.includes(reply.status) && !this.challenged)) {
      this.challenged = true;
      reply = await this.send(url, handled);
    }
    if (!REFUSALS.includes(reply.status)) return reply;
    throw refusal(this.address, reply, this.store, this.isOwn(reply.url) ? this.grant?.from : undefined);
  }

  private isOwn(url: URL): boolean {
    return url.origin === this.base.origin;
  }

  private send(url: string, handled: readonly number[]): Promise<Reply> {
    const loginFor = loginHeaders(this.challenged ? this.store : {});
    const headersFor = (to: URL): Record<string, string> => ({
      accept: ACCEPT,
      ...(this.grant && this.isOwn(to) ? { authorization: `Bearer ${this.grant.token}` } : loginFor(to)),
    });
    const what = "a registry's answer";
    return download({ url, what, remedy: this.remedy, headersFor, handled: [...REFUSALS, ...handled] }, this.store);
  }

  private tokenServiceIn({ status, url, headers }: Reply): URL | undefined {
    const challenge = headers.get("www-authenticate") ?? "";
    if (status !== 401 || !this.isOwn(url) || !/\bbearer /i.test(challenge)) return undefined;
    const parameter = (key: string): string | undefined => new RegExp(`\\b${key}="([^"]*)"`, "i").exec(challenge)?.[1];
    const [realm, service] = [webUrl(parameter("realm") ?? ""), parameter("service")];
    if (service) realm?.searchParams.set("service", service);
    realm?.searchParams.set("scope", `repository:${new URL(this.address).pathname.slice(1)}:pull`);
    return realm;
  }

  private async tokenFrom(service: URL): Promise<string> {
    const reply = await downloadWithLogin({ url: service.href, what: "a token", remedy: this.remedy }, this.store);
    const answer = jsonIn(reply);
    const token = textAt(answer, "token") || textAt(answer, "access_token");
    if (token && TOKEN.test(token)) return token;
    throw new Failure("bad-input", `${service.host} gave no token for ${this.address}.`, this.remedy);
  }
}

/** Downloads a chart's archive from a repository, a registry or a URL. */

import { type ChartSourceKeys, chartSourceKind } from "../../config/chart-sources";
import { Failure } from "../../errors/failure";
import { webUrl, withoutQuery } from "../download";
import { looksLikeGzip } from "../manifest";
import type { Store } from "../store";
import { downloadWithLogin } from "./logins";
import { pullChart } from "./registry";
import { entriesOf } from "./repository-index";
import { listedAs, newestStable, unknownVersion } from "./versions";

const LARGEST_INDEX_BYTES = 128 * 1024 * 1024;

/** An archive that has not been verified yet. */
export interface Downloaded {
  readonly bytes: Uint8Array;
  /** For messages. */
  readonly origin: string;
  readonly version?: string;
  /** The archive's sha256 according to the index or the registry. */
  readonly listedDigest?: string | undefined;
  /** The digest that helm push and helm pull print, which is not the archive's. */
  readonly manifestDigest?: string;
}

/** With no version, it is the newest stable one. `remedy` is the way around a download that keeps failing. */
export function downloadChart(
  { chart, repo, version }: ChartSourceKeys & { readonly chart: string },
  remedy: string,
  store: Store,
): Promise<Downloaded> {
  if (chartSourceKind(chart, repo !== undefined) === "oci") return pullChart(chart, version, remedy, store);
  return repo === undefined ? fromUrl(chart, remedy, store) : fromRepository(chart, repo, version, remedy, store);
}

export function requireArchive(bytes: Uint8Array, origin: string): void {
  if (looksLikeGzip(bytes)) return;
  const isPointer = new TextDecoder().decode(bytes.subarray(0, 64)).includes("git-lfs");
  throw new Failure(
    "bad-input",
    `${origin} is not a chart's archive: it is ${isPointer ? "a Git LFS pointer" : "not gzipped"}.`,
    isPointer ? "run git lfs pull." : "name a .tgz file or a chart's folder. Plain YAML goes under the key manifest.",
  );
}

async function fromUrl(url: string, remedy: string, store: Store): Promise<Downloaded> {
  const { bytes, headers } = await downloadWithLogin({ url, what: "a chart's archive", remedy }, store);
  // Unlike Helm, fetch cannot be told to leave such a reply packed.
  if (!looksLikeGzip(bytes) && /gzip/.test(headers.get("content-encoding") ?? "") && /\.tgz$/.test(withoutQuery(url))) {
    const problem = `${withoutQuery(url)} is served with Content-Encoding: gzip, so it arrives unpacked.`;
    throw new Failure("bad-input", problem, "have that header removed, or get it with helm pull and name the file.");
  }
  return { bytes, origin: withoutQuery(url) };
}

async function fromRepository(
  chart: string,
  repo: string,
  wanted: string | undefined,
  remedy: string,
  store: Store,
): Promise<Downloaded> {
  const indexUrl = new URL(repo);
  indexUrl.pathname = indexUrl.pathname.replace(/\/*$/, "/index.yaml");
  const request = { url: indexUrl.href, what: "a repository's index", remedy, largestBytes: LARGEST_INDEX_BYTES };
  const index = new TextDecoder().decode((await downloadWithLogin(request, store)).bytes);
  const entries = entriesOf(chart, index, withoutQuery(indexUrl.href));
  const versions = entries.map(({ version }) => version);
  const subject = `${chart} in ${withoutQuery(repo)}`;
  const version = wanted ? listedAs(wanted, versions) : newestStable(subject, versions);
  const entry = entries.find((one) => one.version === version);
  if (!entry) throw unknownVersion(subject, wanted ?? "", versions);

  const [, address, tag] = /^(oci:\/\/[-.\w]+(?::\d{1,5})?\/[-.\w/]+)(?::([-.+\w]+))?$/.exec(entry.url) ?? [];
  // The digest that an index has for a registry's chart may be the archive's or the manifest's.
  if (address) return { ...(await pullChart(address, tag ?? entry.version, remedy, store)), version: entry.version };
  const url = webUrl(entry.url, indexUrl);
  if (!url) throw new Failure("bad-input", `${subject} is listed with no plain http or https URL.`, remedy);
  // A signature in the repository's query opens its archives too.
  if (url.origin === indexUrl.origin && !url.search) url.search = indexUrl.search;
  return { ...(await fromUrl(url.href, remedy, store)), version: entry.version, listedDigest: entry.digest };
}

/** A manifest at a URL, pinned by its checksum. */

import * as z from "zod";
import { BUILT_INS } from "../addons/table";
import { type AddonSettings, isUrl } from "../config/addons";
import type { SourceKind } from "./descriptor";
import { download, withoutQuery } from "./download";
import { readManifest } from "./manifest";
import { fileNameOf, readPinned } from "./pinned";
import { type Store, verify } from "./store";

const schema = z.object({ addon: z.string(), version: z.string().optional(), url: z.string(), sha256: z.string() });

type UrlSource = z.output<typeof schema>;

export const urlKind: SourceKind<UrlSource> = {
  schema,
  fromSettings: (addon, { manifest, version, sha256: pin }) =>
    manifest !== undefined && isUrl(manifest) && pin !== undefined
      ? { addon, version, url: manifest, sha256: pin }
      : undefined,
  load: async (source, store) => readManifest(await pinnedBytes(source, store), withoutQuery(source.url)),
  fixForFileError: () => undefined,
  // The runner needs no query: planning has just found the file in the mirror, or put it in the cache.
  forState: (source) => ({ ...source, url: withoutQuery(source.url) }),
};

/** The upstream release of a built-in, if the add-on is one and that release has a checksum. */
export function builtInRelease(addon: string, settings: AddonSettings): UrlSource | undefined {
  const builtIn = BUILT_INS.get(addon);
  if (!builtIn) return undefined;
  const version = settings.version ?? builtIn.defaultVersion;
  const pin = settings.sha256 ?? builtIn.pins.get(version);
  return pin ? { addon, version, url: builtIn.url(version), sha256: pin } : undefined;
}

async function pinnedBytes(source: UrlSource, store: Store): Promise<Uint8Array> {
  const { url, sha256: pin } = source;
  const verified = async (orMirror: string): Promise<Uint8Array> => {
    const { bytes } = await download({ url, what: "a manifest", remedy: `check the URL${orMirror}` }, store);
    return verify(bytes, pin, withoutQuery(url));
  };
  return (await readPinned({ ...source, name: fileNameOf(url), cacheKey: pin, download: verified }, store)).bytes;
}

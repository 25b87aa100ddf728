import * as z from "zod";
import { BUILT_INS } from "../addons/table";
import { type AddonSettings, isUrl } from "../config/addons";
import { Failure } from "../errors/failure";

/** Where an add-on's manifest comes from. It is stored in the state, and the runner reads the CRDs from it again. */
export const sourceSchema = z.union([
  z.object({ addon: z.string(), version: z.string().optional(), url: z.string(), sha256: z.string() }),
  z.object({ addon: z.string(), version: z.string().optional(), path: z.string(), sha256: z.string().optional() }),
]);

export type Source = z.output<typeof sourceSchema>;
export type UrlSource = Extract<Source, { url: string }>;

export function sourceOf(addon: string, { manifest, version, sha256 }: AddonSettings): Source {
  if (manifest !== undefined && !isUrl(manifest)) return { addon, version, path: manifest, sha256 };
  if (manifest !== undefined && sha256 !== undefined) return { addon, version, url: manifest, sha256 };
  const builtIn = manifest === undefined ? BUILT_INS.get(addon) : undefined;
  const release = version ?? builtIn?.defaultVersion ?? "";
  const pin = sha256 ?? builtIn?.pins.get(release);
  if (!builtIn || !pin)
    throw new Failure("bad-input", `addons.${addon} needs a manifest file, or a URL and its sha256.`);
  return { addon, version: release, url: builtIn.url(release), sha256: pin };
}

/** A query may hold a signature, which belongs in no message and no state. */
export function withoutQuery(url: string): string {
  return url.replace(/[?#].*/s, "");
}

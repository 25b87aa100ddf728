import { BUILT_INS } from "../addons/table";
import { type AddonSettings, addonsSchema, isUrl } from "../config/addons";
import { chartAddressProblems, chartSourceKind } from "../config/chart-sources";
import { badSettings, type Problem, problemsOf } from "../config/problems";
import { isEncrypted } from "../config/secret-settings";
import { Failure } from "../errors/failure";
import { nearest } from "../errors/wording";
import { sha256 } from "../kube/digest";
import { type Fields, fieldsAt, textAt, valueAt } from "../kube/fields";
import { writeYaml } from "../kube/yaml";
import { type Downloaded, downloadChart, requireArchive } from "../sources/chart/remote";
import { download, withoutQuery } from "../sources/download";
import { readManifest } from "../sources/manifest";
import { type Store, storeAt, verify } from "../sources/store";
import { readStackFile } from "./stack-file";

const SOURCE_KEYS = ["manifest", "chart", "repo", "version", "kustomize"];
const REMEDY = "check the address and the version.";

/** The lines that pin an add-on. It always downloads: the mirror and the cache prove nothing about the publisher's file. */
export async function pin(stackFile: string, addon: string, report: (line: string) => void): Promise<string> {
  const { settings, folder, beneath, explaining } = await readStackFile(stackFile);
  const source = await explaining(async () => sourceSettings(settings, addon, stackFile));
  const home = beneath.findLast((layer) =>
    SOURCE_KEYS.some((key) => valueAt(layer.settings, "addons", addon, key)),
  )?.file;
  const { bytes, origin, version, listedDigest } = await downloadAddon(addon, source, storeAt(folder, report));
  if (listedDigest) verify(bytes, listedDigest, origin, "do not pin it. Tell its publisher that the checksums differ.");
  const digest = sha256(bytes);
  const former = textAt(settings, "addons", addon, "sha256");
  report(
    `Downloaded ${origin} (${bytes.length} bytes). Put this under addons.${addon} in ${home ? `${home}, or in ` : ""}${stackFile}:`,
  );
  if (former && former.toLowerCase() !== digest) {
    report(
      "warning: the stack file has another sha256. If you changed neither address nor version, find out why first.",
    );
  }
  return `${version ? writeYaml({ version }) : ""}sha256: "${digest}"\n`;
}

/** Only the keys that name the source are checked, so the rest of the file may be unfinished. */
function sourceSettings(settings: Fields, addon: string, stackFile: string): AddonSettings {
  const known = [...new Set([...Object.keys(fieldsAt(settings, "addons")), ...BUILT_INS.keys()])];
  if (!known.includes(addon)) {
    const guess = nearest(addon, known);
    const fix = guess ? `did you mean ${guess}?` : `list it under addons, or name one of ${known.join(", ")}.`;
    throw new Failure("bad-input", `${stackFile} has no add-on ${addon}.`, fix);
  }
  const entry = valueAt(settings, "addons", addon);
  const given = SOURCE_KEYS.map((key): [string, unknown] => [key, valueAt(entry, key)]);
  if ([settings.addons, entry, ...given.map(([, value]) => value)].some(isEncrypted)) {
    const fix = "write its address and version in plain text. A chart's login goes in CLUSTER_ADDONS_CHART_LOGINS.";
    throw new Failure("bad-input", `The source of addons.${addon} is secret, and pin cannot decrypt it.`, fix);
  }
  const { data, error } = addonsSchema.safeParse({ [addon]: Object.fromEntries(given) });
  const source = data?.[addon];
  if (typeof source !== "object") throw badSettings(problemsOf(error?.issues ?? [], ["addons"]), settings);
  const problems: Problem[] = [...chartAddressProblems(source)];
  if (source.chart && source.manifest) problems.push({ path: ["manifest"], fix: "keep one of manifest and chart" });
  if (problems.length === 0) return source;
  throw badSettings(
    problems.map(({ path, fix }) => ({ path: ["addons", addon, ...path], fix })),
    settings,
  );
}

async function downloadAddon(addon: string, source: AddonSettings, store: Store): Promise<Downloaded> {
  const { chart, repo, manifest, kustomize } = source;
  if (chart && chartSourceKind(chart, repo !== undefined) !== "path") {
    const downloaded = await downloadChart({ ...source, chart }, REMEDY, store);
    requireArchive(downloaded.bytes, downloaded.origin);
    return downloaded;
  }
  if (manifest && isUrl(manifest)) return { ...(await downloadManifest(manifest, store)), version: source.version };
  const path = chart ?? manifest ?? kustomize;
  const builtIn = BUILT_INS.get(addon);
  if (path || !builtIn) {
    throw new Failure(
      "bad-input",
      `addons.${addon} names nothing to download${path ? `: ${path} is a path, which needs no pin` : ""}.`,
      "give a chart with its repo, an oci:// address, or the URL of an archive or a manifest.",
    );
  }
  const version = source.version ?? builtIn.defaultVersion;
  return { ...(await downloadManifest(builtIn.url(version), store)), version, listedDigest: builtIn.pins.get(version) };
}

async function downloadManifest(url: string, store: Store): Promise<Downloaded> {
  const { bytes } = await download({ url, what: "a manifest", remedy: REMEDY }, store);
  const origin = withoutQuery(url);
  if (readManifest(bytes, origin).length > 0) return { bytes, origin };
  throw new Failure("bad-input", `${origin} holds no Kubernetes objects.`, REMEDY);
}

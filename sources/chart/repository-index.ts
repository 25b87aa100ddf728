/** Reads one chart's entries from a classic repository's index.yaml. */

import { FAILSAFE_SCHEMA, mergeTag } from "js-yaml";
import { Failure } from "../../errors/failure";
import { nearest } from "../../errors/wording";
import { isFields, listAt, textAt, valueAt } from "../../kube/fields";
import { readYaml } from "../../kube/yaml";

export interface IndexEntry {
  readonly version: string;
  /** Absolute, or relative to the repository. */
  readonly url: string;
  readonly digest: string | undefined;
}

/** Every value stays text, so that a digest made of digits is not read as a number. */
const SCHEMA = FAILSAFE_SCHEMA.withTags(mergeTag);
const MOST_NAMES = 10;

export function entriesOf(chart: string, index: string, origin: string): IndexEntry[] {
  const text = index.replaceAll("\r\n", "\n");
  const sections = sectionsOf(text);
  if (sections.size > 0 && !sections.has(chart)) throw unknownChart(chart, [...sections.keys()], origin);
  const section = sections.get(chart);
  const entries =
    section === undefined || hasAlias(section)
      ? wholeIndex(text, origin)
      : parse(section, `${origin}, entries.${chart}`);
  if (!isFields(entries)) {
    const fix = "give repo the URL that helm repo add takes.";
    throw new Failure("bad-input", `${origin} is not a chart repository's index: it has no entries.`, fix);
  }
  if (!Object.hasOwn(entries, chart)) throw unknownChart(chart, Object.keys(entries), origin);
  return listAt(entries, chart).flatMap((entry) => {
    const [version, url] = [textAt(entry, "version"), textAt(entry, "urls", 0)];
    const digest = /^(?:sha256:)?([0-9a-f]{64})$/.exec(textAt(entry, "digest")?.toLowerCase() ?? "")?.[1];
    return version && url ? [{ version, url, digest }] : [];
  });
}

/**
 * Parsing tens of megabytes takes seconds, so the usual block layout is cut up by its indentation.
 * The map is empty for any other layout.
 */
function sectionsOf(text: string): Map<string, string> {
  const start = /^entries: *\n(?=( +)[\w"'])/m.exec(text);
  if (!start) return new Map();
  const from = start.index + start[0].length;
  const length = text.slice(from).search(/\n[^\s#]/);
  const block = text.slice(from - 1, length < 0 ? undefined : from + length);
  const keys = [...block.matchAll(new RegExp(`\\n${start[1]}(?![-#\\s])["']?([^\\n:"']*)`, "g"))];
  return new Map(keys.map((key, at) => [key[1] ?? "", block.slice(key.index, keys[at + 1]?.index)]));
}

/** An alias may refer to another chart's section. */
function hasAlias(section: string): boolean {
  return /[:-] \*[-\w]+$/m.test(section);
}

function parse(text: string, origin: string): unknown {
  return readYaml(text, origin, SCHEMA)[0]?.value;
}

function wholeIndex(text: string, origin: string): unknown {
  try {
    return valueAt(JSON.parse(text), "entries");
  } catch {
    // Only helm repo index --json writes JSON. The YAML parser names what is wrong with anything else.
    return valueAt(parse(text, origin), "entries");
  }
}

function unknownChart(chart: string, names: readonly string[], origin: string): Failure {
  const guess = nearest(chart, names) ?? names.find((name) => name.includes(chart));
  const some = `${names.slice(0, MOST_NAMES).join(", ") || "none"}${names.length > MOST_NAMES ? " and more" : ""}`;
  const fix = guess ? `did you mean ${guess}?` : `check chart and repo; it has ${some}.`;
  return new Failure("bad-input", `${origin} has no chart ${chart}.`, fix);
}

/** From what `helm template --include-crds` prints to a chart's CRDs, objects and hooks. */
import { sha256 } from "../../kube/digest";
import { type Fields, isFields, mergeAt, textAt } from "../../kube/fields";
import { annotationOf } from "../../kube/object";
import { readYaml, writeYaml } from "../../kube/yaml";
import { type ManifestObject, readManifest } from "../manifest";
import { withoutRepeatedKeys } from "../repeats/repeats";
import type { Rendering } from "./chart";
import { type ChartContents, chartsIn, textOf } from "./contents";

const HOOK = "helm.sh/hook";
const RUN_EVENT = /(^|,)\s*(pre|post)-(install|upgrade|delete)\s*(,|$)/i;
/** The path may lack the chart's name, and a chart may be called crds. */
const IN_CRDS = /^(?:[^/]+\/(?:charts\/[^/]+\/)*|(?!crds\/(?:templates|charts)\/))(crds\/.*)$/;

/** One file of a `crds/` folder, or one document of a template. */
interface Section {
  readonly origin: string;
  readonly text: string;
}

type Parsed = readonly [part: keyof Rendering, objects: readonly ManifestObject[]];

/** Reads the renders of one chart. Most of their text is the same each time, and is parsed only once. */
export function renderingReader(chart: ChartContents): (output: string) => Rendering {
  const known = new Map<string, Parsed>();
  return (output) => {
    const parts: Record<keyof Rendering, ManifestObject[]> = { crds: [], objects: [], hooks: [] };
    for (const section of sectionsOf(output, chart)) {
      const key = sha256(`${section.origin}\n${section.text}`);
      const [part, objects] = known.get(key) ?? parse(section);
      known.set(key, [part, objects]);
      // Some steps tell objects apart by identity, and a template may render the same one twice.
      parts[part].push(...objects.map((found) => ({ ...found, object: { ...found.object } })));
    }
    return {
      crds: withoutRepeatedKeys(parts.crds),
      objects: withoutRepeatedKeys(parts.objects),
      hooks: withoutRepeatedKeys(parts.hooks),
    };
  };
}

function parse(section: Section): Parsed {
  if (IN_CRDS.test(section.origin)) return ["crds", objectsIn(section)];
  const hook = hookIn(section);
  if (hook === undefined) return ["objects", objectsIn(section)];
  if (!RUN_EVENT.test(annotationOf(hook, HOOK) ?? "")) return ["hooks", []];
  const name = textAt(hook, "metadata", "name") || textAt(hook, "metadata", "generateName");
  return ["hooks", objectsIn({ ...section, text: writeYaml(mergeAt(hook, ["metadata"], { name })) })];
}

function* sectionsOf(output: string, chart: ChartContents): Generator<Section> {
  const heading = /^---\n# Source: (.*)\n/gm;
  for (let found = heading.exec(output); found; ) {
    const origin = found[1] ?? "";
    const start = heading.lastIndex;
    // Helm prints a file of crds/ whole, and one that was made with `helm template` has headings of its own.
    const path = IN_CRDS.exec(origin)?.[1];
    const files = path === undefined ? [] : chartsIn(chart).map(({ files }) => textOf(files.get(path)));
    heading.lastIndex += Math.max(
      0,
      ...files.filter((text) => output.startsWith(text, start)).map(({ length }) => length),
    );
    found = heading.exec(output);
    yield { origin, text: output.slice(start, found?.index) };
  }
}

function hookIn({ origin, text }: Section): Fields | undefined {
  const value = text.includes(HOOK) ? readYaml(text, origin)[0]?.value : undefined;
  return isFields(value) && annotationOf(value, HOOK) !== undefined ? value : undefined;
}

function objectsIn({ origin, text }: Section): ManifestObject[] {
  return readManifest(Buffer.from(text), origin).map((found) => ({ ...found, origin }));
}

/** The files of a chart and of its subcharts, from a folder or an archive. */
import { readFile, stat } from "node:fs/promises";
import { join, posix } from "node:path";
import { gunzipSync } from "node:zlib";
import { codeOf, Failure, messageOf } from "../../errors/failure";
import type { LocalChart } from "./chart";
import { chartFiles } from "./folder";
import { tarFiles } from "./tar";

export interface ChartContents {
  /** Where it lies in the top chart, for messages: empty, or such as `charts/cache/`. */
  readonly prefix: string;
  /** By their path in this chart. */
  readonly files: ReadonlyMap<string, Buffer>;
  readonly subcharts: readonly ChartContents[];
}

/** Helm's own limit for an unpacked chart. */
const LARGEST_BYTES = 100 * 2 ** 20;

interface Budget {
  bytes: number;
}

export async function readChart(addon: string, { path }: LocalChart): Promise<ChartContents> {
  const budget = { bytes: LARGEST_BYTES };
  try {
    const isFolder = (await stat(path)).isDirectory();
    const files = isFolder ? await readFolder(path) : unpack(await readFile(path), budget);
    if (!files.has("Chart.yaml")) throw new RangeError("it has no Chart.yaml");
    return withSubcharts("", files, budget);
  } catch (error) {
    if (error instanceof Failure) throw error;
    const isTooLarge = codeOf(error) === "ERR_BUFFER_TOO_LARGE";
    const cause = isTooLarge ? "it unpacks to more than 100 MiB, which is Helm's limit" : messageOf(error);
    throw new Failure(
      "bad-input",
      `Cannot read the chart of ${addon} at ${path}: ${cause}.`,
      `check that addons.${addon}.chart names a chart's folder, or an archive that helm package made.`,
    );
  }
}

/** The chart, and its subcharts at every depth. */
export function chartsIn(chart: ChartContents): ChartContents[] {
  return [chart, ...chart.subcharts.flatMap(chartsIn)];
}

/** As Helm reads a file: UTF-8, without a byte order mark. */
export function textOf(bytes: Buffer | undefined): string {
  return new TextDecoder().decode(bytes);
}

async function readFolder(folder: string): Promise<Map<string, Buffer>> {
  const files = new Map<string, Buffer>();
  for (const path of (await chartFiles(folder, folder)).sort()) files.set(path, await readFile(join(folder, path)));
  return files;
}

function unpack(archive: Buffer, budget: Budget): Map<string, Buffer> {
  const tar = gunzipSync(archive, { maxOutputLength: Math.max(1, budget.bytes) });
  budget.bytes -= tar.length;
  const inChart = (name: string): string => posix.normalize(name.split(/[\\/]/).slice(1).join("/"));
  return new Map([...tarFiles(tar)].map(([name, bytes]) => [inChart(name), bytes]));
}

function withSubcharts(prefix: string, all: ReadonlyMap<string, Buffer>, budget: Budget): ChartContents {
  const files = new Map<string, Buffer>();
  const inner = new Map<string, Map<string, Buffer>>();
  for (const [path, bytes] of all) {
    const [, name, rest] = /^charts\/([^/]+)(?:\/(.+))?$/.exec(path) ?? [];
    if (name === undefined) files.set(path, bytes);
    // Helm passes over a subchart whose name starts with one of these.
    else if (/^[._]/.test(name)) continue;
    else if (rest !== undefined) inner.set(name, (inner.get(name) ?? new Map<string, Buffer>()).set(rest, bytes));
    else if (name.endsWith(".tgz")) inner.set(name, unpack(bytes, budget));
  }
  const subcharts = [...inner].map(([name, own]) => withSubcharts(`${prefix}charts/${name}/`, own, budget));
  return { prefix, files, subcharts };
}

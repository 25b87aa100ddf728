/** What a person at a terminal is told of the open waits, and when. Rows can only be added, so each notice repeats them all. */
import type { OpenWait } from "../cluster/wait/wait";

/** With Pulumi's own margin, a row then fits a terminal of 80 columns. */
const WIDTH = 70;
/** What a terminal of 30 rows has left beside Pulumi's header and footer. */
const SCREEN_ROWS = 22;
const MOST_ROWS = 200;
const MOST_DETAIL_ROWS = 6;
/** Shorter waits are not worth a notice. */
const PATIENCE_MS = 5000;
const SHORTEST_DETAIL_GAP_MS = 15_000;

export class WaitNotices {
  private since = new Map<string, number>();
  private last = { waits: [] as readonly OpenWait[], at: -Infinity };

  /** The rows to add now, if any. `now` is in milliseconds, and `time` is the time of day for the heading. */
  next(open: readonly OpenWait[], now: number, time: string): string[] {
    this.since = new Map(open.map(({ subject }) => [subject, this.since.get(subject) ?? now]));
    const ageOf = ({ subject }: OpenWait): number => now - (this.since.get(subject) ?? now);
    const waits = open.filter((wait) => ageOf(wait) >= PATIENCE_MS);
    const differsIn = (...keys: (keyof OpenWait)[]): boolean =>
      JSON.stringify(waits, keys) !== JSON.stringify(this.last.waits, keys);
    // A detail may hold a count or a time, so it is repeated ever less often.
    const detailGap = Math.max(SHORTEST_DETAIL_GAP_MS, Math.min(...waits.map(ageOf)) / 4);
    if (!differsIn("subject", "remedy") && !(differsIn("detail") && now - this.last.at >= detailGap)) return [];
    this.last = { waits, at: now };
    return waits.length > 0 ? [`── ${time} ──`, ...describe(waits)] : [`── ${time} ── That wait has ended.`];
  }
}

/** The screen shows the last rows, so the waits that ask something of the reader come last, and lose their details first. */
function describe(waits: readonly OpenWait[]): string[] {
  const ordered = [...waits.filter(({ remedy }) => !remedy), ...waits.filter(({ remedy }) => remedy)];
  const versions = [MOST_DETAIL_ROWS, 2, 0].map((detailRows) => ordered.flatMap((wait) => rowsOf(wait, detailRows)));
  const rows = versions.find(({ length }) => length < SCREEN_ROWS);
  if (rows) return rows;
  const shortest = versions.at(-1) ?? [];
  const cut =
    shortest.length > MOST_ROWS ? ["Some rows are left out. With --non-interactive, every wait is logged."] : [];
  return [...cut, ...shortest.slice(-MOST_ROWS), "There is more above. Scroll with the arrow keys."];
}

function rowsOf({ subject, detail, remedy }: OpenWait, detailRows: number): string[] {
  const details = detail.split("\n").flatMap((line) => wrap(line, "  ", "    "));
  const shown = details.slice(0, detailRows);
  if (shown.length > 0 && shown.length < details.length) shown.push(`${shown.pop()} …`);
  return [
    ...wrap(`Waiting for ${subject}`, "", "    "),
    ...shown,
    ...(remedy ? wrap(`If this lasts: ${remedy}`, "  ", "    ") : []),
  ];
}

/** Breaks between clauses where it can, so that a DNS record stays on one row. It never breaks a word. */
function wrap(text: string, first: string, later: string): string[] {
  const clauses = text.replace(/\p{Cc}/gu, " ").split(/(?<=[,;:]) /);
  const pieces = clauses.flatMap((clause) => (later.length + clause.length > WIDTH ? clause.split(" ") : [clause]));
  const rows: string[] = [];
  for (const piece of pieces) {
    const row = rows.at(-1);
    if (row !== undefined && row.length + 1 + piece.length <= WIDTH) rows[rows.length - 1] = `${row} ${piece}`;
    else rows.push(`${row === undefined ? first : later}${piece}`);
  }
  return rows;
}

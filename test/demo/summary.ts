/** A row of up to 76 characters, which with its indent fits a terminal of 80 columns. A longer word is cut. */
const ROW = /.{1,76}(?= |$)|\S{76}/g;

/** The demo's last words: each section's title, and its lines. */
export function formatSummary(sections: Record<string, readonly string[]>): string {
  const rowsOf = (line: string) => (line.match(ROW) ?? []).map((row, at) => (at ? `    ${row.trim()}` : `  ${row}`));
  return Object.entries(sections)
    .flatMap(([title, lines]) => ["", `== ${title}`, ...lines.flatMap(rowsOf)])
    .join("\n");
}

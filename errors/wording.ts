/** The parts of which error messages are made. */
import { closest, distance } from "fastest-levenshtein";

const LONGEST_LIST = 10;

export function indentedList(lines: readonly string[]): string {
  const more = lines.length > LONGEST_LIST ? [`and ${lines.length - LONGEST_LIST} more`] : [];
  return [...lines.slice(0, LONGEST_LIST), ...more].map((line) => `  ${line}`).join("\n");
}

export function nearest(word: string, known: readonly string[]): string | undefined {
  if (known.length === 0) return undefined;
  const best = closest(word, known);
  const near = distance(word.toLowerCase(), best.toLowerCase()) <= Math.max(2, word.length / 3);
  return near ? best : known.find((name) => name.startsWith(word));
}

/** The command that lets an object go, for a message that leaves it to the user. */
export function dropFinalizersCommand(resource: string, name: string, namespace?: string): string {
  const target = [resource, name, ...(namespace ? ["-n", namespace] : [])];
  return `kubectl patch ${target.map(shellWord).join(" ")} --type merge -p '{"metadata":{"finalizers":null}}'`;
}

/** A role's name may hold any character. */
function shellWord(text: string): string {
  return /^[\w.:-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

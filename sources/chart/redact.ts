/** Takes secret values out of Helm's errors, which quote the value that a schema or a template refused. */
import type { Fields } from "../../kube/fields";

/** Any run of this many characters of a secret is hidden, since a template may have cut, wrapped or escaped the rest. */
const RUN = 6;
const MARK = "[secret]";

export function withoutSecrets(text: string, secrets: Fields): string {
  const forms = new Set(leavesOf(secrets).flatMap(formsOf).filter(Boolean).map(folded));
  const runs = new Set([...forms].flatMap(runsOf));
  const searched = folded(text);
  const hidden = new Uint8Array(text.length);
  for (const [at, run] of runsOf(searched).entries()) if (runs.has(run)) hidden.fill(1, at, at + RUN);
  for (const form of [...forms].filter(({ length }) => length < RUN)) {
    for (let at = searched.indexOf(form); at >= 0; at = searched.indexOf(form, at + 1)) {
      // One or two letters are a part of many words.
      const inWord = /\w/.test((searched[at - 1] ?? "") + (searched[at + form.length] ?? ""));
      if (form.length > 2 || !inWord) hidden.fill(1, at, at + form.length);
    }
  }
  return text.replace(/./gs, (character, at: number) => (hidden[at] ? (hidden[at - 1] ? "" : MARK) : character));
}

/** In small letters, and of the same length. */
function folded(text: string): string {
  return text.replace(/[A-Z]/g, (letter) => letter.toLowerCase());
}

function runsOf(text: string): string[] {
  return Array.from({ length: text.length - RUN + 1 }, (_, at) => text.slice(at, at + RUN));
}

function leavesOf(value: unknown): string[] {
  if (typeof value === "object") return Object.values(value ?? {}).flatMap(leavesOf);
  if (typeof value !== "number") return [String(value)];
  // Go prints a large number as 1.234567e+06, and the schema's validator as 1,234,567.
  return [String(value), value.toExponential().replace(/e([-+])(\d)$/, "e$10$2"), value.toLocaleString("en-US")];
}

function formsOf(secret: string): string[] {
  const bytes = Buffer.from(secret);
  const escaped = JSON.stringify(secret).slice(1, -1);
  const unicodeEscape = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  // Inside a longer text, a value's base64 depends on its position.
  const shifted = [1, 2].map((skipped) => bytes.subarray(skipped).toString("base64"));
  return [
    secret,
    ...secret.split("\n").map((line) => line.trim()),
    escaped,
    JSON.stringify(escaped).slice(1, -1),
    escaped.replace(/[<>&]/g, unicodeEscape),
    escaped.replaceAll('\\"', '"').replaceAll("'", "\\'"),
    secret.replaceAll("'", "''"),
    new URLSearchParams({ "": secret }).toString().slice(1),
    bytes.toString("base64"),
    ...shifted.filter(({ length }) => length >= RUN),
  ];
}

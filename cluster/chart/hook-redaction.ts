/** Takes a revision's secret values out of what a hook logged, which may be a part of one, or another encoding. Pure. */
import { isUtf8 } from "node:buffer";
import { fieldsAt } from "../../kube/fields";
import { groupKind, type KubeObject } from "../../kube/object";
import { withoutSecretsOf } from "../../plan/chart/landings";
import type { RecordContent } from "../../plan/chart/record";
import { PLACEHOLDER } from "../../plan/secret-text";

/** Anything shorter is hidden only as a whole word, and only where the user gave it as a secret. */
const SHORTEST_VALUE = 4;
const SHORTEST_PART = 6;
/** A word that no `=` or `:` follows, which would make it a key. */
const UNKEYED_WORD = /(?<![^\s=:,;"'@/&?])[^\s=:,;"'@/&?]+(?![^\s,;"'@/&?]|["']:)/g;
/** All that follows a key, since a password may itself hold a separator. */
const KEYED_VALUE = /[=:]\s*["']?(.+?)["']?,?$/;

export type Redact = (text: string) => string;

export function redactorOf({ revision, finishedHooks }: RecordContent): Redact {
  const rendered = [...revision.objects, ...revision.hooks].map(({ object }) => object);
  const values = [
    ...revision.secretFields.map(({ value }) => String(value)),
    ...[...rendered, ...finishedHooks].filter((object) => groupKind(object) === "Secret").flatMap(dataOf),
  ];
  const forms = [...new Set([...new Set(values)].flatMap(formsOf))];
  return (text) => withoutSecretsOf(revision, hide(text, forms));
}

function dataOf(secret: KubeObject): string[] {
  const textsIn = (field: string): string[] =>
    Object.values(fieldsAt(secret, field)).filter((value) => typeof value === "string");
  const decoded = textsIn("data").map((value) => Buffer.from(value, "base64"));
  return [...textsIn("stringData"), ...textsIn("data"), ...decoded.filter((bytes) => isUtf8(bytes)).map(String)];
}

/** A field may be an argument, a URL or a whole file, of which a program logs only the password. */
function formsOf(value: string): string[] {
  const lines = value.split("\n").map((line) => line.trim());
  const parts = lines.flatMap((line) => [...(line.match(UNKEYED_WORD) ?? []), KEYED_VALUE.exec(line)?.[1] ?? ""]);
  return [
    ...[value, ...lines].filter(({ length }) => length >= SHORTEST_VALUE),
    ...parts.filter(({ length }) => length >= SHORTEST_PART),
  ].flatMap((text) => {
    const bytes = Buffer.from(text);
    return [text, JSON.stringify(text).slice(1, -1), encodeURIComponent(bytes.toString()), bytes.toString("base64")];
  });
}

/** Marks every match before it replaces any, so that secrets which overlap leave nothing of each other. */
function hide(text: string, forms: readonly string[]): string {
  const hidden = new Uint8Array(text.length);
  for (const form of forms) {
    for (let at = text.indexOf(form); at >= 0; at = text.indexOf(form, at + 1)) hidden.fill(1, at, at + form.length);
    // A long log is cut off, perhaps within a secret.
    const start = form.slice(0, SHORTEST_PART);
    for (let at = text.indexOf(start, text.length - form.length); at >= 0; at = text.indexOf(start, at + 1)) {
      if (form.startsWith(text.slice(at))) hidden.fill(1, at);
    }
  }
  return text.replace(/./gs, (unit, at: number) => (!hidden[at] ? unit : hidden[at - 1] ? "" : PLACEHOLDER));
}

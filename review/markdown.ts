/**
 * All text from a preview goes through `code` or `block`, so that Markdown, HTML and @mentions in it have no effect.
 */
import { NOT_KNOWN_YET } from "../config/azure/values";
import type { FieldChange } from "./field-changes";
import { Hidden } from "./secrets";

const LONGEST_NAME = 300;
const LONGEST_VALUE = 160;
const LONGEST_MESSAGE = 2000;

/** Control and invisible characters could end a line, or reorder it on screen. */
function visible(text: string): string {
  return text.replace(/[\p{C}\p{Zl}\p{Zp}]/gu, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
}

function cut(text: string, longest: number): string {
  return text.length > longest ? `${text.slice(0, longest)}…` : text;
}

function fenceFor(text: string, shortest: number): string {
  return "`".repeat(Math.max(shortest, ...(text.match(/`+/g) ?? []).map(({ length }) => length + 1)));
}

export function code(raw: string): string {
  const text = visible(cut(raw, LONGEST_NAME)) || '""';
  const fence = fenceFor(text, 1);
  const space = text.includes("`") ? " " : "";
  return `${fence}${space}${text}${space}${fence}`;
}

export function block(message: string): string {
  const text = cut(message.trim().replaceAll("\t", "  "), LONGEST_MESSAGE).split("\n").map(visible).join("\n");
  const fence = fenceFor(text, 3);
  return `${fence}text\n${text}\n${fence}`;
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

export function codeList(names: readonly string[], most = 30): string {
  const rest = names.length > most ? ` and ${names.length - most} more` : "";
  return names.slice(0, most).map(code).join(", ") + rest;
}

/** `` `spec.replicas`: `1` → `2` `` */
export function fieldLine({ path, before, after }: FieldChange): string {
  // If either value is a secret, the other probably is too, so both are hidden.
  const isEitherHidden = before instanceof Hidden || after instanceof Hidden;
  if (isEitherHidden && before !== undefined && after !== undefined) return `${code(path)}: changed (hidden)`;
  const [was, is] = [textOf(before), textOf(after)];
  // Long values are shown from just before their first difference.
  let same = 0;
  while (same < was.length && was[same] === is[same]) same++;
  const from = Math.max(was.length, is.length) > LONGEST_VALUE && same > 60 ? same - 40 : 0;
  const show = (value: unknown, text: string): string => {
    if (value === undefined) return "(none)";
    if (value instanceof Hidden) return "(hidden)";
    if (value === NOT_KNOWN_YET) return "(known after up)";
    return code(cut(`${from > 0 ? "…" : ""}${text.slice(from)}`, LONGEST_VALUE));
  };
  return `${code(path)}: ${show(before, was)} → ${show(after, is)}`;
}

/** Text is quoted only where it could be taken for something else. */
function textOf(value: unknown): string {
  const plain = typeof value === "string" && /^(?!(true|false|null|[-.\d]+)$)[!-~]+$/.test(value);
  return plain ? value : (JSON.stringify(value) ?? "").replaceAll(NOT_KNOWN_YET, "(known after up)");
}

import { isUtf8 } from "node:buffer";
import { Failure } from "../errors/failure";

/** Decodes a file as editors and shells save it: UTF-8, or UTF-16 with a byte order mark as PowerShell's `>` writes. */
export function decodeText(bytes: Uint8Array, file: string): string {
  const mark = Buffer.from(bytes.subarray(0, 2)).toString("hex");
  const encoding = { fffe: "utf-16le", feff: "utf-16be" }[mark] ?? "utf-8";
  const text = new TextDecoder(encoding).decode(bytes).replace(/\r\n?/g, "\n");
  const damaged = encoding === "utf-8" && !isUtf8(bytes) ? text.indexOf("\uFFFD") : text.indexOf("\0");
  if (damaged < 0) return text;
  const line = text.slice(0, damaged).split("\n").length;
  throw new Failure(
    "bad-input",
    `${file}:${line} is not UTF-8 text, nor UTF-16 with a byte order mark.`,
    "save it as UTF-8.",
  );
}

import { createHash } from "node:crypto";
import { type Fields, isFields } from "./fields";

export function sha256(content: string | Uint8Array): string {
  return createHash("sha256").update(content).digest("hex");
}

/** A digest of JSON that does not depend on the order of keys. */
export function digestOf(value: unknown): string {
  return sha256(JSON.stringify(value, (_key, item: unknown) => (isFields(item) ? sorted(item) : item)));
}

/** A CRD has many thousand maps, and most are in order already. */
function sorted(fields: Fields): Fields {
  const isInOrder = Object.keys(fields).every((key, index, keys) => (keys[index - 1] ?? "") <= key);
  return isInOrder ? fields : Object.fromEntries(Object.entries(fields).sort(([a], [b]) => (a < b ? -1 : 1)));
}

import { createHash } from "node:crypto";
import { isFields } from "./fields";

export function sha256(content: string | Uint8Array): string {
  return createHash("sha256").update(content).digest("hex");
}

/** A digest of JSON that does not depend on the order of keys. */
export function digestOf(value: unknown): string {
  return sha256(
    JSON.stringify(value, (_key, item: unknown) =>
      isFields(item) ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1))) : item,
    ),
  );
}

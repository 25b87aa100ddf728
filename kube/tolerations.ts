import { numberAt, textAt } from "./fields";

export interface Toleration {
  readonly key?: string;
  readonly operator?: "Equal" | "Exists";
  readonly value?: string;
  readonly effect?: "NoSchedule" | "PreferNoSchedule" | "NoExecute";
  readonly tolerationSeconds?: number;
}

export interface Taint {
  readonly key: string;
  readonly value?: string;
  readonly effect: string;
}

/** Kubernetes' own matching rule. The toleration is read from a manifest, so its shape is not trusted. */
export function tolerates(toleration: unknown, taint: Taint): boolean {
  const key = textAt(toleration, "key");
  const effect = textAt(toleration, "effect");
  if ((key && key !== taint.key) || (effect && effect !== taint.effect)) return false;
  const value = textAt(toleration, "value") ?? "";
  switch (textAt(toleration, "operator") || "Equal") {
    case "Exists":
      return true;
    case "Equal":
      return value === (taint.value ?? "");
    case "Gt":
      return Number.parseInt(taint.value ?? "", 10) > Number.parseInt(value, 10);
    case "Lt":
      return Number.parseInt(taint.value ?? "", 10) < Number.parseInt(value, 10);
    default:
      return false;
  }
}

/** Whether `existing` tolerates every taint that `wanted` does, and for as long. */
export function covers(existing: unknown, wanted: Toleration): boolean {
  if (wanted.operator === "Exists" && textAt(existing, "operator") !== "Exists") return false;
  if ((numberAt(existing, "tolerationSeconds") ?? Infinity) < (wanted.tolerationSeconds ?? Infinity)) return false;
  return tolerates(existing, { key: wanted.key ?? "", value: wanted.value, effect: wanted.effect ?? "" });
}

export function formatTaint({ key, value, effect }: Taint): string {
  return `${key}${value ? `=${value}` : ""}:${effect}`;
}

import { groupKind, type KubeObject } from "../object";
import { CLOUDNATIVE_PG_KINDS } from "./cloudnative-pg";
import type { CustomKind } from "./descriptor";
import { OPENTELEMETRY_KINDS } from "./opentelemetry";
import { PROMETHEUS_KINDS } from "./prometheus";

const TABLE: readonly CustomKind[] = [...PROMETHEUS_KINDS, ...OPENTELEMETRY_KINDS, ...CLOUDNATIVE_PG_KINDS];

export function builtInKindOf(resource: KubeObject): CustomKind | undefined {
  return TABLE.find((kind) => kind.groupKind === groupKind(resource));
}

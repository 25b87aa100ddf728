import { kustomizeKind } from "./kustomize";
import { localKind } from "./local";
import { urlKind } from "./url";

export const SOURCE_KINDS = [urlKind, localKind, kustomizeKind] as const;

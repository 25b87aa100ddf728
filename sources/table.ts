import { localKind } from "./local";
import { urlKind } from "./url";

export const SOURCE_KINDS = [urlKind, localKind] as const;

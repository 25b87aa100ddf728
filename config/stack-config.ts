import { Failure } from "../errors/failure";
import { nearest } from "../errors/wording";
import type { Fields } from "../kube/fields";
import { SETTING_NAMES } from "./settings";

export const NAMESPACE = "cluster-addons:";

/** Picks our settings out of a stack's whole config. */
export function settingsIn(config: Fields, project?: string): Fields {
  refuseMisplacedKeys(Object.keys(config), project);
  return settingsOnly(config);
}

/** As `settingsIn`, for a config that is only looked at, and not deployed. */
export function settingsOnly(config: Fields): Fields {
  return Object.fromEntries(
    Object.entries(config)
      .filter(([key]) => key.startsWith(NAMESPACE))
      .map(([key, value]) => [key.slice(NAMESPACE.length), key === `${NAMESPACE}kubeconfig` ? value : decode(value)])
      // Pulumi hands over a key with nothing after its colon as empty text.
      .filter(([, value]) => value !== "" && value !== null),
  );
}

/** Pulumi takes any namespace, so a misspelt namespace would hide a whole section from us, and the run would delete what that section deployed. */
function refuseMisplacedKeys(keys: readonly string[], project: string | undefined): void {
  const misplaced = keys.filter((key) => {
    const [namespace = "", name = ""] = key.split(":");
    const meantForUs = namespace === project || nearest(`${namespace}:`, [NAMESPACE]) !== undefined;
    return meantForUs && !key.startsWith(NAMESPACE) && [...SETTING_NAMES, "extends"].includes(name);
  });
  if (misplaced.length === 0) return;
  throw new Failure(
    "bad-input",
    `${misplaced.join(", ")} would be ignored. Nothing was changed.`,
    `write ${misplaced.map((key) => key.replace(/^[^:]*:/, NAMESPACE)).join(", ")}.`,
  );
}

/** Pulumi hands every value over as text: maps as JSON, and numbers and booleans as they were typed. */
function decode(value: unknown): unknown {
  if (typeof value !== "string") return value;
  try {
    return JSON.parse(value);
  } catch {
    // It is plain text, which the schema will check.
    return value;
  }
}

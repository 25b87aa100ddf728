/** The secrets in the stack's config, of any namespace, for text that Pulumi shows without masking them itself. */
import * as pulumi from "@pulumi/pulumi";
import { namesAResource, secretLeavesIn } from "../config/secret-settings";
import { settingsOnly } from "../config/stack-config";
import type { Fields } from "../kube/fields";
import { type Pattern, patternsFor } from "../plan/secret-text";
import { readOwnStackFile, secretConfigKeys } from "./own-config";

export async function configSecrets(): Promise<Pattern[]> {
  const keys = secretConfigKeys();
  if (keys.length === 0) return [];
  return secretsIn(pulumi.runtime.allConfig(), keys, (await readOwnStackFile(process.cwd())).config);
}

/** `written` is the stack file's config. Beside a secret, whatever it does not show in clear counts as secret too. */
export function secretsIn(
  config: Readonly<Record<string, string>>,
  keys: readonly string[],
  written: Fields,
): Pattern[] {
  const texts = keys.flatMap((key) => {
    // Every key is decoded as our own are.
    const name = key.slice(key.indexOf(":") + 1);
    const only = (all: Fields): Fields => settingsOnly({ [`cluster-addons:${name}`]: all[key] });
    const leaves = secretLeavesIn(only(config), [name], only(written));
    const hidden = leaves.filter((leaf) => leaf.certain || !namesAResource(leaf));
    return [config[key] ?? "", ...hidden.map(({ value }) => String(value))];
  });
  return patternsFor(texts);
}

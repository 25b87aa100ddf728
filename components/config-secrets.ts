/** The secrets in the stack's config, of any namespace, for text that Pulumi shows without masking them itself. */
import { existsSync } from "node:fs";
import * as pulumi from "@pulumi/pulumi";
import * as z from "zod";
import { configIn, readPulumiFile } from "../config/pulumi-file";
import { namesAResource, secretLeavesIn } from "../config/secret-settings";
import { settingsOnly } from "../config/stack-config";
import type { Fields } from "../kube/fields";
import { type Pattern, patternsFor } from "../plan/secret-text";

export async function configSecrets(): Promise<Pattern[]> {
  const keys =
    z
      .array(z.string())
      .nullable()
      .parse(JSON.parse(process.env.PULUMI_CONFIG_SECRET_KEYS || "[]")) ?? [];
  if (keys.length === 0) return [];
  const file = `Pulumi.${pulumi.getStack()}.yaml`;
  const written = existsSync(file) ? configIn(await readPulumiFile(file), pulumi.getProject()) : {};
  return secretsIn(pulumi.runtime.allConfig(), keys, written);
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

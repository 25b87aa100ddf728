/** What the SDK does not tell of the running stack's config: how it is written, and which keys hold secrets. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import * as pulumi from "@pulumi/pulumi";
import * as z from "zod";
import { configIn, readPulumiFile } from "../config/pulumi-file";
import { type Fields, textAt } from "../kube/fields";

/** The SDK reads this too, but has no public way to ask. */
export function secretConfigKeys(): string[] {
  const keys = z.array(z.string()).nullable();
  return keys.parse(JSON.parse(process.env.PULUMI_CONFIG_SECRET_KEYS || "[]")) ?? [];
}

/** The config in the stack's usual file. None, where there is no such file. */
export async function readOwnStackFile(folder: string): Promise<{ file: string; config: Fields; spelled: Fields }> {
  const extension = ["yaml", "yml", "json"].find((ending) => existsSync(join(folder, `Pulumi.${ending}`)));
  const project = extension && (await readPulumiFile(join(folder, `Pulumi.${extension}`))).value;
  const file = `Pulumi.${pulumi.getStack()}.${extension ?? "yaml"}`;
  const path = join(folder, textAt(project, "stackConfigDir") ?? "", file);
  const read = existsSync(path) ? await readPulumiFile(path, file) : undefined;
  return {
    file,
    config: configIn(read?.value, pulumi.getProject()),
    spelled: configIn(read?.spelled, pulumi.getProject()),
  };
}

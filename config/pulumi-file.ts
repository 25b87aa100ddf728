/** Reads a stack file or a project file as Pulumi would, without Pulumi. */
import { readFile, stat } from "node:fs/promises";
import { Failure, messageOf } from "../errors/failure";
import { type Fields, fieldsAt } from "../kube/fields";
import { decodeText } from "../kube/text";
import { PULUMI_SCHEMA, readYaml } from "../kube/yaml";

const LARGEST_BYTES = 1024 * 1024;

export async function readPulumiFile(path: string): Promise<unknown> {
  let bytes: Uint8Array | undefined;
  try {
    bytes = (await stat(path)).size <= LARGEST_BYTES ? await readFile(path) : undefined;
  } catch (error) {
    throw new Failure("bad-input", `Cannot read ${path}: ${messageOf(error)}.`);
  }
  if (!bytes) throw new Failure("bad-input", `${path} is larger than 1 MiB, the limit for a stack file.`);
  const [first, second] = readYaml(decodeText(bytes, path), path, PULUMI_SCHEMA);
  if (second) throw new Failure("bad-input", `${second.origin} starts a second document.`, "keep one.");
  return first?.value;
}

/** A file's `config` section. A key with no namespace belongs to the project's. */
export function configIn(file: unknown, project: string): Fields {
  const entries = Object.entries(fieldsAt(file, "config"));
  return Object.fromEntries(entries.map(([key, value]) => [key.includes(":") ? key : `${project}:${key}`, value]));
}

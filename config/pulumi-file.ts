/** Reads a stack file or a project file as Pulumi would, without Pulumi. */
import { readFile, stat } from "node:fs/promises";
import { Failure, messageOf } from "../errors/failure";
import { type Fields, fieldsAt } from "../kube/fields";
import { decodeText } from "../kube/text";
import { PULUMI_SCHEMA, readYaml, SPELLING_SCHEMA } from "../kube/yaml";

const LARGEST_BYTES = 1024 * 1024;

export interface PulumiFile {
  readonly value: unknown;
  /** The same, with each number and each flag as the text that it was written as. */
  readonly spelled: unknown;
}

/** `name` is the file's name in messages. */
export async function readPulumiFile(path: string, name = path): Promise<PulumiFile> {
  let bytes: Uint8Array | undefined;
  try {
    bytes = (await stat(path)).size <= LARGEST_BYTES ? await readFile(path) : undefined;
  } catch (error) {
    throw new Failure("bad-input", `Cannot read ${name}: ${messageOf(error)}.`);
  }
  if (!bytes) throw new Failure("bad-input", `${name} is larger than 1 MiB, the limit for a stack file.`);
  const text = decodeText(bytes, name);
  const [first, second] = readYaml(text, name, PULUMI_SCHEMA);
  if (second) throw new Failure("bad-input", `${second.origin} starts a second document.`, "keep one.");
  return { value: first?.value, spelled: readYaml(text, name, SPELLING_SCHEMA)[0]?.value };
}

/** A file's `config` section. A key with no namespace belongs to the project's. */
export function configIn(file: unknown, project: string): Fields {
  const entries = Object.entries(fieldsAt(file, "config"));
  return Object.fromEntries(entries.map(([key, value]) => [key.includes(":") ? key : `${project}:${key}`, value]));
}

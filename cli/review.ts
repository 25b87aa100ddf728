import { createReadStream } from "node:fs";
import { Failure, messageOf } from "../errors/failure";
import { decodeText } from "../kube/text";
import { parsePreview } from "../review/preview";
import { type Review, reviewOf } from "../review/review";

const LARGEST_MIB = 64;

/** Reviews the output of `pulumi preview --json`. With no file, or `-`, it comes from standard input. */
export async function reviewPreview(file: string | undefined): Promise<Review> {
  const piped = file === undefined || file === "-";
  if (piped && process.stdin.isTTY) {
    throw new Failure("bad-input", "review has no preview to read.", "name a file, or pipe pulumi preview --json in.");
  }
  const origin = piped ? "Standard input" : file;
  const bytes = await readLimited(piped ? process.stdin : createReadStream(file), origin);
  return reviewOf(parsePreview(decodeText(bytes, origin), origin));
}

/** Counts as it reads, because a pipe has no size. */
async function readLimited(stream: AsyncIterable<Uint8Array>, origin: string): Promise<Uint8Array> {
  const chunks: Uint8Array[] = [];
  let room = LARGEST_MIB * 1024 * 1024;
  try {
    for await (const chunk of stream) {
      room -= chunk.length;
      if (room < 0) break;
      chunks.push(chunk);
    }
  } catch (error) {
    throw new Failure("bad-input", `${origin} cannot be read: ${messageOf(error)}.`);
  }
  if (room < 0) throw new Failure("bad-input", `${origin} is larger than ${LARGEST_MIB} MiB, the limit for a preview.`);
  return Buffer.concat(chunks);
}

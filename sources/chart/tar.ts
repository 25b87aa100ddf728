/** The plain files of a tar archive, in memory. */

const BLOCK = 512;

export function tarFiles(tar: Buffer): Map<string, Buffer> {
  const files = new Map<string, Buffer>();
  let longName: string | undefined;
  for (let at = 0; at + BLOCK <= tar.length && tar[at] !== 0; ) {
    const field = (start: number, length: number): string => untilNul(tar.subarray(at + start, at + start + length));
    const size = Number.parseInt(field(124, 12), 8);
    if (!(size >= 0 && at + BLOCK + size <= tar.length)) throw new RangeError("it is cut short, or is no tar archive");
    const body = tar.subarray(at + BLOCK, at + BLOCK + size);
    const type = field(156, 1);
    // A long name comes in an entry of its own, before the file: L in GNU's format, and x in POSIX's.
    if (type === "L") longName = untilNul(body);
    else if (type === "x") longName = /^\d+ path=(.*)$/m.exec(String(body))?.[1];
    else {
      const prefix = field(257, 6) === "ustar" ? field(345, 155) : "";
      if (type === "0" || type === "") files.set(longName ?? (prefix ? `${prefix}/` : "") + field(0, 100), body);
      longName = undefined;
    }
    at += BLOCK * (1 + Math.ceil(size / BLOCK));
  }
  return files;
}

function untilNul(bytes: Buffer): string {
  const end = bytes.indexOf(0);
  return bytes.toString("utf8", 0, end < 0 ? undefined : end);
}

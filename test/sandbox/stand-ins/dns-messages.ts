// Part of the DNS stand-in: as much of the wire format (RFC 1035) as one question and its answers need.
const HEADER_BYTES = 12;
const CLASS_INTERNET = 1;

export const RECORD_TYPES = { A: 1, NS: 2, CNAME: 5, SOA: 6, AAAA: 28, CAA: 257 };
const REPLY_CODES = { NOERROR: 0, NXDOMAIN: 3, REFUSED: 5 };

export interface Question {
  name: string;
  type: number;
  /** Where the question ends in the message. */
  end: number;
}

export interface Answer {
  name: string;
  type: keyof typeof RECORD_TYPES;
  value: string;
}

export interface Reply {
  code?: keyof typeof REPLY_CODES;
  authoritative?: boolean;
  /** From a resolver. */
  recursive?: boolean;
  /** Of every record. */
  ttl?: number;
  answers?: Answer[];
  authority?: Answer[];
  additional?: Answer[];
}

export function readQuestion(query: Buffer): Question {
  const labels: string[] = [];
  let offset = HEADER_BYTES;
  for (let length = query.readUInt8(offset); length > 0; length = query.readUInt8(offset)) {
    labels.push(query.toString("ascii", offset + 1, offset + 1 + length));
    offset += length + 1;
  }
  return { name: labels.join(".").toLowerCase(), type: query.readUInt16BE(offset + 1), end: offset + 5 };
}

/** A resolver's reply. Without `nameExists` it is NXDOMAIN. */
export function writeReply(query: Buffer, question: Question, answers: Answer[], nameExists: boolean): Buffer {
  return writeMessage(query, question, { answers, recursive: true, code: nameExists ? "NOERROR" : "NXDOMAIN" });
}

export function writeMessage(query: Buffer, question: Question, reply: Reply): Buffer {
  const { code = "NOERROR", ttl = 0, answers = [], authority = [], additional = [] } = reply;
  const [isReply, authoritative, recursionDesired, recursionAvailable] = [0x8000, 0x0400, 0x0100, 0x0080];
  const flags =
    isReply |
    (reply.authoritative ? authoritative : 0) |
    (query.readUInt16BE(2) & recursionDesired) |
    (reply.recursive ? recursionAvailable : 0) |
    REPLY_CODES[code];
  const header = words(query.readUInt16BE(0), flags, 1, answers.length, authority.length, additional.length);
  const records = [...answers, ...authority, ...additional].map((record) => writeAnswer(record, ttl));
  return Buffer.concat([header, query.subarray(HEADER_BYTES, question.end), ...records]);
}

/** Over TCP, a message is preceded by its length. */
export const withLength = (message: Buffer) => Buffer.concat([words(message.length), message]);

function writeAnswer({ name, type, value }: Answer, ttl: number): Buffer {
  const writers = { A: writeIPv4, AAAA: writeIPv6, CNAME: writeName, NS: writeName, SOA: writeSoa, CAA: writeCaa };
  const data = withLength(writers[type](value));
  return Buffer.concat([writeName(name), words(RECORD_TYPES[type], CLASS_INTERNET), longWord(ttl), data]);
}

function writeName(name: string): Buffer {
  const labels = [...name.split(".").filter(Boolean), ""];
  return Buffer.concat(labels.flatMap((label) => [Buffer.of(label.length), Buffer.from(label, "ascii")]));
}

function writeSoa(value: string): Buffer {
  const [server = "", mailbox = "", ...numbers] = value.split(" ");
  return Buffer.concat([writeName(server), writeName(mailbox), ...numbers.map(Number).map(longWord)]);
}

function writeCaa(record: string): Buffer {
  const [, flags, tag = "", value = ""] = /^(\d+) (\w+) "(.*)"$/.exec(record) ?? [];
  if (!flags) throw new Error(`${record} is not a CAA record.`);
  return Buffer.concat([Buffer.of(Number(flags), tag.length), Buffer.from(tag + value, "ascii")]);
}

const writeIPv4 = (address: string) => Buffer.from(address.split(".").map(Number));

function writeIPv6(address: string): Buffer {
  const groupsOf = (part: string) => (part ? part.split(":").map((group) => Number.parseInt(group, 16)) : []);
  const [head = [], tail = []] = address.split("::").map(groupsOf);
  return words(...head, ...Array<number>(8 - head.length - tail.length).fill(0), ...tail);
}

const longWord = (value: number) => words(value >> 16, value & 0xffff);
const words = (...values: number[]) => Buffer.from(values.flatMap((value) => [value >> 8, value & 255]));

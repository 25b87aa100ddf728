/** A comment is read more widely than the state, so what only looks like a credential is hidden too. */
import { type Fields, isFields, textAt } from "../kube/fields";

/** Wraps a secret value, so that it can be compared but never printed. */
export class Hidden {
  constructor(readonly value?: unknown) {}

  toJSON(): string {
    return "(hidden)";
  }
}

/** What a preview has in place of a secret. */
export const PULUMI_SECRET = "[secret]";

/** The key by which Pulumi marks a secret, under --show-secrets. */
const SIGNATURE = "4dabf18193072939515e22adb298388d";

const PASSWORD = "password|passwd|passphrase|pwd|requirepass";
const WORDS = [PASSWORD, "secret", "token", "credential", "authorization", "dsn", "kubeconfig", "connection.?string"];
const KEYS = "(?:api|access|account|private|secret|signing|encryption|license|tls|ssl|ssh|client|master|shared).?key";
const WORD = `(?:${WORDS.join("|")}|${KEYS})s?`;
const SECRET_KEY = new RegExp(`${WORD}|[-_.]key(\\.pem)?$|(^|[-_.])(pass|pin|auth|creds|htpasswd|salt)$`, "i");
/** A key such as `secretName` or `tokenPath` only says where a secret is, so its value can be shown. */
const POINTER_KEY = /(^|[-_./]|secret|token|password)(name|namespace|ref|path|file)s?$|(?:keyref|filename|filepath)$/i;
const CAMEL_POINTER_KEY = /[a-z](Name|Namespace|Ref|Path|File)s?$/;
const FLAG = `-[-.\\w]{0,80}(?:${WORD}|\\bpass)`;
const SECRET_FLAG = new RegExp(`^${FLAG}$`, "i");
const ASSIGNED = new RegExp(`(?:${WORD}|_key|_pass)["']?\\s{0,9}[=:]`, "i");
/** As programs take a password in a script or a config file: `mysql -pX`, `curl -u a:X`, `requirepass X`. */
const IN_SCRIPT = new RegExp(
  `^\\s{0,20}(${PASSWORD})\\s+\\S|\\b(mysql\\w*|mariadb|mongo\\w*|sshpass|login)\\b.{0,300}\\s-p\\s?\\S|\\bredis-cli\\b.{0,300}\\s-a\\s|(^|\\s)(-u|--user)[ =]\\S{1,200}:`,
  "im",
);
/** Tokens with a recognisable prefix: a JWT, GitHub's, GitLab's, Slack's and AWS's. */
const KNOWN_TOKEN = /\b(eyJ[-\w]{8,}\.[-\w]{8,}\.|gh[pousr]_\w{20}|github_pat_|glpat-|xox[abp]-|AKIA[A-Z0-9]{16})\S*/g;

/** A copy of a resource's inputs with each secret wrapped as `Hidden`. */
export function hideSecrets(inputs: Fields = {}, type: string): Fields {
  // A Secret's data and a Command's input may hold a secret under any key, so they are hidden whole.
  const isSecret = (key: string): boolean =>
    (type === "Secret" && (key === "data" || key === "stringData")) ||
    (type.startsWith("command:") && (key === "stdin" || key === "environment"));
  const entries = Object.entries(inputs).filter(([key]) => !key.startsWith("__"));
  return Object.fromEntries(
    entries.map(([key, value]) => [key, isSecret(key) ? new Hidden(value) : walk(key, value, false)]),
  );
}

/** `inSecret` is true beneath a key such as `passwords`, where every value is a secret whatever its own key. */
function walk(key: string, value: unknown, inSecret: boolean): unknown {
  const isPointer = POINTER_KEY.test(key) || CAMEL_POINTER_KEY.test(key);
  const byKey = !isPointer && (inSecret || SECRET_KEY.test(key));
  if (Array.isArray(value)) {
    const isCommand = value.every((item) => typeof item === "string") && IN_SCRIPT.test(value.join(" "));
    return value.map((item, at) =>
      isCommand || SECRET_FLAG.test(textAt(value, at - 1) ?? "") ? new Hidden(item) : walk(key, item, inSecret),
    );
  }
  if (isFields(value)) return SIGNATURE in value ? new Hidden(value) : walkFields(key, value, byKey);
  if (typeof value === "number") return byKey ? new Hidden(value) : value;
  if (typeof value !== "string") return value;
  return byKey || looksSecret(value) || key.endsWith("last-applied-configuration") ? new Hidden(value) : value;
}

function walkFields(key: string, fields: Fields, inSecret: boolean): Fields {
  const name = textAt(fields, "name") ?? textAt(fields, "secretName");
  const walkField = (field: string, item: unknown): unknown => {
    // An environment variable or a header has its key in `name`.
    if (field === "value") return walk(name ?? textAt(fields, "key") ?? field, item, inSecret);
    // Beside a name or a path, `key` says which of a Secret's values is meant.
    if (field === "key" && name === undefined && !("path" in fields)) {
      return walk(field, item, inSecret || /tls|ssl|ssh|^(ca|cert|certificate|client|server)$/i.test(key));
    }
    return walk(field, item, inSecret && !/^(key|kind|group|defaultMode|mode|audience|expirationSeconds)$/.test(field));
  };
  return Object.fromEntries(Object.entries(fields).map(([field, item]) => [field, walkField(field, item)]));
}

function looksSecret(text: string): boolean {
  // This is how a PEM block starts in base64.
  const isKey = text.startsWith("LS0tLS1CRUdJTi") && Buffer.from(text, "base64").includes("PRIVATE KEY");
  return (
    isKey || text === PULUMI_SECRET || ASSIGNED.test(text) || IN_SCRIPT.test(text) || withoutSecrets(text) !== text
  );
}

const VALUE = `(?:"[^"]*"|'[^']*'|\\S+)`;
const AFTER_ITS_NAME = new RegExp(
  `(${WORD}=|\\bBearer |(?<!\\S)${FLAG}\\s+(?!-)|(?:${PASSWORD})s?: (?=\\S)|${WORD}\\\\?": ?(?=\\\\?"|\\d))${VALUE}`,
  "gi",
);

/** Hides only the secret parts of a message, so that the rest stays readable. */
export function withoutSecrets(text: string): string {
  return text
    .replace(/(:\/\/)[^\s/@]{1,500}@/g, "$1(hidden)@")
    .replace(/(:\/\/[^\s?"]{1,500}\?)[^\s"]+/g, "$1(hidden)")
    .replace(AFTER_ITS_NAME, "$1(hidden)")
    .replace(KNOWN_TOKEN, "(hidden)")
    .replace(/-----BEGIN [A-Z ]{0,30}PRIVATE KEY.*/s, "(hidden)");
}

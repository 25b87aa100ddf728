/** Which files Helm leaves out of a chart's folder. Where that is not sure, the file counts as a part of the chart. */

export type Ignores = (path: string, isFolder: boolean) => boolean;

/** Helm adds this rule to every chart's. */
const HIDDEN_TEMPLATES = "templates/.?*";

/** Paths are relative to the chart, with forward slashes. */
export function readHelmignore(text: string): Ignores {
  const lines = text.split("\n").map((line) => line.trim());
  // Character classes, escapes and negations are not followed. A rule with ** is Helm's to refuse.
  const plain = lines.filter((line) => line !== "" && !/^[#!]|[[\\]|\*\*/.test(line));
  const rules = [...plain, HIDDEN_TEMPLATES].map(ruleOf);
  return (path, isFolder) => rules.some((rule) => rule(path, isFolder));
}

function ruleOf(line: string): Ignores {
  const glob = line.replace(/\/$/, "");
  const body = glob
    .replace(/^\//, "")
    .replace(/[.+^${}()|\]]/g, "\\$&")
    .replaceAll("?", "[^/]")
    .replaceAll("*", "[^/]*");
  const pattern = new RegExp(`${glob.includes("/") ? "^" : "(^|/)"}${body}$`, "u");
  return (path, isFolder) => (isFolder || !line.endsWith("/")) && pattern.test(path);
}

/** `htpasswd` and `bcrypt` salt at random, so the hash of a password that the user gave looks generated too. */
import { compareSync, getRounds, hashSync } from "bcryptjs";
import type { KubeObject } from "../../kube/object";
import type { Part } from "./kept-values";
import { isSecretData, valuesOf } from "./object-values";
import { isPasswordHash, PEM_BLOCK } from "./random-parts";

/** Each comparison takes a tenth of a second. */
const MOST_CANDIDATES = 20;

/** The text of each drawn hash: the earlier one only if that still fits its password. */
export function fittingHashes(
  parts: readonly Part[],
  kept: ReadonlyMap<Part, string>,
  objects: readonly KubeObject[],
): Map<Part, string> {
  const hashes = parts.filter(({ drawn }) => isPasswordHash(drawn));
  if (hashes.length === 0) return new Map();
  const drawnPasswords = parts
    .filter(({ drawn }) => !isPasswordHash(drawn) && drawn.search(PEM_BLOCK) < 0)
    .flatMap((part): [string, string][] => (kept.has(part) ? [[part.drawn, kept.get(part) ?? ""]] : []));
  const given = objects.flatMap((object) =>
    [...valuesOf(object).values()]
      .filter(({ path }) => isSecretData(object, path) && /pass|pwd/i.test(String(path[1])))
      .map(({ text }): [string, string] => [text, text]),
  );
  // From a password in this render to the one that will be applied.
  const passwords = new Map([
    ...drawnPasswords,
    ...given.filter(([text]) => !drawnPasswords.some(([one]) => one === text)),
  ]);
  const candidates = [...passwords].slice(0, MOST_CANDIDATES).map((pair) => pair.map(asUtf8));
  const chosen = new Map<string, string>();
  const choose = (hash: string, earlier: string | undefined): string => {
    if (earlier === undefined && drawnPasswords.length === 0) return hash;
    const [drawn, password] = candidates.find(([one = ""]) => compareSync(one, hash)) ?? [];
    if (password === undefined) return hash;
    if (earlier && isPasswordHash(earlier) && compareSync(password, earlier)) return earlier;
    // The prefix names the variant, and some programs know only Helm's.
    return drawn === password ? hash : hash.slice(0, 4) + hashSync(password, getRounds(hash)).slice(4);
  };
  return new Map(
    hashes.map((part) => {
      const text = chosen.get(part.drawn) ?? choose(part.drawn, kept.get(part));
      chosen.set(part.drawn, text);
      return [part, text];
    }),
  );
}

function asUtf8(bytes: string): string {
  return Buffer.from(bytes, "latin1").toString();
}

/** `htpasswd` and `bcrypt` salt at random, so the hash of a password that the user gave looks generated too. */
import { formatPath } from "../../config/problems";
import { nameOf } from "../../kube/object";
import type { Part } from "./kept-values";
import { isSecretData } from "./object-values";

const BCRYPT = /\$2[abxy]\$\d\d\$[./A-Za-z0-9]{53}/g;

function isHash({ of, drawn }: Part): boolean {
  return (of.text.match(BCRYPT) ?? []).some((hash) => hash.includes(drawn) || drawn.includes(hash));
}

/**
 * The kept hashes that may be of a password that has changed. Beside a generated password, a hash is taken to be of that.
 * `sameSecrets` says that no Secret's data has changed.
 */
export function staleHashes(
  parts: readonly Part[],
  kept: ReadonlyMap<Part, string>,
  sameSecrets: boolean,
): { stale: Part[]; warnings: string[] } {
  const passwords = parts.filter(
    (part) => kept.has(part) && !isHash(part) && isSecretData(part.of.object, part.of.path),
  );
  const apart = parts.filter(
    (part) => kept.has(part) && isHash(part) && !passwords.some(({ of }) => of.object === part.of.object),
  );
  // A new hash is wrong only if it is of a generated password, whose earlier value is kept.
  if (passwords.length === 0) return { stale: apart, warnings: [] };
  const outcome = sameSecrets
    ? "stays as it is, because no Secret has changed"
    : "is made anew, because a Secret has changed";
  const warnings = [...new Set(apart.map(({ of }) => of))].map(
    ({ object, path }) =>
      `The password hash in ${formatPath(path)} of ${nameOf(object)} ${outcome}. If it no longer fits its password, give the chart the hash itself in secretValues.`,
  );
  return { stale: sameSecrets ? [] : apart, warnings };
}

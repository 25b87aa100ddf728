/** A chart's generated certificates, their keys and every caBundle stay together, or are drawn anew together. */
import { type KubeObject, nameOf } from "../../kube/object";
import type { Revision } from "../../sources/chart/chart";
import { datesOf, dayOf, pkiIn, reasonToRenew } from "./certificates";
import { keep, type Part } from "./kept-values";
import { hookEventsOf, isConfig, valuesOf } from "./object-values";

export interface CarriedCertificates {
  /** Those that are certificates or their keys. */
  readonly parts: readonly Part[];
  readonly kept: ReadonlyMap<Part, string>;
  /** The Secrets and ConfigMaps that get new ones. */
  readonly renewed: readonly KubeObject[];
  /** Absent where an upgrade cannot renew them. */
  readonly dates: Revision["certificates"];
  readonly warnings: readonly string[];
}

export function carryCertificates(
  all: readonly Part[],
  objects: readonly KubeObject[],
  now: Date,
): CarriedCertificates {
  const parts = certificateParts(all);
  const kept = keep(parts);
  if (parts.length === 0) return { parts, kept, renewed: [], dates: undefined, warnings: [] };
  const values = [...new Set(parts.map(({ of }) => of))];
  const texts = objects.filter(isConfig).flatMap((object) => [...valuesOf(object).values()].map(({ text }) => text));
  const choice = {
    drawn: pkiIn(parts.map(({ drawn }) => drawn)),
    drawnAgain: pkiIn(values.map(({ other }) => other)),
    kept: pkiIn(parts.flatMap((part) => kept.get(part) ?? [])),
    supplied: pkiIn(texts.filter((text) => !values.some((value) => value.text === text))),
  };
  const holders = values.map(({ object }) => object).filter(isConfig);

  // No upgrade writes this Secret again, so a new CA elsewhere would not fit it.
  const fixed = holders.find((object) => hookEventsOf(object)?.includes("upgrade") === false);
  if (fixed) {
    const dates = datesOf((kept.size > 0 ? choice.kept : choice.drawn).certificates);
    const warning = `The chart writes ${nameOf(fixed)} only at install, so its certificates are never renewed. The first expires on ${dayOf(dates?.notAfter ?? "")}.`;
    return { parts, kept, renewed: [], dates: undefined, warnings: [warning] };
  }

  const reason = reasonToRenew(choice, now);
  if (!reason) return { parts, kept, renewed: [], dates: datesOf(choice.kept.certificates), warnings: [] };
  const warning = `The chart's certificates are renewed, because ${reason}. The pods that use them restart.`;
  const dates = datesOf(choice.drawn.certificates);
  return { parts, kept: new Map(), renewed: holders, dates, warnings: kept.size > 0 ? [warning] : [] };
}

/** A key without a certificate is like a password. */
function certificateParts(parts: readonly Part[]): Part[] {
  const { certificates } = pkiIn(parts.map(({ drawn }) => drawn));
  return parts.filter(({ drawn }) => {
    const own = pkiIn([drawn]);
    return own.certificates.length > 0 || own.keys.some((key) => certificates.some((one) => one.checkPrivateKey(key)));
  });
}

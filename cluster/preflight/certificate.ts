/** cert-manager lets one Certificate write a Secret. A second one is never issued, and does not say why. */

import { objectNameOf } from "../../edges/names";
import { CERT_MANAGER_API } from "../../kube/kinds";
import { nameOf } from "../../kube/object";
import { type Live, viewsOf } from "../../kube/views";
import type { SitePlan } from "../../plan/site/site-plan";
import type { ClusterReader } from "../api/client";
import { isIssued } from "../site/issuance-judge";

export async function inspectCertificates(client: ClusterReader, sites: readonly SitePlan[]): Promise<string[]> {
  const namespaces = [...new Set(sites.map(({ secret }) => secret.namespace))];
  const lists = await Promise.all(
    namespaces.map((namespace) => client.list({ apiVersion: CERT_MANAGER_API, kind: "Certificate", namespace })),
  );
  const all = viewsOf("Certificate", lists.flat());
  return sites.flatMap((site) => refuseRivals(all, site));
}

function refuseRivals(all: readonly Live<"Certificate">[], { name, part, secret }: SitePlan): string[] {
  const writers = all.filter(
    ({ metadata, spec }) => metadata.namespace === secret.namespace && spec?.secretName === secret.name,
  );
  const rivals = writers.filter((other) => other.metadata.name !== objectNameOf(name));
  if (writers.some((writer) => !rivals.includes(writer) && isIssued(writer))) return [];
  return rivals.map(
    (rival) =>
      `${nameOf(rival)} already writes the Secret ${secret.name}.\n` +
      `Fix: delete that Certificate, and any cert-manager.io annotation on a Gateway or Ingress that makes it, or choose another ${part}.secretName.`,
  );
}

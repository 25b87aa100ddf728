/** cert-manager lets one Certificate write a Secret. A second one is never issued, and does not say why. */

import { nameOf } from "../../kube/object";
import { viewsOf } from "../../kube/views";
import type { SitePlan } from "../../plan/site/site-plan";
import type { ClusterReader } from "../api/client";
import { isIssued } from "../site/issuance-judge";

export async function inspectCertificates(client: ClusterReader, sites: readonly SitePlan[]): Promise<string[]> {
  return (await Promise.all(sites.map((site) => refuseRivals(client, site)))).flat();
}

async function refuseRivals(client: ClusterReader, { part, certificate, secret }: SitePlan): Promise<string[]> {
  const all = await client.list({
    apiVersion: certificate.apiVersion,
    kind: certificate.kind,
    namespace: secret.namespace,
  });
  const writers = viewsOf("Certificate", all).filter(({ spec }) => spec?.secretName === secret.name);
  const rivals = writers.filter((other) => nameOf(other) !== nameOf(certificate));
  if (writers.some((writer) => !rivals.includes(writer) && isIssued(writer))) return [];
  return rivals.map(
    (rival) =>
      `${nameOf(rival)} already writes the Secret ${secret.name}.\n` +
      `Fix: delete that Certificate, and any cert-manager.io annotation on a Gateway or Ingress that makes it, or choose another ${part}.secretName.`,
  );
}

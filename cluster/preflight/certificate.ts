/** cert-manager lets one Certificate write a Secret. A second one is never issued, and does not say why. */

import { textAt } from "../../kube/fields";
import { nameOf } from "../../kube/object";
import type { HttpsPlan } from "../../plan/site/site-plan";
import type { Client } from "../api/client";
import { isIssued } from "../site/issuance-judge";

export async function inspectCertificate(client: Client, https: HttpsPlan | undefined): Promise<string[]> {
  if (!https) return [];
  const { certificate, secret } = https;
  const all = await client.list({
    apiVersion: certificate.apiVersion,
    kind: certificate.kind,
    namespace: secret.namespace,
  });
  const writers = all.filter((other) => textAt(other, "spec", "secretName") === secret.name);
  const rivals = writers.filter((other) => nameOf(other) !== nameOf(certificate));
  if (writers.some((writer) => !rivals.includes(writer) && isIssued(writer))) return [];
  return rivals.map(
    (rival) =>
      `${nameOf(rival)} already writes the Secret ${secret.name}.\n` +
      "Fix: delete that Certificate, and any cert-manager.io annotation on a Gateway or Ingress that makes it, or choose another https.secretName.",
  );
}

/** An Ingress reads a certificate only from its own namespace. So every edge serves a copy of a bought one. */
import { digestOf } from "../../kube/digest";
import { valueAt } from "../../kube/fields";
import { OWNER_ANNOTATION } from "../../kube/marks";
import { annotationOf, identityOf, nameOf, type ObjectRef } from "../../kube/object";
import { ABSENT, about, failed, type Verdict } from "../../kube/verdict";
import type { ClusterReader } from "../api/client";
import type { Session } from "../wait/session";
import { type Bought, judgeBought } from "./bought-certificate";
import type { Proof } from "./proof";

async function probeSource(client: ClusterReader, source: ObjectRef, { site }: Proof): Promise<Verdict<Bought>> {
  const [secret, now] = await Promise.all([client.get(source), client.serverTime()]);
  return about(
    nameOf(source),
    secret ? judgeBought(secret, site.hosts, now) : { ...ABSENT, remedy: "create that TLS Secret." },
  );
}

async function isCopied(
  client: ClusterReader,
  source: ObjectRef,
  { secret }: Proof,
  { data }: Bought,
): Promise<boolean> {
  if (identityOf(source) === identityOf(secret)) return true;
  const copy = await client.get(secret);
  return digestOf(Object.keys(data).map((key) => valueAt(copy, "data", key))) === digestOf(Object.values(data));
}

export async function probeCopy(client: ClusterReader, source: ObjectRef, proof: Proof): Promise<Verdict<Bought>> {
  const bought = await probeSource(client, source, proof);
  if (bought.state !== "ready" || (await isCopied(client, source, proof, bought.value))) return bought;
  return failed(`${nameOf(source)} has a certificate that the edge does not serve yet`, "run pulumi up.");
}

/** `certificate` is the Certificate that the site would have, and had if its certificate used to be ordered. */
export async function copyBought(
  { client, wait }: Session,
  source: ObjectRef,
  proof: Proof,
  certificate: ObjectRef,
): Promise<void> {
  const bought = await wait.until("the bought certificate", () => probeSource(client, source, proof));
  await wait.retry(nameOf(proof.secret), async () => {
    // Pulumi deletes it only at the end of the run. Until then cert-manager would order a certificate over the copy.
    const earlier = await client.get(certificate);
    if (earlier && annotationOf(earlier, OWNER_ANNOTATION)) await client.delete(earlier);
    if (await isCopied(client, source, proof, bought)) return;
    const { name, namespace } = proof.secret;
    await client.apply({
      apiVersion: "v1",
      kind: "Secret",
      metadata: { name, namespace },
      type: "kubernetes.io/tls",
      data: bought.data,
    });
  });
}

/** Reads the chain of objects behind a Certificate. A retry reuses their names, so it follows their owners' UIDs. */

import { CERT_MANAGER_API } from "../../kube/kinds";
import { annotationOf, type KubeObject } from "../../kube/object";
import { type Live, viewOf, viewsOf } from "../../kube/views";
import type { ClusterReader, Query } from "../api/client";
import { diagnosePod, newestWarning } from "../objects/diagnosis";
import { hasEnded, isHealthy, type Trouble } from "../objects/pod-trouble";
import { parseChallengeReason } from "./acme-messages";

export interface Attempt {
  readonly challenge: Live<"Challenge">;
  readonly solver?: Live<"Pod">;
  /** Absent while the solver runs. */
  readonly solverTrouble?: Trouble;
  /** A deleted Challenge for the same host. cert-manager starts no new one until it has cleaned that up. */
  readonly predecessor?: Live<"Challenge">;
  /** A cloud SDK's error is cut out of the status, and given only in an event. */
  readonly warning?: string;
}

export interface Issuance {
  readonly certificate: Live<"Certificate">;
  /** The request for the Certificate's next revision. */
  readonly request?: Live<"CertificateRequest">;
  readonly order?: Live<"Order">;
  /** An Order that matches no solver says so only in an event. */
  readonly orderWarning?: string;
  readonly attempts: readonly Attempt[];
  /** The API server's time. */
  readonly now: number;
}

export const ACME_API = "acme.cert-manager.io/v1";

export async function readIssuance(client: ClusterReader, object: KubeObject): Promise<Issuance> {
  const certificate = viewOf("Certificate", object);
  const { namespace } = certificate.metadata;
  const list = (query: Query): Promise<KubeObject[]> => client.list({ ...query, namespace });
  const [requests, orders, challenges, solvers, now] = await Promise.all([
    list({ apiVersion: CERT_MANAGER_API, kind: "CertificateRequest" }),
    list({ apiVersion: ACME_API, kind: "Order" }),
    list({ apiVersion: ACME_API, kind: "Challenge" }).then((found) => viewsOf("Challenge", found)),
    list({ apiVersion: "v1", kind: "Pod", labelSelector: "acme.cert-manager.io/http01-solver=true" }),
    client.serverTime(),
  ]);
  const revision = String((certificate.status?.revision ?? 0) + 1);
  const request = ownedBy(certificate, viewsOf("CertificateRequest", requests)).find(
    (candidate) => annotationOf(candidate, "cert-manager.io/certificate-revision") === revision,
  );
  const [order] = ownedBy(request, viewsOf("Order", orders));
  const attempts = await Promise.all(
    ownedBy(order, challenges).map(async (challenge): Promise<Attempt> => {
      const [solver] = ownedBy(challenge, viewsOf("Pod", solvers));
      const troubled = solver && (hasEnded(solver) || !isHealthy(solver));
      const redacted = parseChallengeReason(challenge.status?.reason) === "redacted";
      return {
        challenge,
        solver,
        solverTrouble: troubled ? await diagnosePod(client, solver) : undefined,
        predecessor: challenges.find((other) => blocks(other, challenge)),
        warning: redacted ? await newestWarning(client, challenge) : undefined,
      };
    }),
  );
  const orderWarning = order && attempts.length === 0 ? await newestWarning(client, order) : undefined;
  return { certificate, request, order, orderWarning, attempts, now };
}

/** Challenges are named <certificate>-<revision>-<digest>-<digest>. */
export function belongsTo(challenge: KubeObject, certificate: string): boolean {
  return challenge.metadata.name.replace(/(-\d+){3}$/, "") === certificate;
}

export function isProcessing(challenge: Live<"Challenge">): boolean {
  return challenge.status?.processing === true;
}

function blocks(other: Live<"Challenge">, challenge: Live<"Challenge">): boolean {
  const alike = other.spec?.dnsName === challenge.spec?.dnsName && other.spec?.type === challenge.spec?.type;
  return alike && other.metadata.deletionTimestamp !== undefined && isProcessing(other) && !isProcessing(challenge);
}

function ownedBy<T extends Live<"CertificateRequest" | "Order" | "Challenge" | "Pod">>(
  owner: KubeObject | undefined,
  candidates: readonly T[],
): T[] {
  return candidates.filter(
    ({ metadata }) =>
      owner && !metadata.deletionTimestamp && metadata.ownerReferences?.some(({ uid }) => uid === owner.metadata.uid),
  );
}

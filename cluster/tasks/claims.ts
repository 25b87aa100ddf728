/**
 * Two stacks that start to install one add-on at the same moment both find its objects free, since no mark exists yet.
 * So each first creates a Lease that is named after the add-on's first object, which the API server grants only once.
 */

import * as z from "zod";
import { Failure } from "../../errors/failure";
import { digestOf } from "../../kube/digest";
import { markedStackOf } from "../../kube/marks";
import { identityOf, type KubeObject, type ObjectRef, refSchema, refTo } from "../../kube/object";
import { viewOf } from "../../kube/views";
import { ApiError } from "../api/api-error";
import type { Client } from "../api/client";
import { systemNamespaceOf } from "../preflight/policies/read-policies";
import type { Session } from "../wait/session";
import { defineTask } from "./descriptor";

/** By then the objects exist, and their marks keep other stacks out. The Lease of a run that died blocks no longer. */
const LEASE_SECONDS = 1800;
const LEASES = { apiVersion: "coordination.k8s.io/v1", kind: "Lease" };
/** Forbidden, and Invalid, with which an admission policy denies. */
const REFUSALS = [403, 422];
const HOLDER_LABEL = "cluster-addons/claimed-by";

const claimantSchema = z.object({
  /** `<project>/<stack>`. */
  stack: z.string(),
  /** A stack may have several ClusterAddons. */
  component: z.string(),
});

const claimsSchema = claimantSchema.extend({
  /** The stacks whose objects this one takes over. */
  succeeds: z.array(z.string()),
  parts: z.array(z.object({ name: z.string(), firstObject: refSchema })),
});

type Claimant = z.output<typeof claimantSchema>;
type Claims = z.output<typeof claimsSchema>;

export const claimTask = defineTask({
  role: "action",
  schema: claimsSchema.extend({ do: z.literal("claim") }),
  run: claimParts,
  status: "none",
});

export const releaseClaimsTask = defineTask({
  role: "teardown",
  schema: claimantSchema.extend({ do: z.literal("release-claims") }),
  run: releaseClaims,
  status: "none",
});

export async function claimParts(session: Session, claims: Claims): Promise<void> {
  await releaseClaims(session, claims);
  const namespace = await leaseNamespace(session);
  // In one order for every stack, so that of two rivals one gets all.
  const parts = claims.parts.toSorted((a, b) => (identityOf(a.firstObject) < identityOf(b.firstObject) ? -1 : 1));
  for (const { name, firstObject } of parts) {
    const rival = await unlessRefused(session, `the claim on ${name}`, () =>
      claim(session.client, claims, firstObject, namespace),
    );
    if (rival === undefined) continue;
    await releaseClaims(session, claims);
    throw new Failure(
      "bad-input",
      `${name} cannot be installed: the stack ${rival} is installing the same objects.`,
      `leave ${name} to one of the two stacks. If ${rival} is gone, run ` +
        `kubectl delete lease ${leaseName(firstObject)} -n ${namespace}, then pulumi up.`,
    );
  }
}

/** Returns the stack that was first, if it is another. A create that loses the race fails, and is tried again. */
async function claim(
  client: Client,
  claims: Claims,
  firstObject: ObjectRef,
  namespace: string,
): Promise<string | undefined> {
  const { stack, succeeds } = claims;
  const live = await client.get(firstObject);
  if (live && markedStackOf(live) === stack) return undefined;
  const now = await client.serverTime();
  const wanted = leaseFor(firstObject, namespace, claims, now);
  const lease = viewOf("Lease", await client.get(refTo(wanted)));
  if (lease) {
    const holder = lease.spec?.holderIdentity ?? "";
    const expired = now - Date.parse(lease.spec?.acquireTime ?? "") > LEASE_SECONDS * 1000;
    if (holder !== stack && !succeeds.includes(holder) && !expired) return holder;
    await client.delete(lease);
  }
  await client.create(wanted);
  return undefined;
}

export async function releaseClaims(session: Session, claimant: Claimant): Promise<void> {
  const { client } = session;
  const namespace = await leaseNamespace(session);
  await unlessRefused(session, "the release of the stack's claims", async () => {
    const leases = await client.list({ ...LEASES, namespace, labelSelector: `${HOLDER_LABEL}=${labelFor(claimant)}` });
    for (const lease of leases) await client.delete(lease);
  });
}

/** Admission webhooks usually spare the system's namespace. */
function leaseNamespace({ client, wait }: Session): Promise<string> {
  return wait.retry("the cluster's policies", () => systemNamespaceOf(client, (warning) => wait.report(warning)));
}

/** A policy or a broken webhook may refuse Leases. Failing here would also stop the run that repairs that webhook. */
function unlessRefused<T>({ wait }: Session, subject: string, work: () => Promise<T>): Promise<T | undefined> {
  return wait.retry(subject, () =>
    work().catch((error: unknown) => {
      if (!(error instanceof ApiError) || !(error.webhook || REFUSALS.includes(error.status ?? 0))) throw error;
      wait.report(
        `Going on without ${subject}, which only keeps out a stack that starts at the same moment: ${error.message}`,
      );
      return undefined;
    }),
  );
}

function leaseName(firstObject: ObjectRef): string {
  return `cluster-addons-${digestOf(identityOf(firstObject)).slice(0, 16)}`;
}

function labelFor({ stack, component }: Claimant): string {
  return digestOf([stack, component]).slice(0, 32);
}

function leaseFor(firstObject: ObjectRef, namespace: string, claimant: Claimant, now: number): KubeObject {
  const { apiVersion, kind } = LEASES;
  // A Lease's times have six decimals.
  const acquireTime = new Date(now).toISOString().replace("Z", "000Z");
  return {
    apiVersion,
    kind,
    metadata: { name: leaseName(firstObject), namespace, labels: { [HOLDER_LABEL]: labelFor(claimant) } },
    spec: { holderIdentity: claimant.stack, acquireTime, leaseDurationSeconds: LEASE_SECONDS },
  };
}

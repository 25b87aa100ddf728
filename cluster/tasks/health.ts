/** Runs a stack's checks once more, now. It waits for nothing and changes nothing. */

import { textsAt } from "../../kube/fields";
import { nameOf, type ObjectRef } from "../../kube/object";
import { ABSENT, about, allOf, failed, type Verdict } from "../../kube/verdict";
import { getAll } from "../api/get-all";
import { probeAnyReply } from "../edge/address";
import { probeAddress } from "../edge/probes";
import { REFRESH_REMEDY } from "../objects/drift/drift";
import { crdEditor } from "../objects/drift/stack-drift";
import { judge } from "../objects/judges";
import { probeGate, solvesOverHttp } from "../site/gate";
import { readIssuance } from "../site/issuance";
import { probeProof } from "../site/proof";
import { daysLeft, judgeCertificate } from "../site/renewal";
import type { Site } from "../site/visits";
import type { Session } from "../wait/session";
import { objectsProbe } from "./await-objects";
import type { Task } from "./task";

export interface Finding {
  readonly check: string;
  readonly verdict: Verdict<unknown>;
  readonly daysLeft?: number;
}

/** Whether a task's result can change while the cluster stays healthy: an address, or a webhook's CA. */
export function hasLiveResult(task: Task): boolean {
  return task.do === "await-address" || (task.do === "await-objects" && task.secret !== undefined);
}

/** One look at what a check guards. Ready, it holds the task's present result. Undefined for a task that is no check. */
export async function lookAt(session: Session, task: Task): Promise<Verdict<unknown> | undefined> {
  const { client } = session;
  switch (task.do) {
    case "await-objects":
      return objectsProbe(client, task)();
    case "await-address": {
      const address = await probeAddress(client, task.edge);
      if (address.state !== "ready" || task.hosts.length > 0) return address;
      const reply = await probeAnyReply(session, task.edge, task.probe);
      return reply.state === "ready" ? address : reply;
    }
    case "await-issuer":
      return judge(await client.get(task.issuer));
    case "pass-gate":
      return probeGate(session, task.site, solvesOverHttp(await client.get(task.issuer)));
    case "issue-certificate":
      return (await checkCertificate(session, task.certificate, task.site)).verdict;
    case "prove-https":
      return probeProof(session, task.proof);
    default:
      return undefined;
  }
}

/** What `status` says of a task. `result` is the one that the stack's outputs were made from. */
export async function checkAgain(session: Session, task: Task, { result }: { result: unknown }): Promise<Finding[]> {
  const found = async (check: string): Promise<Finding[]> => {
    const verdict = await lookAt(session, task);
    return verdict ? [{ check, verdict }] : [];
  };
  switch (task.do) {
    case "apply-crds":
      return [{ check: `the CRDs of ${task.source.addon}`, verdict: await checkCrds(session, textsAt(result)) }];
    case "await-objects":
      return found(task.subject);
    case "await-address":
      return (await found("the edge's address")).map(({ check, verdict }) => ({
        check,
        verdict: asExported(verdict, textsAt(result)),
      }));
    case "await-issuer":
      return found("the issuer");
    // The gate speaks for the Certificate too: when issuance has failed, that check is not in the state.
    case "pass-gate":
      return [...(await found("the edge")), await checkCertificate(session, task.certificate, task.site)];
    case "prove-https":
      return found("HTTPS");
    default:
      return [];
  }
}

async function checkCrds({ client }: Session, names: readonly string[]): Promise<Verdict> {
  const refs = names.map((name) => ({ apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition", name }));
  const crds = await getAll(client, refs);
  const verdicts = refs.map((ref, index) => {
    const crd = crds[index];
    const editor = crd && crdEditor(crd);
    const edited = editor ? failed(`spec.versions was changed with ${editor}`, REFRESH_REMEDY) : undefined;
    return about(nameOf(ref), crd ? (edited ?? judge(crd)) : failed("missing", REFRESH_REMEDY));
  });
  return allOf(verdicts, "ready");
}

function asExported(address: Verdict<unknown>, exported: readonly string[]): Verdict<unknown> {
  if (address.state !== "ready" || textsAt(address.value).join() === exported.join()) return address;
  return failed(
    `${address.detail}, but the outputs say ${exported.join(", ")}`,
    "point the DNS records at the new address, and run pulumi up.",
  );
}

async function checkCertificate({ client }: Session, ref: ObjectRef, site: Site): Promise<Finding> {
  const check = "the certificate";
  const certificate = await client.get(ref);
  if (!certificate) return { check, verdict: failed(`${nameOf(ref)} ${ABSENT.detail}`, "run pulumi up --refresh.") };
  const issuance = await readIssuance(client, certificate);
  return { check, verdict: judgeCertificate(issuance, site.probe !== false), daysLeft: daysLeft(issuance) };
}

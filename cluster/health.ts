/** Runs a stack's checks once more, now. It waits for nothing and changes nothing. */
import { textsAt } from "../transforms/fields";
import { nameOf, type ObjectRef } from "../transforms/object";
import { REFRESH_REMEDY } from "./drift/drift";
import { crdEditor } from "./drift/stack-drift";
import { getAll } from "./get-all";
import { objectsProbe } from "./readiness/addon";
import { probeAnyReply } from "./readiness/address";
import { probeAddress } from "./readiness/edge";
import { probeGate, solvesOverHttp } from "./readiness/gate";
import { readIssuance } from "./readiness/issuance";
import { judge } from "./readiness/judges";
import { probeProof } from "./readiness/proof";
import { daysLeft, judgeCertificate } from "./readiness/renewal";
import type { Site } from "./readiness/site";
import { ABSENT, about, allOf, failed, type Verdict } from "./readiness/verdict";
import type { Session } from "./session";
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

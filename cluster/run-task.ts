import type { Store } from "../addons/store";
import { clearForeignJobs, copyCertificate } from "./actions/adopt";
import { applyCrds } from "./actions/apply-crds";
import { claimParts, releaseClaims } from "./actions/claims";
import { awaitChallenges, dropFinalizers, releaseGatewayClass } from "./actions/drain";
import { guardDeletion } from "./actions/guard-deletion";
import { issueCertificate } from "./actions/issue-certificate";
import { awaitIssuer } from "./actions/register-issuer";
import { wakingController } from "./actions/wake-controller";
import { driftFailure } from "./drift/drift";
import { clusterIdOf, requireSameCluster } from "./identity";
import { awaitObjects } from "./readiness/addon";
import { awaitAddress } from "./readiness/address";
import { passGate } from "./readiness/gate";
import { probeRelease } from "./readiness/load-balancer";
import { proveHttps } from "./readiness/proof";
import type { Session } from "./session";
import type { Task } from "./task";

/** Returns the task's result: the CRDs' names, a webhook's CA, the edge's addresses, or whether HTTPS was verified. */
export function runTask(session: Session, store: Store, task: Task): Promise<unknown> {
  switch (task.do) {
    case "apply-crds":
      return applyCrds(session, store, task);
    case "await-objects":
      return awaitObjects(session, task);
    case "await-address":
      return awaitAddress(wakingController(session, task.edge), task.edge, task.hosts, task.probe);
    case "await-issuer":
      return awaitIssuer(session, task.issuer);
    case "pass-gate":
      return passGate(wakingController(session, task.site.edge), task.site, task.issuer).then(() => undefined);
    case "issue-certificate":
      return issueCertificate(wakingController(session, task.site.edge), task);
    case "prove-https":
      return proveHttps(wakingController(session, task.proof.site.edge), task.proof);
    case "clear-jobs":
      return clearForeignJobs(session, task.jobs);
    case "copy-certificate":
      return copyCertificate(session, task);
    case "claim":
      return claimParts(session, task);
    case "require-cluster":
      return session.wait
        .retry("the cluster's ID", () => clusterIdOf(session.client))
        .then((found) => requireSameCluster(task.clusterId, found));
    case "report-drift":
      return Promise.reject(driftFailure(task.problems));
    case "guard-deletion":
      return guardDeletion(session, task);
    case "release-claims":
      return releaseClaims(session, task);
    case "await-challenges":
      return awaitChallenges(session, task.certificate);
    case "release-class":
      return releaseGatewayClass(session, task.gatewayClass);
    case "await-release":
      return session.wait.until("the load balancer's removal", () => probeRelease(session.client, task.edge));
    case "drop-finalizers":
      return dropFinalizers(session, task);
  }
}

import type { Store } from "../../sources/store";
import { clusterIdOf, requireSameCluster } from "../api/identity";
import { awaitAddress } from "../edge/address";
import { probeRelease } from "../edge/load-balancer";
import { wakingController } from "../edge/wake-controller";
import { driftFailure } from "../objects/drift/drift";
import { passGate } from "../site/gate";
import { proveHttps } from "../site/proof";
import type { Session } from "../wait/session";
import { clearForeignJobs, copyCertificate } from "./adopt";
import { applyCrds } from "./apply-crds";
import { awaitObjects } from "./await-objects";
import { claimParts, releaseClaims } from "./claims";
import { awaitChallenges, dropFinalizers, releaseGatewayClass } from "./drain";
import { guardDeletion } from "./guard-deletion";
import { issueCertificate } from "./issue-certificate";
import { awaitIssuer } from "./register-issuer";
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

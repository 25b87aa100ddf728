/** Pure judges: from one object, as the API server returned it, to a verdict. */

import { conditionOf, isFalse, isTrue, unmet, wordsOf } from "../../kube/conditions";
import { API_SERVICE, CRD, JOB } from "../../kube/kinds";
import { groupKind, type KubeObject } from "../../kube/object";
import { ABSENT, DELETING, failed, ready, type Verdict } from "../../kube/verdict";
import { viewOf } from "../../kube/views";
import {
  judgeDaemonSet,
  judgeDeployment,
  judgeJob,
  judgePod,
  judgeReplicaSet,
  judgeStatefulSet,
} from "./workload-judges";

function byCondition(object: KubeObject, type: string): Verdict {
  const condition = conditionOf(object, type);
  return isTrue(condition) ? ready(type.toLowerCase()) : unmet(type, condition);
}

function judgeCrd(crd: KubeObject): Verdict {
  const names = conditionOf(crd, "NamesAccepted");
  return isFalse(names)
    ? failed(wordsOf(names), "remove the CRD that already uses these names.", "condition-unmet")
    : byCondition(crd, "Established");
}

const JUDGES = new Map<string, (object: KubeObject) => Verdict>([
  ["Deployment.apps", (object) => judgeDeployment(viewOf("Deployment", object))],
  ["DaemonSet.apps", (object) => judgeDaemonSet(viewOf("DaemonSet", object))],
  ["StatefulSet.apps", (object) => judgeStatefulSet(viewOf("StatefulSet", object))],
  ["ReplicaSet.apps", (object) => judgeReplicaSet(viewOf("ReplicaSet", object))],
  ["ReplicationController", (object) => judgeReplicaSet(viewOf("ReplicationController", object))],
  ["Pod", (object) => judgePod(viewOf("Pod", object))],
  [JOB, (object) => judgeJob(viewOf("Job", object))],
  [CRD, judgeCrd],
  [API_SERVICE, (service) => byCondition(service, "Available")],
]);

export function hasJudge(object: KubeObject): boolean {
  return JUDGES.has(groupKind(object));
}

/** A kind with no judge of its own needs a Ready condition: unknown is never ready. */
export function judge(object: KubeObject | undefined): Verdict {
  if (!object) return ABSENT;
  if (object.metadata.deletionTimestamp) return DELETING;
  return JUDGES.get(groupKind(object))?.(object) ?? byCondition(object, "Ready");
}

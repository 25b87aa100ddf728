import { isSafeguarded, type Policies } from "../../azure/policies/policies";
import { withSafeguardedResources } from "../../azure/policies/resources";
import type { KubeObject } from "../../kube/object";
import type { EdgePlan } from "./edge-plan";

/** Sizes an edge's proxies and its canary for Deployment Safeguards. Their tolerations are the user's own, and stay. */
export function fitEdge(edge: EdgePlan, policies: Policies): EdgePlan {
  const fit = (object: KubeObject): KubeObject =>
    isSafeguarded(policies, object.metadata.namespace) ? withSafeguardedResources(object) : object;
  return {
    ...edge,
    steps: edge.steps.map((step) => step.map(fit)),
    hostObjects: (marker, site) => edge.hostObjects(marker, site).map(fit),
  };
}

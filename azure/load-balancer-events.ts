/** What to do about a load balancer that Azure has not made, judged by the Service and its newest warning. */
import { ANNOTATIONS } from "../config/azure/service-annotations";
import { annotationOf, type KubeObject } from "../kube/object";

const DELAY =
  "A new role can take 10 minutes to work, and at worst an hour: run pulumi up again, or raise timeoutSeconds.";

type Cause =
  | { readonly code: "no-warning" | "dns-label-taken" | "unauthorized" | "other" }
  | { readonly code: "unauthorized-on-subnet"; readonly subnetId: string | undefined };

/** Azure's cloud controller passes on ARM's error only as the text of an event. This is the one place that reads it. */
function parseWarning(warning: string): Cause {
  if (warning === "") return { code: "no-warning" };
  if (/DnsRecordInUse|DnsRecordIsReserved/.test(warning)) return { code: "dns-label-taken" };
  if (!warning.includes("AuthorizationFailed")) return { code: "other" };
  const subnetId = /\/subscriptions\/[^\s'"]+\/subnets\/[^\s'"\\]+/i.exec(warning)?.[0];
  return subnetId || /virtualNetworks/i.test(warning)
    ? { code: "unauthorized-on-subnet", subnetId }
    : { code: "unauthorized" };
}

export function lacksRole(warning = ""): boolean {
  return ["unauthorized", "unauthorized-on-subnet"].includes(parseWarning(warning).code);
}

export function azureRemedy(service: KubeObject, warning = ""): string | undefined {
  const cause = parseWarning(warning);
  const lacksRoleOn = (scope: string): string =>
    `the cluster's identity probably lacks Network Contributor on ${scope}. ${DELAY}`;
  const group = annotationOf(service, ANNOTATIONS.ipGroup);
  const groupRemedy = group ? lacksRoleOn(`the resource group ${group}; edge.publicIp grants it`) : undefined;
  switch (cause.code) {
    case "dns-label-taken":
      return "choose another edge.dnsLabel: a label is unique in its region, among all of Azure's customers. If an IP that this stack used before holds it, take it off that one.";
    case "unauthorized-on-subnet":
      return lacksRoleOn(`${cause.subnetId ?? "its subnet"}; cluster.aks.subnetId grants it`);
    case "unauthorized":
      return groupRemedy ?? lacksRoleOn("the scope that the event names");
    case "no-warning":
      return groupRemedy;
    case "other":
      return undefined;
  }
}

/** What to do about a load balancer that Azure has not made, judged by the Service and its newest warning. */
import { ANNOTATIONS } from "../config/azure/service-annotations";
import { annotationOf, type KubeObject } from "../kube/object";

const DELAY = "A role given in the last 10 minutes may not work yet: run pulumi up again.";

export function azureRemedy(service: KubeObject, warning = ""): string | undefined {
  if (/DnsRecordInUse|DnsRecordIsReserved/.test(warning)) {
    return "choose another edge.dnsLabel: a label is unique in its region, among all of Azure's customers. If an IP that this stack used before holds it, take it off that one.";
  }
  const refused = /AuthorizationFailed/.test(warning);
  const subnet = /\/subscriptions\/[^\s'"]+\/subnets\/[^\s'"\\]+/i.exec(warning)?.[0];
  if (refused && (subnet || /virtualNetworks/i.test(warning))) {
    return `the cluster's identity probably lacks Network Contributor on ${subnet ?? "its subnet"}; cluster.aks.subnetId grants it. ${DELAY}`;
  }
  const group = annotationOf(service, ANNOTATIONS.ipGroup);
  if (group && (refused || warning === "")) {
    return `the cluster's identity probably lacks Network Contributor on the resource group ${group}; edge.publicIp grants it. ${DELAY}`;
  }
  return refused
    ? `the cluster's identity probably lacks Network Contributor on the scope that the event names. ${DELAY}`
    : undefined;
}

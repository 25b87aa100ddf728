/** The text of a first stack file for a cluster. Pure. */
import { certManager } from "../../addons/cert-manager";
import { envoyGateway } from "../../addons/envoy-gateway";
import type { Survey } from "../../cluster/survey";
import { conditionOf, isTrue } from "../../kube/conditions";
import { edgeSection } from "./edge";
import { findInstalled } from "./installed";
import { placementSection } from "./placement";
import { type Section, writeSections } from "./section";

export const PLACEHOLDER_HOST = "app.example.org";

export function starterSections(context: string, survey: Survey): Section[] {
  const theirs = findInstalled(survey, certManager, /cert-manager-controller$/, "cert-manager");
  const edge = edgeSection(survey, theirs);
  const addons = Object.entries({ [certManager.name]: theirs, [envoyGateway.name]: edge.controller }).flatMap(
    ([name, found]) => (found ? [{ name, ...found }] : []),
  );
  return [
    clusterSection(context, survey),
    placementSection(survey),
    {
      key: "addons",
      comment: [
        ...(theirs ? [] : ["cert-manager is installed without being listed."]),
        ...addons.flatMap(({ comment }) => comment),
      ],
      value: addons.length > 0 ? Object.fromEntries(addons.map(({ name, entry }) => [name, entry])) : undefined,
    },
    edge,
    httpsSection(survey),
  ];
}

export function starterFile(sections: readonly Section[]): string {
  return `# yaml-language-server: $schema=./settings.schema.json\n# docs/settings.md has every setting.\n${writeSections(sections)}`;
}

function clusterSection(context: string, { nodes }: Survey): Section {
  const isAks = nodes.some(({ metadata }) => metadata.labels?.["kubernetes.azure.com/agentpool"]);
  const azure =
    "For role assignments, a static IP or Azure DNS, replace context with aks: { name: …, resourceGroup: … }.";
  return {
    key: "cluster",
    value: { context },
    comment: ["The context in your kubeconfig. No other is ever used.", ...(isAks ? [azure] : [])],
  };
}

function httpsSection({ clusterIssuers }: Survey): Section {
  const ready = clusterIssuers
    .filter((issuer) => isTrue(conditionOf(issuer, "Ready")))
    .map(({ metadata }) => metadata.name);
  return {
    key: "https",
    comment: [
      "Put your own hosts here. They share one certificate from Let's Encrypt, which is ordered once their DNS leads to the edge.",
      ...ready
        .slice(0, 5)
        .map((name) => `To use the cluster's own issuer, replace acme with issuerRef: { name: ${name} }.`),
    ],
    value: { hosts: [PLACEHOLDER_HOST], acme: { server: "production" } },
    examples: ["routes:", `  - { host: ${PLACEHOLDER_HOST}, namespace: web, service: site, port: 80 }`],
  };
}

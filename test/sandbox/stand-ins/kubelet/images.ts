// Part of the kubelet stand-in: which program plays which image.

import type { V1Container } from "@kubernetes/client-node";
import { tool } from "../../tools/catalog";
import type { Bundles } from "../bundle";

type Program = (bundles: Bundles) => string[];

const certManager = (program: string) => () => [tool("cert-manager"), program];

/** Repositories are matched by their end, so that a mirror registry changes nothing. Tags are ignored. */
const PROGRAMS: [repository: RegExp, program: Program][] = [
  [/\/cert-manager-controller$/, certManager("controller")],
  [/\/cert-manager-cainjector$/, certManager("cainjector")],
  [/\/cert-manager-webhook$/, certManager("webhook")],
  [/\/cert-manager-acmesolver$/, certManager("acmesolver")],
  [/\/envoyproxy\/gateway(-dev)?$/, () => [tool("envoy-gateway")]],
  [/\/envoyproxy\/envoy$/, () => [tool("envoy")]],
  [/\/traefik$/, () => [tool("traefik")]],
  [/\/ingress-nginx\/controller$/, (bundles) => [process.execPath, bundles("nginx-controller")]],
  [/\/kube-webhook-certgen$/, (bundles) => [process.execPath, bundles("nginx-certgen")]],
  [/\/hnc-manager$/, (bundles) => [process.execPath, bundles("hnc")]],
  // This machine's own shell and curl.
  [/\/azurelinux\/base\/core$/, () => ["/bin/sh"]],
  [/\/(echo|traefik\/whoami)$/, (bundles) => [process.execPath, bundles("echo")]],
  [/\/sandbox\.invalid\/protocols$/, (bundles) => [process.execPath, bundles("protocols")]],
  [/\/sandbox\.invalid\/prometheus-operator$/, (bundles) => [process.execPath, bundles("prometheus-operator")]],
  [/\/example-app$/, (bundles) => [process.execPath, bundles("example-app")]],
  [/\/sandbox\.invalid\/crash$/, () => ["/bin/sh", "-c", "echo 'fatal: this image always crashes'; exit 1"]],
  [/\/sandbox\.invalid\/shell$/, () => ["/bin/sh", "-c"]],
  // Its one argument is the number of seconds.
  [/\/sandbox\.invalid\/crash-after$/, () => ["/bin/sh", "-c", `sleep "$0"; echo "fatal: crashed after $0 s"; exit 1`]],
];

function parseImage(image = ""): { repository: string; tag?: string } {
  const [, repository, tag] = /^(.*?)(?::([^:/@]+))?(?:@.*)?$/.exec(image) ?? [];
  return { repository: `/${repository}`, tag };
}

const programOf = ({ image }: V1Container) =>
  PROGRAMS.find(([pattern]) => pattern.test(parseImage(image).repository))?.[1];

export const hasProgram = (container: V1Container) => programOf(container) !== undefined;

/** The kubelet's words for an image that cannot be pulled. */
export function pullFailureOf(image: string): string | undefined {
  if (parseImage(image).tag !== "missing") return undefined;
  return `failed to pull and unpack image "${image}": failed to resolve reference "${image}": not found`;
}

/** The container's command line with the real program in place of the image's own. Undefined for an unknown image. */
export function commandLine(container: V1Container, bundles: Bundles): string[] | undefined {
  const program = programOf(container);
  return program && [...program(bundles), ...(container.command?.slice(1) ?? []), ...(container.args ?? [])];
}

import { join } from "node:path";
import { readStackFile } from "../../cli/stack-file";
import { fieldsAt, textsAt } from "../../kube/fields";
import { type Sandbox, SYSTEM_NODE } from "../sandbox";
import { checkout } from "../sandbox/checkout";
import { visit } from "./visitor";

function heading(text: string): void {
  console.log(`\n== ${text}`);
}

export interface Tour {
  /** The stack's folder. */
  project: string;
  /** What was seen, and which programs took part, as lines of the summary. */
  results: string[];
  parts: string[];
}

/** Deploys Pulumi.dev.yaml and checks the result from outside. Throws on any flaw. */
export async function tour(sandbox: Sandbox): Promise<Tour> {
  const { acme, manifests } = sandbox;
  const { settings } = await readStackFile(join(checkout, "Pulumi.dev.yaml"));
  const hosts = textsAt(settings, "https", "hosts");
  const traefik = await sandbox.installTraefik();
  const address = sandbox.loadBalancer.addressOf(traefik.namespace, traefik.service);
  for (const host of hosts) sandbox.dns.set(host, { a: [address] });

  console.log(
    await sandbox.kubectl(["get", "nodes", "-o", "custom-columns=NODE:.metadata.name,TAINT:.spec.taints[*].key"]),
  );
  const fallback = manifests.source === "fallback";
  const origin = fallback ? `the sandbox's own minimal one (${manifests.reason})` : "upstream's, checked by its sha256";

  const stack = await sandbox.stack("dev", {
    ...settings,
    cluster: { context: sandbox.context },
    addons: {
      ...fieldsAt(settings, "addons"),
      ...(fallback ? { "cert-manager": { manifest: manifests.certManager, version: "v1.21.2" } } : {}),
      site: { manifest: join(__dirname, "app.yaml"), namespace: "web" },
    },
    edge: { gatewayClass: traefik.gatewayClass },
    https: {
      hosts,
      acme: { server: acme.url, caBundle: acme.caBundle },
      trustBundle: acme.root,
      routes: hosts.map((host) => ({ host, namespace: "web", service: "site", port: 80 })),
    },
  });
  heading("pulumi up");
  const up = await stack.up([], { onOutput: (text) => process.stdout.write(text) });
  if (up.code !== 0) throw new Error(`pulumi up failed with exit code ${up.code}.`);

  const results = [
    `One pulumi up took a cold, tainted cluster to HTTPS in ${up.seconds.toFixed(0)} s.`,
    checkPlacements(sandbox),
    ...(await checkReplies(sandbox, hosts)),
  ];
  const parts = [
    `cert-manager's manifest: ${origin}.`,
    "Real: Kubernetes' control plane, cert-manager, Traefik and the CA Pebble.",
    `Stand-ins: ${sandbox.standIns.join(", ")}.`,
  ];
  return { project: stack.dir, results, parts };
}

function checkPlacements({ kubelet }: Sandbox): string {
  heading("Every pod that has run");
  const pods = kubelet.placements();
  for (const { node, namespace, name } of pods) console.log(`${node}  ${namespace}/${name}`);
  const stray = pods.filter(({ node }) => node !== SYSTEM_NODE);
  const certManager = pods.filter(({ namespace }) => namespace === "cert-manager");
  if (certManager.length !== 3 || stray.length > 0) {
    throw new Error(`cert-manager has ${certManager.length} pods, and ${stray.length} pods ran off ${SYSTEM_NODE}.`);
  }
  return `All ${pods.length} pods ran on the system node, the 3 of cert-manager among them.`;
}

async function checkReplies({ acme }: Sandbox, hosts: readonly string[]): Promise<string[]> {
  heading("The app's replies");
  for (const host of hosts) {
    const { status, body } = await visit(`https://${host}/`, acme.root);
    console.log(`https://${host}/  ${status}  ${body}`);
    if (status !== 200) throw new Error(`${host} does not reach the app.`);
  }
  const failed = acme.validations().filter(({ ok }) => !ok).length;
  if (failed > 0) throw new Error(`${failed} of the CA's validations failed.`);
  return [
    `The CA saw ${acme.orders()} order and ${acme.validations().length} validations, of which none failed.`,
    "Inside the sandbox, these answer 200, and their certificates verify:",
    ...hosts.map((host) => `  https://${host}/`),
  ];
}

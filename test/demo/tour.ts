import { join } from "node:path";
import { readStackFile } from "../../cli/stack-file";
import { fieldsAt, textsAt } from "../../kube/fields";
import { type Sandbox, SYSTEM_NODE } from "../sandbox";
import { checkout } from "../sandbox/checkout";
import { visit } from "./visitor";

function heading(text: string): void {
  console.log(`\n== ${text}`);
}

/** Deploys Pulumi.dev.yaml and checks the result from outside. Throws on any flaw. Returns the stack's folder. */
export async function tour(sandbox: Sandbox): Promise<string> {
  const { acme, manifests } = sandbox;
  const { settings } = await readStackFile(join(checkout, "Pulumi.dev.yaml"));
  const hosts = textsAt(settings, "https", "hosts");
  const traefik = await sandbox.installTraefik();
  const address = sandbox.loadBalancer.addressOf(traefik.namespace, traefik.service);
  for (const host of hosts) sandbox.dns.set(host, { a: [address] });

  console.log(
    await sandbox.kubectl(["get", "nodes", "-o", "custom-columns=NODE:.metadata.name,TAINT:.spec.taints[*].key"]),
  );
  console.log("Real: the control plane, Pulumi and its Kubernetes provider, cert-manager, Traefik, and the CA Pebble.");
  console.log(`Stand-ins: ${sandbox.standIns.join(", ")}.`);
  const fallback = manifests.source === "fallback";
  const origin = fallback ? `the sandbox's own minimal one (${manifests.reason})` : "upstream's, checked by its sha256";
  console.log(`cert-manager's manifest: ${origin}.`);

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

  showPlacements(sandbox);
  await showReplies(sandbox, hosts);
  console.log(`\nFrom a cold cluster to verified HTTPS in one pulumi up, which took ${up.seconds.toFixed(0)} s.`);
  return stack.dir;
}

function showPlacements({ kubelet }: Sandbox): void {
  heading("Every pod that has run");
  const pods = kubelet.placements();
  for (const { node, namespace, name } of pods) console.log(`${node}  ${namespace}/${name}`);
  const stray = pods.filter(({ node }) => node !== SYSTEM_NODE);
  const certManager = pods.filter(({ namespace }) => namespace === "cert-manager");
  console.log(`cert-manager has ${certManager.length} pods. ${stray.length} pods ran anywhere but on ${SYSTEM_NODE}.`);
  if (certManager.length !== 3 || stray.length > 0) throw new Error("The pods are not where they belong.");
}

async function showReplies({ acme }: Sandbox, hosts: readonly string[]): Promise<void> {
  heading("Replies, with the chain and the name verified");
  for (const host of hosts) {
    const { status, body } = await visit(`https://${host}/`, acme.root);
    console.log(`https://${host}/  ${status}  ${body}`);
    if (status !== 200) throw new Error(`${host} does not reach the app.`);
  }
  const failed = acme.validations().filter(({ ok }) => !ok).length;
  console.log(`The CA's log: ${acme.orders()} order, ${acme.validations().length} validations, ${failed} failed.`);
  if (failed > 0) throw new Error("A validation was wasted.");
}

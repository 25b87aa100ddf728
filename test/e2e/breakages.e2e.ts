// Seeded random breakages of a live stack. BREAKAGES_SEED chooses others.
import fc from "fast-check";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startSandbox } from "../sandbox";
import { hasReleases } from "../upstream";
import { faultsOf } from "./commands";
import { APP, CLUSTER, expectSite, figure, HOSTS, httpsFrom, point, succeeded } from "./scenario";

const SEED = Number(process.env.BREAKAGES_SEED ?? 1);
const DRAWS = fc.sample(
  fc.record({
    how: fc.constantFrom("delete", "delete", "delete", "edit", "edit", "edit", "scale", "move DNS"),
    kind: fc.nat(),
    which: fc.nat(),
    refresh: fc.boolean(),
  }),
  { seed: SEED, numRuns: 30, unbiased: true },
);

/** By kind, a field and the value that breaks it. */
const EDITS = {
  Deployment: ["/spec/template/spec/containers/0/image", "sandbox.invalid/idle:missing"],
  Service: ["/spec/selector", { app: "nothing" }],
  ConfigMap: ["/data", { other: "content" }],
  ClusterRole: ["/rules", []],
  Role: ["/rules", []],
  ClusterRoleBinding: ["/subjects/0/name", "nobody"],
  RoleBinding: ["/subjects/0/name", "nobody"],
  ValidatingWebhookConfiguration: ["/webhooks/0/clientConfig/service/name", "nowhere"],
  MutatingWebhookConfiguration: ["/webhooks/0/clientConfig/service/name", "nowhere"],
  HTTPRoute: ["/spec/hostnames", ["elsewhere.test"]],
  Gateway: ["/spec/listeners/1/port", 8443],
  EnvoyProxy: ["/spec/provider/kubernetes/envoyDeployment/pod/nodeSelector", { pool: "none" }],
  ClusterIssuer: ["/spec/acme/server", "https://nowhere.test/directory"],
  Certificate: ["/spec/secretName", "another"],
};

describe.skipIf(!hasReleases)(`30 breakages of a live stack, with seed ${SEED}`, () => {
  let sandbox, acme, stack, objects;
  const endings = { repaired: 0, failed: 0 };
  const followAddress = async () => {
    const address = (await sandbox.list("gateways"))[0]?.status?.addresses?.[0]?.value;
    if (address) point(sandbox, HOSTS, address);
  };

  /** Returns what it did. A kind is drawn first, so that the many roles do not crowd the few routes out. */
  async function breakOne({ how, kind: kindDraw, which }) {
    if (how === "move DNS") {
      const host = HOSTS[which % HOSTS.length];
      sandbox.dns.set(host, { aaaa: [sandbox.deadIPv6] });
      return `moved ${host}`;
    }
    const fits = {
      delete: (kind) => kind !== "Namespace",
      edit: (kind) => kind in EDITS,
      scale: (kind) => kind === "Deployment",
    };
    const kinds = [...new Set(objects.map(({ kind }) => kind))].filter(fits[how]).sort();
    const alike = objects.filter(({ kind }) => kind === kinds[kindDraw % kinds.length]);
    const { kind, metadata } = alike[which % alike.length];
    const [path, value] = EDITS[kind] ?? [];
    const args = {
      delete: ["delete", "--wait=false"],
      scale: ["scale", "--replicas=0"],
      edit: ["patch", "--type=json", "-p", JSON.stringify([{ op: "replace", path, value }])],
    };
    await sandbox.kubectl([...args[how], "-n", metadata.namespace ?? "default", `${kind}/${metadata.name}`]);
    return `${how} ${kind} ${metadata.name}`;
  }

  async function expectHealthy() {
    await expectSite(HOSTS, acme.root);
    expect(await faultsOf(stack)).toEqual([]);
  }

  beforeAll(async () => {
    sandbox = await startSandbox({ https: true });
    acme = sandbox.acme;
    point(sandbox, HOSTS, sandbox.loadBalancer.nextAddress);
    const settings = { ...CLUSTER, addons: { site: APP }, https: httpsFrom(acme, HOSTS) };
    stack = await sandbox.stack("dev", settings);
    succeeded(await stack.up());
    stack.configure({ ...settings, timeoutSeconds: 50 });
    succeeded(await stack.up());
    objects = JSON.parse(stack.stateText())
      .checkpoint.latest.resources.filter(({ type }) => type.startsWith("kubernetes:"))
      .sort((a, b) => (a.urn < b.urn ? -1 : 1))
      .map(({ inputs }) => inputs);
  });
  afterAll(() => {
    figure("breakages that up repaired, and that it failed on", JSON.stringify(endings));
    return sandbox?.stop();
  });

  test.each(DRAWS)(
    "%#: $how, refresh $refresh: up fails, or a client and status find the stack healthy",
    async (draw) => {
      const what = await breakOne(draw);
      const { code, output } = await stack.up(draw.refresh ? ["--refresh"] : []);
      figure(what, `exit ${code}`);
      endings[code === 0 ? "repaired" : "failed"]++;
      if (code === 0) return expectHealthy();

      // An up that always failed would pass the rule above, so the documented repair must work too.
      const [, release] = /^ +kubectl (patch .* --type merge -p '.*')$/m.exec(output) ?? [];
      if (release) await sandbox.kubectl(release.replaceAll("'", "").split(" "));
      const following = setInterval(followAddress, 1000);
      succeeded(await stack.up(["--refresh"]).finally(() => clearInterval(following)));
      await expectHealthy();
    },
  );
});

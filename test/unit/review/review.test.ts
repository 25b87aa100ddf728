import fc from "fast-check";
import { Lexer } from "marked";
import { describe, expect, test } from "vitest";
import { TASK_VARIABLE } from "../../../cluster/tasks/variables";
import { NOT_KNOWN_YET } from "../../../config/azure/values";
import { recorded, recordedText, reviewed, step } from "../fixtures/previews";

const CONFIG_MAP = "kubernetes:core/v1:ConfigMap";
const SERVICE = "kubernetes:core/v1:Service";
const GATEWAY = "kubernetes:gateway.networking.k8s.io/v1:Gateway";
const GRANT = "azure-native:authorization:RoleAssignment";
const COMMAND = "command:local:Command";
const PROVIDER = "pulumi:providers:kubernetes";
const IP_NAME = "service.beta.kubernetes.io/azure-pip-name";
const RUNNER = { interpreter: ["node", "-e", "require('cluster-addons/runner')"] };

const of = (...steps) => reviewed({ steps });
const updating = (before, after, type = CONFIG_MAP) => of(step("update", type, before, after)).markdown;
const crds = (...crds) => ({
  ...RUNNER,
  create: "apply-crds",
  environment: { [TASK_VARIABLE]: JSON.stringify({ task: { crds, digest: crds.join() } }) },
});

/** The entries of the first section, which must be the destructive one. */
function flagged({ markdown, destructive }) {
  const [heading, , ...entries] = markdown.split("\n### ")[1].trim().split("\n");
  expect([heading, destructive]).toEqual(["Destructive", true]);
  return entries;
}

describe("a recorded preview", () => {
  test("of an upgrade has what is destructive first, then versions, CRDs and fields by add-on", async () => {
    await expect(reviewed(recorded("upgrade")).markdown).toMatchFileSnapshot("upgrade.txt");
  });

  test("flags a removed grant, the old role of a changed one, a lost load balancer and a removed add-on", () => {
    expect(flagged(reviewed(recorded("upgrade")))).toEqual([
      "- **Load balancer changed:** `Service shop/shop` (`spec.type`: `LoadBalancer` → `ClusterIP`)",
      expect.stringContaining("**Grant removed:** `Storage Blob Data Contributor` on `rg-data/stdata`"),
      expect.stringContaining("**Grant removed:** `AcrPull` on `rg-shared/acrprod`"),
      "- **Add-on removed:** `legacy`",
    ]);
  });

  test("flags another IP, issuer and host, and gives the replaced checks one line", () => {
    const review = reviewed(recorded("address"));
    expect(flagged(review).map((line) => line.split("**")[1])).toEqual([
      "Public IP replaced:",
      "Issuer removed:",
      "Certificate changed:",
      "Host removed:",
    ]);
    expect(review.markdown.match(/.*(check|Command).*/g)).toEqual(["2 checks will run."]);
  });

  test("flags another cluster first, and a replacement in several steps once", () => {
    expect(recordedText("cluster")).toContain('"delete-replaced"');
    expect(flagged(reviewed(recorded("cluster")))).toEqual([
      expect.stringMatching(/^- \*\*Cluster replaced:\*\* .*`clusterIdentifier`/),
      "- **Load balancer replaced:** `Service shop/shop`",
    ]);
  });

  test("that failed shows its error, and never passes for harmless", () => {
    const { markdown, destructive } = reviewed(recorded("failed"));
    expect(markdown).toMatch(/^## Preview of `prod`: failed.*\n\n### Errors\n\n````text\nerror: 1 setting is wrong/);
    expect(destructive).toBe(true);
  });

  test("with --refresh shows what up would put back", () => {
    const { markdown } = reviewed(recorded("drift"));
    expect(markdown).toContain("1 to add, 1 to change.");
    expect(markdown).toContain('`data["log.level"]`: `trace` → `info`');
  });

  test("with nothing to do says so", () => {
    expect(of(recorded("upgrade").steps[0])).toEqual({
      markdown: "## Preview of `prod`: no changes\n",
      destructive: false,
    });
  });
});

describe("destructive", () => {
  const balancer = (annotations?) => ({ metadata: { name: "edge", annotations }, spec: { type: "LoadBalancer" } });
  const gateway = (annotations?) => ({ spec: annotations ? { infrastructure: { annotations } } : {} });

  test.each([
    ["Cluster replaced", step("replace", "azure-native:containerservice:ManagedCluster", {}, {})],
    ["Cluster changed", step("update", PROVIDER, { context: "a" }, { context: "b" })],
    ["Load balancer removed", step("delete", SERVICE, balancer())],
    ["Load balancer removed", step("delete-replaced", SERVICE, balancer())],
    ["Load balancer changed", step("update", SERVICE, balancer(), balancer({ [IP_NAME]: "pip" }))],
    ["Load balancer changed", step("update", GATEWAY, gateway({ [IP_NAME]: "pip" }), gateway())],
    ["Load balancer replaced", step("replace", GATEWAY, {}, {})],
    ["Grant replaced", step("replace", GRANT, { scope: "a" }, { scope: "b" })],
    ["Certificate removed", step("delete", "kubernetes:cert-manager.io/v1:Certificate", {})],
    ["Volume replaced", step("replace", "kubernetes:core/v1:PersistentVolumeClaim", {}, {})],
    ["API version removed", step("replace", COMMAND, crds("a.test v1 v2"), crds("a.test v2"))],
    ["Resource removed", step("delete", "azure-native:storage:StorageAccount", {})],
  ])("is: %s (%#)", (what, change) => {
    expect(flagged(of(change))).toEqual([expect.stringContaining(`**${what}:**`)]);
  });

  test.each([
    ["a new grant", step("create", GRANT, undefined, {})],
    ["a replaced Job", step("replace", "kubernetes:batch/v1:Job", {}, {})],
    ["a removed check", step("delete", COMMAND, { ...RUNNER, create: "await-objects" })],
    ["another group's Certificate", step("delete", "kubernetes:example.test/v1:Certificate", {})],
    ["another annotation", step("update", SERVICE, balancer(), balancer({ team: "web" }))],
    ["a kubeconfig for the same cluster", step("update", PROVIDER, {}, { clusterIdentifier: "a" })],
  ])("is not: %s", (_, change) => {
    expect(of(change).destructive).toBe(false);
  });
});

describe("an add-on's section", () => {
  test("counts a teardown step only when it runs", () => {
    const teardown = { ...RUNNER, delete: "await-release" };
    expect(of(step("create", COMMAND, undefined, teardown)).markdown).not.toContain("will run");
    expect(of(step("delete", COMMAND, teardown)).markdown).toContain("\n1 teardown step will run.");
  });

  test("has the version of an add-on with no CRDs, from its settings or its labels", () => {
    const upgrade = recorded("upgrade");
    const steps = upgrade.steps.filter(({ urn }) => !urn.endsWith("-crds"));
    expect(reviewed({ ...upgrade, steps }).markdown).toContain("### `shop`: `v1.0.0` → `v1.1.0`");
    const at = (version) => ({ metadata: { labels: { "app.kubernetes.io/version": version } } });
    expect(updating(at("1.14.0"), at("1.15.1"))).toContain("### `shop`: `1.14.0` → `1.15.1`");
  });

  test("is written also for a program whose own config looks like ours", () => {
    const steps = [step("create", CONFIG_MAP, undefined, {})];
    expect(reviewed({ config: { "aks-cluster-addons:tags": "{}" }, steps }).markdown).toContain("### `shop`");
  });

  test.each([
    [{ c: [{ name: "b" }] }, { c: [{ name: "a" }, { name: "b" }] }, '`c[a]`: (none) → `{"name":"a"}`'],
    [{ port: 80 }, { port: "80" }, '`port`: `80` → `"80"`'],
    [{ host: "a" }, { host: NOT_KNOWN_YET }, "`host`: `a` → (known after up)"],
    [
      { a: `${"x".repeat(999)}1` },
      { a: `${"x".repeat(999)}2` },
      `\`a\`: \`…${"x".repeat(40)}1\` → \`…${"x".repeat(40)}2\``,
    ],
  ])("shows a changed field as one line (%#)", (before, after, line) => {
    expect(updating(before, after).match(/(?<=^ {2}- ).*/gm)).toEqual([line]);
  });
});

describe("a secret", () => {
  test.each([
    ["a Secret's data, under --show-secrets", (text) => ({ data: { a: text } }), "kubernetes:core/v1:Secret"],
    ["a value that Pulumi marks", (text) => ({ a: { "4dabf18193072939515e22adb298388d": "1b47", plaintext: text } })],
    ["a Command's input", (text) => ({ stdin: text, environment: { A: text } }), COMMAND],
    ["a kubeconfig", (text) => ({ kubeconfig: text }), PROVIDER],
    ["a key of that name", (text) => ({ data: { "db.password": text, STRIPE_KEY: text } })],
    [
      "a variable of a new container",
      (text) => ({ c: [{ name: `${text.length}`, env: [{ name: "API_TOKEN", value: text }] }] }),
    ],
    ["an argument", (text) => ({ args: [`--client-secret=${text}`, "--password", text] })],
    ["a file", (text) => ({ data: { "app.yaml": `user: a\npassword: ${text}\n` } })],
    ["a URL", (text) => ({ a: `postgres://app:${text}@db/app`, b: `https://st.test/a?sig=${text}` })],
    [
      "a value beneath such a key",
      (text) => ({ spec: { adminPassword: { value: text }, passwords: { admin: text } } }),
    ],
    ["a list beneath such a key", (text) => ({ spec: { tokens: [{ id: text }], credentials: { key: text } } })],
    ["a TLS key", (text) => ({ data: { "tls.key": text }, spec: { tls: { key: text }, clientKey: text } })],
    ["a key in base64", (text) => ({ a: `${btoa("-----BEGIN PRIVATE KEY-----")}${text}` })],
    ["a script", (text) => ({ args: ["sh", "-c", `init --user a --password ${text} && run`] })],
    ["a client's short flag", (text) => ({ a: `mysql -uroot -p${text}`, b: ["curl", "-u", `admin:${text}`] })],
    ["a config file with no equals sign", (text) => ({ data: { "redis.conf": `port 1\nrequirepass ${text}` } })],
    ["a script's variable", (text) => ({ a: `export DB_PASS=${text}` })],
    ["a pair", (text) => ({ settings: [{ key: "password", value: text }] })],
    ["a token that tells what it is", (text) => ({ a: `glpat-${text}` })],
    ["a private key", (text) => ({ pem: `-----BEGIN EC PRIVATE KEY-----\n${text}` })],
  ])("is not shown in %s", (_, inputs, type?) => {
    const markdown = updating(inputs("MARKER"), inputs("MARKER-2"), type);
    expect(markdown).not.toContain("MARKER");
    expect(markdown).toContain("(hidden)");
  });

  test("is not shown when it is a number", () => {
    expect(updating({ spec: { password: 73519046 } }, { spec: { password: 73519047 } })).not.toContain("7351904");
  });

  test("is not shown as the old value of a field that has become secret", () => {
    expect(updating({ a: [{ b: "MARKER" }] }, { a: "[secret]" })).toContain("`a`: changed (hidden)");
  });

  test("that changes beside a plain field has its own line", () => {
    const [before, after] = [1, 2].map((replicas) => ({ spec: { replicas, args: "[secret]" } }));
    const detailedDiff = { "spec.replicas": {}, "spec.args[0]": {} };
    expect(of({ ...step("update", CONFIG_MAP, before, after), detailedDiff }).markdown).toContain(
      "`spec.replicas`: `1` → `2`\n  - `spec.args[0]`: changed (hidden)",
    );
  });

  test.each([
    ["a reference", (text) => ({ secretKeyRef: { name: text, key: text }, passwordSecret: { name: text, key: text } })],
    ["a volume", (text) => ({ secret: { secretName: text, items: [{ key: text, path: text }] } })],
    ["a pull secret", (text) => ({ imagePullSecrets: [{ name: text }] })],
    ["a toleration", (text) => ({ tolerations: [{ key: text, value: text }], topologyKey: text })],
    ["a path", (text) => ({ args: ["--token-file", text], tls: [{ hosts: [text], secretName: text }] })],
  ])("is not seen in %s", (_, inputs) => {
    expect(updating(inputs("old"), inputs("new"))).not.toContain("hidden");
  });

  test.each(["run --password MARKER now", "password: MARKER", '{"apiKey":"MARKER x"}', '{\\"token\\":\\"MARKER\\"}'])(
    "is not shown in the message %s",
    (message) => expect(reviewed({ diagnostics: [{ severity: "error", message }] }).markdown).not.toContain("MARKER"),
  );

  test("is not shown in a message, and its name is no secret", () => {
    const message = "GET https://a:MARKER@host/?sig=MARKER with Bearer MARKER and token=MARKER failed";
    expect(reviewed({ diagnostics: [{ severity: "error", message }] }).markdown).toMatch(
      /^(?!.*MARKER).* failed\n```/s,
    );
    expect(updating({ secretName: "old" }, { secretName: "new" })).toContain("`old` → `new`");
  });
});

test("names, values and messages with Markdown, HTML or shell syntax stay text", () => {
  const pieces = [
    "`",
    "```",
    "\n",
    "\r",
    "\n\n# ",
    "</details>",
    "<img src=x>",
    "[a](b)",
    "**",
    "|",
    "\\",
    " ",
    "\u202e",
  ];
  const hostile = fc.array(fc.constantFrom(...pieces, "@octocat", "$(id)"), { maxLength: 6 });
  /** What a Markdown parser finds outside code. */
  const outsideCode = (tokens) =>
    tokens.flatMap(({ type, raw, tokens, items }) => {
      if (type === "codespan" || type === "code") return [type];
      return tokens || items ? [type, ...outsideCode(tokens ?? items)] : [raw];
    });
  function reviewWith(text) {
    const object = (value) => ({ metadata: { name: text }, data: { [text]: value }, scope: text });
    const where = { addon: text, name: text };
    const steps = [
      step("update", CONFIG_MAP, object("a"), object(text), where),
      step("delete", GRANT, { ...object("a"), principalId: text, roleDefinitionId: text }, undefined, where),
      step("create", COMMAND, undefined, crds(`${text.replaceAll(" ", "")} v1`), where),
    ].map((one) => ({ ...one, urn: one.urn.replace("prod", () => text) }));
    return reviewed({ steps, diagnostics: [{ severity: "error", message: text }] }).markdown;
  }
  const plain = outsideCode(Lexer.lex(reviewWith("plain")));
  fc.assert(
    fc.property(hostile, fc.boolean(), (parts, atStart) => {
      const markdown = reviewWith(atStart ? `${parts.join("")}x` : `x${parts.join("")}`);
      expect(outsideCode(Lexer.lex(markdown))).toEqual(plain);
      expect(markdown).not.toContain("\u202e");
    }),
  );
});

describe("a review that is too long for a comment", () => {
  const many = (count, make) => Array.from({ length: count }, (_, index) => make(index));
  const data = (text) => ({ data: Object.fromEntries(many(30, (key) => [key, text.repeat(200)])) });
  const changed = (addon, name) => step("update", CONFIG_MAP, data("é"), data("語"), { addon, name });
  const removal = (index) => step("delete", GRANT, { scope: `scope-${index}` }, undefined, { name: index });

  test.each([
    ["objects", many(60, (index) => changed("big", index))],
    ["add-ons", many(100, (index) => changed(`big-${index}`, "a"))],
    ["destructive changes", many(2000, removal)],
  ])("because of its %s is cut to fit, says so, and keeps its top", (_, steps) => {
    const review = of(removal("first"), ...steps, step("create", CONFIG_MAP, undefined, {}, { addon: "a-small-one" }));
    expect(Buffer.byteLength(review.markdown)).toBeLessThanOrEqual(60_000);
    expect(flagged(review)[0]).toContain("scope-first");
    expect(review.markdown).toMatch(/### `a-small-one`\n\n- Adds.*left out to fit a comment/s);
  });
});
